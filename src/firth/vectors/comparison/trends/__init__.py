"""Follow words over the years, or over any groups: a study of many groups."""
