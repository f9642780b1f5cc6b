"""The models that a server holds in memory, and asks on behalf of its requests."""
