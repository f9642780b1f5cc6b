"""A person's changes to a list of themes, and the documents by which a theme becomes a tag."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import chain, zip_longest

import polars as pl

from firth.errors import FirthError
from firth.features.passages import Texts
from firth.labels.themes import Theme
from firth.tagging.options import TrainOptions
from firth.tagging.training.setup import setup_of


def renamed(themes: Sequence[Theme], names: Mapping[str, str]) -> list[Theme]:
    """As a tag map does: themes that get one name are merged, and one that gets "" is dropped."""
    alike: dict[str, list[Theme]] = {}
    for theme in themes:
        if name := names.get(theme.name, theme.name):
            alike.setdefault(name.casefold(), []).append(replace(theme, name=name))
    return list(map(_merged, alike.values()))


def split(
    themes: Sequence[Theme], name: str, rows: pl.DataFrame, options: TrainOptions
) -> list[Theme]:
    """With two themes in place of this one. `rows` is a batch that has its documents."""
    # These load scikit-learn, which a page that only renames does without.
    from firth.tagging.themes.describing import named
    from firth.tagging.themes.discovering import taught
    from firth.tagging.themes.finding import halves

    at = [theme.name for theme in themes].index(name)
    own, setup = rows.filter(pl.col("id").is_in(themes[at].ids)), setup_of(options)
    if len((found := halves(Texts.of(own), setup)).steadiness) < 2:
        raise FirthError(f"The documents of {name!r} are too few or too alike to split.")
    _, parts = taught(own, found, named(found, [theme.name for theme in themes]), setup)
    kept = {"group": themes[at].group, "steadiness": themes[at].steadiness}
    return [*themes[:at], *(replace(part, **kept) for part in parts), *themes[at + 1 :]]  # type: ignore[arg-type]


def seeds(theme: Theme, rows: pl.DataFrame, share: float = 0) -> list[str]:
    """The ids of its `typical` documents, or of a larger share of its most typical ones.

    More of them teach a tagger the theme's mistakes too. On 3,000 queries of banking's train split,
    a quarter took 970 decisions to 80% right, and the typical ones alone 570.
    """
    if (count := math.ceil(share * theme.size)) > len(theme.typical):
        return list(theme.ids[:count])
    own = pl.DataFrame({"id": theme.ids}).join(rows, on="id", maintain_order="left")
    distinct = own.unique(["title", "text"], keep="first", maintain_order=True)
    return distinct["id"].head(len(theme.typical)).to_list()


def _merged(parts: list[Theme]) -> Theme:
    def in_turns(lists: list[tuple[str, ...]]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(filter(None, chain(*zip_longest(*lists)))))

    # Each part keeps its typical documents, and its share of the next most typical.
    ranked = [
        (max(at + 1 - len(part.typical), 0) / part.size, id)
        for part in parts
        for at, id in enumerate(part.ids)
    ]
    size = sum(part.size for part in parts)
    return replace(
        parts[0],
        size=size,
        steadiness=round(sum(part.steadiness * part.size for part in parts) / size, 3),
        words=in_turns([part.words for part in parts])[: max(len(part.words) for part in parts)],
        typical=in_turns([part.typical for part in parts]),
        ids=tuple(id for _, id in sorted(ranked, key=lambda pair: pair[0])),
    )
