"""Find a checked sample among a file's rows, and make sure that it can stand for them."""

from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firth.corpus.corpus import Corpus, options_of, tickets_of, with_options
from firth.corpus.decisions.tickets import Draw, Ticket, latest_draw
from firth.corpus.document import SCHEMA
from firth.corpus.options import NO_TAG
from firth.errors import FirthError, warn
from firth.features.passages import Texts
from firth.runtime.printable import counted
from firth.tagging.checking.answers import answers_in, is_drawn, read_like, speller, tag_names
from firth.tagging.checking.independence import has_learned, is_apart, is_bunched, is_unlike
from firth.tagging.checking.matching import Answer, by_text, by_ticket, tickets_in
from firth.tagging.checking.population import documents_at, in_order_of, population_of
from firth.tagging.method import Model
from firth.text import nearest_spellings

# These were set by hand.
_GAP = 4  # A row with no answer is worth passing only for more than this many answers after it.
_COMPARED = 1_000  # other rows, to see whether the sample differs from them
_EXAMPLES = 3
_MOST_SPELLINGS = 100_000  # pairs of an unknown tag and a known one to compare, as that is slow

_IS_KNOWN = pl.col("tags").is_not_null()


class Sample(NamedTuple):
    """A simple random sample of some of a corpus's rows, which its model has not learned.

    The corpus's rows are numbered from 0, as `corpus.batches(keep_blank=True)` gives them. Those of
    a sample that was kept apart follow them, as if it were put back.
    """

    rows: pl.DataFrame
    """Their `row`, `id`, `title`, `text`, any `fields`, and true `tags`. Null tags mean that a row
    was drawn but has no answer, so a figure must hold whatever those are. `asked` is false for a
    row that the draw met and that had a person's tags already."""
    stands_for: NDArray[np.bool_]
    """The corpus's rows that it was drawn from. Each of the others is `known`, or has no text."""
    known: pl.Series
    """A person's tags for each of the corpus's rows, from the sample or otherwise; else null."""
    is_doubtful: bool = False
    """Whether it is random only if the corpus's own order is. That has been warned of."""

    @property
    def checked(self) -> int:
        """How many rows a person has tagged for it."""
        return self.rows.filter("asked", _IS_KNOWN).height

    @property
    def unanswered(self) -> int:
        return self.rows["tags"].null_count()


