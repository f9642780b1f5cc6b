"""Records with fields of any names: which hold the text and the tags, and how cells are read."""
