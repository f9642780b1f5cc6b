"""Turn rows and their scores into the added columns, by a rule that is already set."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firth.corpus.options import NO_TAG
from firth.errors import FirthError
from firth.labels import Labels, display_names, name_and_notation
from firth.runtime.parallel import Executor
from firth.storage import unpack_strings
from firth.tagging.calibration import sigmoid
from firth.tagging.deciding.acceptance import WORDING, Reason, Rule, Verdicts
from firth.tagging.deciding.outlook import Outlook
from firth.tagging.deciding.scored import Scores
from firth.tagging.deciding.scoring import hashes_of, is_disputed, is_tagged
from firth.tagging.method import TagSet
from firth.tagging.predictions import NO_WORDS, Predictions

if TYPE_CHECKING:
    from firth.corpus import Corpus
    from firth.corpus.context import ReadContext
    from firth.corpus.decisions.tag_map import TagMap

_TAGS = pl.List(pl.String)
_CHANGED = "The input changed while it was being read. Try again."
_WHY = {reason: wording.why for reason, wording in WORDING.items() if wording.why}


@dataclass
class Tally:
    """What some rows came to."""

    outlook: Outlook
    counts: Counter[str] = field(default_factory=Counter)
    """Of each decision, and of what `Filling` did."""

    def add(self, other: "Tally") -> None:
        self.outlook.sums += other.outlook.sums
        self.counts += other.counts


class Decider:
    """It holds neither the model nor the corpus, and never changes, so any worker can have it."""

    def __init__(
        self, executor: Executor, corpus: "Corpus", tags: TagSet, labels: Labels | None,
        tag_map: "TagMap | None", column: str, *, fill: bool,
    ) -> None:  # fmt: skip
        """`column` is the tag column that it answers for, if the added names must say so."""
        from firth.corpus.rounds.round import Round  # A single suggestion needs no reader.

        self._map, self._none, self._is_trained = tag_map, tags.none, bool(tags.documents)
        self._tags = pl.Series([*tags.names, None], dtype=pl.String).replace(NO_TAG, None)
        self._shown = pl.Series(list(display_names(labels, tags.names).values()))
        names = {id: name_and_notation(labels, id)[0] for id in tags.names} if labels else {}
        self._names = {id: name for id, name in names.items() if name != id}
        lists = dict.fromkeys(["suggested_tags", *["suggested_labels"] * bool(self._names)], _TAGS)
        types = pl.Schema(lists | {"score": pl.Float64(), "decision": pl.String, "why": pl.String})
        known = {tag: tag for tag in self._tags.drop_nulls()} | self._names
        self.round = Round(
            executor, corpus, types, known, column, fill=fill, one_each=tags.one_each
        )

    def new_tally(self) -> Tally:
        return Tally(Outlook(len(self._shown)))

    def extend(
        self, rule: Rule, batches: Iterable[pl.DataFrame], context: "Callable[[], ReadContext]",
        scores: Iterable[Scores], tally: Tally,
    ) -> Iterator[pl.DataFrame]:  # fmt: skip
        """The batches with the round's columns. `context` gives that of the latest."""
        marked = (self.round.marked(batch, context()) for batch in batches)
        for batch, rows, words in _side_by_side(marked, scores):
            rows, verdicts = _judged(rule, batch, rows)
            batch, accepted = self._decided(batch, rows, verdicts, words)
            tally.outlook.add(rows, verdicts._replace(accepted=accepted))
            tally.counts.update(dict(batch["decision"].value_counts().iter_rows()))
            yield self.round.written(batch, tally.counts)

    def _decided(
        self, batch: pl.DataFrame, rows: Predictions, verdicts: Verdicts, words: list[str]
    ) -> tuple[pl.DataFrame, NDArray[np.bool_]]:
        """Also returns the suggestions that are accepted in the end."""
        accepted, reasons = verdicts.accepted, pl.Series(verdicts.reasons)
        is_known, is_none = reasons != Reason.UNKNOWN, rows.tags[:, 0] == self._none
        chosen = np.where(accepted[:, :1], accepted, rows.logits[:, : accepted.shape[1]] >= 0)
        chosen[:, 0] = True
        own = self._listed(rows.tags, chosen & is_known.to_numpy()[:, None])
        if self._map:
            own = self._map.applied(own)
            accepted = accepted & ((own.list.len() > 0).to_numpy() | is_none)[:, None]
        kept, disputed = is_tagged(batch), is_disputed(batch)
        edited = batch.get_column("edited", default=kept & False)
        accepted = accepted & ~edited.to_numpy()[:, None]
        tags = (
            pl.when(kept | disputed)
            .then(pl.col("tags").list.filter(pl.element() != NO_TAG))
            .otherwise(own)
        )
        if self._names:
            batch = batch.with_columns(
                suggested_labels=tags.list.eval(pl.element().replace(self._names))
            )
        scores = sigmoid(rows.logits[:, 0].astype(np.float64)).round(3)
        is_chance = is_known & (reasons != Reason.TOO_LONG) & self._is_trained
        rival = "(may be " + self._shown.gather(verdicts.rivals.clip(0)) + ")"
        why = (
            pl.when(kept)
            .then(pl.lit(""))
            .when(disputed)
            .then(_dispute() if "disputed" in batch else None)
            .when(reasons == Reason.RIVALLED)
            .then(rival)
            .when(reasons.is_in(list(_WHY)))
            .then(reasons.replace_strict(_WHY, default=""))
            .when(pl.Series(is_none))
            .then(pl.lit("(no tag fits)"))
            .otherwise(pl.Series(words, dtype=pl.String))
        )
        decision = (
            pl.when(edited)
            .then(pl.lit("edited"))
            .when(kept)
            .then(pl.lit("kept"))
            .when(pl.Series(accepted[:, 0]))
            .then(pl.lit("accept"))
            .otherwise(pl.lit("review"))
        )
        decided = batch.with_columns(
            suggested_tags=tags,
            score=pl.when(is_chance).then(pl.Series(scores)),
            decision=decision,
            why=why,
        )
        return decided, accepted

    def _listed(self, columns: NDArray[np.int32], chosen: NDArray[np.bool_]) -> pl.Series:
        places = (
            pl.when(pl.Series(chosen[:, at])).then(self._tags.gather(columns[:, at]))
            for at in range(chosen.shape[1])
        )
        return pl.select(pl.concat_list(places).list.drop_nulls()).to_series()


