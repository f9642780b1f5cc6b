"""The default method: a sparse linear model on features scaled by their PMI with the tags."""
