"""The documents and tags that a tagger learns from or is tested on, and what was left out."""

from collections import Counter
from collections.abc import Collection, Container, Iterable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any, cast

import numpy as np
import polars as pl

from firth.arrays.ragged import Ragged
from firth.arrays.splitmix import splitmix64
from firth.corpus.options import NO_TAG
from firth.errors import FirthError, warn
from firth.features.hashing import word_keys
from firth.features.passages import Texts
from firth.labels import (
    Labels,
    check_exclusions,
    excluded_ids,
    ids_meant,
    numbered_labels,
    successors_in,
)
from firth.runtime.parallel import OwnThread
from firth.tagging.method import Model, Setup, TagSet
from firth.tagging.options import MOST_UNTAGGED, MOST_UNTAGGED_BYTES, SHOWN, TrainOptions
from firth.tagging.predictions import HeldOutTable, Origin
from firth.tagging.ranking import predict
from firth.tagging.training.needs import Job

if TYPE_CHECKING:
    from firth.corpus import Corpus

_Ids = dict[str, list[str]]
_BETWEEN_IDS = "\uffff"  # no character; Polars replaces with strings ten times faster than lists
_EXAMPLES = 3
_LONGEST_UNTAGGED = MOST_UNTAGGED_BYTES // 100
_HAS_TAGS = pl.col("tags").list.len() > 0


