"""What a user can say about training a tagger. `firth --help` loads this, so it imports little."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from firth.corpus.grouping.options import GroupOptions
from firth.corpus.options import assignments
from firth.errors import FirthError, check_int, check_strings
from firth.options import (
    ClusterOptions,
    Options,
    PathLike,
    ResourceOptions,
    SeedOption,
    ThreadsOption,
    WorkerOptions,
    number,
    option,
    whole,
    with_default,
)

if TYPE_CHECKING:
    import firth
    from firth.corpus import Documents
    from firth.labels import Labels
    from firth.text import Tokenizer
    from firth.vectors import Vectors

MethodName = Literal["linear", "pmi"]
WordRank = Literal["pmi", "evidence"]

SHOWN = 5
"""How many tags are suggested by default, and so how many calibration is judged on."""
THRESHOLD = 0.5
PRECISION = 0.95
FEWEST_HOLDING = 3
"""With `forget_documents`, a model keeps nothing that fewer documents hold."""
MOST_UNTAGGED, MOST_UNTAGGED_BYTES = 20_000, 8_000_000
"""Training learns from no more untagged documents and text than this, which bounds its cost."""
NOT_CALIBRATED = (
    "This tagger has seen no document, so its scores are not calibrated: trust only their order. "
    "Teach it with `tags update`."
)


@dataclass(frozen=True, kw_only=True)
class LabelOptions(Options):
    labels: "Labels | Mapping[str, Any] | PathLike | None" = option(
        None,
        "The tags' names: Annif's TSV or CSV, a list with one tag a line, or SKOS.",
        flag=Path | None,
        metavar="FILE",
    )
    label_language: str | None = option(
        None, "The language of the names to use, such as de.", metavar="CODE", shown="the commonest"
    )


def _rules(name: str, value: Any) -> tuple[str, ...]:
    rules = value if isinstance(value, str) or not isinstance(value, Iterable) else list(value)
    return () if rules == [] else tuple(check_strings(name, rules))


@dataclass(frozen=True, kw_only=True)
class ModelOptions(LabelOptions, ClusterOptions, SeedOption):
    """What `Tagger.train` and `Tagger.audit` share."""

    method: MethodName = option(
        "linear", "linear is the more accurate; pmi is the reference formula."
    )
    top_tags: int | None = option(None, "Learn only the N commonest tags.", whole(1), metavar="N")
    exclude_tags: str | Iterable[str] = option(
        (),
        "Never learn or suggest this tag. With labels, it may be a scheme's URI, or branch:TAG for "
        "a tag and all below it. Repeat for more.",
        _rules,
        flag=list[str] | None,
        metavar="TAG",
    )
    vocab_size: int | None = option(
        None, "Use only the N commonest words. For pmi, 10,000 by default.", whole(1), metavar="N"
    )
    vectors: "Vectors | PathLike | None" = option(
        None,
        "For linear, word vectors to add as features: for much text and few tagged documents.",
        flag=Path | None,
    )
    encoder: PathLike | None = option(
        None,
        "For linear, a pretrained sentence encoder, by its Hugging Face name or its folder, such "
        "as Xenova/all-MiniLM-L6-v2: for few examples of each tag, or none.",
        flag=str | None,
        metavar="MODEL",
    )
    balance: bool = option(
        False, "For linear, let every tag count alike, however few documents it has."
    )
    tokenizer: "Tokenizer | None" = option(
        None, "How text is split into words.", flag=None, shown="the method's own"
    )


@dataclass(frozen=True, kw_only=True)
class CountUntagged(Options):
    count_untagged: bool = option(False, "A document with no tags means that no tag fits.")


@dataclass(frozen=True, kw_only=True)
class _Learning(CountUntagged):
    """What `Tagger.train` and `Tagger.update` share."""

    forget_documents: bool = option(
        False, "Keep nothing that under three documents hold. The model may be less accurate."
    )
    quote_documents: bool = option(
        False, "With an encoder, keep documents' ids and first words, for explanations to quote."
    )


@dataclass(frozen=True, kw_only=True)
class TrainOptions(_Learning, ModelOptions):
    vocab: Iterable[str] | PathLike | None = option(
        None, "For pmi, the words to use: a word list, saved counts or a tagger.", flag=Path | None
    )
    holdout: float | None = option(
        None,
        "Keep back this share of the documents, such as 0.1, and test on it.",
        number(0, 0.9, above=True),
        metavar="SHARE",
    )
    tagged_only: bool = option(
        False, "Leave out the documents that have no tags, even where learning from them helps."
    )
    distil: bool = option(
        False,
        "With an encoder, let it teach through the untagged documents, and then leave it out: the "
        "tagger is small and fast, and needs no extra.",
    )


@dataclass(frozen=True, kw_only=True)
class DiscoverOptions(ResourceOptions, SeedOption):
    themes: int | None = option(
        None, "The most themes to find.", whole(2, 1_000), metavar="N", shown="as many as are clear"
    )
    encoder: PathLike | None = option(
        None,
        "A pretrained sentence encoder, by its Hugging Face name or its folder, such as "
        "Xenova/all-MiniLM-L6-v2. It joins texts that say one thing in other words.",
        flag=str | None,
        metavar="MODEL",
        shown="the known tagger's, or none",
    )
    known: "firth.Tagger | PathLike | None" = option(
        None,
        "A tagger. Find only the themes that its tags don't cover.",
        flag=Path | None,
        metavar="MODEL",
    )
    forget_documents: bool = with_default(_Learning, "forget_documents", False)
    quote_documents: bool = option(
        False, "Keep some documents' first words and ids, for the report and for explanations."
    )
    tokenizer: "Tokenizer | None" = with_default(
        ModelOptions, "tokenizer", None, "the tagger's own"
    )


@dataclass(frozen=True, kw_only=True)
class AuditOptions(ModelOptions):
    folds: int = option(5, "How many parts to cross-validate.", whole(2))
    threshold: float = option(
        THRESHOLD, "The least confidence to list.", number(0, 1, above=True), metavar="P"
    )
    explain: bool = option(False, "Give each finding its `evidence`.", flag=None)


@dataclass(frozen=True, kw_only=True)
class _KnownTags(ThreadsOption):
    known_tags: bool = option(
        False, "Drop the tags that the model lacks, then the documents left with none."
    )


@dataclass(frozen=True, kw_only=True)
class UpdateOptions(LabelOptions, _Learning, ClusterOptions, SeedOption, _KnownTags):
    pass


def _ranks(name: str, value: object) -> tuple[int, ...]:
    ranks = value if isinstance(value, Iterable) else [value]
    return tuple(check_int(name, rank, 1, 10**6) for rank in ranks)


@dataclass(frozen=True, kw_only=True)
class PrecisionOption(Options):
    precision: float = option(
        PRECISION,
        "The share of the accepted tags that must be right.",
        number(0, 1, above=True),
        metavar="P",
    )


@dataclass(frozen=True, kw_only=True)
class EvaluateOptions(PrecisionOption, CountUntagged, _KnownTags):
    against: "firth.Tagger | PathLike | None" = option(
        None,
        "Another tagger to test, to see whether the two differ beyond chance.",
        flag=Path | None,
        metavar="MODEL",
    )
    k: int | Sequence[int] = option(
        (), "A rank to measure at, besides 1, 3 and 5.", _ranks, flag=list[int] | None
    )
    threshold: float = option(
        THRESHOLD, "For F1, the score from which a tag is suggested.", number(0, 1), metavar="P"
    )
    examples: int = option(
        0, "Show N documents with true and suggested tags.", whole(0), metavar="N"
    )


@dataclass(frozen=True, kw_only=True)
class SuggestOptions(Options):
    k: int = option(SHOWN, "The most tags to suggest.", whole(1))
    threshold: float | None = option(
        None, "Leave out tags that score less.", number(0, 1), metavar="P"
    )
    explain: bool = option(False, "Show the words and other evidence that decided.")


@dataclass(frozen=True, kw_only=True)
class SuggestOneOptions(SuggestOptions):
    title: str | None = option(None, "The text's title.")
    fields: Mapping[str, Any] | Sequence[str] | None = option(
        None, "The text's values in the tagger's feature fields, by their names.", assignments
    )


@dataclass(frozen=True, kw_only=True)
class SuggestManyOptions(WorkerOptions, SuggestOptions):
    pass


@dataclass(frozen=True, kw_only=True)
class CheckedOption(Options):
    checked: "Documents | None" = option(
        None,
        "A random sample of the rows that a person has tagged: a filled-in sheet of `tags next "
        "--random`, a file of decisions, or any tagged file.",
        flag=Path | None,
        metavar="FILE",
    )


@dataclass(frozen=True, kw_only=True)
class ApplyOptions(WorkerOptions, CheckedOption, PrecisionOption):
    output: PathLike | None = option(
        None,
        "The file to write: .csv, .tsv, .xlsx, .parquet or .jsonl; or .ris, .mrc or .xml.",
        flag=None,
    )
    fill: bool = option(
        False,
        "Also write the accepted tags into the empty cells of the tag column, and any decisions "
        "into theirs. Nothing learns accepted tags until a person changes or confirms them.",
    )


@dataclass(frozen=True, kw_only=True)
class SharesOptions(ThreadsOption, GroupOptions, CheckedOption):
    tag: str | Iterable[str] = option(
        (),
        "Report only this tag, and look for changes only in it. Repeat for more.",
        _rules,
        flag=list[str] | None,
        metavar="TAG",
        shown="all",
    )
    margin: float = option(
        0.02,
        "Say how many more rows to check, for intervals at most twice this wide.",
        number(0, 0.5, above=True),
        metavar="SHARE",
    )


@dataclass(frozen=True, kw_only=True)
class FindOptions(ThreadsOption):
    n: int = option(100, "How many documents to list.", whole(1, 1_000))
    find: str | None = option(
        None, "List the untagged rows that are likeliest to have this tag.", metavar="TAG"
    )
    recall: float | None = option(
        None,
        "Say whether at least this share of the rows with that tag has been found.",
        number(0, 1, above=True),
        metavar="P",
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.recall and self.find is None:
            raise FirthError("--recall is about one tag. Name it with --find.")


@dataclass(frozen=True, kw_only=True)
class NextOptions(FindOptions, SeedOption, CheckedOption):
    random: bool = option(
        False,
        "Draw them at random, to check the tagger. With `checked` or decisions, draw further rows "
        "of that sample.",
    )
    output: PathLike | None = option(
        None, "With `random`, a sheet to fill in: .csv, .tsv, .xlsx, .parquet or .jsonl.", flag=None
    )

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.random and self.find is not None:
            raise FirthError("--random and --find choose rows in different ways. Give only one.")
        if not self.random and (self.checked is not None or self.output):
            raise FirthError("--checked and --output are for a random sample. Add --random.")
