"""What a tagger keeps of the themes that it was made from."""

from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from firth.storage import Stored, pack_strings

TYPICAL = 3
"""How many of a theme's documents stand for it."""


@dataclass(frozen=True)
class Theme:
    """A tag that `Tagger.discover` found."""

    name: str
    """The tag itself."""
    size: int
    """How many documents had it, copies included."""
    steadiness: float
    """From 0 to 1, how well it came back when the documents were resampled."""
    group: str
    """The broader theme that it is under; empty if there are too few themes to group."""
    words: tuple[str, ...]
    """Those that tell its documents from the others, the most telling first."""
    typical: tuple[str, ...] = ()
    """How its most typical documents start. They are saved only with `quote_documents`."""
    ids: tuple[str, ...] = ()
    """Of all its documents, the most typical first. They are never saved."""


class Sample(NamedTuple):
    """Some of the documents, for a map."""

    vectors: NDArray[np.int8]
    themes: NDArray[np.int32]
    """Places in the list of themes; -1 for a document that fits none."""
    captions: list[str]


@dataclass(frozen=True, eq=False)
class Themes:
    listed: list[Theme]
    """Group by group, the largest first."""
    unplaced: int
    """How many documents were given no theme."""
    are_new: bool
    """Whether they are only those that some known tags don't cover."""
    sample: Sample

    def unquoted(self) -> Self:
        listed = [replace(theme, typical=(), ids=()) for theme in self.listed]
        captions = [""] * len(self.sample.captions)
        return replace(self, listed=listed, sample=self.sample._replace(captions=captions))

    def contents(self) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
        listed, sample = self.listed, self.sample
        tensors: dict[str, NDArray[Any]] = {
            "names": pack_strings(each.name for each in listed),
            "sizes": np.array([each.size for each in listed], np.int64),
            "steadiness": np.array([each.steadiness for each in listed], np.float64),
            "groups": pack_strings(each.group for each in listed),
            "words": pack_strings("\n".join(each.words) for each in listed),
            "typical": pack_strings("\n".join(each.typical) for each in listed),
            "sample.vectors": sample.vectors,
            "sample.themes": sample.themes,
            "sample.captions": pack_strings(sample.captions),
        }
        settings = {"count": len(listed), "unplaced": self.unplaced, "new": self.are_new}
        return {"themes": settings}, {f"themes.{name}": own for name, own in tensors.items()}

    @classmethod
    def restore(cls, stored: Stored) -> Self:
        settings, names = stored.settings["themes"], stored.strings("themes.names")
        columns = zip(
            names,
            stored.tensor("themes.sizes", np.int64, len(names)).tolist(),
            stored.tensor("themes.steadiness", np.float64, len(names)).tolist(),
            stored.strings("themes.groups"),
            map(_lines, stored.strings("themes.words")),
            map(_lines, stored.strings("themes.typical")),
            strict=True,
        )
        captions = stored.strings("themes.sample.captions")
        vectors = stored.tensor("themes.sample.vectors", np.int8, len(captions), None)
        themes = stored.tensor("themes.sample.themes", np.int32, len(captions))
        stored.require(((themes >= -1) & (themes < len(names))).all(), "a theme is out of range")
        listed, sample = [Theme(*each) for each in columns], Sample(vectors, themes, captions)
        return cls(listed, int(settings["unplaced"]), bool(settings["new"]), sample)


def _lines(text: str) -> tuple[str, ...]:
    return tuple(filter(None, text.split("\n")))