class TaggedCorpus:
    """Making one reads the corpus once, and says what looks wrong in it. In its batches:

    - each tag that names one label, and is not in `kept`, is that label's id;
    - a deprecated tag is its successors, if it has any;
    - with `count_untagged`, a row with no tags has `NO_TAG`;
    - a row that a later one with its id and text replaces is left out;
    - with decisions, `origin` has each row's `Origin`;
    - copies and near copies share a `group`.

    If any tag is `excluded`, or deprecated with no successor, `only` has the others, for `tagged`.
    One that is `for_test` has no notes on its tags, and keeps its groups. With a `setup` that
    has been opened, its executor does the reading, and its store keeps the tagged rows' texts.
    """

    def __init__(
        self,
        corpus: "Corpus",
        labels: Labels | None,
        kept: Collection[str] = (),
        *,
        excluded: Collection[str] = (),
        for_test: bool = False,
        count_untagged: bool = False,
        setup: Setup | None = None,
    ) -> None:
        # A single suggestion needs no reader.
        from firth.corpus.checks.copies import replaced_rows
        from firth.corpus.columns.remembered import reading_of
        from firth.corpus.corpus import latest_pass, no_documents, options_of, retracted
        from firth.features.tag_candidates import no_tags
        from firth.tagging.training.first_pass import FirstPass

        self.name, self._corpus, self._options = corpus.name, corpus, options_of(corpus)
        self._count_untagged = count_untagged
        executor = setup.resources.executor if setup and setup.resources else OwnThread()
        store, wanted = setup.texts if setup else None, _HAS_TAGS | count_untagged
        seen = FirstPass(corpus, executor, store, wanted, finds_copies=not for_test)
        totals, self._kept = seen.totals, seen.kept
        self._survey, self._tag_counts = seen.survey, totals.tags.values()
        if not totals.documents and next(retracted(corpus), None) is not None:
            raise FirthError(
                "Every decision has been undone. If a tagger has learned one, train it again."
            )
        if not totals.documents:
            raise no_documents(corpus)
        self.has_filled = any(each.filled for each in latest_pass(corpus))
        if count_untagged and self.has_filled:
            raise FirthError(
                f"{self.name}: firth has filled in some of its tags, so nobody has read every "
                "row. Leave out --count-untagged."
            )
        tags = sorted(totals.tags.keys() - {NO_TAG})
        # A tagger that has tags can learn from nothing but rows that none fits.
        if not (tags or (kept and (totals.tagged or count_untagged))):
            if self.has_filled:
                raise FirthError(
                    f"{self.name}: firth filled in all its tags, and learns only from people's. "
                    "Correct a row's tag, or confirm it by typing `kept` as its decision."
                )
            problem = f"no labelled document was found among the {totals.documents:,} read"
            raise no_tags(corpus, f"{self.name}: {problem}.")
        self.reading = reading_of(latest_pass(corpus)[0])
        self._replaced, copies = replaced_rows(self.name, seen.hashed), seen.finder.found(executor)
        untagged = ~pl.concat(seen.hashed)["tagged"].to_numpy()
        lacks_tags = np.delete(untagged, self._replaced) & (not count_untagged)
        self.documents, self.untagged = len(lacks_tags), int(lacks_tags.sum())
        self._groups = None if for_test else copies.groups
        self.labels = labels and numbered_labels(labels, [tag for tag in tags if tag not in kept])
        if not kept:
            check_exclusions(excluded, self.labels, totals.tags)
        self.excluded = excluded_ids(excluded, self.labels)
        matches = {tag: self._matches(tag, kept) for tag in tags if tag not in (self.labels or ())}
        id_of = {tag: own[0] if len(own := matches.get(tag, [])) == 1 else tag for tag in tags}
        gone = successors_in(self.labels) | {id: list[str]() for id in self.excluded}
        learned_as = {tag: gone.get(id) or [id] for tag, id in id_of.items()}
        self._ids = {tag: _BETWEEN_IDS.join(own) for tag, own in learned_as.items() if own != [tag]}
        self.only = self._only(set().union(*learned_as.values()), kept, set(gone))
        if not for_test:
            for warning in totals.warnings(copies):
                warn(f"{self.name}: {warning}")
            if labels:
                noted = {tag: id for tag, id in id_of.items() if id not in self.excluded}
                self._note(noted, matches, gone)

    @property
    def fields(self) -> tuple[str, ...]:
        return tuple(self._options.feature_field or ())

    def job(self, setup: Setup, untagged: int = 0) -> Job:
        """For learning from its tagged documents, and so many of the others."""
        from firth.corpus.corpus import need_of_reading

        rows = self.documents - self.untagged + min(untagged, self.untagged)
        setup = replace(setup, workspace=setup.workspace.reserving(need_of_reading(self._corpus)))
        return Job.of(setup, self._survey, self._tag_counts, rows)

    def refuse_mapped(self, learned: TagSet) -> None:
        """It would still suggest them: an update can't unlearn, and a test would count misses."""
        from firth.corpus.decisions.tag_map import TagMap

        if self._options.tag_map and (gone := TagMap(self._options.tag_map).removed(learned.names)):
            verb = "Run `tags discover`" if learned.themes else "Train"
            raise FirthError(
                f"The tagger has learned {len(gone):,} of the tags that --tag-map replaces, "
                f"such as {gone[0]!r}. {verb} again, with --tag-map."
            )

    def batches(self) -> Iterator[pl.DataFrame]:
        return self._settled(self._corpus.batches())

    def kept_batches(self) -> Iterator[pl.DataFrame]:
        """The same with no reading, if a store has their texts. `KEPT` then stands for those."""
        from firth.tagging.training.first_pass import kept_batch

        return self._settled(map(kept_batch, self._kept)) if self._kept else self.batches()

    def _settled(self, batches: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        done = 0
        for batch in batches:
            rows, done = np.arange(done, done + batch.height), done + batch.height
            if self._groups is not None:
                if done > len(self._groups):
                    raise FirthError(f"{self.name} changed while it was being read. Try again.")
                batch = batch.with_columns(group=pl.Series(self._groups[rows]).cast(pl.String))
            if len(self._replaced):
                batch = batch.filter(~np.isin(rows, self._replaced))
            if batch.height:
                yield self._as_learned(batch)

    def retracted(self) -> Iterator[pl.DataFrame]:
        """The documents with the tags of the decisions that were undone or changed."""
        from firth.corpus.corpus import retracted

        return map(self._as_learned, retracted(self._corpus))

    def _as_learned(self, batch: pl.DataFrame) -> pl.DataFrame:
        tags = pl.col("tags")
        if self._ids:
            ids = pl.element().replace(self._ids).str.split(_BETWEEN_IDS).explode()
            tags = tags.list.eval(ids).list.unique(maintain_order=True)
        if self._count_untagged:
            tags = pl.when(tags.list.len() == 0).then([NO_TAG]).otherwise(tags)
        if "decided" in batch:
            how, was_untagged = pl.col("decided_as"), pl.col("own_tags").list.len() == 0
            bulk = pl.when(how == "bulk").then(Origin.BULK.value)
            origin = bulk.when((how == "picked") & was_untagged).then(Origin.PICKED.value)
            batch = batch.with_columns(origin=origin.otherwise(Origin.GIVEN.value))
        return batch.with_columns(tags=tags)

    def _matches(self, tag: str, kept: Container[str]) -> list[str]:
        if tag in kept:
            return []
        if f"{tag}.0" in kept:  # a tagger may have learned a number as a decimal
            return [f"{tag}.0"]
        return ids_meant(self.labels, tag) if self.labels else []

    def _only(self, ids: set[str], kept: Collection[str], unwanted: set[str]) -> list[str] | None:
        if learned := sorted(id for id in unwanted if id in kept):
            raise FirthError(
                f"The new labels deprecate or exclude {len(learned):,} of the tagger's tags, such "
                f"as {learned[0]!r}, and an update can't unlearn. Train again, with these labels."
            )
        if ids.isdisjoint(unwanted):
            return None
        if ids <= unwanted:
            raise FirthError(
                f"{self.name}: each of its tags is excluded, or deprecated with no successor. "
                "Give documents that have other tags."
            )
        return sorted(ids.union(kept) - unwanted)

    def _note(self, id_of: dict[str, str], matches: _Ids, successors: _Ids) -> None:
        notes = [
            "kept as they are, since the labels lack them",
            "taken as names of labels, and replaced by their ids",
            "kept as they are, since each is the name of several labels",
            "left out, since they are deprecated and have no successor",
            "deprecated, and replaced by their successors",
        ]
        cases = {tag: min(len(matches[tag]), 2) for tag in id_of if tag in matches}
        cases |= {tag: 3 + bool(successors[id]) for tag, id in id_of.items() if id in successors}
        for case, note in enumerate(notes):
            if tags := [tag for tag in cases if cases[tag] == case]:
                examples = ", ".join(map(repr, tags[:_EXAMPLES]))
                more = f" and {len(tags) - _EXAMPLES:,} more" * (len(tags) > _EXAMPLES)
                warn(f"{self.name}: these tags are {note}: {examples}{more}.")


def tagged(
    batches: Iterable[pl.DataFrame],
    corpus: TaggedCorpus,
    only: Collection[str] | None = None,
    *,
    quiet: bool = False,
) -> Iterator[pl.DataFrame]:
    """The documents that have a tag, after dropping the tags that are not in `only`."""
    name, read, with_tags, kept = corpus.name, 0, 0, 0
    for batch in batches:
        read += batch.height
        batch = batch.filter(_HAS_TAGS)
        with_tags += batch.height
        batch = _keep_tags(batch, only)
        kept += batch.height
        if batch.height:
            yield batch
    if not kept:
        raise FirthError(
            f"{name}: no document has a tag that the model knows, such as {min(only or [''])!r}. "
            "Check the tags' spelling, or leave out --known-tags."
        )
    if with_tags < read and not quiet:
        warn_of_untagged(corpus, read - with_tags, read)
    if kept < with_tags:
        warn(
            f"{name}: left out {with_tags - kept:,} of {read:,} documents, which have none of "
            f"the {len(only or ()):,} tags kept."
        )


def warn_of_untagged(corpus: TaggedCorpus, untagged: int, read: int, learned: int = 0) -> None:
    done = f"also learned from {learned:,}" if learned else f"left out {untagged:,}"
    advice = " If that means that no tag fits them, add --count-untagged." * (not corpus.has_filled)
    warn(f"{corpus.name}: {done} of {read:,} documents, which have no tags.{advice}")


def tries_untagged(corpus: TaggedCorpus, options: TrainOptions) -> bool:
    """A few untagged documents beside many tagged ones can't be worth their time."""
    if options.distil and not corpus.untagged:
        raise FirthError(
            f"{corpus.name}: every document has tags, and --distil teaches through those that have "
            "none. Add untagged documents, or leave out --distil."
        )
    if options.tagged_only or options.forget_documents or options.method != "linear":
        return False
    return (
        options.distil or min(corpus.untagged, MOST_UNTAGGED) >= corpus.documents - corpus.untagged
    )


def untagged_sample(batches: Iterable[pl.DataFrame], seed: int) -> Texts | None:
    """Distinct documents with no tags, drawn at random up to the limits."""
    sample, size = pl.DataFrame(), pl.col("title").str.len_bytes() + pl.col("text").str.len_bytes()
    for batch in batches:
        own = batch.filter(~_HAS_TAGS, size.is_between(1, _LONGEST_UNTAGGED)).select(
            "^(title|text|fields)$"
        )
        texts = own.select(pl.concat_str(pl.all(), separator="\0")).to_series().to_list()
        lots = splitmix64(word_keys(texts) + splitmix64(np.array([seed], np.uint64)))
        both = pl.concat([sample, own.with_columns(lot=lots)], how="diagonal")
        both = both.unique("lot").sort("lot").head(MOST_UNTAGGED)
        sample = both.filter(size.cast(pl.Int64).cum_sum() <= MOST_UNTAGGED_BYTES)
    return Texts.of(sample) if sample.height else None


def with_kept_tags(
    batches: Iterable[pl.DataFrame], only: Collection[str] | None
) -> Iterator[pl.DataFrame]:
    """As `tagged`, for documents that it has already reported on."""
    return (part for batch in batches if (part := _keep_tags(batch, only)).height)


def _keep_tags(batch: pl.DataFrame, only: Collection[str] | None) -> pl.DataFrame:
    if only is not None:
        batch = batch.with_columns(_kept_tags(only))
    return batch.filter(_HAS_TAGS)


def _kept_tags(only: Collection[str]) -> pl.Expr:
    return pl.col("tags").list.filter(pl.element().is_in([*only, NO_TAG]))


def with_left_out(model: Model, batches: Iterable[pl.DataFrame], only: Collection[str]) -> Model:
    """Add to the held-out table its share of the documents that have no tag in `only`.

    A file will hold such documents too, and whatever is suggested for them is wrong.
    """
    if not (table := model.held_out).height:
        return model
    is_other = _HAS_TAGS & (_kept_tags(only).list.len() == 0)
    step = max(1, model.tags.documents // table.height)
    sample = [batch.filter(is_other).gather_every(step) for batch in batches]
    if not (texts := Texts.of(pl.concat(sample, how="diagonal"))).titles:
        return model
    rows, _ = predict(model, texts, model.rank(texts, SHOWN))
    origins = np.full(rows.height, Origin.GIVEN, np.uint8)
    table = HeldOutTable.joined([table, HeldOutTable.of(rows, Ragged.empty(rows.height), origins)])
    table = table.without_words() if model.forgets_documents else table
    return cast(Model, replace(cast(Any, model), held_out=table))


def survey(
    corpus: TaggedCorpus, top_tags: int | None, holdout: float, seed: int
) -> tuple[list[str] | None, pl.Series | None]:
    """The commonest tags and the groups to hold out."""
    if top_tags is None and not holdout:
        return corpus.only, None
    counts: Counter[str] = Counter()
    groups = []
    for batch in corpus.kept_batches():
        batch = _keep_tags(batch.select("group", "tags"), corpus.only)
        counts.update(dict(batch["tags"].explode().value_counts().iter_rows()))
        if holdout:
            groups.append(batch)
    counts.pop(NO_TAG, 0)
    if not counts:
        return None, None  # `tagged` says why
    only = corpus.only if top_tags is None else commonest(counts, top_tags)
    if not holdout:
        return only, None
    usable = _keep_tags(pl.concat(groups), only)
    shuffled = shuffled_groups(usable["group"], seed)
    held = max(1, round(holdout * len(shuffled)))
    if held >= len(shuffled):
        raise FirthError(
            f"{corpus.name}: holding out {holdout:g} of {len(shuffled):,} tagged documents leaves "
            "none to train on. Lower holdout, or add documents."
        )
    return only, shuffled[:held]


def commonest(counts: Counter[str], size: int) -> list[str]:
    return sorted(counts, key=lambda tag: (-counts[tag], tag))[:size]


def shuffled_groups(groups: pl.Series, seed: int) -> pl.Series:
    """Each group once. A question and its answers are one group, and so are copies."""
    distinct = groups.unique(maintain_order=True)
    return distinct.gather(np.random.default_rng(seed).permutation(len(distinct)))


def side(
    batches: Iterable[pl.DataFrame], groups: pl.Series, *, inside: bool
) -> Iterator[pl.DataFrame]:
    """The documents inside these groups, or those outside."""
    chosen = pl.col("group").is_in(groups.implode()) == inside
    return (part for batch in batches if (part := batch.filter(chosen)).height)
