"""`Labels`: a vocabulary, kept packed so that loading it parses no label."""

import copy
import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property, lru_cache
from typing import Any, Self, cast

import numpy as np
from numpy.typing import NDArray

from firth.arrays.ragged import starts_of
from firth.errors import FirthError, check_string, warn
from firth.labels.facts import LINKS, Fact, Kind, clean_id, clean_name, given_facts, reached
from firth.options import PathLike
from firth.storage import Stored, pack_strings

_END = b"\xff"  # closes each kind, language and value; UTF-8 never holds it
_CODE = re.compile("[A-Za-z]{1,8}(?:[-_][A-Za-z0-9]{1,8})*")
_NO_LANGUAGE = 2  # see `_distance`
_NAMING = ("name", "alternative", "notation")
_TRUE, _FALSE = ("true", "1", "yes", "y", "x"), ("false", "0", "no", "n", "-")
_DEPRECATED = "labels.deprecated"
_Entry = tuple[str, str, str]
"""A fact's kind, language and value."""


class Labels:
    """A vocabulary: each tag's id, with its names, notation, broader ids and description.

    It never changes. `ids` is sorted, and has no deprecated id. `languages` are those of its
    preferred names, commonest first, and `language` is the one that is shown; it is "" where
    nothing states one.

    Args:
        labels: A list of tags, or a dict from each id to its name, or to a dict whose keys are
            as in a CSV's header: `label` or `label_en`, `alt_label`, `notation`, `broader`,
            `description`, `scheme`, `deprecated` and `replaced_by`. Each takes a string or a list
            of them.
        language: The language to show, which is also that of any name that states none.

    Example:
        >>> labels = Labels({"t1": {"label_en": "Tea", "label_de": "Tee"}, "t2": "Brot"}, "de")
        >>> labels.name_of("t1"), labels.in_language("en").name_of("t1"), labels.ids_named("tea")
        ('Tee', 'Tea', ['t1'])
    """

    language: str
    _deprecated: "Labels | None" = None

    def __init__(
        self, labels: Mapping[str, Any] | Iterable[str], language: str | None = None
    ) -> None:
        self._pack(given_facts(labels), language, "labels")

    @classmethod
    def read(cls, path: PathLike, language: str | None = None) -> Self:
        """Read `path`: Annif's TSV or CSV, a list with one tag a line, or SKOS (Turtle, RDF/XML).

        `language` is as for `Labels`. Raises FirthError for a file that is none of these.
        """
        from firth.labels.reading import file_facts

        labels = cls.__new__(cls)
        labels._pack(file_facts(path), language, str(path))
        return labels

    def in_language(self, language: str) -> Self:
        """The same labels, shown in `language` where they have a name in it."""
        shown = copy.copy(self)
        shown.language, shown._shown = self._known(_code(language), "labels"), {}
        return shown

    def name_of(self, id: str) -> str | None:
        """The preferred name of `id`, in another language if it has none in the one shown."""
        return next(iter(self._values(self._entries(id), "name")), None)

    def names_of(self, id: str) -> list[str]:
        """The preferred name of `id`, its alternatives in that language, then other languages'."""
        # Training asks this of every id, so it is one pass that sorts only what has a choice.
        names, others = [], []
        for entry in self._entries(id):
            if entry[0] == "name":
                names.append(entry)
            elif entry[0] == "alternative" and self._distance(entry[1]) <= _NO_LANGUAGE:
                others.append(entry)
        if len(names) == 1 and not others:
            return [names[0][2]]
        first, rest = self._values(names, "name"), self._values(others, "alternative")
        return list(dict.fromkeys(first[:1] + rest + first[1:]))

    def notation_of(self, id: str) -> str | None:
        """The code of `id` in a classification, such as 510."""
        return next(iter(self._values(self._entries(id), "notation")), None)

    def broader_of(self, id: str) -> list[str]:
        """The ids directly above `id`, all of which are in `ids`."""
        return [above for above in self._values(self._entries(id), "broader") if above in self]

    def description_of(self, id: str) -> str | None:
        """The definition or scope note of `id`."""
        return next(iter(self._values(self._entries(id), "description")), None)

    def ids_named(self, name: str) -> list[str]:
        """The ids that `name` best stands for, in any letter case; several if it is ambiguous.

        An id wins over a preferred name, that over an alternative, and that over a notation.
        """
        if clean_id(check_string("name", name)) in self:
            return [clean_id(name)]
        name = clean_name(name)
        matches = [
            ((_NAMING.index(kind), self._distance(language) > _NO_LANGUAGE, value != name), id)
            for id, (kind, language, value) in self._stating(name)
            if kind in _NAMING
        ]
        best = min(matches, default=[None])[0]
        return sorted({id for rank, id in matches if rank == best})

    def __len__(self) -> int:
        return len(self.ids)

    def __contains__(self, id: object) -> bool:
        return isinstance(id, str) and self._row(id) >= 0

    def __repr__(self) -> str:
        return f"<Labels: {len(self):,} ids, languages {self.languages}>"

    def _pack(self, facts: Iterable[Fact], language: str | None, source: str) -> None:
        asked = "" if language is None else _code(language)
        entries = _grouped(facts, asked)
        gone = {id: own for id, own in entries.items() if _is_deprecated(id, entries, source)}
        if len(gone) == len(entries):
            raise FirthError(f"{source} holds no labels{' that are in use' * bool(gone)}.")
        self._fill({id: own for id, own in entries.items() if id not in gone})
        if asked:
            self.language = self._known(asked, source)
        elif len(self.languages) > 1:
            warn(
                f"{source} has names in {', '.join(self.languages)}, and {self.language} is used. "
                "--label-language chooses another."
            )
        if gone:
            self._deprecated = Labels.__new__(Labels)
            self._deprecated._fill(gone)
            self._deprecated.language = self.language

    def _fill(self, entries: dict[str, list[_Entry]]) -> None:
        self.ids: list[str] = sorted(entries)
        self._listed = list(entries)  # in the order given, which is not stored
        texts = ([part for entry in entries[id] for part in entry] for id in self.ids)
        records = [_END.join([*(p.encode(errors="replace") for p in own), b""]) for own in texts]
        self._starts = starts_of(list(map(len, records)))
        self._facts: NDArray[np.uint8] = np.frombuffer(b"".join(records), np.uint8)
        self._shown: dict[str, tuple[str, str | None]] = {}
        named = Counter(
            code for own in entries.values() for kind, code, _ in own if kind == "name" and code
        )
        self.languages: list[str] = sorted(named, key=lambda c: (-named[c], c != "en", c))
        self.language = "".join(self.languages[:1])

    def _known(self, language: str, source: str) -> str:
        if self.languages and not has_language(self, language):
            raise FirthError(
                f"{source}: no name is in the language {language!r}. "
                f"Choose one of {', '.join(self.languages)}."
            )
        return language

    @cached_property
    def _value_hashes(self) -> tuple[NDArray[np.int64], NDArray[np.intp]]:
        """The hash of each fact's value in folded case, sorted, and the row that states it."""
        data, ends = self._facts.tobytes(), np.flatnonzero(self._facts == _END[0])
        spans = zip(ends[1::3].tolist(), ends[2::3].tolist(), strict=False)
        values = (data[before + 1 : end].decode(errors="replace") for before, end in spans)
        hashes = np.fromiter((hash(value.casefold()) for value in values), np.int64)
        order = np.argsort(hashes)
        return hashes[order], self._starts.searchsorted(ends[2::3][order], "right") - 1

    def _stating(self, value: str) -> Iterator[tuple[str, _Entry]]:
        """The facts that have this value in any letter case, each after its id."""
        (hashes, rows), folded = self._value_hashes, value.casefold()
        key = hash(folded)
        for row in rows[hashes.searchsorted(key) : hashes.searchsorted(key, "right")]:
            for id in self.ids[row : row + 1]:
                yield from ((id, own) for own in self._entries(id) if own[2].casefold() == folded)

    def __getstate__(self) -> dict[str, Any]:
        # Another process hashes strings differently.
        return {name: value for name, value in vars(self).items() if name != "_value_hashes"}

    def _row(self, id: str) -> int:
        row = bisect_left(self.ids, check_string("id", id))
        return row if row < len(self.ids) and self.ids[row] == id else -1

    def _entries(self, id: str) -> list[_Entry]:
        if (row := self._row(id)) < 0:
            return []
        starts = self._starts.data  # a memoryview is sliced faster than an array
        record = self._facts.data[starts[row] : starts[row + 1]].tobytes()
        parts = iter([part.decode("utf-8", "replace") for part in record.split(_END)])
        return list(zip(parts, parts, parts, strict=False))

    def _values(self, entries: list[_Entry], kind: Kind) -> list[str]:
        """Those of one kind, the nearest to the language shown first."""
        chosen = [entry for entry in entries if entry[0] == kind]
        if len(chosen) > 1:
            chosen.sort(key=lambda entry: self._distance(entry[1]))
        return [value for _, _, value in chosen]

    def _distance(self, language: str) -> int:
        return _distance(language, self.language, self.languages[0] if self.languages else "")


