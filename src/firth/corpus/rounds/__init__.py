"""A file that `apply` has been over before: what firth wrote in it, and what a person did."""
