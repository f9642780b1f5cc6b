"""What an evaluation reports."""

from dataclasses import dataclass, field
from statistics import fmean
from typing import Any, NamedTuple

from firth.labels import Labels, display_names, name_and_notation
from firth.results import Result, Table
from firth.tagging.options import PRECISION
from firth.tagging.suggestions import Suggestion

_CONFUSIONS = 50
_NOTABLE_SHARE = 0.2  # short texts, such as queries, repeat by chance


class TagResult(NamedTuple):
    """One tag at the evaluation's threshold. `support` counts the documents that truly have it."""

    tag: str
    support: int
    suggested: int
    precision: float
    recall: float
    f1: float


class FrequencyResult(NamedTuple):
    """The `tags` that have from `fewest` to `most` training documents, over all test documents.

    `support` counts their true uses, and `suggested` their places among the first five.
    """

    group: str
    fewest: int
    most: int | None
    tags: int
    support: int
    suggested: int
    precision_at_5: float
    recall_at_5: float
    f1_at_5: float

    @property
    def title(self) -> str:
        bounds = f"{self.fewest} or more" if self.most is None else f"{self.fewest} to {self.most}"
        return f"{self.group}: {bounds}"


class ThresholdResult(NamedTuple):
    """The measures over all tags, if a tag counts as suggested from a score of `threshold`."""

    threshold: float
    precision: float
    recall: float
    f1: float


class AcceptanceResult(NamedTuple):
    """At the precision `asked`, the share of the documents that `apply` would accept, and the
    share of their accepted tags that is right, with a 95% interval from `low` to `high`.

    `expected_precision` and `promised` are what `apply` would say.
    """

    asked: float
    accepted: float
    precision: float
    low: float
    high: float
    expected_precision: float | None
    promised: bool


class TagAcceptance(NamedTuple):
    """`apply` would accept the `tag` for `accepted` documents, and `precision` of those rightly.

    Of the `support` documents that truly have it, the share `lost` would be accepted without it.
    A share of no documents is None.
    """

    tag: str
    support: int
    accepted: int
    precision: float | None
    lost: float | None


class Difference(NamedTuple):
    """This tagger's `measure` less the `other` tagger's, with a 95% interval from `low` to `high`.

    The `difference` is `beyond_chance` if that interval leaves out 0.
    """

    measure: str
    other: float
    difference: float
    low: float
    high: float
    beyond_chance: bool


class ScoreBin(NamedTuple):
    """The first five suggestions that scored from `low` to `high`, and the share that was right."""

    low: float
    high: float
    suggestions: int
    score: float
    accuracy: float


class Confusion(NamedTuple):
    """`documents` had the tag `true`, and wrongly got `suggested` first."""

    true: str
    suggested: str
    documents: int


class Example(NamedTuple):
    """A test document, with its true `tags` and the tagger's `suggestions`."""

    id: str
    title: str
    text: str
    tags: list[str]
    suggestions: list[Suggestion]