def numbered_labels(labels: Labels, tags: list[str]) -> Labels:
    """If all of `tags` are numbers that name no label, they are places in the labels' list.

    Each label then has its number as its notation, so that a stored tagger knows it too.
    """
    listed = labels._listed
    if not (listed and tags and all(t.isascii() and t.isdecimal() for t in tags)):
        return labels
    numbers = list(map(int, tags))
    first = int(max(numbers) == len(listed) and min(numbers) > 0)
    if max(numbers) - first >= len(listed) or any(map(labels.ids_named, tags)):
        return labels
    warn(f"The tags are numbers, so they are places in the labels: {first} is {listed[0]!r}.")
    facts = [Fact(id, "notation", str(number)) for number, id in enumerate(listed, first)]
    for id in listed:
        facts += [Fact(id, cast(Kind, k), value, code) for k, code, value in labels._entries(id)]
    numbered = Labels.__new__(Labels)
    numbered._pack(facts, labels.language or None, "labels")
    numbered._deprecated = labels._deprecated
    return numbered


def ids_meant(labels: Labels, tag: str) -> list[str]:
    """As `ids_named`, with deprecated ids too. Their names count only where no other fits."""
    if not (gone := labels._deprecated):
        return labels.ids_named(tag)
    return [tag] if tag in gone else labels.ids_named(tag) or gone.ids_named(tag)


