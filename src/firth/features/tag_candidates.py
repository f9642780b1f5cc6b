"""Which of a table's columns could be its tags, going by how well the text predicts each."""

import re
from collections import Counter
from dataclasses import dataclass

import numpy as np

from firth.corpus import Corpus
from firth.corpus.columns.advice import command_line, tag_advice
from firth.corpus.columns.cells import Faults, is_list
from firth.corpus.columns.choice import free_columns
from firth.corpus.columns.fields import hints_at, names_tags
from firth.corpus.columns.keys import Key, Record, cells_of, flag_value, folded
from firth.corpus.columns.marks import mostly_marks
from firth.corpus.columns.profile import profile_of
from firth.corpus.columns.tag_column import TagColumn
from firth.corpus.context import ReadContext
from firth.corpus.corpus import first_records, latest_pass
from firth.corpus.document import JOINER
from firth.errors import AmbiguousChoice, FirthError
from firth.features.bags import Features
from firth.features.neighbours import NeighbourIndex, TfIdf
from firth.features.passages import Texts
from firth.text import Tokenizer

_ROWS_READ, _ROWS_PROFILED = 20_000, 2_000
_LETTERS, _NEAREST = 1_000, 5
_MOST_OFFERED, _EXAMPLES = 6, 3
# These were set by hand, on public exports that were kept apart from those that tested them.
_NAME_BONUS, _UNLIKELY, _LONGEST_TAGS = 0.3, 0.3, 60
# Dates, times, decimals, links and addresses say where a row came from, and not what it is about.
_NO_TAG = re.compile(r"\d[-/.:,]\d+\b.*|.*\d{4}-\d\d.*|.*\d:\d\d.*|\S+@\S+|\d+\.\d+")


@dataclass(frozen=True)
class Described:
    """One column, among `rows` that are spread over the file's first 20,000."""

    name: str
    rows: int
    filled: int
    distinct: int
    words: float
    """In a distinct value, on average."""
    separator: str | None
    examples: list[str]
    predicted: float | None
    """How often rows with similar texts share a value: 0 by chance, and 1 always. None if it
    could not be the tags."""


def described_columns(corpus: Corpus) -> tuple[list[Described], list[Described]]:
    """The columns of its first input, and those that could be the tags, best first."""
    context, texts, records = _sample(corpus)
    columns = profile_of(dict.fromkeys(key for record in records for key in record), records)
    chosen, free = context.fields.get("tags", []), free_columns(context, columns, context.fields)
    offered = chosen + [
        key
        for key, column in free.items()
        if not getattr(key, "name", "")  # a repeated column is pooled with the first of its name
        if column.repeats or not column.is_prose or hints_at("tags", key)
    ]
    nearest = _nearest(texts) if offered and records else []
    described, merits = {}, {}
    columns_with = Counter(value for column in columns.values() for value in column.values)
    for key, column in columns.items():
        pooled = [each for each in columns if folded(each) == folded(key)]
        tags, separator = _tags(context, pooled, records) if key in offered else ([], None)
        counts, predicted = Counter(tag for own in tags for tag in sorted(own)), None
        if key in chosen or _could_be_tags(key, counts):
            predicted, chance = _agreement(tags, nearest)
            filled = sum(map(bool, tags)) / len(tags)
            is_named = names_tags(key, columns, anywhere=True)
            merit = _merit(counts, predicted + _NAME_BONUS * is_named, chance, filled)
            are_people = not is_named and _are_people(counts, columns_with)
            merits[key] = key in chosen, merit * (_UNLIKELY if are_people else 1)
        shown = counts or column.values
        described[key] = Described(
            name=flag_value(key),
            rows=len(records),
            filled=sum(not is_list(cell) or len(cell) > 0 for cell in column.cells),
            distinct=len(shown),
            words=round(len(column.tokens) / max(len(column.values), 1), 1),
            separator=separator,
            examples=[value[:60] for value, _ in shown.most_common(_EXAMPLES)],
            predicted=predicted,
        )
    best_first = sorted(merits, key=merits.__getitem__, reverse=True)
    return list(described.values()), [described[key] for key in best_first]


def no_tags(corpus: Corpus, problem: str, candidates: list[Described] | None = None) -> FirthError:
    """The error for a corpus that has been read, and had none. It lists the likely columns."""
    candidates = described_columns(corpus)[1] if candidates is None else candidates
    if not (offered := [each for each in candidates if each.distinct][:_MOST_OFFERED]):
        return FirthError(f"{problem} {tag_advice(latest_pass(corpus)[0])}")
    choices = {
        f"{command_line(['--tag-field', each.name])}  ({each.distinct:,} values, such as "
        f"{', '.join(repr(value[:30]) for value in each.examples)})": ["--tag-field", each.name]
        for each in offered
    }
    question = f"{problem} These columns could hold the tags, the likeliest first:"
    return AmbiguousChoice(question, choices, command_line(["--tag-field", offered[0].name]))


