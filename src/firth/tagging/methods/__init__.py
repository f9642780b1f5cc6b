"""The tagging methods. Each is a package with the names of `firth.tagging.method.Method`."""
