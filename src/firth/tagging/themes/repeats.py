"""What documents repeat of one another: whole copies, and boilerplate such as a signature."""

from collections.abc import Sequence
from functools import reduce
from operator import xor

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firth.corpus.checks.copies import CopyFinder
from firth.features.document_vectors import batches_of
from firth.features.passages import Texts
from firth.runtime.parallel import Pool

# Boilerplate is a sentence, or a run of this many words, that this share of the texts have, and at
# least this many. Set by hand, so that little goes from the train splits of banking and arxiv.
_RUN, _SHARE, _FEWEST = 8, 0.01, 5
_ALONE = 0.2
"""What is the whole text in this share of its uses, as "Too dear." may be, is an answer."""
_CHARACTERS_COUNTED = 3_000_000
_SHORTEST_SENTENCE = 8  # in bytes of letters; a full stop also ends "e.g." and "2."
_SHORTEST_NEAR_COPY = 150
"""In characters. In a shorter text, one other word often makes another theme."""

_ENDS = r".!?\n。！？"
# A word keeps the spaces and full stops that follow, so that the words add up to the text.
_WORD = rf"[^\s{_ENDS}]+[\s{_ENDS}]*"


def without_boilerplate(texts: Texts, pool: Pool) -> Texts:
    """A title is left alone, and so is a text that has nothing else."""
    bodies = pl.Series(texts.bodies, dtype=pl.String)
    distinct = bodies.gather(np.unique(_first_alike(bodies.to_frame())))
    step = int(distinct.str.len_chars().sum()) // _CHARACTERS_COUNTED + 1
    common = _common_passages(distinct.gather_every(step), bodies.gather_every(step))
    if not len(common):
        return texts
    parts = (bodies[run.start : run.stop] for run in batches_of(texts))
    cleaned = pool.map(lambda part: _without(common, part), parts)
    return texts._replace(bodies=[text for part in cleaned for text in part])


def originals_of(texts: Texts) -> NDArray[np.intp]:
    """For each document, the first of its copies and near copies."""
    table = pl.DataFrame({"title": texts.titles, "text": texts.bodies}, {"title": str, "text": str})
    # Near copies are joined only in small groups, so the exact ones must go first.
    alike, originals = _first_alike(table), np.arange(table.height)
    lengths = (table["title"].str.len_chars() + table["text"].str.len_chars()).to_numpy()
    long = np.flatnonzero((alike == originals) & (lengths >= _SHORTEST_NEAR_COPY))
    finder = CopyFinder()
    for run in batches_of(texts.take(long.tolist())):
        rows = long[run.start : run.stop]
        finder.add(table[rows].with_columns(group=rows))
    originals[long] = long[finder.found().groups]
    return originals[alike]


def _plain(text: pl.Expr) -> pl.Expr:
    """Copies may differ in letter case, in signs, and in a date or a ticket's number."""
    return text.str.to_lowercase().str.replace_all(r"\b\d+\b|[\s\p{P}]+", "")


def _first_alike(table: pl.DataFrame) -> NDArray[np.uint32]:
    key = _plain(pl.concat_str(pl.all())).hash()
    keys = pl.concat(part.select(key=key) for part in table.iter_slices())
    return keys.with_row_index().select(pl.col("index").first().over("key")).to_series().to_numpy()


def _words(texts: pl.Series) -> pl.DataFrame:
    """A row for each word, with hashes of its sentence and of the run that it starts."""
    word, text = pl.col("word"), pl.col("text")
    words = texts.str.extract_all(_WORD).to_frame("word").with_row_index("text")
    ends = word.str.contains(rf"[{_ENDS}]\s*$") | text.ne(text.shift(-1))
    words = words.filter(word.list.len() > 0).explode("word")
    words = words.with_columns(plain=_plain(word), at=ends.shift(fill_value=False).cum_sum())
    hashed = pl.col("plain").hash()
    is_sentence = pl.col("plain").str.len_bytes().sum().over("at") >= _SHORTEST_SENTENCE
    following = (hashed.shift(-step).hash(step) for step in range(_RUN))
    return words.select(
        "text",
        "word",
        "at",
        sentence=pl.when(is_sentence).then(hashed.sum().over("at")),
        whole=hashed.sum().over("text"),
        run=pl.when(text == text.shift(1 - _RUN)).then(reduce(xor, following)),
    )


def _common_passages(distinct: pl.Series, every: pl.Series) -> pl.Series:
    words = _words(distinct)
    passages = (
        words.unpivot(["sentence", "run"], index="text").drop_nulls().unique(["text", "value"])
    )
    counts = passages.group_by("value").len()
    counts = counts.filter(pl.col("len") >= max(_FEWEST, _SHARE * len(distinct)))
    if not len(counts):
        return counts["value"]
    alone = _words(every).unique("text").group_by(value="whole").len("alone")
    counts = counts.join(alone, "value", "left")
    return counts.filter(pl.col("alone").fill_null(0) < _ALONE * pl.col("len"))["value"]


def _without(common: pl.Series, texts: pl.Series) -> Sequence[str]:
    words = _words(texts).with_columns(pl.col("run", "sentence").is_in(common.implode()))
    run, at = pl.col("run").fill_null(False), pl.col("at")
    # A run from a common ending, as in "my card? Kind regards", must not cut the sentence short.
    within = run & at.eq_missing(at.shift(1 - _RUN))
    words = words.with_columns(covered=_covered(run), within=_covered(within))
    is_whole = pl.col("covered").all().over("at") | pl.col("sentence").fill_null(False)
    words = words.with_columns(goes=is_whole | pl.col("within"))
    changed = words.filter(pl.col("goes").any().over("text") & ~pl.col("goes"))
    left = changed.group_by("text").agg(pl.col("word").str.join())
    return texts.clone().scatter(left["text"], left["word"]).to_list()


def _covered(starts_run: pl.Expr) -> pl.Expr:
    return starts_run.cast(pl.UInt8).rolling_max(_RUN, min_samples=1) > 0
