"""Compare groups of documents: which words are used differently, and which are commoner in one.

`study/` is the main path, for the two sides of `compare` and for the many groups of `trend`.
"""
