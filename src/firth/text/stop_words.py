"""The English stop words that the PMI method leaves out."""

from functools import cache
from importlib.metadata import distribution
from runpy import run_path


@cache
def english_stop_words() -> frozenset[str]:
    """scikit-learn's list, read from its one file: importing the package takes a second."""
    file = distribution("scikit-learn").locate_file("sklearn/feature_extraction/_stop_words.py")
    return frozenset(run_path(str(file))["ENGLISH_STOP_WORDS"])
