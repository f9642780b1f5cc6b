"""Themes: tags that are found in the documents themselves."""
