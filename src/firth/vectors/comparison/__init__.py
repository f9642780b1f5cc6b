"""Compare two corpora: which words are used differently, and which are commoner in one."""
