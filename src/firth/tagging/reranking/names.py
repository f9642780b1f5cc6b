"""Evidence from a tag's names: word for word in the text, or as runs of letters."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from firth.arrays.ragged import Ragged, Sparse
from firth.arrays.splitmix import splitmix64
from firth.corpus.options import NO_TAG
from firth.features.bags import Batch, KeyIndex, occurrences
from firth.features.hashing import Family, Hashes, word_keys
from firth.features.ngrams import NGrams, stored_keys
from firth.features.passages import Passages, Texts
from firth.features.product import Table
from firth.runtime import twins
from firth.storage import Stored
from firth.tagging.calibration import Floats
from firth.tagging.method import Evidence, TagSet
from firth.tagging.reranking.letters import (
    GRAMS,
    MOST_REPEATS,
    SpeltNames,
    Sum,
    plain_gram_sums,
    word_grams,
)
from firth.tagging.reranking.source import Candidates, Found, Inputs, scaled
from firth.text import Tokenizer

PROPOSED = 16
"""A text's matches, the most reliable first."""
_COUNTED = 64
_WHOLE = 0.7  # a name counts as in the lead with this share of its letters; chosen by hand
# A name that was never matched in training counts as right 0.3 times in 2; chosen by hand.
_PRIOR_RIGHT, _PRIOR_MATCHES = 0.3, 2.0
_QUALIFIER = re.compile(r"(?<=\S)\s+[(<][^()<>]*[)>]\s*$")
_IS_URI = re.compile(r"https?://|urn:", re.IGNORECASE).match


def names_of(tags: TagSet) -> list[list[str]]:
    """Each tag's names as a text would have them. A tag with no label is its own name."""
    labelled = (tags.labels.names_of(tag) if tags.labels else [] for tag in tags.names)
    return [
        [_QUALIFIER.sub("", name) for name in names] or [tag] * (not _is_nameless(tag))
        for tag, names in zip(tags.names, labelled, strict=True)
    ]


def _is_nameless(tag: str) -> bool:
    return tag == NO_TAG or bool(_IS_URI(tag))


def name_passages(tags: TagSet, tokenizer: Tokenizer) -> tuple[Passages, Ragged]:
    """All names as titles, and each tag's among them."""
    names = names_of(tags)
    titles = [name.replace("-", " ").replace("_", " ") for own in names for name in own]
    passages = Passages.read(tokenizer, Texts(titles, [""] * len(titles)))
    return passages, Ragged.of_lengths(list(map(len, names)), np.arange(len(titles)))


