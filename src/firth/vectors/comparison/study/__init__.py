"""Groups of documents in one space of vectors, and the tests of each word's frequency and use."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from firth.arrays.dense import Doubles, Floats, Longs
from firth.arrays.ragged import Integers, runs_of, starts_of
from firth.runtime.blas import one_blas_thread
from firth.runtime.parallel import thread_count
from firth.runtime.progress import progress
from firth.runtime.resources import Resources
from firth.runtime.workspace import Workspace
from firth.text import Tokenizer
from firth.text.lookup import WordIndex
from firth.text.survey import Survey
from firth.vectors.comparison.keyness import Ratios
from firth.vectors.comparison.options import StudyOptions
from firth.vectors.comparison.sides import needs_of
from firth.vectors.comparison.study.blocks import Blocks, Cells
from firth.vectors.comparison.study.contexts import FEWEST_BLOCKS, Contexts, train_vectors
from firth.vectors.comparison.study.contrasts import Contrasts
from firth.vectors.comparison.study.frequencies import clearest, dispersions_of
from firth.vectors.comparison.study.neighbours import Space
from firth.vectors.comparison.study.shuffles import SHUFFLES, Tests, bar_of, orders_of, tests_of
from firth.vectors.comparison.study.texts import read_groups

_OCCURRENCES_PER_CALL = 30_000
_BYTES_PER_THREAD, _COPIES_PER_THREAD = 50_000_000, 10  # the second, of the longest document


class Shifts(NamedTuple):
    """An item for each word that could be tested, from the contrast in which it differs most."""

    words: Integers
    contrasts: Integers
    distances: Doubles
    controls: Doubles
    bar: float

    def ranked(self) -> Integers:
        """The items that differ beyond chance, the most first."""
        shifts = self.distances - self.controls
        return np.argsort(-shifts, kind="stable")[: np.count_nonzero(shifts > 0)]


class Uses(NamedTuple):
    """One word, with a row of `contexts` and an item of `groups` for each of its cells."""

    word: int
    cells: Cells
    contexts: Floats
    groups: Longs
    counts: Longs
    """In each group."""


class Study:
    def __init__(
        self,
        name: str,
        groups: Sequence[pl.DataFrame],
        is_ordered: bool,
        asked: Sequence[str],
        options: StudyOptions,
        resources: Resources,
    ) -> None:
        self.tokenizer = options.tokenizer or Tokenizer()
        self._pool, self._min_count, self._risk = resources.pool, options.min_count, options.risk
        phrases = [self.tokenizer.words(word) for word in asked]
        self.texts = texts = read_groups(name, groups, phrases, options, resources)
        self.words = texts.stream.vocabulary.words
        index = WordIndex(self.words, self.tokenizer, "is too rare to compare")
        self.asked = np.array([index.row(word) for word in asked], np.intp)
        self.blocks = Blocks.of(texts, Contrasts.of(texts.tokens, is_ordered))
        self.contrasts = self.blocks.contrasts
        vectors = train_vectors(texts.stream, options, resources)
        self.contexts = Contexts(self.blocks, vectors, options.window)
        self.space = Space(self.blocks, self.contexts, vectors[self.frequent])
        self._orders = orders_of(len(self.blocks.starts), options.seed)

    @property
    def frequent(self) -> Integers:
        """The words that are worth a test. They come first."""
        return np.arange(max(int((self.blocks.places.lengths >= self._min_count).sum()), 1))

    def ratios(self, words: Integers) -> tuple[Ratios, Integers]:
        """Each word's frequencies in the contrast in which they differ most, and which that is."""
        tokens, weights = self.contrasts.sums(self.texts.tokens), self.contrasts.weights

        def counted(run: Integers) -> tuple[Longs, Integers, Doubles]:
            cells = self.blocks.cells(run)
            counts = self.contrasts.sums(self.blocks.by_group(cells)[0])
            dispersions = dispersions_of(self.blocks, cells)
            best = clearest(counts, tokens, dispersions, weights)
            return counts[:, np.arange(len(run)), best], best, dispersions

        parts = zip(*self._pool.run(counted, self._runs(words)), strict=True)
        counts, best, dispersions = (np.concatenate(part, axis=-1) for part in parts)
        risks = self._risk * weights[best] / len(words)  # Bonferroni's correction
        return Ratios.of(counts, tokens[:, best], dispersions, risks), best

    def shifts(self, words: Integers) -> Shifts:
        """The controls allow for the number of these words."""
        words = words[self.blocks.places.lengths[words] >= 2 * self._min_count]
        found, highest, runs = [np.zeros((0, 6))], np.zeros(SHUFFLES), self._runs(words)
        with progress("Comparing", len(words), "words") as advance:
            for run, (own, scores) in zip(runs, self._pool.map(self._shifts, runs), strict=True):
                found, highest = [*found, own], np.maximum(highest, scores)
                advance(len(run))
        tested, contrasts, *figures = np.concatenate(found).T
        tests, bar = Tests(*figures), bar_of(highest, self._risk)
        return Shifts(
            tested.astype(np.intp),
            contrasts.astype(np.intp),
            tests.distances,
            tests.controls(bar),
            bar,
        )

    def uses(self, word: int) -> Uses:
        cells = self.blocks.cells(np.array([word]))
        groups, [counts] = self.blocks.groups[cells.blocks.values], self.blocks.by_group(cells)[0]
        return Uses(word, cells, self.contexts.means(cells.places), groups, counts)

    def tests(self, uses: Uses, contrasts: Contrasts) -> tuple[Integers, Tests, Doubles] | None:
        """Which of the contrasts have enough of the word on both sides, and `tests_of` those."""
        blocks = np.bincount(uses.groups, minlength=len(uses.counts))
        kept = np.flatnonzero(has_enough := self._has_enough(uses.counts, blocks, contrasts))
        if not len(kept):
            return None
        return kept, *self._tests(uses.contexts, blocks, contrasts.where(has_enough))

    def sides(self, contrast: int) -> NDArray[np.bool_]:
        return self.contrasts.sides(contrast, self.blocks.group_count)

    def nearest(self, uses: Uses, groups: NDArray[np.bool_]) -> list[str]:
        """To the word's use in these groups; none if too few of their blocks have it."""
        if len(contexts := uses.contexts[groups[uses.groups]]) < FEWEST_BLOCKS:
            return []
        return [self.words[row] for row in self.space.nearest(uses.word, contexts, groups)]

    def _has_enough(self, counts: Longs, blocks: Longs, contrasts: Contrasts) -> NDArray[np.bool_]:
        """For a test of use. Those are too costly to try on every spell."""
        marks = contrasts.have(counts, self._min_count) & contrasts.have(blocks, FEWEST_BLOCKS)
        return marks & ~contrasts.is_spell

    def _tests(
        self, contexts: Floats, blocks: Longs, contrasts: Contrasts
    ) -> tuple[Tests, Doubles]:
        """For a word that is in so many `blocks` of each group."""
        firsts, stops = starts_of(blocks)[np.array(contrasts)]
        backgrounds = self.contexts.backgrounds.repeat(blocks, axis=0)
        return tests_of(contexts, backgrounds, firsts, stops, self._orders)

    def _runs(self, words: Integers) -> list[Integers]:
        sizes = self.blocks.places.lengths[words]
        return [words[run] for run in runs_of(sizes, _OCCURRENCES_PER_CALL)]

    def _shifts(self, words: Integers) -> tuple[Doubles, Doubles]:
        """A row for each word that can be tested: its id, its best contrast and that one's test."""
        counts, blocks = self.blocks.by_group(self.blocks.cells(words))
        has_enough = self._has_enough(counts, blocks, self.contrasts)
        rows = np.flatnonzero(has_enough.any(axis=1))
        cells, found, highest = self.blocks.cells(words[rows]), [], np.zeros(SHUFFLES)
        contexts = np.split(self.contexts.means(cells.places), cells.blocks.starts[1:-1])
        for at, row in enumerate(rows):
            kept = np.flatnonzero(has_enough[row])
            tests, scores = self._tests(
                contexts[at], blocks[row], self.contrasts.where(has_enough[row])
            )
            best, highest = tests.scores.argmax(), np.maximum(highest, scores)
            found.append([words[row], kept[best], *(each[best] for each in tests)])
        return np.reshape(found, (-1, 6)), highest


@contextmanager
def resources_for(groups: Sequence[pl.DataFrame], options: StudyOptions) -> Iterator[Resources]:
    """BLAS gets one thread, since its sums depend on how many it has."""
    survey = Survey.of_all(batch for group in groups for batch in group.iter_slices())
    workspace = Workspace.for_run(options).reserving(*needs_of(survey, options))
    wanted = thread_count(options.threads)
    threads = workspace.threads(wanted, _BYTES_PER_THREAD + _COPIES_PER_THREAD * survey.longest)
    with Resources.opened(workspace, threads, options.cluster, wanted) as own, one_blas_thread():
        yield own
