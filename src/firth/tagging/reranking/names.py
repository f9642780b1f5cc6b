"""Evidence from a tag's names: word for word in the text, or as runs of letters.

The runs of letters find inflected forms and the parts of compounds, in any language.
"""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from firth import twins
from firth.features.bags import Batch, KeyIndex, occurrences
from firth.features.hashing import Family, Hashes, Spellings, word_keys
from firth.features.ngrams import stored_keys
from firth.features.passages import Passages, Texts
from firth.ragged import Integers, Ragged, Sparse, ranges
from firth.splitmix import splitmix64
from firth.storage import Stored
from firth.tagging.calibration import Floats
from firth.tagging.method import TagSet
from firth.tagging.product import Table
from firth.tagging.reranking.source import Candidates, Found, Inputs, scaled
from firth.text import Tokenizer

PROPOSED = 16
"""A text's matches, the most reliable first."""
_COUNTED = 64
_GRAMS = 1 << 18
# A name that was never matched in training counts as right 0.3 times in 2; chosen by hand.
_PRIOR_RIGHT, _PRIOR_MATCHES = 0.3, 2.0
_QUALIFIER = re.compile(r"(?<=\S)\s+[(<][^()<>]*[)>]\s*$")
_IS_URI = re.compile(r"https?://|urn:", re.IGNORECASE).match


def names_of(tags: TagSet) -> list[list[str]]:
    """Each tag's names as a text would have them. A tag with no label is its own name."""
    labelled = (tags.labels.names_of(tag) if tags.labels else [] for tag in tags.names)
    return [
        [_QUALIFIER.sub("", name) for name in names] or [tag.replace("_", " ")] * (not _IS_URI(tag))
        for tag, names in zip(tags.names, labelled, strict=True)
    ]


def name_passages(tags: TagSet, tokenizer: Tokenizer) -> tuple[Passages, Ragged]:
    """All names as titles, and each tag's among them."""
    names = names_of(tags)
    titles = [name.replace("-", " ") for own in names for name in own]
    passages = Passages.read(tokenizer, Texts(titles, [""] * len(titles)))
    return passages, Ragged.of_lengths(list(map(len, names)), np.arange(len(titles)))


def word_grams(words: list[str]) -> Ragged:
    spellings = Spellings(words)
    offsets = ranges(0, spellings.part_counts())
    hashes = spellings.parts(offsets.rows, offsets.values)
    return offsets._replace(values=(hashes % np.uint64(_GRAMS)).astype(np.int32))


def plain_gram_shares(
    ids: Ragged,
    leads: Integers,
    grams: Ragged,
    tags: Ragged,
    firsts: Integers,
    names: Ragged,
    size: int,
) -> Floats:
    """For each document's tags, the most of any name's grams that its text has, and its lead."""
    shares = np.zeros((2, len(tags.values)))
    for row in range(ids.height):
        words = ids.row(row)
        held = [set(grams.take(part).values.tolist()) for part in (words, words[: leads[row]])]
        for at, tag in enumerate(tags.row(row).tolist(), tags.starts[row]):
            for name in range(firsts[tag], firsts[tag + 1]):
                own = names.row(name).tolist()
                found = [sum(gram in part for gram in own) / max(len(own), 1) for part in held]
                shares[:, at] = np.maximum(shares[:, at], found)
    return shares