@dataclass(frozen=True, eq=False)
class Names:
    KIND: ClassVar = "name"
    TERMS: ClassVar = [
        ("matched", "logit"),
        ("matched", "frequency"),
        ("matched", "letters_in_lead"),
        ("letters", "letters_in_lead"),
        ("letters", "weight_found"),
        ("letters", "logit"),
        ("letters", "words"),
        ("letters_in_lead", "logit"),
        ("letters_in_lead", "frequency"),
        ("letters_in_lead", "names_in_lead"),
        ("letters_early", "repeats"),
    ]

    spelt: SpeltNames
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
        starts, runs = word_grams(passages.words).take(words.values)
        table = Table.of(Sparse.of_ones(needed), words.height)
        record = np.zeros((2, words.height), np.int32)
        grams = Ragged(starts[words.starts], runs)
        spelt = SpeltNames(by_tag.starts, grams, np.ones(len(grams.values), np.uint8))
        return cls(spelt, keys, table.rows, ids, record)

    def matches(self, bags: Sparse) -> Ragged:
        """The names that each document holds."""
        if not len(self.keys):
            return Ragged.of_rows(np.zeros((bags.height, 0), np.int32))
        names, reliability = self._matched(bags, _COUNTED)
        return Ragged.of_lengths((reliability > 0).sum(axis=1), names[reliability > 0])

    def learned(
        self, matches: Ragged, tagged: Ragged, ngrams: NGrams, earlier: Self | None
    ) -> Self:
        """With the record of these documents, added to that of the `earlier` names."""
        right = tagged.find(matches.mapped(self._owners)) >= 0
        counted = matches.values, matches.values[right]
        record = np.array(
            [np.bincount(each, minlength=len(self.ids)) for each in counted], np.int32
        )
        if earlier:
            _, new, old = np.intersect1d(self.ids, earlier.ids, return_indices=True)
            record[:, new] += earlier.record[:, old]
        return replace(self, spelt=SpeltNames.of(*self.spelt[:2], ngrams), record=record)

    def search(self, batch: Batch, matrix: Sparse) -> Found:
        names, reliability = self._matched(batch.bags, PROPOSED)
        proposed = np.where(reliability > 0, self._owners[names], np.int32(-1))
        return Found(proposed, (batch.passages, reliability))

    def _gram_sums(self, passages: Passages, tags: Ragged) -> NDArray[np.int64]:
        find = plain_gram_sums
        if twins.worth_a_kernel(len(passages.ids.values)):
            from firth.tagging.reranking.kernels import gram_sums as find
        grams = word_grams(passages.words)
        return find(passages.ids, passages.lead_lengths, grams, tags, self.spelt)

    def inputs(self, found: Found, candidates: Candidates) -> Inputs:
        (passages, reliability), tags = found.details, candidates.tags
        hits, ranks = (found.proposed.take(candidates.rows, 0) == tags.values[:, None]).nonzero()
        matched = np.zeros(len(tags.values))
        np.maximum.at(matched, hits, reliability[candidates.rows[hits], ranks])
        sums = self._gram_sums(passages, tags)
        shares, rows = sums / np.maximum(sums[Sum.ALL], 1), candidates.rows
        in_lead, any_found = shares[Sum.IN_LEAD], sums[Sum.IN_TEXT] > 0
        rivals = np.bincount(rows, in_lead > _WHOLE, tags.height)
        return {
            "matched": np.where(matched > 0, 1 / 6 + 5 / 6 * np.sqrt(matched), 0),
            "letters": shares[Sum.IN_TEXT] ** 2,
            "letters_in_lead": in_lead,
            "letters_early": shares[Sum.EARLY],
            "repeats": np.sqrt(shares[Sum.REPEATED] / MOST_REPEATS),
            "weight_found": scaled(np.sqrt(sums[Sum.IN_TEXT]), 0, 30),
            "names_in_lead": scaled(np.sqrt(rivals), 0, 4)[rows] * any_found,
            "words": scaled(np.log1p(passages.ids.lengths), 1, 6.5)[rows] * any_found,
        }

    def evidence(
        self, found: Found, candidates: Candidates, tag: int, tags: TagSet, weight: float
    ) -> list[Evidence]:
        if tag in found.proposed:
            return [Evidence("its name is in the text", weight, kind=self.KIND)]
        sums = self._gram_sums(found.details[0], Ragged.of_rows(np.array([[tag]], np.int32)))[:, 0]
        share = sums[Sum.IN_TEXT] / max(sums[Sum.ALL], 1)
        return [Evidence(f"{share:.0%} of its name is in the text", weight, kind=self.KIND)]

    def tensors(self) -> dict[str, NDArray[Any]]:
        return self._table.tensors("names") | {
            "names.firsts": self.spelt.firsts,
            "names.gram_starts": self.spelt.grams.starts,
            "names.grams": self.spelt.grams.values,
            "names.keys": self.keys,
            "names.ids": self.ids,
            "names.record": self.record,
        }

    @classmethod
    def restore(cls, stored: Stored, tags: int, ngrams: NGrams) -> Self:
        grams = stored.ragged("names.gram_starts", "names.grams", GRAMS)
        keys, count = stored_keys(stored, "names.keys"), grams.height
        firsts = stored.tensor("names.firsts", np.int64, tags + 1)
        in_order = (np.diff(firsts) >= 0).all() and (firsts[0], firsts[-1]) == (0, count)
        record = stored.tensor("names.record", np.int32, 2, count)
        stored.require(in_order and record.min(initial=0) >= 0, "its names are out of order")
        needed = Table.restore(stored, "names", len(keys), count, 1).rows
        ids = stored.tensor("names.ids", np.uint64, count)
        return cls(SpeltNames.of(firsts, grams, ngrams), keys, needed, ids, record)

    def _matched(self, bags: Sparse, k: int) -> tuple[NDArray[np.int32], Floats]:
        """Each document's `k` best names, and their reliability; 0 for one that is not matched."""
        held = Sparse.of_ones(self._index.counts(bags).pattern)
        names, values, _ = self._table.best(held, k)
        return names, np.maximum(values, 0)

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
        return Ragged(self.spelt.firsts, self.ids).rows
