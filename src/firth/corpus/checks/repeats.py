"""What documents repeat of one another: whole copies, and boilerplate such as a signature."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firth.arrays.ragged import Integers, runs_of
from firth.arrays.splitmix import GOLDEN
from firth.corpus.checks.copies import CopyFinder
from firth.runtime.parallel import Pool

Hashes = NDArray[np.uint64]
Marks = NDArray[np.bool_]

# Boilerplate is a sentence, or a run of this many words, that this share of the texts have, and at
# least this many. Set by hand, so that little goes from the train splits of banking and arxiv.
_RUN, _SHARE, _FEWEST = 8, 0.01, 5
_ALONE = 0.2
"""What is the whole text in this share of its uses, as "Too dear." may be, is an answer."""
_CHARACTERS_COUNTED, _CHARACTERS_AT_ONCE = 3_000_000, 1_000_000
_SHORTEST_SENTENCE = 8  # in bytes of letters; a full stop also ends "e.g." and "2."
_SHORTEST_NEAR_COPY = 150
"""In characters. In a shorter text, one other word often makes another theme."""

_ENDS = r".!?\n。！？"
# A word keeps the spaces and full stops that follow, so that the words add up to the text.
_WORD = rf"[^\s{_ENDS}]+[\s{_ENDS}]*"


def without_boilerplate(
    parts: Sequence[pl.Series], pool: Pool, share: float = _SHARE
) -> list[pl.Series]:
    """What is boilerplate in one part goes from all. A text that has nothing else is left alone."""
    common = np.unique(np.concatenate(pool.run(lambda part: _common_passages(part, share), parts)))
    if not len(common):
        return list(parts)
    return [
        pl.concat(pool.map(lambda texts: _without(common, texts), (part[run] for run in runs)))
        for part, runs in zip(parts, map(_batches_of, parts), strict=True)
    ]


def originals_of(documents: pl.DataFrame) -> NDArray[np.intp]:
    """For each document, the first of its copies and near copies, by its title and text."""
    table = documents.select("title", "text")
    # Near copies are joined only in small groups, so the exact ones must go first.
    alike, originals = _first_alike(table), np.arange(table.height)
    lengths = (table["title"].str.len_chars() + table["text"].str.len_chars()).to_numpy()
    long = np.flatnonzero((alike == originals) & (lengths >= _SHORTEST_NEAR_COPY))
    finder = CopyFinder()
    for run in runs_of(lengths[long], _CHARACTERS_AT_ONCE) if len(long) else ():
        finder.add(table[long[run]].with_columns(group=long[run]))
    originals[long] = long[finder.found().groups]
    return originals[alike]


def _batches_of(texts: pl.Series) -> list[slice]:
    """Runs of texts that are each a short task for a thread."""
    return runs_of(texts.str.len_bytes().to_numpy(), _CHARACTERS_AT_ONCE)


def _plain(text: pl.Expr) -> pl.Expr:
    """Copies may differ in letter case, in signs, and in a date or a ticket's number."""
    return text.str.to_lowercase().str.replace_all(r"\b\d+\b|[\s\p{P}]+", "")


def _first_alike(table: pl.DataFrame) -> NDArray[np.uint32]:
    key = _plain(pl.concat_str(pl.all())).hash()
    keys = pl.concat(part.select(key=key) for part in table.iter_slices())
    return keys.with_row_index().select(pl.col("index").first().over("key")).to_series().to_numpy()


