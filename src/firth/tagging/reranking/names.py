"""Evidence from a tag's names: word for word in the text, or as runs of letters."""

from dataclasses import dataclass, replace
from functools import cached_property
from math import ceil
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from firth.arrays.dense import Doubles
from firth.arrays.ragged import Integers, Ragged, Sparse, ranges
from firth.arrays.splitmix import splitmix64
from firth.features.bags import Features, KeyIndex, occurrences
from firth.features.hashing import Family, Hashes, word_keys
from firth.features.ngrams import NGrams, stored_keys
from firth.features.passages import Passages
from firth.features.product import InvertedIndex
from firth.runtime import twins
from firth.storage import Stored
from firth.tagging.method import Evidence, TagSet
from firth.tagging.reranking.letters import (
    GRAMS,
    MOST_REPEATS,
    SpeltNames,
    Sum,
    plain_gram_sums,
    word_grams,
)
from firth.tagging.reranking.source import Candidates, Fitter, Fold, Found, Inputs, Source

if TYPE_CHECKING:
    from firth.tagging.training_set import TrainingSet

PROPOSED = 16
"""A text's matches, the most reliable first."""
_COUNTED = 64
_OPENING = 2, 5  # a name counts twice in so many first words of the lead, and once in so many
WHOLE = 0.7  # a name counts as in the lead with this share of its letters; chosen by hand
# A name that was never matched in training counts as right 0.3 times in 2; chosen by hand.
_PRIOR_RIGHT, _PRIOR_MATCHES = 0.3, 2.0
_COUNTED_TWICE = "the words give its name too much weight"


