"""Any method's model as a stored file."""

from typing import Any

import numpy as np

from firth import storage
from firth.corpus.options import checked_reading
from firth.errors import FirthError
from firth.labels import label_contents, restored_labels
from firth.options import PathLike
from firth.tagging.linear.model import LinearModel
from firth.tagging.method import Model, TagSet
from firth.tagging.pmi.model import PmiModel
from firth.tagging.word_tags import WordTagCounts
from firth.text import restored_tokenizer, tokenizer_settings

METHODS: dict[str, type[Model]] = {"linear": LinearModel, "pmi": PmiModel}
_KIND = "tagger"


def save_model(path: PathLike, name: str, model: Model) -> None:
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
    storage.save(path, _KIND, settings | shared, tensors | tags | model.word_tags.tensors())


def load_model(path: PathLike) -> tuple[str, Model]:
    stored = storage.load(path, _KIND)
    with stored.reading():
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
        return name, METHODS[name].restore(
            stored,
            restored_tokenizer(stored.settings["tokenizer"]),
            TagSet(names, counts, documents, labels, reading, frozenset(excluded)),
            WordTagCounts.restore(stored, len(names)),
        )
