"""The HTTP API of `firth serve`: Annif's routes, and firth's own."""
