"""Array types and functions that NumPy lacks."""
