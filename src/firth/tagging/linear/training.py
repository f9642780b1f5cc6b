"""From tagged batches to a calibrated model, afresh or on top of an earlier one."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.sparse import csc_array, csr_array

from firth.errors import FirthError
from firth.parallel import Pool
from firth.progress import progress
from firth.simd import LANES
from firth.tagging.linear.calibration import Trials, calibrate
from firth.tagging.linear.embedding import Embedding
from firth.tagging.linear.features import Bags
from firth.tagging.linear.hashing import Integers
from firth.tagging.linear.lesson import Lesson, read_lesson
from firth.tagging.linear.matrix import Matrix, Scales, choose_features
from firth.tagging.linear.memory import MEMORY_SIZE, Memory
from firth.tagging.linear.model import LinearMethod
from firth.tagging.linear.passages import Form
from firth.tagging.linear.solver import Block, Solver, Start
from firth.tagging.linear.space import FeatureSpace
from firth.tagging.linear.start import start_of
from firth.tagging.linear.weights import Weights, column_type
from firth.tagging.method import Options
from firth.tagging.pmi import reference_words
from firth.tagging.pmi_totals import Counted
from firth.tagging.runs import Runs

Model = TypeVar("Model", bound=LinearMethod)

_TRIAL_DOCUMENTS = 1_500
_BYTES_PER_TRIAL_SCORE = 5
_FOLDS = 5
# From here on, the trial documents are too few to matter to the scales. One fit then serves: it
# scores them, and learns them afterwards.
_ONE_FIT_FROM = 19_000


def train(
    kind: type[Model], batches: Iterable[pl.DataFrame], options: Options, earlier: Model | None
) -> Model:
    if earlier is None:
        tokenizer, vocab_size = options.tokenizer or kind.default_tokenizer(), options.vocab_size
        embedding, counted = Embedding.of(options.vectors, tokenizer), None
    else:
        tokenizer, vocab_size = earlier.tokenizer, earlier.vocab_size
        embedding, counted = earlier.embedding, Counted(earlier.word_tags, earlier.tags)
    with Pool(options.threads) as pool:
        lesson = read_lesson(batches, tokenizer, counted, _TRIAL_DOCUMENTS, options, pool)
        table, tags = lesson.counted
        if earlier is None and not len(table.counts):
            raise FirthError(
                "No tagged document holds a word to learn from. Check the text field and any "
                "stop words."
            )
        bags, row_tags, recalled = lesson.bags, lesson.tags, None
        if earlier is not None:
            old = earlier.memory.tags
            columns = tags.columns_of(earlier.tags.names)[old.ids]
            recalled = replace(earlier.memory, tags=Runs(old.starts, columns))
            bags.append(recalled.bags)
            row_tags = row_tags.then(recalled.tags)
        # A model that remembers all of its documents is simply trained again.
        base = earlier if earlier and earlier.tags.documents > earlier.memory.bags.size else None
        known = base.space.keys if base else np.zeros(0, np.uint64)
        keys, documents = choose_features(bags, known, vocab_size)
        trials = _TrialRows.of(lesson, bags)
        options.workspace.without(
            len(trials.rows) * len(tags.names) * _BYTES_PER_TRIAL_SCORE,
            f"Calibrating {len(tags.names):,} tags",
            "learn fewer tags" + (" (--top-tags)" if earlier is None else " (--known-tags)"),
        )
        matrix = Matrix.of(bags, keys, documents, embedding, pool)
        shape = len(row_tags.starts) - 1, len(tags.names)
        tagged = csr_array((np.ones(len(row_tags.ids), np.int8), *row_tags[::-1]), shape).tocsc()
        start, space = (
            start_of(matrix, tags, tokenizer, base, len(lesson)),
            base.space if base else None,
        )
        fitter = _Fitter(matrix, tagged, start, space, options.seed, pool)
        scales, blocks, margins = fitter.fit_with_trials(trials)
    return kind(
        tokenizer,
        tags,
        reference_words(table),
        _space_of(matrix, scales, space),
        embedding,
        _weights_of(matrix, blocks),
        calibrate(
            trials.judged(margins, tagged),
            earlier.calibration if earlier else None,
            len(lesson) / tags.documents,
        ),
        _memory_of(lesson, recalled),
        vocab_size,
    )


@dataclass(frozen=True, eq=False)
class _TrialRows:
    """The rows to calibrate on: each of the `documents` as it came, and recast in other forms."""

    documents: NDArray[np.intp]
    rows: NDArray[np.intp]
    sources: NDArray[np.intp]
    forms: NDArray[np.int64]

    @classmethod
    def of(cls, lesson: Lesson, bags: list[Bags]) -> "_TrialRows":
        """Appends the recast documents to `bags`."""
        sample = lesson.sample
        rows, sources, forms = [lesson.sampled], [lesson.sampled], [sample.forms]
        for form in Form:
            recast = sample.recast(form)
            changed = np.flatnonzero((recast.forms == form) & (sample.forms != form))
            rows.append(sum(part.size for part in bags) + np.arange(len(changed)))
            sources.append(lesson.sampled[changed])
            forms.append(np.full(len(changed), form))
            bags.append(Bags.of(recast.take(changed)))
        return cls(lesson.sampled, *map(np.concatenate, (rows, sources, forms)))

    def judged(self, margins: NDArray[np.float32], tagged: "csc_array[Any]") -> Trials:
        tried = ~np.isnan(margins[:, 0])
        sources = self.sources[tried]
        margins = margins if tried.all() else margins[tried]
        cells = tagged.tocsr()[sources].tocoo()
        right = np.zeros(margins.shape, np.bool_)
        right[cells.row, cells.col] = margins[cells.row, cells.col] > -np.inf
        return Trials(margins, right, self.forms[tried], self.rows[tried] != sources)


@dataclass(frozen=True, eq=False)
class _Fitter:
    matrix: Matrix
    tagged: "csc_array[Any]"
    start: Start
    earlier: FeatureSpace | None
    seed: int
    pool: Pool

    def fit_with_trials(
        self, trials: _TrialRows
    ) -> tuple[Scales, list[Block], NDArray[np.float32]]:
        """The final fit, and each trial row's margins from a fit without it (or NaN)."""
        height, tags = self.tagged.shape
        documents, none = trials.documents, np.zeros(0, np.intp)
        size = min(len(documents), -(-height // _FOLDS))
        folds = [documents[at : at + size] for at in range(0, len(documents), size)]
        folds = [] if height == 1 else folds
        one_fit = height >= _ONE_FIT_FROM
        margins = np.full((len(trials.rows), tags), np.nan, np.float32)
        with progress("Learning", tags * (len(folds) + (not one_fit)), "tags") as advance:
            for fold in folds:
                tried = np.isin(trials.sources, fold)
                scales, blocks = self._fit(
                    fold, trials.rows[tried], fold if one_fit else none, advance
                )
                for at, block in enumerate(blocks):
                    margins[tried, at * LANES : (at + 1) * LANES] = block.trial_margins
                    blocks[at] = block._replace(trial_margins=margins[:0])
            if not one_fit:
                scales, blocks = self._fit(none, none, none, advance)
        return scales, blocks, margins

    def _fit(
        self, unseen: Integers, trials: Integers, late: Integers, advance: Callable[[int], None]
    ) -> tuple[Scales, list[Block]]:
        seen = np.ones(self.tagged.shape[0], np.bool_)
        seen[unseen] = False
        tagged = self.tagged.copy()
        tagged.data *= seen[tagged.indices]
        tagged.eliminate_zeros()
        scales = self.matrix.scales(tagged, self.earlier, self.start.recalled, self.pool)
        self.matrix.rescale(scales, self.pool)
        solver = Solver(
            self.matrix, scales.documents, tagged, self.tagged, np.flatnonzero(seen), trials, late,
            self.start, self.seed,
        )  # fmt: skip
        blocks = []
        for block in solver.blocks(self.pool):
            blocks.append(block)
            advance(len(block.bias))
        return scales, blocks


def _space_of(matrix: Matrix, scales: Scales, earlier: FeatureSpace | None) -> FeatureSpace:
    numbers = matrix.numbers[: len(matrix.keys)]
    documents = scales.new_documents[numbers]
    if earlier is not None:
        documents[np.searchsorted(matrix.keys, earlier.keys)] += earlier.documents
    capped = np.minimum(documents, np.iinfo(np.uint16).max).astype(np.uint16)
    return FeatureSpace(matrix.keys, scales.values[numbers], capped)


def _weights_of(matrix: Matrix, blocks: list[Block]) -> Weights:
    bias = np.concatenate([block.bias for block in blocks])
    rows = np.argsort(matrix.numbers).astype(np.int32)
    features = np.concatenate([rows[block.places // LANES] for block in blocks])
    columns = np.concatenate(
        [(block.places % LANES + n * LANES).astype(np.int32) for n, block in enumerate(blocks)]
    )
    steps = np.concatenate([block.steps for block in blocks])
    table = csr_array((steps, (features, columns)), shape=(matrix.width, len(bias)))
    columns = table.indices.astype(column_type(len(bias)))
    return Weights(table.indptr.astype(np.int64), columns, table.data, bias)


def _memory_of(lesson: Lesson, earlier: Memory | None) -> Memory:
    """Old and new documents each have a share of the memory that follows their number."""
    share = -(-MEMORY_SIZE * len(lesson) // lesson.counted.tags.documents)
    chosen = np.arange(min(share, len(lesson.sample)))
    new = Memory(Bags.of(lesson.sample.take(chosen)), lesson.tags.take(lesson.sampled[chosen]))
    if earlier is None:
        return new
    return earlier.first(MEMORY_SIZE - len(chosen)).mixed_with(new)
