"""People's decisions on tags: a log of single ones, a map of whole tags, and applying both."""

from firth.corpus.decisions.log import Decision, DecisionLog, DocumentKey, UnusableLog

__all__ = ["Decision", "DecisionLog", "DocumentKey", "UnusableLog"]