@dataclass(frozen=True, eq=False)
class Names:
    KIND: ClassVar = "name"
    NEEDS: ClassVar[tuple[str, ...]] = ()
    SCALES: ClassVar = {
        "matched": (0.0, 1.0),
        "letters": (0, 1),
        "letters_in_lead": (0, 1),
        "letters_early": (0, 1),
        "repeats": (0, 1),
        "weight_found": (0, 30),
        "names_in_lead": (0, 4),
        "words": (1, 6.5),
        "name_matches": (0, 9),
        "name_usual": (0, 1),
        "name_rarity": (16, 80),
        "name_place": (0, 2),
    }
    TERMS: ClassVar = [
        ("matched", "logit"),
        ("matched", "frequency"),
        ("letters", "weight_found"),
        ("letters", "logit"),
        ("letters", "words"),
        ("weight_found", "logit"),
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
    def prepare(cls, data: "TrainingSet", earlier: Self | None) -> Fitter | None:
        names = cls._unmatched(data.tags, *data.names)
        if not len(names.keys):
            return None
        matches = Ragged.joined(list(data.bags.each(lambda _, bags: names._matches(bags))))

        def fit(fold: Fold) -> Source:
            rows = data.rows_without(fold.held, replayed=not earlier)
            record = names._record_of(matches.take(rows), data.tagged.take(rows), earlier)
            return replace(names, spelt=SpeltNames.of(*names.spelt[:2], fold.ngrams), record=record)

        return fit

    @classmethod
    def _unmatched(cls, tags: TagSet, passages: Passages, by_tag: Ragged) -> Self:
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
        table = InvertedIndex.of(Sparse.of_ones(needed), words.height)
        record = np.zeros((2, words.height), np.int32)
        grams = Ragged(starts[words.starts], runs)
        spelt = SpeltNames(by_tag.starts, grams, np.ones(len(grams.values), np.uint8))
        return cls(spelt, keys, table.rows, ids, record)

    def _matches(self, bags: Sparse) -> Ragged:
        """The names that each document holds."""
        names, reliability = self._matched(bags, _COUNTED)
        return Ragged.of_lengths((reliability > 0).sum(axis=1), names[reliability > 0])

    def _record_of(
        self, matches: Ragged, tagged: Ragged, earlier: Self | None
    ) -> NDArray[np.int32]:
        right = tagged.find(matches.mapped(self._owners)) >= 0
        counted = matches.values, matches.values[right]
        record = np.array(
            [np.bincount(each, minlength=len(self.ids)) for each in counted], np.int32
        )
        if earlier:
            _, new, old = np.intersect1d(self.ids, earlier.ids, return_indices=True)
            record[:, new] += earlier.record[:, old]
        return record

    def search(self, features: Features) -> Found:
        names, reliability = self._matched(features.bags, PROPOSED)
        proposed = np.where(reliability > 0, self._owners[names], np.int32(-1))
        return Found(proposed, (features.passages, reliability, names))

    def _gram_sums(
        self, ids: Ragged, leads: Integers, grams: Ragged, tags: Ragged
    ) -> NDArray[np.int64]:
        find = plain_gram_sums
        if twins.worth_a_kernel(len(ids.values)):
            from firth.tagging.reranking.kernels import gram_sums as find
        return find(ids, leads, grams, tags, self.spelt)

    def inputs(self, found: Found, candidates: Candidates) -> Inputs:
        (passages, reliability, _), tags = found.details, candidates.tags
        hits, ranks = (found.proposed.take(candidates.rows, 0) == tags.values[:, None]).nonzero()
        matched = np.zeros(len(tags.values))
        np.maximum.at(matched, hits, reliability[candidates.rows[hits], ranks])
        grams = word_grams(passages.words)
        sums = self._gram_sums(passages.ids, passages.lead_lengths, grams, tags)
        shares, rows = sums / np.maximum(sums[Sum.ALL], 1), candidates.rows
        in_lead, any_found = shares[Sum.IN_LEAD], sums[Sum.IN_TEXT] > 0
        rivals = np.bincount(rows, in_lead > WHOLE, tags.height)
        inputs = {
            "matched": np.where(matched > 0, 1 / 6 + 5 / 6 * np.sqrt(matched), 0),
            "letters": shares[Sum.IN_TEXT] ** 2,
            "letters_in_lead": in_lead,
            "letters_early": shares[Sum.EARLY],
            "repeats": np.sqrt(shares[Sum.REPEATED] / MOST_REPEATS),
            "weight_found": np.sqrt(sums[Sum.IN_TEXT]),
            "names_in_lead": np.sqrt(rivals)[rows] * any_found,
            "words": np.log1p(passages.ids.lengths)[rows] * any_found,
        }
        if "name_place" in candidates.used:
            more = self._catalogue_inputs(passages, grams, candidates)
            inputs |= {name: values * any_found for name, values in more.items()}
        return inputs

    def _catalogue_inputs(
        self, passages: Passages, grams: Ragged, candidates: Candidates
    ) -> Inputs:
        """How each name behaved in training, and whether the lead opens with it."""
        ids, leads, tags = passages.ids, passages.lead_lengths, candidates.tags
        opening = ranges(ids.starts[:-1], leads.clip(max=_OPENING[1])).mapped(ids.values)
        sums = self._gram_sums(opening, leads.clip(max=_OPENING[0]), grams, tags)
        matches, right, rarity = self._habits[:, tags.values]
        return {
            "name_matches": np.log1p(matches),
            "name_usual": (right + _PRIOR_RIGHT) / (candidates.tag_counts[tags.values] + 1),
            "name_rarity": rarity,
            "name_place": (sums[Sum.IN_LEAD] + sums[Sum.IN_TEXT]) / np.maximum(sums[Sum.ALL], 1),
        }

    def evidence(
        self, found: Found, candidates: Candidates, tag: int, tags: TagSet, weight: float
    ) -> list[Evidence]:
        return [Evidence(self._reason(found, tag, is_against=weight < 0), weight, kind=self.KIND)]

    def _reason(self, found: Found, tag: int, *, is_against: bool) -> str:
        """A name that is there can lower a tag, since the first stage has counted its words."""
        passages, _, names = found.details
        if tag in found.proposed:
            if not is_against:
                return "its name is in the text"
            matches, right = self.record[:, names[found.proposed == tag][0]].tolist()
            if 2 * right < matches:
                return f"its name meant this tag in only {right:,} of {matches:,} training texts"
            return _COUNTED_TWICE
        grams, own = word_grams(passages.words), Ragged.of_rows(np.array([[tag]], np.int32))
        sums = self._gram_sums(passages.ids, passages.lead_lengths, grams, own)[:, 0]
        percent = ceil(100 * sums[Sum.IN_TEXT] / max(sums[Sum.ALL], 1))
        if is_against and percent == 100:
            return _COUNTED_TWICE
        return "only " * is_against + f"{percent}% of its name is in the text"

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
        needed = InvertedIndex.restore(stored, "names", len(keys), count, 1).rows
        ids = stored.tensor("names.ids", np.uint64, count)
        return cls(SpeltNames.of(firsts, grams, ngrams), keys, needed, ids, record)

    def _matched(self, bags: Sparse, k: int) -> tuple[NDArray[np.int32], Doubles]:
        """Each document's `k` best names, and their reliability; 0 for one that is not matched."""
        held = Sparse.of_ones(self._index.counts(bags).pattern)
        names, values, _ = self._table.best(held, k)
        return names, np.maximum(values, 0)

    @cached_property
    def _table(self) -> InvertedIndex:
        """A name's value is its reliability, less one for each key that is missing."""
        matches, right = self.record
        reliability = np.minimum((right + _PRIOR_RIGHT) / (matches + _PRIOR_MATCHES), 0.99)
        needs = np.maximum(np.bincount(self.needed.columns, minlength=len(self.ids)), 1)
        return InvertedIndex(
            self.needed, (np.maximum(reliability, 1e-4) - needs).astype(np.float32)
        )

    @cached_property
    def _habits(self) -> Doubles:
        """Each tag's matches in training, the right ones, and the weight of its rarest run."""
        habits = np.zeros((3, len(self.spelt.firsts) - 1))
        habits[:2] = [np.bincount(self._owners, each, habits.shape[1]) for each in self.record]
        np.maximum.at(habits[2], self._owners[self.spelt.grams.rows], 1.0 * self.spelt.weights)
        return habits

    @cached_property
    def _index(self) -> KeyIndex:
        return KeyIndex(self.keys)

    @cached_property
    def _owners(self) -> NDArray[np.int32]:
        return Ragged(self.spelt.firsts, self.ids).rows
