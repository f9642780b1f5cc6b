"""The sources that only a model of very many tags takes."""
