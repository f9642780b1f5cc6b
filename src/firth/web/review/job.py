"""The work on one file: what is read, with which options, and the folder in which it is kept."""

import csv
import json
import os
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import firth
from firth.corpus.corpus import Corpus
from firth.corpus.decisions.tag_map import TagMap
from firth.corpus.options import ReadOptions
from firth.corpus.writing import TABLE_SUFFIXES
from firth.errors import FirthError
from firth.labels import Labels
from firth.runtime.printable import shell_quoted
from firth.storage import atomic_file
from firth.tagging.options import PRECISION, LabelOptions
from firth.tagging.training.setup import labels_of

SETTINGS = "work.json"


@dataclass(frozen=True)
class Job:
    """Its paths are absolute, or start from its folder."""

    folder: Path
    inputs: list[str]
    reading: dict[str, Any] = field(default_factory=dict)
    """The options that were given, but for the decisions."""
    decisions: str = "decisions.sqlite"
    model: str | None = None
    """A tagger to start from."""
    labels: str | None = None
    label_language: str | None = None
    encoder: str | None = None
    precision: float = PRECISION
    several: bool | None = None
    """Whether a row may get several tags. None follows the tags that it came with."""
    renames: dict[str, str] = field(default_factory=dict)
    sample: int = 0
    """How many rows are to be checked."""

    @classmethod
    def load(cls, folder: Path) -> Self:
        try:
            return cls(folder, **json.loads((folder / SETTINGS).read_bytes()))
        except (OSError, ValueError, TypeError) as error:
            raise FirthError(
                f"{folder / SETTINGS} is missing or damaged. Open the file itself again."
            ) from error

    def save(self) -> None:
        """The tag map comes first, so that the settings never name one that is missing."""
        if pairs := self._renamed_pairs():
            with (
                atomic_file(self.folder / "tag-map.csv") as temporary,
                temporary.open("w", encoding="utf-8", newline="") as file,
            ):
                csv.writer(file, delimiter="\t").writerows([("old", "new"), *pairs])
        settings = {name: value for name, value in vars(self).items() if name != "folder"}
        with atomic_file(self.folder / SETTINGS) as temporary:
            temporary.write_text(json.dumps(settings, indent=2))

    @property
    def name(self) -> str:
        return ", ".join(Path(each.encode(errors="replace").decode()).name for each in self.inputs)

    @property
    def paths(self) -> list[Path]:
        return [self.folder / each for each in self.inputs]

    @property
    def log(self) -> Path:
        return self.folder / self.decisions

    @property
    def tagger(self) -> Path:
        """The one that was learned last."""
        return self.folder / "tagger.firth"

    @property
    def options(self) -> ReadOptions:
        """Those that read the rows with all that was done to them."""
        renamed = {"tag_map": self.folder / "tag-map.csv"} if self.renames else {}
        given: dict[str, Any] = {**self.reading, **renamed, "decisions": self.log}
        return ReadOptions(**given)

    def corpus(self, **changes: Any) -> Corpus:
        return firth.read(*self.paths, **asdict(replace(self.options, **changes)))

    def as_it_came(self) -> Corpus:
        return self.corpus(decisions=None, tag_map=None, without_sample=False)

    def read_labels(self, earlier: Labels | None) -> Labels | None:
        """`earlier` are those of the tagger that it starts from."""
        return labels_of(
            LabelOptions(labels=self.labels, label_language=self.label_language), earlier
        )

    def output_name(self, kind: str) -> str:
        """Of a download."""
        source = Path(self.name.partition(", ")[0] if self.inputs[1:] else self.name)
        own = source.suffix if source.suffix.lower() in TABLE_SUFFIXES else ".csv"
        ends = {"tagged": f"-tagged{own}", "table": "-shares.csv", "report": "-report.html"}
        return source.stem[:50] + ends.get(kind, ".firth")

    def renamed(self, old: str, new: str) -> Self:
        """A tag that had been renamed to `old` follows it, so the map needs no second pass."""
        renames = {first: new if last == old else last for first, last in self.renames.items()}
        kept = {first: last for first, last in renames.items() if first.lower() != new.lower()}
        return replace(self, renames=kept | {old: new})

    def without_rename(self, old: str) -> Self:
        return replace(self, renames={a: b for a, b in self.renames.items() if a != old})

    def _renamed_pairs(self) -> list[tuple[str, str]]:
        """With those of the user's own map."""
        pairs = list(self.renames.items())
        if pairs and (path := self.reading.get("tag_map")):
            given = TagMap(path)
            for old in list(given.unused):
                pairs += [(old, self.renames.get(new, new)) for new in given(old) or [""]]
        return pairs


def shown_path(path: str | Path) -> str:
    """As an argument of a command that is typed where firth was started."""
    inside = Path(path).is_relative_to(Path.cwd())
    whole = os.fsencode(os.path.relpath(path) if inside else path).decode(errors="replace")
    return shell_quoted(whole)
