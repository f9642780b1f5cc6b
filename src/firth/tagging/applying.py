"""Decide for each row whether its suggested tags are accepted, or need a person's review."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firth.errors import warn
from firth.features.passages import Texts
from firth.labels import Labels
from firth.printable import counted
from firth.tagging.acceptance import NO_TAG, TrackRecord
from firth.tagging.method import Model
from firth.tagging.options import SHOWN, THRESHOLD
from firth.tagging.ranking import map_slices

if TYPE_CHECKING:
    from firth.corpus.tag_map import TagMap

ADDED = ("suggested_tags", "suggested_labels", "score", "decision", "why")
_TAGS = pl.List(pl.String)
_SHIFT = 0.15  # between the shares accepted of the file and of the held-out documents; by hand


@dataclass
class Applied:
    """How many rows got each decision."""

    precision: float
    promised: bool
    """Whether the held-out documents were enough to vouch for that precision."""
    accept: int = 0
    review: int = 0
    kept: int = 0
    per_tag: Counter[str] = field(default_factory=Counter, repr=False)
    """How many rows each tag was accepted for."""

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"per_tag": dict(self.per_tag.most_common())}


def is_tagged(batch: pl.DataFrame) -> pl.Series:
    """A person may also have decided that no tag fits."""
    has_tags = batch["tags"].list.len() > 0
    return has_tags | batch["decided"] if "decided" in batch else has_tags


def with_left_out(model: Model, batches: Iterable[pl.DataFrame], kept: Collection[str]) -> Model:
    """Add to the model's record its share of the documents that have none of the `kept` tags.

    A file will hold such documents too, and whatever is suggested for them is wrong.
    """
    record, sample, count = model.track_record, [], 0
    if not len(record.logits):
        return model
    for batch in batches:
        tags = batch["tags"]
        has_none = ~tags.list.eval(pl.element().is_in(list(kept))).list.any()
        others = batch.filter(has_none & (tags.list.len() > 0))
        count += others.height
        sample.append(others.gather_every(max(1, model.tags.documents // len(record.logits))))
    if not count:
        return model
    texts = Texts.of(pl.concat(sample, how="diagonal"))
    found = model.rank(texts, SHOWN).logits
    logits = np.full((len(found), SHOWN), NO_TAG, np.float32)
    logits[:, : found.shape[1]] = np.maximum(found, NO_TAG)
    familiarity = model.summarise(texts, None).familiarity.astype(np.float32)
    parts: Any = zip(record, (logits, np.zeros(logits.shape, np.uint8), familiarity), strict=True)
    longer: Model = replace(cast(Any, model), track_record=TrackRecord(*map(np.concatenate, parts)))
    return longer


class Applier:
    def __init__(
        self, model: Model, labels: Labels | None, precision: float, threads: int,
        tag_map: "TagMap | None" = None,
    ) -> None:  # fmt: skip
        self._model, self._threads, self._map = model, threads, tag_map
        self._rule = model.track_record.rule(precision, model.tags.one_each)
        self._tags = pl.Series(model.tags.names)
        names = {id: labels.shown(id)[0] for id in model.tags.names} if labels else {}
        self._names = {id: name for id, name in names.items() if name != id}
        self.result = Applied(precision, self._rule.is_promised)

    @property
    def columns(self) -> pl.Schema:
        names = {"suggested_labels": _TAGS} if self._names else {}
        others = {"score": pl.Float64(), "decision": pl.String(), "why": pl.String()}
        return pl.Schema({"suggested_tags": _TAGS, **names, **others})

    def extend(self, batches: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        """The same rows with `columns`. They are counted in `result`."""
        for batch in map_slices(self._decided, batches, self._threads, SHOWN):
            counts = Counter(batch["decision"].to_list())
            for decision, count in counts.items():
                setattr(self.result, decision, getattr(self.result, decision) + count)
            accepted = batch["suggested_tags"].filter(batch["decision"] == "accept")
            self.result.per_tag.update(accepted.explode().drop_nulls().to_list())
            yield batch

    def warn_of_doubts(self) -> None:
        rule, result = self._rule, self.result
        goal, judged = f"{100 * rule.precision:g}% right", result.accept + result.review
        if not rule.documents:
            warn(
                f"{goal} can't be promised, so no row is accepted: this tagger has no record on "
                "held-out documents. Train it on tagged documents, by the linear method."
            )
        elif not rule.is_promised:
            warn(
                f"{goal} can't be promised: it was reached on "
                f"{counted(rule.accepted, 'held-out document')} of {rule.documents:,}, which is "
                "too few. Tag more rows, or lower --precision."
            )
        elif judged:
            usual, share = rule.accepted / rule.documents, result.accept / judged
            chance = math.sqrt(usual * (1 - usual) * (1 / judged + 1 / rule.documents))
            if abs(share - usual) > max(_SHIFT, 3 * chance):
                warn(
                    f"These rows score unlike the held-out documents: {share:.0%} are accepted, "
                    f"against {usual:.0%}. {goal} may not hold, so check a sample."
                )

    def _decided(self, batch: pl.DataFrame) -> pl.DataFrame:
        kept = is_tagged(batch)
        blanked = batch.select(
            pl.when(kept).then(pl.lit("")).otherwise(name).alias(name)
            for name in ("title", "text", "fields")
            if name in batch
        )
        texts = Texts.of(blanked)
        ranking = self._model.rank(texts, SHOWN)
        summary = self._model.summarise(texts, ranking.columns[:, 0])
        chosen = self._rule.accepts(ranking.logits, summary.familiarity) & ranking.known[:, None]
        accepted = chosen[:, 0].copy()
        chosen[~accepted] = ranking.scores[~accepted, : chosen.shape[1]] >= THRESHOLD
        chosen[:, 0] = True
        own = self._listed(ranking.columns, chosen & ranking.known[:, None])
        if self._map:
            mapped = self._map.applied(pl.select(own).to_series())
            own, accepted = pl.lit(mapped), accepted & (mapped.list.len() > 0).to_numpy()
        known, familiar = map(
            pl.Series, (ranking.known, self._rule.is_familiar(summary.familiarity))
        )
        tags = pl.when(kept).then("tags").otherwise(own)
        if self._names:
            batch = batch.with_columns(
                suggested_labels=tags.list.eval(pl.element().replace(self._names))
            )
        return batch.with_columns(
            suggested_tags=tags,
            score=pl.when(known).then(pl.Series(ranking.scores[:, 0].round(3))),
            decision=pl.when(kept)
            .then(pl.lit("kept"))
            .when(pl.Series(accepted))
            .then(pl.lit("accept"))
            .otherwise(pl.lit("review")),
            why=pl.when(kept)
            .then(pl.lit(""))
            .when(~known)
            .then(pl.lit("(no known word)"))
            .when(~familiar)
            .then(pl.lit("(unlike the training documents)"))
            .otherwise(pl.Series(summary.words, dtype=pl.String)),
        )

    def _listed(self, columns: NDArray[np.int32], chosen: NDArray[np.bool_]) -> pl.Expr:
        places = (
            pl.when(pl.Series(chosen[:, at])).then(self._tags.gather(columns[:, at]))
            for at in range(chosen.shape[1])
        )
        return pl.concat_list(places).list.drop_nulls()