@dataclass(frozen=True)
class Evaluation(Result):
    """`evaluation["hit_at_3"]` is short for `evaluation.metrics["hit_at_3"]`."""

    documents: int
    metrics: dict[str, float]
    baseline: dict[str, float] = field(repr=False)
    threshold: float = field(repr=False)
    unanswered: int = field(repr=False)
    """Documents with no known word, which got no suggestions."""
    unseen_tags: dict[str, int] = field(repr=False)
    """True tags that the model lacks, each with its documents. They count as misses."""
    per_tag: list[TagResult] = field(repr=False)
    thresholds: list[ThresholdResult] = field(repr=False)
    reliability: list[ScoreBin] = field(repr=False)
    confusions: list[Confusion] = field(repr=False)
    examples: list[Example] = field(repr=False)
    by_frequency: list[FrequencyResult] = field(repr=False, default_factory=list)
    """Common, middling and rare tags apart. Those that the model lacks count as rare."""
    acceptance: list[AcceptanceResult] = field(repr=False, default_factory=list)
    precision: float = field(repr=False, default=PRECISION)
    acceptance_by_tag: list[TagAcceptance] = field(repr=False, default_factory=list)
    """At that `precision`."""
    unfamiliar_share: float | None = field(repr=False, default=None)
    """What `apply` would estimate for these documents."""
    thresholds_by_tag: dict[str, list[ThresholdResult]] = field(repr=False, default_factory=dict)
    """Where a document has one tag, each tag's own `thresholds`."""
    intervals: dict[str, tuple[float, float]] = field(repr=False, default_factory=dict)
    """95% intervals of the measures at each rank, and of `micro_f1`."""
    against: list[Difference] = field(repr=False, default_factory=list)
    """The same measures, beside those of another tagger."""
    labels: Labels | None = field(repr=False, compare=False, default=None)
    """The tagger's, which name the tags above."""
    _at_best: "Evaluation | None" = field(repr=False, compare=False, default=None)
    """For the report: the same, with the tagger and the baseline each at its best threshold."""
    columns: dict[str, "Evaluation"] = field(repr=False, default_factory=dict)
    """For a tagger of several columns, each one's. `metrics` and `baseline` are then the means
    over these, `documents` is the most that one has, and the rest is empty."""
    learned_share: float = field(repr=False, default=0.0)
    """About what share of the documents the tagger has learned from."""
    untagged: int = field(repr=False, default=0)
    """Documents that were left out, as they have no tags."""
    left_out: int = field(repr=False, default=0)
    """Documents that were left out, as `known_tags` or an exclusion dropped all their tags."""

    def __getitem__(self, name: str) -> float:
        return self.metrics[name]

    @property
    def _is_flattered(self) -> bool:
        return self.learned_share > _NOTABLE_SHARE

    @property
    def names(self) -> dict[str, str]:
        """What to show for each tag in its lists."""
        wrong = (row.suggested for row in self.confusions)
        tags = [row.tag for row in self.per_tag] + [row.tag for row in self.acceptance_by_tag]
        return display_names(self.labels, [*tags, *wrong])

    def to_json(self, *, per_tag: bool = False) -> dict[str, Any]:
        if self.columns:
            columns = {name: own.to_json(per_tag=per_tag) for name, own in self.columns.items()}
            means = {**self.metrics, "baseline": self.baseline}
            return means | {"documents": self.documents, "columns": columns}
        result: dict[str, Any] = {
            **self.metrics,
            "baseline": self.baseline,
            "documents": self.documents,
            "threshold": self.threshold,
            "unanswered": self.unanswered,
            "learned_share": self.learned_share,
            "untagged": self.untagged,
            "left_out": self.left_out,
            "unseen_tags": self.unseen_tags,
            "thresholds": [row._asdict() for row in self.thresholds],
            "reliability": [row._asdict() for row in self.reliability],
            "acceptance": [row._asdict() for row in self.acceptance],
            "by_frequency": [row._asdict() for row in self.by_frequency],
            "intervals": self.intervals,
            "unfamiliar_share": self.unfamiliar_share,
            "acceptance_by_tag": [row._asdict() for row in self.acceptance_by_tag],
        }
        if self.thresholds_by_tag:
            curves = self.thresholds_by_tag.items()
            result["thresholds_by_tag"] = {t: [row._asdict() for row in own] for t, own in curves}
        if self.against:
            result["against"] = [row._asdict() for row in self.against]
        if per_tag:
            result["per_tag"] = [row._asdict() for row in self.per_tag]
            if self.labels:
                for row in result["per_tag"]:
                    row["label"] = name_and_notation(self.labels, row["tag"])[0]
            result["confusions"] = [row._asdict() for row in self.confusions[:_CONFUSIONS]]
        if self.examples:
            result["examples"] = [
                row._asdict() | {"suggestions": [each.to_json() for each in row.suggestions]}
                for row in self.examples
            ]
        return result

    def _rows(self) -> Table[dict[str, Any]]:
        rows = Table[dict[str, Any]]()
        for name, value in self.metrics.items():
            low, high = self.intervals.get(name, (None, None))
            own = {"value": value, "low": low, "high": high, "baseline": self.baseline.get(name)}
            rows.append({"measure": name, **own})
        return rows


def of_columns(columns: dict[str, Evaluation]) -> Evaluation:
    parts = list(columns.values())
    metrics, baseline = (
        {name: fmean(own[name] for own in measures) for name in measures[0]}
        for measures in ([own.metrics for own in parts], [own.baseline for own in parts])
    )
    documents, threshold = max(own.documents for own in parts), parts[0].threshold
    return Evaluation(
        documents, metrics, baseline, threshold, 0, {}, [], [], [], [], [], columns=columns
    )
