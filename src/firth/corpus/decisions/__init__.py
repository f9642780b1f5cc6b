"""People's decisions on documents: the file that keeps them, and the rows that they are about."""

from firth.corpus.decisions.log import Decision, DecisionLog, Key, UnusableLog

__all__ = ["Decision", "DecisionLog", "Key", "UnusableLog"]
