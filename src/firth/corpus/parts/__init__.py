"""A corpus in parts, for threads or workers to read side by side."""
