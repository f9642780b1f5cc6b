"""The models that a report is about, each with the chosen words and tags that it knows."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from firth.corpus import Corpus
from firth.counts import Counts
from firth.counts.counts import table_of
from firth.errors import FirthError, warn
from firth.models import Model, open_model
from firth.options import PathLike
from firth.report.options import ReportOptions
from firth.tagging import Shares, Tagger
from firth.tagging.columns.choosing import filled
from firth.vectors import Comparison, Trend, Vectors

Shown = Model | Comparison | Shares | Trend
ModelOrPath = Shown | PathLike
Models = ModelOrPath | Iterable[ModelOrPath] | Mapping[str, ModelOrPath]


class Subject(NamedTuple):
    name: str
    model: Shown
    words: list[str]
    tags: list[str]
    probes: list[str]
    notes: list[str]


def named(models: Models) -> list[tuple[str, ModelOrPath]]:
    """A path is named by its last part alone, so that a report tells nothing of the machine."""
    pairs: list[tuple[str, ModelOrPath]]
    if isinstance(models, Mapping):
        pairs = [(str(name), source) for name, source in models.items()]
    elif isinstance(models, Shown | str | os.PathLike) or not isinstance(models, Iterable):
        pairs = [("", models)]
    else:
        pairs = [("", source) for source in models]
    if not pairs or not all(isinstance(s, Shown | str | os.PathLike) for _, s in pairs):
        raise FirthError("A report needs one or more taggers, counts or vectors, or their paths.")
    return [
        (name if name or isinstance(source, Shown) else Path(source).absolute().name, source)
        for name, source in pairs
    ]


def subjects_of(
    sources: Sequence[tuple[str, ModelOrPath]], options: ReportOptions, test: Corpus | None
) -> list[Subject]:
    """What some of the models lack is noted. What they all lack is refused, as a slip."""
    subjects, found = [], set()
    refusals: dict[tuple[str, str], FirthError] = {}
    for name, model in _opened(sources, options.label_language, test):
        asked = {
            "words": None if isinstance(model, Comparison | Shares | Trend) else options.words,
            "tags": options.tags if isinstance(model, Tagger) else None,
            "probe": options.probe if isinstance(model, Counts) else None,
        }
        known: dict[str, list[str]] = {kind: [] for kind in asked}
        notes = []
        for kind, items in asked.items():
            lacking = []
            for item in items or ():
                try:
                    known[kind].append(_spelling(model, kind, item))
                    found.add((kind, item))
                except FirthError as error:
                    refusals[kind, item] = error
                    lacking.append(item)
            if lacking:
                what = "probes" if kind == "probe" else kind
                notes.append(f"These {what} are left out, as it lacks them: {', '.join(lacking)}.")
        words, tags, probes = (list(dict.fromkeys(items)) for items in known.values())
        subjects.append(Subject(name, model, words, tags, probes, notes))
    for key, refusal in refusals.items():
        if key not in found:
            raise FirthError(f"--{key[0]}: {refusal}")
    for subject in subjects:
        for note in subject.notes:
            warn(f"{subject.name or type(subject.model).__name__}: {note}")
    return subjects


def _opened(
    sources: Sequence[tuple[str, ModelOrPath]], language: str | None, test: Corpus | None
) -> Iterator[tuple[str, Shown]]:
    """A tagger of several columns is shown as one for each, as far as the test has them."""
    for name, source in sources:
        model = source if isinstance(source, Shown) else open_model(source)
        if language and isinstance(model, Tagger):
            model = model.in_language(language)
        if isinstance(model, Tagger) and model.columns:
            for column in (
                model.columns if test is None else filled(model.columns, model._read(test))
            ):
                yield f"{name}: {column}" if name else column, model.columns[column]
        elif isinstance(model, Shares) and model.columns:
            yield from ((f"{name}: {c}" if name else c, own) for c, own in model.columns.items())
        else:
            yield name, model


def _spelling(model: Shown, kind: str, item: str) -> str:
    """The item as the model writes it. A word that it learned nothing of counts as lacking."""
    if isinstance(model, Vectors):
        if not model[item].any():
            raise FirthError(f"The vector of {item!r} is all zeros, so it is near no other word.")
        return model.index.spelling(item)
    if isinstance(model, Counts):
        if not model.row(item).any():
            raise FirthError(f"{item!r} never stands near another word in these counts.")
        return table_of(model).index.spelling(item)
    assert isinstance(model, Tagger)
    if kind == "tags":
        return model.id_of(item)
    model.table(item)
    return item
