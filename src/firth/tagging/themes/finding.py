"""From documents with no tags to the theme of each.

Themes are learned from a sample of bounded size, and the other documents are placed in them.
"""

from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firth.arrays.dense import Floats, unit_rows
from firth.arrays.ragged import Integers
from firth.corpus.checks.repeats import originals_of, without_boilerplate
from firth.features.document_vectors import WIDTH, DocumentSpace, Embedded
from firth.features.passages import Texts
from firth.features.sentence_vectors import AT_ONCE, Steps
from firth.runtime.blas import one_blas_thread
from firth.runtime.parallel import Pool
from firth.runtime.progress import progress
from firth.tagging.method import Setup
from firth.tagging.themes.clustering import BY_ENCODER, BY_WORDS, cluster
from firth.tagging.themes.naming import says_nothing
from firth.tagging.themes.noise import is_noise

NO_THEME = -1

SAMPLE, _PLACED_AT_ONCE = 20_000, 5000
_SMALLEST_THEME = 3
_BYTES_PER_THREAD = 50_000_000
_NONE = np.zeros(0, np.float32)
_LEAST_FIT = 0.25
"""A document fits no theme if its best score is below this share of the median document's.
Chosen with titles on other subjects, mixed into banking's train split and stackoverflow's even ids.
"""


class Partition(NamedTuple):
    """Themes are numbered from 0, the largest first. Noise has none."""

    themes: NDArray[np.int32]
    """Each document's, or `NO_THEME`."""
    typicality: Floats
    """How typical each document is of its theme, from 0 to 1."""
    vectors: Floats
    """A row of unit length for each document; zeros if it has nothing to go by."""
    originals: NDArray[np.intp]
    """For each document, the first of its copies. Copies share a theme, and count once."""
    steadiness: Floats
    """For each theme, how well it comes back in resamples, from 0 to 1."""
    texts: Texts
    """The documents without their boilerplate."""


def find_themes(texts: Texts, count: int | None, setup: Setup) -> Partition:
    """At most `count` themes; with None, as many as the documents show; with 0, only vectors.

    Of the setup, the tokenizer, encoder, seed, threads and workspace count.
    """
    total, room = len(texts.titles), setup.workspace.memory
    threads = setup.workspace.threads(setup.threads, _BYTES_PER_THREAD)
    with one_blas_thread(), Pool(threads) as pool:
        texts, originals = _without_repeats(texts, pool)
        distinct = np.unique(originals)
        drawn = np.sort(np.random.default_rng(setup.seed).permutation(distinct)[:SAMPLE])
        sample = texts.take(drawn.tolist())
        placed = _Placed(total)
        if len(drawn) < 2 * _SMALLEST_THEME or is_noise(setup.tokenizer, sample, pool):
            return placed.found(_NONE, originals, texts)

        encoded = _encoded(sample, setup, pool)
        space, documents = DocumentSpace.fit(setup.tokenizer, sample, encoded, pool)
        recipe = BY_ENCODER if setup.encoder else BY_WORDS
        placed.add(drawn, documents)
        clusters = count != 0 and cluster(documents, count, recipe, setup.seed, pool, room)
        if clusters:
            placed.score(drawn, clusters.profiles.scores(documents, clusters.members))
            placed.clusters[drawn] = clusters.members  # their neighbours had a say in these

        rest = np.setdiff1d(distinct, drawn)
        with progress("Placing", len(rest), "documents") as advance:
            for start in range(0, len(rest), _PLACED_AT_ONCE):
                rows = rest[start : start + _PLACED_AT_ONCE]
                part = texts.take(rows.tolist())
                documents = space.embed(part, _encoded(part, setup, pool), pool)
                placed.add(rows, documents)
                if clusters:
                    placed.score(rows, clusters.profiles.scores(documents))
                advance(len(rows))
        return placed.found(clusters.steadiness if clusters else _NONE, originals, texts)


def halves(texts: Texts, setup: Setup) -> Partition:
    """All of the documents in two themes, however little sets those apart; in none if nothing."""
    with one_blas_thread(), Pool(setup.threads) as pool:
        (texts, originals), placed = _without_repeats(texts, pool), _Placed(len(texts.titles))
        if len(distinct := np.unique(originals)) < 2 * _SMALLEST_THEME:
            return placed.found(_NONE, originals, texts)
        own = texts.take(distinct.tolist())
        _, documents = DocumentSpace.fit(setup.tokenizer, own, _encoded(own, setup, pool), pool)
        if not documents.vectors.any():
            return placed.found(_NONE, originals, texts)
        recipe = BY_ENCODER if setup.encoder else BY_WORDS
        clusters = cluster(documents, 2, recipe, setup.seed, pool, setup.workspace.memory)
    placed.add(distinct, documents)
    placed.clusters[distinct], placed.scores[distinct] = clusters.members, 1
    return placed.found(clusters.steadiness, originals, texts)


def _without_repeats(texts: Texts, pool: Pool) -> tuple[Texts, NDArray[np.intp]]:
    """The texts without their boilerplate, and for each the first of its copies."""
    [bodies] = without_boilerplate([pl.Series(texts.bodies, dtype=pl.String)], pool)
    originals = originals_of(pl.DataFrame({"title": texts.titles, "text": bodies}))
    return texts._replace(bodies=bodies.to_list()), originals


def _encoded(texts: Texts, setup: Setup, pool: Pool) -> Steps:
    rows = range(len(texts.titles))
    if setup.encoder is None:
        return np.zeros((len(rows), 0), np.int16)
    parts, vectors = (texts.take(rows[at : at + AT_ONCE]) for at in rows[::AT_ONCE]), []
    with progress("Encoding", len(rows), "documents") as advance:
        for part in pool.map(setup.encoder.vectors, parts):
            vectors.append(part)
            advance(len(part))
    return np.concatenate(vectors)


class _Placed:
    """Each document's best cluster, with its score there."""

    def __init__(self, total: int) -> None:
        self.clusters, self.scores = np.zeros(total, np.intp), np.zeros(total, np.float32)
        self.vectors = np.zeros((total, WIDTH), np.float32)

    def score(self, rows: Integers, scores: Floats) -> None:
        self.clusters[rows], self.scores[rows] = scores.argmax(axis=1), scores.max(axis=1)

    def add(self, rows: Integers, documents: Embedded) -> None:
        self.vectors[rows, : documents.vectors.shape[1]] = documents.vectors

    def found(self, steadiness: Floats, originals: NDArray[np.intp], texts: Texts) -> Partition:
        is_original = originals == np.arange(len(originals))
        fits = self.scores > _LEAST_FIT * max(np.median(self.scores[is_original]), 0)
        fits[[says_nothing(f"{title} {text}") for title, text, _ in texts.rows()]] = False
        sizes = np.bincount(self.clusters[fits], minlength=len(steadiness))
        kept = np.argsort(-sizes, stable=True)[: np.count_nonzero(sizes >= _SMALLEST_THEME)]
        themes, typicality = np.full(len(fits), NO_THEME, np.int32), np.zeros_like(self.scores)
        for theme, group in enumerate(kept):
            rows = np.flatnonzero(fits & (self.clusters == group))
            own = self.vectors[rows]
            themes[rows] = theme
            typicality[rows] = (own @ unit_rows(own.sum(axis=0)[None])[0]).clip(0, 1)
        self.vectors[~is_original] = self.vectors[originals[~is_original]]
        return Partition(
            themes[originals],
            typicality[originals],
            self.vectors,
            originals,
            steadiness[kept],
            texts,
        )
