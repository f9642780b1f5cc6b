"""A document as the review page shows it, with its tags' reasons worked out beforehand."""

import hashlib
import json
from collections.abc import Mapping
from typing import Any, NamedTuple

from firth.corpus.decisions import Decision, DocumentKey
from firth.features.passages import split_fields
from firth.labels import Labels, name_and_notation
from firth.tagging.method import Model

_MOST_SHOWN = 50_000  # characters of a text


class Card(NamedTuple):
    document: Decision
    """What a decision on it stores, apart from the tags."""
    shown: dict[str, Any]

    @property
    def is_disputed(self) -> bool:
        """Its file contradicts an earlier decision, so it needs another."""
        return "disputed" in self.shown


def token_of(key: DocumentKey) -> str:
    """A short name for a document, which is the same in every process."""
    return hashlib.blake2b(json.dumps(key).encode(), digest_size=12).hexdigest()


def document_of(row: Mapping[str, Any], has_ids: bool) -> Decision:
    fields = tuple(split_fields(row.get("fields", "")))
    id, seen = row["id"] if has_ids else None, tuple(row.get("own_tags", ()))
    return Decision("tag", id, row["title"], row["text"], fields, seen=seen)


def card_of(
    id: str,
    document: Decision,
    scores: Mapping[str, float | None],
    chosen: list[str],
    model: Model | None,
    labels: Labels | None,
) -> Card:
    """`scores` has the tags to list, of which those `chosen` start out ticked."""
    evidence: dict[str, list[dict[str, Any]]] = {}
    if model and (known := [tag for tag in scores if tag in model.tags.index]):
        columns = model.tags.columns_of(known).tolist()
        found = model.explain(document.title, document.text, columns, "\0".join(document.fields))
        for tag, (_, parts) in zip(known, found, strict=True):
            evidence[tag] = [
                vars(part) | {"places": [place._asdict() for place in part.places]}
                for part in sorted(parts, key=lambda part: -part.weight)
            ]
    names = {tag: name_and_notation(labels, tag) if labels else (tag, None) for tag in scores}
    tags = [
        {
            "tag": tag,
            "label": names[tag][0],
            "notation": names[tag][1],
            "score": score,
            "chosen": tag in chosen,
            "evidence": evidence.get(tag, []),
        }
        for tag, score in scores.items()
    ]
    shown = {
        "token": token_of(document.key),
        "id": id,
        "title": document.title[:_MOST_SHOWN],
        "text": document.text[:_MOST_SHOWN],
        "is_cut": len(document.text) > _MOST_SHOWN,
        "fields": document.fields,
        "one_each": model is None or model.tags.one_each or not model.tags.documents,
        "tags": tags,
    }
    return Card(document, shown)
