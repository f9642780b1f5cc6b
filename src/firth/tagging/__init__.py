"""Suggest tags for a text, with the words that decided."""

from firth.tagging.audit import Finding
from firth.tagging.evaluation import Evaluation
from firth.tagging.method import Evidence, Place
from firth.tagging.suggestions import Suggested, Suggestion
from firth.tagging.tagger import Tagger, WordPmi

__all__ = [
    "Evaluation",
    "Evidence",
    "Finding",
    "Place",
    "Suggested",
    "Suggestion",
    "Tagger",
    "WordPmi",
]
