"""Draw rows at random for a person to check, and write them as a sheet to fill in."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import polars as pl

from firth.corpus.columns.keys import key_named
from firth.corpus.corpus import latest_pass, read
from firth.corpus.decisions.tickets import TICKET, Draw, Ticket
from firth.corpus.writing import write_records
from firth.errors import FirthError, collected_notes, warn
from firth.features.passages import split_fields
from firth.options import PathLike
from firth.storage import check_output
from firth.tagging.checking.answers import answers_in, is_drawn, own_name, read_like, tag_column
from firth.tagging.checking.population import documents_at, in_order_of
from firth.tagging.checking.sample import Check
from firth.tagging.deciding.active import Unsure
from firth.tagging.options import NextOptions


class Drawn(Unsure):
    """It has no suggestions, since they would sway the person who checks it."""

    ticket: str
    """For its decision, or its row of a sheet."""
    row: int
    """Its place among the corpus's rows, from 0."""

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {TICKET: self.ticket}


def draw(checks: Mapping[str, Check], options: NextOptions) -> list[Drawn]:
    """The next rows of the random order that nobody has read, and that were not drawn before."""
    first = next(iter(checks.values()))
    if first.sheet and not first.draw:
        raise FirthError(
            f"{first.sheet.name} has no column {TICKET}, and firth can add only to a sample that "
            "it drew. Leave out --checked, or draw further rows as you drew those."
        )
    current = _draw_for(list(checks.values()), options.seed)
    wanted = pl.Series([False])
    for each in checks.values():
        wanted |= each.rows["tags"].is_null() & ~(each.rows["asked"] & (each.draw == current))
    rows = in_order_of(current, first.rows.with_columns(wanted=wanted)).filter("wanted")
    rows = rows.head(options.n)
    documents = documents_at([first.corpus], rows["row"].to_numpy())
    tickets = [str(Ticket(current, lot)) for lot in rows["lot"]]
    if options.output:
        _write_sheet(checks, documents.with_columns(ticket=pl.Series(tickets)), options.output)
    found = [
        Drawn(id, title, text, []) for id, title, text in documents["id", "title", "text"].rows()
    ]
    for each_row, ticket, row in zip(found, tickets, rows["row"], strict=True):
        each_row.ticket, each_row.row = ticket, row
    return found


def _draw_for(checks: list[Check], seed: int) -> Draw:
    """The one that has begun, unless the tagger has learned from it."""
    learned = max(each.model.tags.documents for each in checks)
    if not (begun := max((each.draw for each in checks if each.draw), default=None)):
        return Draw(learned, seed)
    if not any(each.draw == begun and each.is_spent for each in checks):
        return begun
    warn("The tagger has learned from the earlier sample, so these rows begin a new one.")
    return Draw(max(learned, begun.number + 1), seed)


def _write_sheet(checks: Mapping[str, Check], documents: pl.DataFrame, path: PathLike) -> None:
    """It has the earlier sheet's rows too, so that it stands for the whole sample."""
    first = next(iter(checks.values()))
    path = check_output(path, [*first.corpus.paths, *(first.sheet.paths if first.sheet else ())])
    _refuse_filled(checks, path)
    context = latest_pass(first.corpus)[0]
    roles = ["id", *["title"] * bool((documents["title"] != "").any()), "text"]
    names = {role: own_name(context, role) or role for role in roles}
    columns = {tag_column(c.corpus, c.model.tags, c.column): c for c in checks.values()}
    earlier = first.sheet.batches(keep_records=True) if first.sheet else ()
    with collected_notes():  # it has been read before
        records = [record for batch in earlier for record in batch["record"]]
    keys = list(records[0]) if records else []
    for row in documents.iter_rows(named=True):
        record = {name: row[role] for role, name in names.items()}
        record |= dict(pair.split("=", 1) for pair in split_fields(row.get("fields", "")))
        for name, own in columns.items():
            record[name] = "; ".join(own.rows["tags"].slice(row["row"], 1).to_list()[0] or ())
        record[TICKET] = row["ticket"]
        records.append({key_named(name, keys) or name: cell for name, cell in record.items()})
    if not records:
        raise FirthError(
            f"{first.corpus.name} has no untagged row to draw. --tag-field none ignores tags."
        )
    write_records(records, path)


def _refuse_filled(checks: Mapping[str, Check], path: Path) -> None:
    """Running the command again must not cost anyone their work."""
    try:
        with collected_notes():
            is_filled = is_drawn(sheet := read(path)) and any(
                answers_in(read_like(sheet, each.corpus, each.model.tags, each.column))[
                    "tags"
                ].count()
                for each in checks.values()
            )
    except FirthError:  # there is no such file, or it is no sheet
        return
    if is_filled:
        raise FirthError(
            f"{path} is a sample that has been filled in. To draw further rows, give it as "
            "--checked, and name another output."
        )