@dataclass(frozen=True, eq=False)
class Names:
    KIND: ClassVar = "name"
    TERMS: ClassVar = [
        ("matched", "logit"),
        ("matched", "frequency"),
        ("matched", "letters_in_lead"),
        ("letters", "letters_in_lead"),
        ("letters", "length"),
        ("letters", "logit"),
        ("letters_in_lead", "logit"),
        ("letters_in_lead", "frequency"),
    ]

    firsts: NDArray[np.int64]
    """Tag t has the names from `firsts[t]` to `firsts[t + 1]`."""
    grams: Ragged
    """Each name's runs of letters."""
    keys: Hashes
    needed: Sparse
    """Keys × names. A name is matched by all of its pairs of words, or by its only word."""
    ids: Hashes
    """A hash of each name and its tag."""
    record: NDArray[np.int32]
    """How many training documents each name matched, and how many of those had its tag."""

    @classmethod
    def of(cls, tags: TagSet, passages: Passages, by_tag: Ragged) -> Self:
        """From what `name_passages` gave."""
        words, found = passages.ids, {each.family: each for each in occurrences(passages)}
        alone = (words.lengths == 1)[words.rows]
        keys = np.append(found[Family.WORD].keys[alone], found[Family.PAIR].keys)
        owners = np.append(words.rows[alone], words.rows[found[Family.PAIR].places])
        ids = splitmix64(word_keys(tags.names))[by_tag.rows]
        np.add.at(ids, owners, keys)
        keys, rows = np.unique(keys, return_inverse=True)
        cells = np.unique(rows << 32 | owners)
        needed = Ragged.of_lengths(np.bincount(cells >> 32), cells.astype(np.int32))
        starts, grams = word_grams(passages.words).take(words.values)
        table = Table.of(Sparse.of_ones(needed), words.height)
        record = np.zeros((2, words.height), np.int32)
        return cls(
            by_tag.starts, Ragged(starts[words.starts], grams), keys, table.rows, ids, record
        )

    def matches(self, bags: Sparse) -> Ragged:
        """The names that each document holds."""
        if not len(self.keys):
            return Ragged.of_rows(np.zeros((bags.height, 0), np.int32))
        names, reliability = self._matched(bags, _COUNTED)
        return Ragged.of_lengths((reliability > 0).sum(axis=1), names[reliability > 0])

    def learned(self, matches: Ragged, tagged: Ragged, earlier: Self | None) -> Self:
        """With the record of these documents, added to that of the `earlier` names."""
        right = tagged.find(matches.mapped(self._owners)) >= 0
        counted = matches.values, matches.values[right]
        record = np.array(
            [np.bincount(each, minlength=len(self.ids)) for each in counted], np.int32
        )
        if earlier:
            _, new, old = np.intersect1d(self.ids, earlier.ids, return_indices=True)
            record[:, new] += earlier.record[:, old]
        return replace(self, record=record)

    def search(self, batch: Batch, matrix: Sparse) -> Found:
        names, reliability = self._matched(batch.bags, PROPOSED)
        proposed = np.where(reliability > 0, self._owners[names], np.int32(-1))
        return Found(proposed, (batch.passages, reliability))

    def inputs(self, found: Found, candidates: Candidates) -> Inputs:
        (passages, reliability), tags = found.details, candidates.tags
        hits = found.proposed[candidates.rows] == tags.values[:, None]
        matched = (reliability[candidates.rows] * hits).max(axis=1, initial=0)
        letters, in_lead = self._shares(passages, tags)
        return {
            "matched": np.where(matched > 0, 1 / 6 + 5 / 6 * np.sqrt(matched), 0),
            "letters": letters**2,
            "letters_in_lead": in_lead,
            "length": self._lengths[tags.values] * (letters > 0),
        }

    def describe(self, found: Found, candidates: Candidates, tag: int, tags: TagSet) -> str:
        if tag in found.proposed:
            return "its name is in the text"
        share = self._shares(found.details[0], Ragged.of_lengths([1], np.array([tag], np.int32)))
        return f"{share[0, 0]:.0%} of its name is in the text"

    def tensors(self) -> dict[str, NDArray[Any]]:
        arrays: dict[str, NDArray[Any]] = {
            "firsts": self.firsts,
            "keys": self.keys,
            "ids": self.ids,
            "record": self.record,
        }
        arrays |= {"gram_starts": self.grams.starts, "grams": self.grams.values}
        return {f"names.{name}": array for name, array in arrays.items()} | self._table.tensors(
            "names"
        )

    @classmethod
    def restore(cls, stored: Stored, tags: int, features: int) -> Self:
        grams, keys = (
            stored.ragged("names.gram_starts", "names.grams", _GRAMS),
            stored_keys(stored, "names.keys"),
        )
        firsts = stored.tensor("names.firsts", np.int64, tags + 1)
        in_order = (np.diff(firsts) >= 0).all() and (firsts[0], firsts[-1]) == (0, grams.height)
        record = stored.tensor("names.record", np.int32, 2, grams.height)
        stored.require(in_order and record.min(initial=0) >= 0, "its names are out of order")
        needed = Table.restore(stored, "names", len(keys), grams.height, 1).rows
        return cls(
            firsts, grams, keys, needed, stored.tensor("names.ids", np.uint64, grams.height), record
        )

    def _matched(self, bags: Sparse, k: int) -> tuple[NDArray[np.int32], Floats]:
        """Each document's `k` best names, and their reliability; 0 for one that is not matched."""
        held = Sparse.of_ones(self._index.counts(bags).pattern)
        names, values, _ = self._table.best(held, k)
        return names, np.maximum(values, 0)

    def _shares(self, passages: Passages, tags: Ragged) -> Floats:
        shares = plain_gram_shares
        if twins.use_kernels():
            from firth.tagging.reranking.kernels import gram_shares as shares
        grams = word_grams(passages.words)
        return shares(
            passages.ids, passages.lead_lengths, grams, tags, self.firsts, self.grams, _GRAMS
        )

    @cached_property
    def _table(self) -> Table:
        """A name's value is its reliability, less one for each key that is missing."""
        matches, right = self.record
        reliability = np.minimum((right + _PRIOR_RIGHT) / (matches + _PRIOR_MATCHES), 0.99)
        needs = np.maximum(np.bincount(self.needed.columns, minlength=len(self.ids)), 1)
        return Table(self.needed, (np.maximum(reliability, 1e-4) - needs).astype(np.float32))

    @cached_property
    def _index(self) -> KeyIndex:
        return KeyIndex(self.keys)

    @cached_property
    def _owners(self) -> NDArray[np.int32]:
        return Ragged(self.firsts, self.ids).rows

    @cached_property
    def _lengths(self) -> Floats:
        """Of each tag's first name. A short one's letters often occur by chance."""
        lengths = np.append(self.grams.lengths, 0)[self.firsts[:-1]]
        return scaled(np.log1p(lengths), 1, 3.5)
