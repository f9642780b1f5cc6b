"""The default method: one sparse linear model on features scaled by their PMI with the tags."""

from firth.tagging.linear.model import LinearMethod

__all__ = ["LinearMethod"]