def _sample(corpus: Corpus) -> tuple[ReadContext, list[str], list[Record]]:
    """Spread out, since a file may be sorted by its tags."""
    (context, batches), read = first_records(corpus), 0
    rows: list[tuple[str, Record]] = []
    for batch in batches:
        step = 1 + batch.height // _ROWS_PROFILED
        texts = (batch["title"] + "\n" + batch["text"]).str.head(_LETTERS)
        rows += list(zip(texts, batch["record"], strict=True))[::step]
        if (read := read + batch.height) >= _ROWS_READ:
            break
    rows = rows[:: 1 + (len(rows) - 1) // _ROWS_PROFILED] if rows else []
    return context, [text for text, _ in rows], [record for _, record in rows]


def _tags(
    context: ReadContext, keys: list[Key], records: list[Record]
) -> tuple[list[set[str]], str | None]:
    """Each row's tags as they would be read from these columns, and their separator."""
    own, tags = context.preview(), [set[str]() for _ in records]
    for key in keys:
        cells = cells_of(records, key)
        joined = TagColumn(own, key, cells.copy).joined(cells, [0] * len(cells), Faults())
        for row, packed in zip(tags, joined, strict=True):
            row.update(filter(None, (packed or "").split(JOINER)))
    return tags, own.detected.tag_separator


def _recurring(counts: Counter[str]) -> float:
    return sum(count for count in counts.values() if count > 1) / max(counts.total(), 1)


def _could_be_tags(key: Key, counts: Counter[str]) -> bool:
    """It has several values, of which a good share recurs, unless its name says tags."""
    are_plain = 2 * sum(bool(_NO_TAG.fullmatch(tag)) for tag in counts) < len(counts)
    recur = _recurring(counts) >= 0.25 or hints_at("tags", key, anywhere=True)
    return len(counts) > 1 and are_plain and recur


def _nearest(texts: list[str]) -> list[tuple[int, int]]:
    """Pairs of rows with similar texts, apart from copies, which prove nothing."""
    bags = Features.read(Tokenizer(), Texts([""] * len(texts), texts)).bags
    if not (tf_idf := TfIdf.of(bags)).ngrams.width:
        return []
    vectors = tf_idf.of_bags(bags)
    index = NeighbourIndex.of(vectors, tf_idf.ngrams.width, tf_idf.steps)
    others, cosines = index.nearest(vectors, min(_NEAREST + 1, 2 + len(texts) // 6))
    rows, ranks = np.nonzero((cosines > 0) & (cosines < 0.95))
    return list(zip(rows.tolist(), others[rows, ranks].tolist(), strict=True))


def _agreement(tags: list[set[str]], nearest: list[tuple[int, int]]) -> tuple[float, float]:
    """Cohen's kappa for sharing a tag with a neighbour, and how often any two rows share one."""
    if not (pairs := [(row, other) for row, other in nearest if tags[row] and tags[other]]):
        return 0.0, 0.0
    rows, others = zip(*pairs, strict=True)
    shuffled = np.random.default_rng(0).permutation(others * 5).tolist()
    by_chance = [pair for pair in zip(rows * 5, shuffled, strict=True) if pair[0] != pair[1]]
    seen, chance = (
        sum(bool(tags[a] & tags[b]) for a, b in each) / max(len(each), 1)
        for each in (pairs, by_chance)
    )
    return round(max(seen - chance, 0) / max(1 - chance, 0.1), 2), chance


def _merit(counts: Counter[str], predicted: float, chance: float, filled: float) -> float:
    """People seldom want numbers, flags or long notices predicted. Nor a column that is nearly
    empty, that has one value nearly throughout, or whose values hardly recur."""
    are_words = not mostly_marks(counts) and any(map(str.isalpha, "".join(counts)))
    are_short = sum(map(len, counts)) <= _LONGEST_TAGS * len(counts)
    merit = (predicted + 0.05) * (1 if are_words and are_short else _UNLIKELY)
    return float(merit * filled**0.25 * (1 - chance) ** 0.5 * (1 + _recurring(counts)))


def _are_people(counts: Counter[str], columns_with: Counter[str]) -> bool:
    """Proper names that are many, as authors are, or in other columns too, as reporters are."""
    names = [tag for tag in counts if " " in tag and tag.istitle()]
    are_many = 5 * len(counts) > counts.total()
    are_shared = 2 * sum(columns_with[name] > 1 for name in names) > len(counts)
    return 2 * len(names) > len(counts) and (are_many or are_shared)
