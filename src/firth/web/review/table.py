"""The whole sheet as a table to search, filter and sort, and the list of past decisions."""

from itertools import islice
from typing import Any, Literal

import numpy as np
import polars as pl
from pydantic import BaseModel, Field

from firth.web.fields import Text
from firth.web.review.annotations import State, Tags
from firth.web.review.session import Session

PAGE = 50
_MOST_SHOWN, _MOST_IN_CELL, _MOST_COLUMNS, _MOST_VALUES = 240, 60, 3, 200


class Filter(BaseModel):
    search: Text = Field("", max_length=1_000)
    tag: Text = ""
    """A row's own tag, or for one that has none its suggestion."""
    state: str = ""
    column: Text = ""
    value: Text = ""
    sort: Literal["file", "surest", "unsure"] = "file"
    start: int = Field(0, ge=0)


def matching(session: Session, wanted: Filter) -> np.ndarray:
    sheet, annotations = session.sheet, session.annotations
    kept = np.ones(len(sheet), np.bool_)
    if wanted.state:
        kept &= annotations.states == State.__members__.get(wanted.state.upper(), -1)
    if wanted.column in sheet.cells.columns:
        kept &= (sheet.cells[wanted.column] == wanted.value).to_numpy()
    if tag := wanted.tag:
        pairs = zip(annotations.tags, session.suggested, strict=True)
        kept &= np.fromiter((tag in (own or other) for own, other in pairs), np.bool_, len(sheet))
    rows = np.flatnonzero(kept)
    for word in sorted(set(wanted.search.lower().split()), key=len, reverse=True):
        texts = sheet.searchable if len(rows) == len(sheet) else sheet.searchable.gather(rows)
        rows = rows[texts.str.contains(word, literal=True).to_numpy()]
    if wanted.sort == "file":
        return rows
    scores = np.where(annotations.states[rows] <= State.SKIPPED, session.scores[rows], np.nan)
    return rows[np.argsort(scores if wanted.sort == "unsure" else -scores, kind="stable")]


def page_of(session: Session, wanted: Filter) -> dict[str, Any]:
    sheet, annotations, rows = session.sheet, session.annotations, matching(session, wanted)
    start = min(wanted.start, max(len(rows) - 1, 0) // PAGE * PAGE)
    first = [wanted.column] * (wanted.column in sheet.cells.columns)
    columns = list(dict.fromkeys(first + sheet.own_columns))[:_MOST_COLUMNS]
    shown = rows[start : start + PAGE]
    texts = sheet.rows["title", "text"][shown].select(pl.all().str.head(_MOST_SHOWN))
    listed = []
    for row, (title, text) in zip(shown.tolist(), texts.rows(), strict=True):
        own, score = annotations.tags[row], float(session.scores[row])
        listed.append(
            {
                "row": row,
                "name": sheet.name_of(row),
                "title": title,
                "text": text,
                "cells": [sheet.cells[name][row][:_MOST_IN_CELL] for name in columns],
                "state": State(annotations.states[row]).name.lower(),
                "tags": _named(session, own),
                "suggested": [] if own else _named(session, session.suggested[row]),
                "score": None if own or np.isnan(score) else score,
            }
        )
    whole = {"seen": annotations.newest, "total": len(rows), "start": start, "size": PAGE}
    return whole | {"columns": columns, "rows": listed}


def values_of(session: Session, column: str) -> list[tuple[str, int]]:
    """The commonest, each with its rows."""
    if column not in session.sheet.cells.columns:
        return []
    counts = session.sheet.cells[column].alias("value").value_counts()
    return counts.sort("count", "value", descending=[True, False]).head(_MOST_VALUES).rows()


def history_of(session: Session, start: int) -> dict[str, Any]:
    """The latest first."""
    annotations, listed = session.annotations, []
    for step in islice(reversed(annotations.steps), start, start + PAGE):
        first, rows = step[0], annotations.rows_of[step[0].number]
        answers = dict.fromkeys(tag for each in step[:1_000] for tag in each.answer)
        listed.append(
            {
                "number": first.number,
                "time": first.timestamp,
                "action": first.action,
                "origin": first.origin,
                "count": len(step),
                "row": rows[0] if rows and len(step) == 1 else None,
                "name": session.sheet.name_of(rows[0]) if rows else first.id or "",
                "text": (first.title or first.text)[:_MOST_SHOWN],
                "tags": _named(session, annotations.renamed(list(answers))[: _MOST_COLUMNS * 2]),
                "is_undone": first.number in annotations.undone,
            }
        )
    return {"total": len(annotations.steps), "start": start, "size": PAGE, "steps": listed}


def _named(session: Session, tags: Tags) -> list[str]:
    return [session.vocabulary.described(tag)["label"] for tag in tags]
