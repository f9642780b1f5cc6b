"""People's decisions on tags: a log of single ones, a map of whole tags, and applying both."""

from firth.corpus.decisions.log import Conflict, Decision, DecisionLog, DocumentKey, UnusableLog

__all__ = ["Conflict", "Decision", "DecisionLog", "DocumentKey", "UnusableLog"]