def successors_in(labels: Labels | None) -> dict[str, list[str]]:
    """Each deprecated id, with those in use that it leads to through any chain."""
    if not (labels and (gone := labels._deprecated)):
        return {}
    steps = {old: gone._values(gone._entries(old), "successor") for old in gone.ids}
    return {
        old: sorted(filter(labels.__contains__, reached([old], lambda id: steps.get(id, ()))))
        for old in steps
    }


def ids_stating(labels: Labels, kind: Kind, value: str) -> list[str]:
    """For example, the ids whose broader id is `value`."""
    return [id for id, entry in labels._stating(value) if (entry[0], entry[2]) == (kind, value)]


def schemes_of(labels: Labels) -> set[str]:
    return {each for id in labels.ids for each in labels._values(labels._entries(id), "scheme")}


def has_language(labels: Labels, language: str) -> bool:
    """Whether any preferred name is in `language`, or in a variant of it."""
    is_code = _CODE.fullmatch(check_string("language", language)) is not None
    return is_code and _base(_code(language)) in map(_base, labels.languages)


def name_and_notation(labels: Labels, id: str) -> tuple[str, str | None]:
    """The name of `id`, or `id` if it has none, and its notation. They are remembered."""
    if check_string("id", id) not in labels._shown:
        labels._shown[id] = labels.name_of(id) or id, labels.notation_of(id)
    return labels._shown[id]


