"""A random sample that a person checks: drawing it, reading it, and what it proves."""
