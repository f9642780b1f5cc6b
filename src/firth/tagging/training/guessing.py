"""Guess the tags of untagged documents: a fit's scores, spread over each one's neighbours."""

from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from firth.arrays.dense import Doubles
from firth.arrays.ragged import Integers, Ragged, Sparse
from firth.features.bags import Features
from firth.features.document_vectors import DocumentSpace, batches_of
from firth.features.hashing import Hashes
from firth.features.neighbours import nearest_rows
from firth.features.passages import Texts
from firth.features.product import largest
from firth.features.sentence_vectors import AT_ONCE, Steps
from firth.runtime.blas import one_blas_thread
from firth.runtime.parallel import Pool
from firth.tagging.calibration import sigmoid
from firth.tagging.learned import document_hashes
from firth.tagging.linear.curves import FormCurves
from firth.tagging.linear.model import shortlist
from firth.tagging.options import MOST_UNTAGGED, SHOWN, THRESHOLD
from firth.tagging.reranking.fitting import ENCODER_KINDS, prior_tables
from firth.tagging.reranking.stage import SecondStage
from firth.tagging.training.folds import Fit
from firth.tagging.training.reading import encoded_runs, rarity
from firth.tagging.training.reranking import Prepared, depth_for, fitted_sources
from firth.tagging.training_set import TrainingSet
from firth.text import Tokenizer

# All were tuned on banking's train split and stackoverflow's even ids, some with tags left out.
NEAREST, ROUNDS = 10, 8
EVENNESS = 0.5
"""How far, as a power, the tags' shares of the guesses are drawn to those that people gave."""
LEAST_CONFIDENCE = 0.05


class Trust(NamedTuple):
    """An encoder's neighbours and guesses are better than those by words."""

    pull: float
    """The share of a document's scores that comes from its neighbours'."""
    weight: float
    """What a sure guess counts for, where a person's tags count for 1."""
    least_support: float
    steps: int
    """A document's support is how often a walk of this many steps from it ends at a tagged one, as
    a share of what is usual. A topic that nobody has tagged has little, however high it scores."""


IN_WORDS, IN_ENCODER = Trust(0.6, 0.3, 0.65, 3), Trust(0.9, 1, 0.35, 6)


class Guesses(NamedTuple):
    tags: Ragged
    weights: Doubles
    """0 for a document that is not to be learned from."""


