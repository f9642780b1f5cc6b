"""Rows that each accept or reject tags for a text, as Prodigy writes them."""

from collections.abc import Iterable, Iterator

import polars as pl

from firth.corpus.context import ReadContext
from firth.corpus.document import JOINER

_TEXT = pl.struct(pl.selectors.by_name("title", "text", require_all=False)).hash()
_VERDICT = pl.col("verdict").str.normalize("NFKC").str.to_lowercase().str.strip_chars(" .")
_VERDICT = _VERDICT.str.strip_suffix("ed")


def accepted_only(
    context: ReadContext, parts: Iterable[pl.DataFrame], again: Iterable[pl.DataFrame]
) -> Iterator[pl.DataFrame]:
    """Each text once, with the tags that its rows accept. `again` has the same rows as `parts`."""
    verdicts: dict[int, dict[str, bool]] = {}
    refused = 0
    for rows in again:
        for text, tags, verdict in rows.select(_TEXT, "tags", _VERDICT).iter_rows():
            refused += verdict != "accept"
            own = verdicts.setdefault(text, {})
            if verdict in ("accept", "reject"):
                own.update(
                    dict.fromkeys(filter(None, (tags or "").split(JOINER)), verdict == "accept")
                )
    if refused:
        context.warn(
            f"only accepted tags are read. Rows that reject or ignore theirs: {refused:,}."
        )
    for rows in parts:
        owns = [verdicts.pop(text, None) for text in rows.select(_TEXT).to_series()]
        tags = [None if own is None else JOINER.join(filter(own.get, own)) for own in owns]
        kept = rows.with_columns(tags=pl.Series(tags, dtype=pl.String)).drop_nulls("tags")
        context.skip("further verdict on the same text", rows.height - kept.height)
        yield kept