class _Words(NamedTuple):
    """Some texts' words, with an item for each in every array. A hash of 0 stands for none."""

    spellings: pl.Series
    texts: Integers
    sentences: Integers
    hashes: Hashes
    of_sentence: Hashes
    of_run: Hashes
    """Of the run that it starts."""

    @classmethod
    def of(cls, given: pl.Series) -> "_Words":
        lists = given.str.extract_all(_WORD)
        spellings, word = lists.explode(empty_as_null=False), pl.col("word")
        texts = np.arange(len(given)).repeat(lists.list.len().to_numpy())
        words = spellings.to_frame("word")
        facts = words.unique().with_columns(
            hash=_plain(word).hash(),
            size=_plain(word).str.len_bytes(),
            ends=word.str.contains(rf"[{_ENDS}]\s*$"),
        )
        facts = words.join(facts, "word", "left", maintain_order="left")
        hashes, sizes, ends = (facts[name].to_numpy() for name in ("hash", "size", "ends"))
        opens = np.roll(ends, 1) | (np.diff(texts, prepend=-1) > 0)
        sentences, firsts = opens.cumsum() - 1, np.flatnonzero(opens)
        is_long = np.add.reduceat(sizes, firsts) >= _SHORTEST_SENTENCE
        of_sentence = (np.add.reduceat(hashes, firsts) * is_long)[sentences]
        of_run = np.zeros_like(hashes)
        for step in range(_RUN):
            of_run = of_run * np.uint64(GOLDEN) + np.roll(hashes, -step)
        return cls(spellings, texts, sentences, hashes, of_sentence, of_run * _holds_run(texts))


def _common_passages(texts: pl.Series, share: float) -> Hashes:
    """From a sample, which is drawn at random since every second text may be the one signed."""
    size = len(texts) * _CHARACTERS_COUNTED // max(int(texts.str.len_chars().sum()), 1) + 1
    words = _Words.of(texts.gather(np.random.default_rng(0).permutation(len(texts))[:size]))
    wholes = np.add.reduceat(words.hashes, np.flatnonzero(np.diff(words.texts, prepend=-1)))
    distinct, firsts, copies = np.unique(wholes, return_index=True, return_counts=True)
    own = np.isin(words.texts, np.unique(words.texts)[firsts])
    passages = pl.DataFrame(
        {"text": words.texts[own], "sentence": words.of_sentence[own], "run": words.of_run[own]}
    )
    passages = passages.unpivot(index="text").filter(pl.col("value") > 0)
    least, values = max(_FEWEST, share * len(distinct)), np.sort(passages["value"].to_numpy())
    # In sorted order, a value that is frequent enough recurs a few places on.
    later = values[_FEWEST - 1 :]
    recurring = np.unique(later[later == values[: len(later)]])
    passages = passages.filter(_among(passages["value"].to_numpy(), recurring))
    counts = passages.unique(["text", "value"]).group_by("value").len()
    counts = counts.filter(pl.col("len") >= least)
    counts = counts.join(pl.DataFrame({"value": distinct, "alone": copies}), "value", "left")
    return counts.filter(pl.col("alone").fill_null(0) < _ALONE * pl.col("len"))["value"].to_numpy()


def _without(common: Hashes, texts: pl.Series) -> pl.Series:
    words = _Words.of(texts)
    run, is_whole = _among(words.of_run, common), _among(words.of_sentence, common)
    # A run from a common ending, as in "my card? Kind regards", must not cut the sentence short.
    goes = is_whole | ~_any_in(words.sentences, ~_covered(run))
    goes |= _covered(run & _holds_run(words.sentences))
    stays = _any_in(words.texts, goes) & ~goes
    left = pl.DataFrame({"text": words.texts, "word": words.spellings}).filter(stays)
    left = left.group_by("text").agg(pl.col("word").str.join())
    return texts.clone().scatter(left["text"], left["word"])


def _among(hashes: Hashes, wanted: Hashes) -> Marks:
    return pl.Series(hashes).is_in(pl.Series(wanted).implode()).to_numpy()


def _holds_run(units: Integers) -> Marks:
    """Whether the run that each word starts ends in the same text or sentence."""
    marks: Marks = units == np.pad(units, (0, _RUN), constant_values=-1)[_RUN - 1 : -1]
    return marks


def _any_in(units: Integers, marks: Marks) -> Marks:
    return (np.bincount(units, marks) > 0)[units]


def _covered(starts_run: Marks) -> Marks:
    started = np.pad(starts_run, (_RUN, 0)).cumsum()
    return started[_RUN:] > started[:-_RUN]
