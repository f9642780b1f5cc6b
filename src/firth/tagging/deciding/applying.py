"""Decide for each row of a file whether its tags are accepted, or need a person's review."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firth.corpus.options import NO_TAG
from firth.errors import FirthError, warn
from firth.features.passages import Texts
from firth.labels import Labels, display_names, name_and_notation
from firth.results import Result, Table
from firth.storage import pack_strings, unpack_strings
from firth.tagging.calibration import sigmoid
from firth.tagging.deciding.acceptance import WORDING, Judge, Reason, Rule, Verdicts
from firth.tagging.deciding.outlook import Outlook, TagOutlook
from firth.tagging.deciding.scored import ScoredFile
from firth.tagging.method import Model
from firth.tagging.options import SHOWN
from firth.tagging.predictions import Predictions
from firth.tagging.ranking import map_slices, predict

if TYPE_CHECKING:
    from firth.corpus import Corpus
    from firth.corpus.decisions.tag_map import TagMap

_TAGS = pl.List(pl.String)
_WHY = {reason: wording.why for reason, wording in WORDING.items() if wording.why}


@dataclass
class Applied(Result):
    """How many rows got each decision, and how often the accepted ones should be right."""

    precision: float
    promised: bool = False
    """Whether firth can stand behind that precision for this file."""
    accept: int = 0
    review: int = 0
    kept: int = 0
    edited: int = 0
    """Rows of an earlier output whose added cells a person has changed. They stay as they are."""
    filled: int = 0
    """Of the accepted rows, those whose tags `fill` wrote into their own column."""
    unfamiliar_share: float | None = None
    """Of the untagged rows, those unlike the training documents; None if too few to tell."""
    expected_precision: float | None = None
    """None if no row was accepted, or if the tags are unchecked themes."""
    checked: int = 0
    """How many rows of a random sample a person had tagged."""
    precision_bound: float | None = None
    """With a sample, at least this share of the accepted rows has no wrong tag, for 95 of 100
    samples. None if no row was accepted."""
    checked_accepted: int = 0
    """The sample's rows that would have been accepted."""
    checked_wrong: int = 0
    """Those of them that would have had a wrong tag, or that had no answer."""
    per_tag: Counter[str] = field(default_factory=Counter, repr=False)
    """How many rows each tag was accepted for. `(no tag)` counts those that no tag fits.
    These are not the tags' shares, which `Tagger.shares` estimates."""
    tags: list[TagOutlook] = field(default_factory=list, repr=False)
    """What to expect of each tag; empty if they are unchecked themes, or with a sample."""
    columns: dict[str, "Applied"] = field(default_factory=dict, repr=False)
    """For a tagger of several columns, each one's. The counts above are then their sums."""

    def to_json(self) -> dict[str, Any]:
        tags = [each._asdict() for each in self.tags]
        columns = {name: own.to_json() for name, own in self.columns.items()}
        per_tag = dict(self.per_tag.most_common())
        return vars(self) | {"per_tag": per_tag, "tags": tags, "columns": columns}


def is_tagged(batch: pl.DataFrame) -> pl.Series:
    return (batch["tags"].list.len() > 0) & ~_is_disputed(batch)


