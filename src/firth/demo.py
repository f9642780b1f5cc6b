"""A tagged corpus that needs no download: SciPy's docstrings, tagged by subpackage."""

import inspect
import re
import warnings
from collections.abc import Iterator
from importlib import import_module

SUBPACKAGES = (
    "cluster.hierarchy cluster.vq fft integrate interpolate io linalg ndimage optimize signal "
    "sparse sparse.csgraph sparse.linalg spatial spatial.distance special stats"
).split()

_NAMES = "|".join(sorted({name.partition(".")[0] for name in SUBPACKAGES}))
# scipy.stats, "from scipy import stats" and stats.norm would all give the tag away.
_GIVEAWAY = re.compile(
    rf"\bscipy\.\w+|\bfrom scipy import .*|\b(?:{_NAMES})\.(?=\w)|\bas (?:{_NAMES})$",
    re.MULTILINE,
)
_SHORTEST = 100


def scipy_docstrings() -> list[dict[str, object]]:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", DeprecationWarning)
        # One function under two names would put a test document in the training set.
        distinct = {text: name for name, text in _docstrings()}
    return [
        {"id": name, "text": _GIVEAWAY.sub("", text), "tags": [name.split(".")[1]]}
        for text, name in distinct.items()
    ]


def _docstrings() -> Iterator[tuple[str, str]]:
    for subpackage in SUBPACKAGES:
        module = import_module(f"scipy.{subpackage}")
        for name in sorted(module.__all__):
            member = getattr(module, name)
            text = inspect.getdoc(member) or ""
            if callable(member) and len(text) >= _SHORTEST:
                yield f"{module.__name__}.{name}", text
