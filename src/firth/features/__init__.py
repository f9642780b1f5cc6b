"""Documents to rows of a matrix, by one path for training, suggesting and explaining."""
