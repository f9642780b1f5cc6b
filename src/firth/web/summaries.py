"""A line about each model, and a few words to try on it."""

from collections.abc import Sequence
from itertools import islice

from firth.counts import Counts
from firth.tagging import Tagger
from firth.vectors import Vectors

_EXAMPLES = 6
_COMMON_WORDS = 1_500


def summary_of(model: Tagger | Vectors | Counts) -> tuple[str, list[str]]:
    if isinstance(model, Tagger):
        tags = model.tags
        telling = (each.word for tag in islice(tags, _EXAMPLES) for each in model.words(tag, k=50))
        common = set(model.vocabulary[:_COMMON_WORDS])
        words = list(dict.fromkeys(word for word in telling if word in common))
        unused = list(tags.values()).count(0)
        size = f"{len(tags):,} tags" + f" ({unused:,} known only by name)" * bool(unused)
        return f"{size}, from {model.documents:,} documents", _spread(words)
    size = f"{model.dim} dimensions" if isinstance(model, Vectors) else f"{model.pairs:,} pairs"
    return f"{len(model.words):,} words, {size}", _spread(model.words[:_COMMON_WORDS])


def _spread(words: Sequence[str]) -> list[str]:
    """Evenly spaced words, if possible long ones, which are more often about something."""
    chosen = [word for word in words if len(word) > 5 and word.isalpha()] or list(words)
    step = max(1, len(chosen) // _EXAMPLES)
    return chosen[step // 2 :: step][:_EXAMPLES]
