"""Documents in groups, by the values of a field: categories, or dates by period."""
