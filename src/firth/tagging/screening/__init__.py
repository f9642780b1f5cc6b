"""Find every row that has one tag, with little reading, and know when to stop."""