def display_names(labels: Labels | None, ids: Iterable[str]) -> dict[str, str]:
    """What to show for each of these ids. Any that share a name have their id after it."""
    names = {id: name_and_notation(labels, id)[0] if labels else id for id in ids}
    uses = Counter(names.values())
    return {id: name if uses[name] == 1 else f"{name} ({id})" for id, name in names.items()}


def label_contents(labels: Labels) -> tuple[dict[str, Any], dict[str, NDArray[Any]]]:
    """Settings and tensors to store."""
    settings = {"count": len(labels), "language": labels.language, "languages": labels.languages}
    tensors: dict[str, NDArray[Any]] = {}
    for name, part in {"labels": labels, _DEPRECATED: labels._deprecated}.items():
        if part:
            tensors[f"{name}.ids"] = pack_strings(part.ids)
            tensors[f"{name}.starts"], tensors[f"{name}.facts"] = part._starts, part._facts
    return {"labels": settings}, tensors


def restored_labels(stored: Stored) -> Labels:
    """Undo `label_contents`, whose settings and tensors are in `stored`."""
    labels = _restored(stored, "labels")
    if f"{_DEPRECATED}.ids" in stored.tensors:
        labels._deprecated = _restored(stored, _DEPRECATED)
    return labels


def _restored(stored: Stored, name: str) -> Labels:
    labels, settings = Labels.__new__(Labels), stored.settings["labels"]
    labels.ids, labels._shown = stored.strings(f"{name}.ids"), {}
    labels._listed = []
    labels._starts = stored.tensor(f"{name}.starts", np.int64, len(labels.ids) + 1)
    labels._facts = stored.tensor(f"{name}.facts", np.uint8, None)
    labels.languages = [code.lower() for code in settings["languages"]]
    labels.language = settings["language"].lower()
    return labels


def _grouped(facts: Iterable[Fact], asked: str) -> dict[str, list[_Entry]]:
    """Each id's facts, cleaned. A second name in one language becomes an alternative."""
    found: defaultdict[str, dict[_Entry, None]] = defaultdict(dict)
    names: dict[tuple[str, str], str] = {}
    for id, kind, value, language in facts:
        own = found[id := clean_id(id)]
        value = clean_id(value) if kind in LINKS else clean_name(value)
        if kind != "id" and value:
            language = "" if kind == "notation" or kind in LINKS else language.lower() or asked
            if kind == "name" and names.setdefault((id, language), value) != value:
                kind = "alternative"
            own[kind, language, value] = None
    return {id: sorted(own, key=lambda entry: entry[:2]) for id, own in found.items()}


def _is_deprecated(id: str, entries: dict[str, list[_Entry]], source: str) -> bool:
    """It is marked so, or another of these ids has replaced it."""
    for kind, _, value in entries[id]:
        if kind == "deprecated" and value.lower() not in _FALSE:
            if value.lower() not in _TRUE:
                raise FirthError(
                    f"{source}: deprecated is {value!r} for {id!r}. Write true or false."
                )
            return True
        if kind == "successor" and value != id and value in entries:
            return True
    return False


def _code(language: object) -> str:
    if not isinstance(language, str) or not _CODE.fullmatch(language):
        raise FirthError(f"The labels' language is {language!r}; it must be a code such as en.")
    return language.lower().replace("_", "-")


@lru_cache
def _distance(language: str, shown: str, commonest: str) -> int:
    """The language shown, a variant of it, none, the commonest language, then any other."""
    if _base(language) == _base(shown):
        return int(language != shown)
    return _NO_LANGUAGE + bool(language) + (language not in ("", commonest))


def _base(language: str) -> str:
    return language.partition("-")[0]
