"""From tagged documents to a model. `pipeline.train` has the steps of the linear method."""
