"""A tagger of several columns, such as an area and a priority: one ordinary model for each."""
