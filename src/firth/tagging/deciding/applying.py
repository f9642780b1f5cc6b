"""One tag column's run of `apply`: score a file, set its rule, and sum up the decisions."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import polars as pl

from firth.errors import warn
from firth.labels import Labels
from firth.options import PathLike
from firth.results import Result, Table
from firth.runtime.parallel import Executor
from firth.tagging.deciding.acceptance import Judge, Rule
from firth.tagging.deciding.decider import Decider
from firth.tagging.deciding.outlook import Outlook, TagOutlook
from firth.tagging.deciding.scored import ScoredFile
from firth.tagging.deciding.scoring import score
from firth.tagging.method import Model

if TYPE_CHECKING:
    from firth.corpus import Corpus
    from firth.corpus.decisions.tag_map import TagMap
    from firth.corpus.parts.batches import SharedBatch
    from firth.corpus.parts.reading import Part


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


class Applier:
    """The rows are read twice: to `score` them all and set the rule, and then to `extend` them."""

    scored: ScoredFile
    rule: Rule

    def __init__(
        self, model: Model, labels: Labels | None, precision: float, tag_map: "TagMap | None",
        column: str, executor: Executor, corpus: "Corpus", *, fill: bool,
    ) -> None:  # fmt: skip
        self._model, self._map, self.corpus, self._executor = model, tag_map, corpus, executor
        self.decider = Decider(executor, corpus, model.tags, labels, tag_map, column, fill=fill)
        self.columns, self.tally = self.decider.round.columns, self.decider.new_tally()
        self.result = Applied(precision)
        self.parts: list[tuple[Part, int]] = []
        """Those that can be decided apart, if the corpus has any, and how many rows each has."""

    def score(self, tmp: PathLike | None) -> None:
        self.scored = score(self._executor, self._model, self._first_reading(), ScoredFile(tmp))
        self.rule = self._rule(self.scored)

    def extend(self, batches: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
        """A second reading of the corpus, with `columns`. Its rows are counted in `tally`."""
        from firth.corpus.corpus import latest_pass

        return self.decider.extend(
            self.rule, batches, lambda: latest_pass(self.corpus)[-1], self.scored, self.tally
        )

    def concluded(self) -> Applied:
        """Once all rows are in `tally`. It warns of any doubts."""
        outlook, result, tags = self.tally.outlook, self.result, self._model.tags
        for name in ("accept", "review", "kept", "edited", "filled"):
            setattr(result, name, self.tally.counts[name])
        result.tags = Table.of(TagOutlook, outlook.by_tag(tags.names, self._map))
        result.per_tag.update({each.tag: each.accepted for each in result.tags if each.accepted})
        result.unfamiliar_share = self.rule.estimates.unfamiliar_share
        doubt = self._conclude(self.rule, outlook)
        result.promised = doubt is None
        if filling := self.decider.round.filling:
            filling.warn(self.tally.counts)
        if doubt:
            warn(f"{100 * result.precision:g}% right can't be promised: {doubt}.")
        is_told = tags.one_each and not self.rule.estimates.judge.is_unchecked
        if is_told and (swallowed := outlook.mostly_lost(tags.names)):
            warn(
                f"Most rows of {', '.join(map(repr, swallowed[:3]))} will be accepted under "
                "other tags: there are too few examples to tell them. Tag more of them."
            )
        return result

    def _rule(self, scored: ScoredFile) -> Rule:
        return Rule.of(Judge(self._model).of_file(scored), self.result.precision)

    def _first_reading(self) -> "Iterator[SharedBatch]":
        from firth.corpus.parts.batches import SharedPass

        reading = SharedPass(self.corpus, self._executor, keep_blank=True)
        yield from reading
        self.parts = reading.parts()

    def _conclude(self, rule: Rule, outlook: Outlook) -> str | None:
        """Complete `result`. Returns why the precision can't be promised."""
        if rule.estimates.judge.is_unchecked:
            self.result.tags = []
        else:
            self.result.expected_precision = outlook.precision
        return rule.doubt(outlook.precision)