def _judged(rule: Rule, batch: pl.DataFrame, rows: Predictions) -> tuple[Predictions, Verdicts]:
    if "drawn" not in batch:
        return rows, rule(rows)
    # A checked sample's rows were all scored. One that a person passed over is one to review.
    settled = (is_tagged(batch) | is_disputed(batch)).to_numpy()
    rows = rows._replace(familiarity=np.where(settled, np.float32(NO_WORDS), rows.familiarity))
    verdicts, is_other = rule(rows), ~batch["drawn"].to_numpy()[:, None]
    return rows, verdicts._replace(accepted=verdicts.accepted & is_other)


def _side_by_side(
    batches: Iterable[pl.DataFrame], scores: Iterable[Scores]
) -> Iterator[tuple[pl.DataFrame, Predictions, list[str]]]:
    """With each batch's predictions and words. The first reading may have had other batches."""
    waiting = iter(scores)
    rows, words, hashes = Predictions.blank(0), list[str](), np.zeros(0, np.uint64)
    for batch in batches:
        parts, size = [rows], batch.height
        while len(words) < size and (part := next(waiting, None)):
            more, (packed, more_hashes) = part
            parts.append(more)
            words, hashes = words + unpack_strings(packed), np.append(hashes, more_hashes)
        if not np.array_equal(hashes[:size], hashes_of(batch)):
            raise FirthError(_CHANGED)
        rows = Predictions.joined(parts)
        yield batch, rows.take(np.arange(size)), words[:size]
        rows, words, hashes = rows.take(np.arange(size, len(words))), words[size:], hashes[size:]
    if words or any(waiting):
        raise FirthError(_CHANGED)


def _dispute() -> pl.Expr:
    return pl.format("(changed since it was decided as {})", pl.col("disputed").list.join("; "))