class Untagged(NamedTuple):
    """Distinct documents, none of which is also tagged."""

    parts: list[Features]
    hashes: Hashes
    """Rising."""
    tagged: Integers
    """The rows of the training set that follow them in the graph."""
    graph: Any
    """A SciPy matrix of each one's neighbours, whose rows add up to 1."""

    @classmethod
    def read(cls, texts: Texts, data: TrainingSet) -> Self | None:
        """None if every one is blank, or a copy of a tagged document."""
        (setup, pool), tagged = (data.setup, data.pool), data.order[:MOST_UNTAGGED]

        def features(texts: Texts) -> list[Features]:
            runs = batches_of(texts)
            return pool.run(lambda run: Features.read(setup.tokenizer, texts.take(run)), runs)

        every = np.concatenate([document_hashes(part.bags) for part in features(texts)])
        hashes, firsts = np.unique(every, return_index=True)
        if not (is_new := ~np.isin(hashes, data.hashed.documents) & (hashes != 0)).any():
            return None
        texts, others = texts.take(firsts[is_new].tolist()), data.texts.take(tagged)
        both = Texts([*texts.titles, *others.titles], [*texts.bodies, *others.bodies])
        encoded = np.zeros((len(both.titles), 0), np.int16)
        if setup.encoder:
            rows = range(len(texts.titles))
            runs = (texts.take(rows[first : first + AT_ONCE]) for first in rows[::AT_ONCE])
            own = encoded_runs(runs, len(rows), setup.encoder, data.executor)
            encoded = np.vstack([*own, data.encoded_rows(tagged)])
        pairs = zip(features(texts), batches_of(texts), strict=True)
        parts = [part._replace(encoded=encoded[run]) for part, run in pairs]
        return cls(parts, hashes[is_new], tagged, _graph(setup.tokenizer, both, encoded, pool))

    def guess(self, data: TrainingSet, sources: Prepared, fit: Fit, curves: FormCurves) -> Guesses:
        """From the tags that this fit has seen, and no others."""
        counts, is_seen = data.counts_without(fit.held), ~np.isin(self.tagged, fit.held)
        given = data.tagged.take(self.tagged)
        given = given.where(is_seen[given.rows])
        own = _scores(self.parts, data, sources, fit, curves)
        trust = IN_ENCODER if data.encoded else IN_WORDS
        spread = self._spread(own, given, len(counts), trust.pull)
        # Otherwise a tag that takes too many documents would be taught to take more.
        wanted, taken = counts + 1, np.bincount(spread.columns, spread.values, len(counts)) + 1
        factors = (wanted / wanted.sum() * taken.sum() / taken) ** EVENNESS
        scores = spread._replace(values=spread.values * factors[spread.columns])
        best = largest(scores, 1)
        confidence = np.bincount(best.pattern.rows, best.values, best.height).clip(0, 1)
        if not data.tags.one_each:
            best = scores.where(scores.values >= confidence.clip(0, THRESHOLD)[scores.pattern.rows])
        is_supported = self._support(is_seen, trust.steps) >= trust.least_support
        weights = trust.weight * confidence * (is_supported & (confidence >= LEAST_CONFIDENCE))
        if data.setup.balance:
            weights *= (
                rarity(best.pattern, counts.clip(1)) * counts.sum() / np.count_nonzero(counts)
            )
        return Guesses(best.pattern, weights)

    def _spread(self, own: Sparse, given: Ragged, tags: int, pull: float) -> Sparse:
        """Label propagation (Zhu and Ghahramani, 2002), drawn toward each document's own scores."""
        among, to_tagged = (
            self.graph[: own.height, : own.height],
            self.graph[: own.height, own.height :],
        )
        fixed = (1 - pull) * own.to_scipy(tags) + pull * to_tagged @ Sparse.of_ones(given).to_scipy(
            tags
        )
        for _ in range(ROUNDS):
            own = largest(Sparse.of_scipy(fixed + pull * among @ own.to_scipy(tags)), 2 * SHOWN)
        return own

    def _support(self, is_seen: NDArray[np.bool_], steps: int) -> Doubles:
        chances: Doubles = np.append(np.zeros(len(self.hashes)), is_seen)
        usual = chances.mean()
        for _ in range(steps):
            chances = self.graph @ chances
        return np.asarray(chances[: len(self.hashes)] / max(usual, 1e-9))


def _graph(tokenizer: Tokenizer, texts: Texts, encoded: Steps, pool: Pool) -> Any:
    with one_blas_thread():
        vectors = DocumentSpace.fit(tokenizer, texts, encoded, pool)[1].vectors
        nearest = nearest_rows(vectors, NEAREST, pool)
    one_way = Sparse.of_rows(nearest.documents, nearest.cosines.clip(0) ** 2).to_scipy(len(vectors))
    both_ways = one_way + one_way.T
    return both_ways.multiply(1 / (both_ways.sum(axis=1)[:, None] + 1e-9)).tocsr()


def _scores(
    parts: list[Features], data: TrainingSet, sources: Prepared, fit: Fit, curves: FormCurves
) -> Sparse:
    """An encoder has its fixed mix, since any other tables are fitted on held-out tags."""
    kinds = [kind for kind in sources if kind in ENCODER_KINDS]
    first, counts = replace(fit.stage, curves=curves), data.counts_without(fit.held)
    own = fitted_sources(sources, kinds, fit)
    second = SecondStage(own, depth_for(data.tags), prior_tables(kinds))

    def scores(part: Features) -> Sparse:
        part = part._replace(matrix=first.rows(part.bags).matrix)
        ranked = second.rerank(shortlist(first, second, part, counts))
        tags, logits, _ = ranked.best(min(SHOWN, len(counts)))
        return Sparse.of_rows(tags, sigmoid(logits))

    return Sparse.joined(data.pool.run(scores, parts))
