"""Open a stored model of any kind, judged by its content."""

from pathlib import Path
from typing import Any

from firth import storage
from firth.counts import Counts, stanford
from firth.counts.counts import table_of
from firth.errors import FirthError
from firth.options import PathLike
from firth.tagging import Tagger
from firth.vectors import Vectors

Model = Tagger | Counts | Vectors


def kind_of(path: PathLike) -> str:
    """What firth did not save is taken for Stanford's counts or another program's vectors."""
    if not Path(path).exists():
        raise FirthError(f"{path}: no such file or folder.")
    return storage.stored_kind(path) or ("counts" if stanford.holds_counts(path) else "vectors")


def open_model(path: PathLike) -> Model:
    kind = kind_of(path)
    if kind == "tagger":
        return Tagger.load(path)
    if kind == "counts":
        return Counts.load(path)
    try:
        return Vectors.load(path)
    except FirthError as error:
        if storage.stored_kind(path):
            raise
        raise FirthError(
            f"{path} is not a tagger, counts or vectors. As vectors: {error}"
        ) from error


def describe(path: PathLike) -> dict[str, Any]:
    """A model's kind, size and settings, after reading and verifying all of it."""
    kind = kind_of(path)
    header = storage.read_header(path) if storage.stored_kind(path) else {}
    settings = dict(header.get("settings", {}))
    facts: dict[str, Any] = {"kind": kind, "version": header.get("version")}
    model = (
        open_model(path) if kind in ("tagger", "counts", "vectors") else storage.load(path, kind)
    )
    if isinstance(model, Tagger):
        facts |= {"method": model.method, "documents": model.documents, "tags": len(model.tags)}
        if unused := list(model.tags.values()).count(0):
            facts["unused_tags"] = unused
        if model.columns:
            facts["columns"] = list(model.columns)
            settings = {"column": {own["name"]: own["settings"] for own in settings["columns"]}}
    elif isinstance(model, Vectors):
        facts |= {"words": len(model), "dim": model.dim}
    elif isinstance(model, Counts):
        shards = sum(1 for _ in table_of(model).shards())
        facts |= {"tokens": model.tokens, "words": len(model.words), "pairs": model.pairs}
        settings = {**model.settings.to_json(), "shards": shards}
    files = Path(path).iterdir() if Path(path).is_dir() else [Path(path)]
    return {
        **facts,
        "bytes": sum(file.stat().st_size for file in files),
        "settings": {name: value for name, value in settings.items() if name not in facts},
    }
