"""A row as the page shows it, with the tags to choose from and their reasons."""

from collections.abc import Iterable
from typing import Any

from firth.corpus.options import NO_TAG
from firth.tagging import Evidence, Finding, Suggestion
from firth.tagging.options import THRESHOLD
from firth.web.review.annotations import State
from firth.web.review.queues import Queue
from firth.web.review.session import Session

_MOST_SHOWN, _MOST_IN_CELL = 50_000, 300  # characters
_KEYS = 9  # so many tags can be ticked by a number
_MOST_TO_CHECK_BY = 30


def card_of(session: Session, row: int, queue: Queue | None, sought: str = "") -> dict[str, Any]:
    """With no queue, it is a row that was opened from the table."""
    sheet, annotations, vocabulary = session.sheet, session.annotations, session.vocabulary
    document, state = sheet.document(row), State(annotations.states[row])
    title, text = document.title[:_MOST_SHOWN], document.text[:_MOST_SHOWN]
    own = [] if queue == "check" else list(annotations.tags[row])
    disputed = (
        annotations.renamed(annotations.history(row)[-1].answer) if state == State.DISPUTED else ()
    )
    every = vocabulary.all(annotations.counts)
    if queue == "check":  # in an order that gives nothing away
        listed = every if len(every) <= _MOST_TO_CHECK_BY else []
        names = {tag: vocabulary.described(tag)["label"].casefold() for tag in listed}
        entries = {tag: _entry() for tag in sorted(listed, key=names.__getitem__)}
    elif queue == "doubts" and (finding := session.queues.doubts.get(row)):
        entries = _doubted(finding, session.allows_several)
    else:
        found = session.suggest(title, text, document.fields)
        entries = {tag: _entry(chosen=True) for tag in own} | {
            t: _entry() for t in disputed if t not in own
        }
        entries = ({sought: _entry()} if sought else {}) | entries
        for at, each in enumerate(found):
            is_likely = each.calibrated and each.score >= THRESHOLD
            is_offered = is_likely and not own and (at == 0 or session.allows_several)
            entries[each.tag] = _suggested(each, is_offered or each.tag in own)
        if len(every) <= _KEYS:
            entries |= {tag: _entry() for tag in every if tag not in entries}
    cells = sheet.cells[sheet.own_columns].row(row, named=True) if sheet.own_columns else {}
    return {
        "row": row,
        "seen": annotations.newest,
        "name": sheet.name_of(row),
        "id_column": sheet.names["id"] if document.id else "",
        "place": f"{sheet.unit} {sheet.rows['place'][row]}",
        "title": title,
        "text": text,
        "is_cut": len(document.text) > _MOST_SHOWN,
        "cells": [[name, cell[:_MOST_IN_CELL]] for name, cell in cells.items() if cell],
        "state": "untagged" if queue == "check" else state.name.lower(),
        "own": list(map(vocabulary.described, own)),
        "disputed": list(map(vocabulary.described, disputed)),
        "tags": [vocabulary.described(tag) | entries[tag] for tag in entries if tag != NO_TAG],
    }


def _doubted(finding: Finding, allows_several: bool) -> dict[str, dict[str, Any]]:
    """The tag that may be missing comes first, so that the reasons shown are for that one."""
    return {
        tag: _entry(
            finding.scores.get(tag),
            allows_several and tag in finding.tags and tag not in finding.doubtful,
            finding.evidence.get(tag, ()),
        )
        | {"remark": "in doubt" * (tag in finding.doubtful) or "has it now" * (tag in finding.tags)}
        for tag in [*finding.missing, *finding.doubtful, *finding.tags]
    }


def _suggested(found: Suggestion, chosen: bool) -> dict[str, Any]:
    return _entry(found.score if found.calibrated else None, chosen, found.evidence)


def _entry(
    score: float | None = None, chosen: bool = False, evidence: Iterable[Evidence] = ()
) -> dict[str, Any]:
    parts = [
        vars(part) | {"weight": float(part.weight), "places": [p._asdict() for p in part.places]}
        for part in evidence
    ]
    return {"score": score, "chosen": chosen, "evidence": parts}
