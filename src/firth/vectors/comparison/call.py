"""`compare`: tell what the two sides are, and compare them as corpora or as vectors."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from firth import storage
from firth.errors import FirthError, warn
from firth.options import keywords
from firth.runtime.allowance import Need
from firth.runtime.workspace import Workspace
from firth.vectors.comparison.options import CompareOptions
from firth.vectors.comparison.results import Comparison, side_names
from firth.vectors.comparison.saved import compare_vectors
from firth.vectors.formats import holds_vectors
from firth.vectors.table import KIND, VectorTable

if TYPE_CHECKING:
    from firth.corpus import Documents

# Saved vectors are held as they came, at unit length, and as the shared rows in double precision.
_COPIES, _BYTES_PER_WORD = 7, 400


@keywords(CompareOptions)
def compare(
    first: "Documents | VectorTable",
    second: "Documents | VectorTable | None" = None,
    options: CompareOptions = CompareOptions(),  # noqa: B008
) -> Comparison:
    """Find the words whose use differs most between two corpora, and those commoner in each.

    Args:
        first, second: Two corpora, as anything that `firth.read` takes; or one, with `by`; or two
            sets of `Vectors` or their files, for which chance can't be ruled out.
        {options}

    Returns:
        A Comparison. For corpora, its `shifts` hold only words that differ beyond chance.

    Raises:
        FirthError: An option or an input is not valid, or the sides are too small to compare.

    Example:
        >>> tea, rock = "pour the tea into the cup", "lift the rock onto the wall"
        >>> first = [tea, rock, "pour the stone into the cup"] * 30
        >>> second = [tea, rock, "lift the stone onto the wall"] * 30
        >>> compare(first, second, keep_repeats=True).shifts[0].word
        'stone'
    """
    if (second is None) == (options.by is None):
        raise FirthError("Give two things to compare, or one corpus and the field of --by.")
    saved = are_vectors(first), are_vectors(second)
    if any(saved):
        if not all(saved):
            raise FirthError("Vectors can be compared only with other vectors. Give two of a kind.")
        if options.tokenizer or options.phrases or options.window != CompareOptions.window:
            warn("--window, --phrases and the tokeniser have no effect on saved vectors.")
        (one, paths), (other, other_paths) = _loaded(first), _loaded(second)
        _check_room([one, other], options)
        return compare_vectors(one, other, side_names(paths, other_paths), options)
    return _compare_documents(first, second, options)


def are_vectors(given: object) -> bool:
    if isinstance(given, str | os.PathLike):
        if (kind := storage.stored_kind(given)) not in (None, KIND):
            raise FirthError(f"{given} is firth's {kind}. Compare corpora, or vectors.")
        return kind == KIND or holds_vectors(given)
    return isinstance(given, VectorTable)


def _check_room(tables: list[VectorTable], options: CompareOptions) -> None:
    size = sum(_COPIES * each.matrix.nbytes + _BYTES_PER_WORD * len(each) for each in tables)
    size += sum(each.resamples.nbytes for each in tables if each.resamples is not None)
    Workspace.of(options.memory, options.tmp).beside(Need(size, "The vectors", "use smaller files"))


def _loaded(given: Any) -> tuple[VectorTable, list[Path]]:
    if isinstance(given, VectorTable):
        return given, []
    return VectorTable.load(given), [Path(given)]


def _compare_documents(first: Any, second: Any, options: CompareOptions) -> Comparison:
    # These load Polars and Numba, which saved vectors do without.
    from firth.corpus import read
    from firth.vectors.comparison.corpora import compare_corpora
    from firth.vectors.comparison.sides import parts_of, two_corpora

    if options.by is not None:
        return compare_corpora(*parts_of(read(first), options), options)
    return compare_corpora(*two_corpora(read(first), read(second), options), options)