class Applier:
    """It reads the rows twice: to score them all and set the rule, and then to `extend` them."""

    def __init__(
        self, model: Model, labels: Labels | None, precision: float, threads: int,
        tag_map: "TagMap | None" = None, column: str = "", *, corpus: "Corpus | None" = None,
        fill: bool = False,
    ) -> None:  # fmt: skip
        """`corpus` is the one that will be written again, if any.

        `column` is the tag column that it answers for, if the added names must say so.
        """
        from firth.corpus.rounds.round import Round  # A single suggestion needs no reader.

        self._model, self._threads, self._map = model, threads, tag_map
        self._tags = pl.Series([*model.tags.names, None], dtype=pl.String).replace(NO_TAG, None)
        self._shown = pl.Series(list(display_names(labels, model.tags.names).values()))
        names = {id: name_and_notation(labels, id)[0] for id in model.tags.names} if labels else {}
        self._names = {id: name for id, name in names.items() if name != id}
        self._doubt: str | None = None
        self._swallowed: list[str] = []
        self.result = Applied(precision)
        lists = dict.fromkeys(["suggested_tags", *["suggested_labels"] * bool(self._names)], _TAGS)
        others = {"score": pl.Float64(), "decision": pl.String(), "why": pl.String()}
        self.columns, self._round = pl.Schema(lists | others), None
        if corpus is not None:
            tags = {tag: tag for tag in self._tags.drop_nulls()} | self._names
            one_each = model.tags.one_each
            self._round = Round(corpus, self.columns, tags, column, fill=fill, one_each=one_each)
            self.columns = self._round.columns

    def extend(
        self, first: Iterable[pl.DataFrame], again: Iterable[pl.DataFrame]
    ) -> Iterator[pl.DataFrame]:
        """The rows of `again` with `columns`. They are counted in `result`."""
        scored = self._scored(batch.drop("cells", strict=False) for batch in first)
        again = map(self._round.marked, again) if self._round else again
        rule = self._rule(scored)
        outlook, result = Outlook(self._model.tags), self.result
        for batch, rows, words in _side_by_side(again, scored):
            rows, verdicts = self._judged(rule, batch, rows)
            batch, accepted = self._decided(batch, rows, verdicts, words)
            outlook.add(rows, verdicts._replace(accepted=accepted))
            for decision, count in batch["decision"].value_counts().iter_rows():
                setattr(result, decision, getattr(result, decision) + count)
            yield self._round.written(batch) if self._round else batch
        if self._round and self._round.filling:
            result.filled = self._round.filling.count
        result.tags = Table.of(TagOutlook, outlook.by_tag(self._map))
        result.per_tag.update({each.tag: each.accepted for each in result.tags if each.accepted})
        result.unfamiliar_share = rule.estimates.unfamiliar_share
        if not rule.estimates.judge.is_unchecked:
            self._swallowed = outlook.mostly_lost()
        self._doubt = self._conclude(rule, outlook)
        result.promised = self._doubt is None

    def warn_of_doubts(self) -> None:
        if self._round and self._round.filling:
            self._round.filling.warn()
        if self._doubt:
            warn(f"{100 * self.result.precision:g}% right can't be promised: {self._doubt}.")
        if self._model.tags.one_each and self._swallowed:
            warn(
                f"Most rows of {', '.join(map(repr, self._swallowed[:3]))} will be accepted under "
                "other tags: there are too few examples to tell them. Tag more of them."
            )

    def _rule(self, scored: ScoredFile) -> Rule:
        return Rule.of(Judge(self._model).of_file(scored), self.result.precision)

    def _is_settled(self, batch: pl.DataFrame) -> pl.Series:
        """The rows that need no scores."""
        return is_tagged(batch) | _is_disputed(batch)

    def _judged(
        self, rule: Rule, batch: pl.DataFrame, rows: Predictions
    ) -> tuple[Predictions, Verdicts]:
        return rows, rule(rows)

    def _conclude(self, rule: Rule, outlook: Outlook) -> str | None:
        """Complete `result`. Returns why the precision can't be promised."""
        if rule.estimates.judge.is_unchecked:
            self.result.tags = []
        else:
            self.result.expected_precision = outlook.precision
        return rule.doubt(outlook.precision)

    def _scored(self, batches: Iterable[pl.DataFrame]) -> ScoredFile:
        def scored(batch: pl.DataFrame) -> tuple[Predictions, list[str], NDArray[np.uint64]]:
            has_tags = self._is_settled(batch)
            blanked = batch.select(
                pl.when(has_tags).then(pl.lit("")).otherwise(name).alias(name)
                for name in ("title", "text", "fields")
                if name in batch
            )
            texts = Texts.of(blanked)
            found = predict(self._model, texts, self._model.rank(texts, SHOWN), words=True)
            return *found, _hashes(batch)

        file = ScoredFile()
        for rows, words, hashes in map_slices(scored, batches, self._threads, SHOWN):
            file.add(rows, pack_strings(words), hashes)
        return file

    def _decided(
        self, batch: pl.DataFrame, rows: Predictions, verdicts: Verdicts, words: list[str]
    ) -> tuple[pl.DataFrame, NDArray[np.bool_]]:
        """Also returns the suggestions that are accepted in the end."""
        accepted, reasons = verdicts.accepted, pl.Series(verdicts.reasons)
        is_known, is_none = reasons != Reason.UNKNOWN, rows.tags[:, 0] == self._model.tags.none
        chosen = np.where(accepted[:, :1], accepted, rows.logits[:, : accepted.shape[1]] >= 0)
        chosen[:, 0] = True
        own = self._listed(rows.tags, chosen & is_known.to_numpy()[:, None])
        if self._map:
            own = self._map.applied(own)
            accepted = accepted & ((own.list.len() > 0).to_numpy() | is_none)[:, None]
        kept, disputed = is_tagged(batch), _is_disputed(batch)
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
        is_chance = is_known & (reasons != Reason.TOO_LONG) & bool(self._model.tags.documents)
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


def _side_by_side(
    batches: Iterable[pl.DataFrame], scored: ScoredFile
) -> Iterator[tuple[pl.DataFrame, Predictions, list[str]]]:
    """With each batch's predictions and words. The first reading may have had other batches."""
    waiting = iter(scored)
    rows, words, hashes = Predictions.blank(0), list[str](), np.zeros(0, np.uint64)
    for batch in batches:
        parts, size = [rows], batch.height
        while len(words) < size and (part := next(waiting, None)):
            more, (packed, more_hashes) = part
            parts.append(more)
            words, hashes = words + unpack_strings(packed), np.append(hashes, more_hashes)
        if not np.array_equal(hashes[:size], _hashes(batch)):
            raise FirthError("The input changed while it was being read. Try again.")
        rows = Predictions.joined(parts)
        yield batch, rows.take(np.arange(size)), words[:size]
        rows, words, hashes = rows.take(np.arange(size, len(words))), words[size:], hashes[size:]


def _is_disputed(batch: pl.DataFrame) -> pl.Series:
    return batch.get_column("disputed", default=batch["id"].clear(batch.height)).is_not_null()


def _dispute() -> pl.Expr:
    return pl.format("(changed since it was decided as {})", pl.col("disputed").list.join("; "))


def _hashes(batch: pl.DataFrame) -> NDArray[np.uint64]:
    return batch.select("title", "text", is_tagged(batch)).hash_rows().to_numpy()
