"""Any method's model as a stored file."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from firth import storage
from firth.corpus.options import checked_reading
from firth.errors import FirthError
from firth.labels import label_contents, restored_labels
from firth.labels.themes import Themes
from firth.options import PathLike
from firth.tagging.linear.model import LinearModel
from firth.tagging.method import Model, TagSet
from firth.tagging.pmi.model import PmiModel
from firth.tagging.word_tags import WordTagCounts
from firth.text import restored_tokenizer, tokenizer_settings

METHODS: dict[str, type[Model]] = {"linear": LinearModel, "pmi": PmiModel}
_KIND = "tagger"
_SHARED = ("encoder.graph", "encoder.tokenizer")  # by all columns, and large


def save_models(path: PathLike, method: str, models: Mapping[str, Model]) -> None:
    """Each is under the name of its column. The only model of an ordinary tagger is under ""."""
    if "" in models:
        storage.save(path, _KIND, *_contents(method, models[""]))
        return
    columns, tensors = [], dict[str, Any]()
    for number, (name, model) in enumerate(models.items()):
        settings, own = _contents(method, model)
        columns.append({"name": name, "settings": settings})
        tensors |= {key if key in _SHARED else f"{number}/{key}": own[key] for key in own}
    storage.save(path, _KIND, {"columns": columns}, tensors)


def load_models(path: PathLike) -> tuple[str, dict[str, Model]]:
    stored, models = storage.load(path, _KIND), {}
    with stored.reading():
        columns = stored.settings.get("columns") or [{"name": "", "settings": stored.settings}]
        for number, column in enumerate(columns):
            name, settings = column["name"], column["settings"]
            stored.require(isinstance(name, str) and name not in models, "a column has no name")
            tensors = {key.removeprefix(f"{number}/"): own for key, own in stored.tensors.items()}
            method, models[name] = _restored(replace(stored, settings=settings, tensors=tensors))
    return method, models


def load_model(path: PathLike, column: str = "") -> tuple[str, Model]:
    method, models = load_models(path)
    if column not in models:
        raise FirthError(f"{path} now holds a tagger of other columns. Start firth again.")
    return method, models[column]


def stored_columns(path: PathLike) -> list[str]:
    """The keys of `load_models`."""
    is_plain = "columns" not in storage.read_header(path)["settings"]
    return [""] if is_plain else list(load_models(path)[1])


def _contents(name: str, model: Model) -> tuple[dict[str, Any], dict[str, Any]]:
    settings, tensors = model.contents()
    shared: dict[str, Any] = {
        "method": name,
        "documents": model.tags.documents,
        "tags": len(model.tags.names),
        "tokenizer": tokenizer_settings(model.tokenizer),
    } | ({"reading": model.tags.reading} if model.tags.reading else {})
    tags: dict[str, Any] = {
        "tags.names": storage.pack_strings(model.tags.names),
        "tags.counts": model.tags.counts,
    }
    if model.tags.excluded:
        tags["tags.excluded"] = storage.pack_strings(sorted(model.tags.excluded))
    if model.tags.labels:
        label_settings, label_tensors = label_contents(model.tags.labels)
        shared, tags = shared | label_settings, tags | label_tensors
    if model.tags.themes:
        theme_settings, theme_tensors = model.tags.themes.contents()
        shared, tags = shared | theme_settings, tags | theme_tensors
    return settings | shared, tensors | tags | model.word_tags.tensors()


def _restored(stored: storage.Stored) -> tuple[str, Model]:
    name, documents = stored.settings["method"], stored.settings["documents"]
    if name not in METHODS:
        raise FirthError(f"this firth has no method {name!r}. Upgrade firth to open it.")
    names = stored.strings("tags.names")
    counts = stored.tensor("tags.counts", np.int64, len(names))
    stored.require(names and len(set(names)) == len(names), "its tags are missing or repeated")
    stored.require(
        isinstance(documents, int) and 0 <= counts.min() <= counts.max() <= documents,
        "its tags' counts are out of range",
    )
    labels = restored_labels(stored) if "labels" in stored.settings else None
    reading = checked_reading(stored.settings.get("reading", {}))
    excluded = stored.strings("tags.excluded") if "tags.excluded" in stored.tensors else []
    themes = Themes.restore(stored) if "themes" in stored.settings else None
    return name, METHODS[name].restore(
        stored,
        restored_tokenizer(stored.settings["tokenizer"]),
        TagSet(names, counts, documents, labels, reading, frozenset(excluded), themes),
        WordTagCounts.restore(stored, len(names)),
    )