@dataclass(frozen=True, eq=False)
class Check:
    """What people have said of a corpus's rows, in one tag column.

    Tags are the model's ids, as the corpus's tag map renames them; or `NO_TAG`; or others that the
    model lacks.
    """

    model: Model
    corpus: Corpus
    sheet: Corpus | None
    """With None, the sample is among the corpus's decisions."""
    column: str = ""

    def sample(self) -> Sample:
        """Raises FirthError, with the way out, if it can't stand for the rows."""
        rows = self.rows
        if not rows.filter("asked", _IS_KNOWN).height:
            raise self._nothing_checked()
        if self.draw:
            stands_for, ordered = rows["has_text"], in_order_of(self.draw, rows)
        else:
            stands_for = rows.select(pl.col("has_text") & (pl.col("asked") | ~_IS_KNOWN))[:, 0]
            ordered = rows.filter("asked").sort("turn")
        drawn = self._answered_part(ordered)
        if self.is_spent:
            raise FirthError(
                f"{self._name}: the tagger has learned from these rows, so they would flatter it. "
                "Use the tagger from before, or train without them, or check a new sample from "
                "`tags next --random`."
            )
        texts = map(Texts.of, self._compared)
        if not self.draw and is_unlike(self.model, *texts, in_doubt=bool(self.apart)):
            raise FirthError(
                f"{self._name} is no random sample of {self.corpus.name}: the tagger's scores for "
                "its rows are too unlike the others'. Draw one with `tags next --random`."
            )
        if self.apart:
            warn(
                f"{self._name} has other rows than {self.corpus.name}. The figures hold only if it "
                "was split off from those at random, and not if it is from another time or source."
            )
        if is_doubtful := not (self.draw or self.apart) and is_bunched(rows.filter(stands_for)):
            warn(
                f"{self._name}: its rows lie bunched in {self.corpus.name}. The figures hold only "
                "if that is in random order. To be safe, draw with `tags next --random`."
            )
        self._warn_of_other_tags(drawn.filter("asked")["tags"].explode().drop_nulls().to_list())
        found = documents_at(self.corpora, drawn["row"].to_numpy())
        found = found.select("^(row|id|title|text|fields)$").hstack(drawn["tags", "asked"])
        return Sample(found, stands_for.to_numpy(), rows["tags"], is_doubtful)

    @cached_property
    def rows(self) -> pl.DataFrame:
        """As from `population_of`, with the answers. The sample's own rows are `asked`."""
        if self.apart:
            own = population_of(self.apart).with_columns(tags=None)
            own = by_text(own, _worded(answers_in(self.apart)), self.apart, self._name)
            own = own.with_columns(pl.col("row") + self.size, has_text="asked")
            rows = pl.concat([self._population.with_columns(asked=False), own], how="diagonal")
        elif self.sheet and not self._tickets:
            rows = by_text(self._population, _worded(self._answers), self.corpus, self._name)
        else:
            rows = by_ticket(self._population, self._tickets)
        spelled = speller(self.model.tags, self._tags)
        tags = [typed and spelled(typed) for typed in rows["tags"].to_list()]
        return rows.with_columns(tags=pl.Series(tags, dtype=SCHEMA["tags"]))

    @property
    def size(self) -> int:
        """How many rows the corpus has."""
        return self._population.height

    @cached_property
    def apart(self) -> Corpus | None:
        """The sheet, if it has other rows than the corpus."""
        if not self.sheet or self._tickets:
            return None
        keys, rows = _worded(self._answers)["key"], self._population
        if where := options_of(self.corpus).where:
            rows = population_of(with_options(self.corpus, where=None))
        if not is_apart(keys, rows):
            return None
        sheet = read_like(self.sheet, self.corpus, self.model.tags, self.column, self.model.fields)
        return with_options(sheet, where=where) if where else sheet

    @property
    def corpora(self) -> list[Corpus]:
        """Those that hold its `rows`."""
        return [self.corpus, *filter(None, [self.apart])]

    @cached_property
    def draw(self) -> Draw | None:
        """None if firth didn't draw the sample."""
        return latest_draw(self._tickets)

    @cached_property
    def is_spent(self) -> bool:
        """Whether the model has learned from the answers."""
        answered, others = self._compared
        return has_learned(self.model, answered, Texts.of(others), self.draw)

    @property
    def _name(self) -> str:
        return self.sheet.name if self.sheet else str(options_of(self.corpus).decisions)

    @cached_property
    def _tags(self) -> set[str]:
        return {NO_TAG, *chain(*tag_names(self.model.tags, self.corpus).values())}

    @cached_property
    def _population(self) -> pl.DataFrame:
        return population_of(self.corpus)

    @cached_property
    def _answers(self) -> pl.DataFrame:
        assert self.sheet and self.size  # reading it finds the corpus's columns
        return answers_in(read_like(self.sheet, self.corpus, self.model.tags, self.column))

    @cached_property
    def _tickets(self) -> dict[Ticket, Answer]:
        """With the sheet's answers. Those of decisions are in the population."""
        decided = dict.fromkeys(tickets_of(self.corpus))
        if self.sheet is None:
            return decided
        own = tickets_in(self._answers, self._name) if is_drawn(self.sheet) else {}
        drawn = latest_draw(own)  # a sheet may go on with a sample that decisions began
        return {each: None for each in decided if each.draw == drawn} | own

    def _answered_part(self, ordered: pl.DataFrame) -> pl.DataFrame:
        """A person may stop anywhere, since any first part of a random order is a random sample."""
        is_known = ordered["tags"].is_not_null().to_numpy()
        answers = is_known & ordered["asked"].to_numpy()
        end = int(np.append(0, (answers - _GAP * ~is_known).cumsum()).argmax())
        total, used = int(answers.sum()), int(answers[:end].sum())
        passed = ordered[: np.flatnonzero(answers)[-1]].filter(~_IS_KNOWN)
        fix = "Tag those too, writing `none` where no tag fits."
        if not passed["asked"].all():
            fix = (
                "Some were never drawn: the input has other rows than it had then. Add them to "
                "the sample with `tags next --random --checked`."
            )
        gaps = f"{counted(passed.height, 'row')} with no answer, such as {passed['id'].first()!r}"
        if 2 * used < total:
            raise FirthError(
                f"{self._name} can't stand for {self.corpus.name}: among its {total:,} answers, "
                f"the sample has {gaps}. {fix}"
            )
        if passed.height:
            later = f", and the last {counted(total - used, 'answer')} can't be used" * (
                used < total
            )
            warn(f"{self._name} has {gaps}. The figures allow for the worst{later}. {fix}")
        elif blank := ordered[end:].filter("asked").height:
            warn(f"{self._name}: left out its last {counted(blank, 'row')}, with no answer yet.")
        return ordered[:end]

    @cached_property
    def _compared(self) -> tuple[pl.DataFrame, pl.DataFrame]:
        """The documents that were answered, and some of those that nobody has read."""
        answered = self.rows.filter("asked", _IS_KNOWN)
        answered = answered.sort("turn") if "turn" in answered else answered
        others = in_order_of(Draw(0, 0), self.rows.filter(~_IS_KNOWN)).head(_COMPARED)
        found = documents_at(self.corpora, np.append(answered["row"], others["row"]))
        return found[: answered.height].with_columns(answered["tags"]), found[answered.height :]

    def _nothing_checked(self) -> FirthError:
        draw = "Draw a sample with `tags next --random -o FILE`, and fill it in."
        if self.sheet is None and not self._tickets:
            return FirthError(
                f"{self._name} has no decision on a row that was drawn at random, and rows that "
                f"were picked or tagged in bulk prove nothing. {draw}"
            )
        if not self.rows["asked"].any():
            return FirthError(
                f"{self._name} was drawn from other rows than {self.corpus.name}. {draw}"
            )
        return FirthError(f"{self._name}: no row of the sample has a tag yet. Fill some in.")

    def _warn_of_other_tags(self, answers: list[str]) -> None:
        """A slip can't be told from a new topic, so neither is corrected."""
        if not (others := [tag for tag in answers if tag not in self._tags]):
            return
        if len(others) == len(answers):
            raise FirthError(
                f"{self._name} has none of the tagger's tags, but others, such as {others[0]!r}. "
                "Check its tag column, or rename tags with --tag-map."
            )
        distinct = sorted(dict.fromkeys(others), key=others.count)
        tried = distinct[: _MOST_SPELLINGS // len(self._tags)]
        near = {tag: nearest_spellings(tag, self._tags)[:1] for tag in tried}
        near |= {tag: [] for tag in distinct[len(tried) :]}
        rarest = sorted(near, key=lambda tag: (not near[tag], others.count(tag)))
        shown = (repr(tag) + "".join(f" (or {n!r}?)" for n in near[tag]) for tag in rarest)
        more = f" and {len(near) - _EXAMPLES:,} more" * (len(near) > _EXAMPLES)
        warn(
            f"{self._name}: the tagger lacks the tag of {counted(len(others), 'answer')}, so it is "
            f"wrong there: {', '.join(list(shown)[:_EXAMPLES])}{more}. Correct any slip."
        )


def _worded(answers: pl.DataFrame) -> pl.DataFrame:
    return answers.filter(pl.col("text").str.contains(r"\w"))
