"""From each document's theme to themes that a person can read."""

from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from numpy.typing import ArrayLike
from scipy.cluster.hierarchy import fcluster, ward

from firth.arrays.dense import Floats, unit_rows
from firth.errors import FirthError, warn
from firth.features.passages import Texts
from firth.labels.themes import TYPICAL, Sample, Theme
from firth.runtime.blas import one_blas_thread
from firth.tagging.themes.finding import NO_THEME, Partition
from firth.tagging.themes.naming import Phrases
from firth.text import markup

if TYPE_CHECKING:
    from firth.corpus.decisions.tag_map import TagMap

# All were set by hand. The most groups are the colours that a map can tell apart.
_FEWEST_TO_GROUP, _MOST_GROUPS = 9, 8
_MAPPED, _FEWEST_MAPPED, _MAPPED_DIMENSIONS = 1_500, 10, 48
_CAPTION_LETTERS = 120


def distinct(found: Partition) -> np.ndarray:
    """The documents that are no copy of an earlier one."""
    return np.flatnonzero(found.originals == np.arange(len(found.originals)))


def centres(found: Partition) -> Floats:
    """Each theme's, at unit length."""
    sums = [found.vectors[found.themes == at].sum(axis=0) for at in range(len(found.steadiness))]
    return unit_rows(np.reshape(sums, (-1, found.vectors.shape[1])))


def merged(found: Partition, numbers: ArrayLike) -> Partition:
    """With a new number for each theme. Those that share one are as steady as their average."""
    themes = np.append(numbers, NO_THEME).astype(np.int32)[found.themes]
    own = (found.steadiness[found.themes[themes == at]] for at in range(themes.max() + 1))
    return found._replace(themes=themes, steadiness=np.array(list(map(np.mean, own)), np.float32))


def named(found: Partition, taken: Iterable[str]) -> list[str]:
    return _phrases(found).names(([at] for at in range(len(found.steadiness))), taken)


def renamed(found: Partition, names: list[str], tag_map: "TagMap") -> tuple[Partition, list[str]]:
    """Themes that get one name become one theme."""
    mapped = list(map(tag_map, names))
    if split := [name for name, new in zip(names, mapped, strict=True) if len(new) > 1]:
        raise FirthError(
            f"--tag-map gives the theme {split[0]!r} several names, and a document has one theme. "
            "Keep one of those lines."
        )
    if unused := list(tag_map.unused):
        warn(
            f"No theme has {len(unused):,} of the names in --tag-map, such as {unused[0]!r}. "
            "The names stay the same only for the same input and options."
        )
    kept = {name: at for at, name in enumerate(dict.fromkeys(new[0] for new in mapped if new))}
    return merged(found, [kept[new[0]] if new else NO_THEME for new in mapped]), list(kept)


def described(
    ids: pl.Series, found: Partition, names: list[str], words: list[list[str]]
) -> list[Theme]:
    """Group by group, the largest first."""
    themes = []
    by_typicality = np.argsort(-found.typicality, kind="stable")
    for at, (name, group) in enumerate(zip(names, _groups(found), strict=True)):
        own = by_typicality[found.themes[by_typicality] == at]
        typical = tuple(_captions(found.texts, own[found.originals[own] == own][:TYPICAL]))
        steadiness, own_ids = round(float(found.steadiness[at]), 3), tuple(ids.gather(own))
        themes.append(Theme(name, len(own), steadiness, group, tuple(words[at]), typical, own_ids))
    sizes = {each.group: 0 for each in themes}
    for each in themes:
        sizes[each.group] += each.size
    return sorted(themes, key=lambda each: (-sizes[each.group], each.group, -each.size, each.name))


def sampled(found: Partition, seed: int) -> Sample:
    """A few of each theme, and others at random. The axes are not kept, so no word is."""
    rows = np.random.default_rng(seed).permutation(distinct(found))
    rows = rows[np.asarray(found.vectors.any(axis=1))[rows]]
    turns = pl.DataFrame({"theme": found.themes[rows]}).select(pl.int_range(pl.len()).over("theme"))
    rows = rows[np.argsort(turns.to_series().to_numpy() >= _FEWEST_MAPPED, kind="stable")[:_MAPPED]]
    vectors = found.vectors[rows].astype(np.float64)
    with one_blas_thread():
        left, values, _ = np.linalg.svd(vectors, full_matrices=False)
    steps = np.rint(127 * (left * values)[:, :_MAPPED_DIMENSIONS]).astype(np.int8)
    return Sample(steps, found.themes[rows], _captions(found.texts, rows))


def _phrases(found: Partition) -> Phrases:
    rows = distinct(found)
    return Phrases(found.texts.take(rows.tolist()), found.themes[rows])


def _groups(found: Partition) -> list[str]:
    """The name of each theme's group, by Ward's method on the themes' centres."""
    if (count := len(found.steadiness)) < _FEWEST_TO_GROUP:
        return [""] * count
    numbers = fcluster(ward(centres(found)), min(round(count**0.5), _MOST_GROUPS), "maxclust")
    parts = [np.flatnonzero(numbers == number).tolist() for number in np.unique(numbers)]
    names = dict(zip(np.unique(numbers), _phrases(found).names(parts), strict=True))
    return [names[number] for number in numbers]


def _captions(texts: Texts, rows: np.ndarray) -> list[str]:
    chosen = texts.take(rows.tolist()).rows()
    lines = (" ".join(markup.without_html(title or text).split()) for title, text, _ in chosen)
    return [
        own if len(own) <= _CAPTION_LETTERS else own[: _CAPTION_LETTERS - 1] + "…" for own in lines
    ]
