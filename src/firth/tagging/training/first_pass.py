"""Read a corpus once, on threads or workers, for all that must be known before learning."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firth.corpus import Corpus
from firth.corpus.checks.copies import CopyFinder, hashed_documents, text_hashes
from firth.corpus.checks.minhash import Signatures, signatures
from firth.corpus.checks.misreading import CorpusTotals
from firth.corpus.document import Batches, with_ids
from firth.corpus.parts.reading import Piece, ahead_of, map_pieces, pieces_of
from firth.runtime.parallel import Executor
from firth.tagging.kept_texts import KEPT, TextChunk, TextStore, without_texts
from firth.text.survey import Survey


class FirstPass:
    """With a store, it keeps the texts of the `wanted` rows, so that no file is read again."""

    def __init__(
        self, corpus: Corpus, executor: Executor, store: TextStore | None, wanted: pl.Expr,
        *, finds_copies: bool,
    ) -> None:  # fmt: skip
        self.totals, self.finder = CorpusTotals(), CopyFinder()
        self.survey = Survey()
        self.hashed: list[pl.DataFrame] = []
        """For `replaced_rows`."""
        self.kept: list[Callable[[], NDArray[np.uint8]]] = []
        """The batches without their texts, for `kept_batch`."""
        look = partial(_look, store.keep if store else None, wanted, finds_copies)
        for seen in _seen(corpus, executor, look):
            self.totals.add_totals(seen.totals)
            self.survey = self.survey.plus(seen.survey)
            self.hashed.append(hashed_documents(seen.rows, seen.text_hashes))
            if seen.signatures:
                self.finder.add_signed(seen.rows, seen.signatures)
            if store and seen.texts:
                number = store.add(seen.texts) + wanted.cum_sum().cast(pl.Int64) - 1
                file = seen.rows.with_columns(number.alias(KEPT)).write_ipc(None)
                self.kept.append(store.share(np.frombuffer(file.getvalue(), np.uint8)))


def kept_batch(kept: Callable[[], NDArray[np.uint8]]) -> pl.DataFrame:
    return pl.read_ipc(kept().tobytes())


class _Seen(NamedTuple):
    rows: pl.DataFrame
    """Without their texts."""
    totals: CorpusTotals
    survey: Survey
    text_hashes: pl.Series
    signatures: Signatures | None
    texts: TextChunk | None


def _look(
    keep: Callable[[pl.DataFrame], TextChunk] | None, wanted: pl.Expr, signs: bool,
    batch: pl.DataFrame,
) -> _Seen:  # fmt: skip
    totals, signed = CorpusTotals(), signatures(batch) if signs else None
    totals.add(batch)
    texts = keep(batch.filter(wanted)) if keep else None
    return _Seen(without_texts(batch), totals, Survey.of(batch), text_hashes(batch), signed, texts)


def _seen(
    corpus: Corpus, executor: Executor, look: Callable[[pl.DataFrame], _Seen]
) -> Iterator[_Seen]:
    pieces: Iterator[Any] = pieces_of(corpus, executor)
    for are_pieces, run in groupby(pieces, lambda piece: isinstance(piece, Piece)):
        if not are_pieces:
            yield from executor.map(look, run, ahead_of(executor))
            continue
        for (file, _), found in map_pieces(executor, partial(_look_at_part, look), run):
            if found:
                yield found._replace(rows=with_ids(found.rows, *file.numbering))


def _look_at_part(look: Callable[[pl.DataFrame], _Seen], batches: Batches) -> _Seen | None:
    return look(pl.concat(own)) if (own := list(batches)) else None
