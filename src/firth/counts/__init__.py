"""Sparse integer tables of which words occur together, and with which tags."""

from firth.counts.counts import Counts
from firth.counts.ratios import Ratio

__all__ = ["Counts", "Ratio"]
