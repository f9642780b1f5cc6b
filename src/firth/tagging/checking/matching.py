"""Give each answer to its row of the population: by its ticket, or else by its text.

Both ways give the population with the answers as `tags`, and the sample's own rows as `asked`.
"""

from collections import defaultdict
from typing import TypeVar

import numpy as np
import polars as pl

from firth.corpus.corpus import Corpus, options_of
from firth.corpus.decisions.tickets import TICKET, Draw, Ticket, latest_draw
from firth.corpus.document import SCHEMA
from firth.errors import FirthError, warn
from firth.runtime.printable import counted
from firth.tagging.checking.population import in_order_of

Key = TypeVar("Key")
Answer = list[str] | None

_MOST_STRANGERS = 0.1  # of a tagged file's rows may be missing from the input; by hand


def tickets_in(answers: pl.DataFrame, name: str) -> dict[Ticket, Answer]:
    found, strays = dict[Ticket, Answer](), 0
    for id, text, tags in answers["id", "text", "tags"].rows():
        if ticket := Ticket.parse(text):
            _add(found, ticket, tags, name, id)
        strays += bool(tags and not ticket)
    if strays and not found:
        raise FirthError(f"{name}: its column {TICKET} has been changed. Draw the sample again.")
    if strays:
        warn(f"{name}: left out {counted(strays, 'row')} that firth didn't draw.")
    return found


def by_ticket(rows: pl.DataFrame, tickets: dict[Ticket, Answer]) -> pl.DataFrame:
    """The answers of earlier draws are a person's tags like any others."""
    tags, asked, latest = rows["tags"].to_list(), np.zeros(rows.height, bool), latest_draw(tickets)
    for draw in sorted({ticket.draw for ticket in tickets}):
        own = {each.lot: answer for each, answer in tickets.items() if each.draw == draw}
        lots = pl.Series(list(own), dtype=pl.UInt64).implode()
        met = in_order_of(draw, rows).filter(pl.col("lot").is_in(lots))
        for row, lot in met["row", "lot"].rows():
            tags[row], asked[row] = own[lot] or tags[row], draw == latest
    return rows.with_columns(tags=pl.Series(tags, dtype=SCHEMA["tags"]), asked=asked)


def by_text(rows: pl.DataFrame, answers: pl.DataFrame, corpus: Corpus, name: str) -> pl.DataFrame:
    """Among copies, the id decides, or else chance. `turn` has the order of the answers."""
    free: defaultdict[int, dict[int, str]] = defaultdict(dict)
    met = in_order_of(Draw(0, 0), rows.join(answers, "key", "semi", maintain_order="left"))
    for row, id, key in met["row", "id", "key"].rows():
        free[key][row] = id
    said: dict[tuple[str, int], Answer] = {}
    for id, key, tags in answers["id", "key", "tags"].rows():
        _add(said, (id, key), tags, name, id)
    _refuse_strangers([id for id, key in said if key not in free], len(said), corpus, name)
    waiting, given = dict(enumerate(said)), dict[int, int]()
    for by_id in (True, False):
        for at, (id, key) in list(waiting.items()):
            fitting = (row for row, own in free[key].items() if own == id or not by_id)
            if (row := next(fitting, None)) is not None:
                given[row] = at
                del free[key][row], waiting[at]
    tags, turn, typed = rows["tags"].to_list(), np.full(rows.height, -1), list(said.values())
    # If the input has tags for only some of them, those had them before the draw.
    for row in [row for row in given if tags[row] is None] or given:
        tags[row], turn[row] = typed[given[row]] or tags[row], given[row]
    return rows.with_columns(tags=pl.Series(tags, dtype=SCHEMA["tags"]), asked=turn >= 0, turn=turn)


def _add(said: dict[Key, Answer], key: Key, tags: Answer, name: str, id: str) -> None:
    """A row that stands twice counts once."""
    earlier = said.get(key)
    if tags and earlier and {*map(str.casefold, tags)} != {*map(str.casefold, earlier)}:
        raise FirthError(f"{name} has the row {id!r} twice, with other tags. Keep one.")
    said[key] = earlier or tags


def _refuse_strangers(ids: list[str], among: int, corpus: Corpus, name: str) -> None:
    if not ids:
        return
    lacks = f"{corpus.name} lacks {len(ids):,} of the {among:,} rows of {name}, such as {ids[0]!r}"
    if len(ids) > (among - 1 if options_of(corpus).where else _MOST_STRANGERS * among):
        raise FirthError(
            f"{lacks}, but has the others. A sample must be among the input's rows, or wholly "
            "apart from them. Give the file that it was drawn from, and pick rows with --where."
        )
    warn(f"{lacks}. They are left out.")
