"""Compare two corpora, with the control: their documents dealt out to the two sides at random."""

from dataclasses import replace

import numpy as np
from threadpoolctl import threadpool_limits

from firth.arrays.dense import Floats, unit_rows
from firth.counts.tokens.phrases import with_phrases
from firth.counts.tokens.resampling import in_passages
from firth.counts.tokens.stream import Readable, TokenStream
from firth.errors import FirthError
from firth.runtime.resources import Resources
from firth.text import Tokenizer, Vocabulary
from firth.text.lookup import WordIndex
from firth.vectors.comparison.contexts import FEWEST_BLOCKS, Blocks, Contexts, Uses
from firth.vectors.comparison.keyness import keywords_of
from firth.vectors.comparison.options import CompareOptions
from firth.vectors.comparison.results import Comparison, Shift, neighbours_of
from firth.vectors.options import VectorOptions
from firth.vectors.queries import VectorQueries
from firth.vectors.texts import weights_of_counts
from firth.vectors.training.blend import WHITENING, principal_components
from firth.vectors.training.marginals import Marginals
from firth.vectors.training.run import Run
from firth.vectors.training.svd import iterations_for, randomised_svd

_BYTES_PER_TOKEN = 8  # a token, and its place in the index


def compare_corpora(first: Readable, second: Readable, options: CompareOptions) -> Comparison:
    tokenizer = options.tokenizer or Tokenizer()
    with Resources.of(options) as resources:
        stream, first_side, tokens = _pooled(first, second, tokenizer, options, resources)
        words = stream.vocabulary.words
        index = WordIndex(words, tokenizer, "is too rare to compare")
        asked = [index.row(word) for word in options.word]
        size = _BYTES_PER_TOKEN * stream.tokens
        resources.workspace.without(size, "The two corpora", "compare samples of them")
        vectors = _context_vectors(stream, options, resources)
        blocks = Blocks.of(stream, first_side, options.seed)
        with threadpool_limits(1):
            uses = Contexts(blocks, vectors, options.window, options.min_count).uses(resources.pool)
    compared = uses.scales > 0
    needed = f"{options.min_count:,} times on each side, in {FEWEST_BLOCKS} different places"
    if not compared.any():
        raise FirthError(f"No word occurs {needed}. Lower --min-count, or bring more text.")
    for row in (row for row in asked if not compared[row]):
        times = "{:,.0f} and {:,.0f} times".format(*uses.counts[row])
        raise FirthError(f"{words[row]!r} occurs {times}. To be compared, it must occur {needed}.")
    shifts, standing_out = _shifts(uses, words, asked, options.k)
    commoner = keywords_of(
        words, uses.frequencies(0, tokens[0]), uses.frequencies(1, tokens[1]), options.k
    )
    return Comparison(
        (first.name, second.name), shifts, commoner, int(compared.sum()), standing_out
    )


def _pooled(
    first: Readable,
    second: Readable,
    tokenizer: Tokenizer,
    options: CompareOptions,
    resources: Resources,
) -> tuple[TokenStream, int, list[int]]:
    """One stream of both sides, how many of its documents are the first's, and each one's size."""
    threads, workspace = resources.pool.threads, resources.workspace
    sides = [TokenStream.read(each, tokenizer, threads, workspace) for each in (first, second)]
    words = list(dict.fromkeys(word for side in sides for word in side.vocabulary.words))
    one, other = (in_passages(side).limited(words=words) for side in sides)
    stream = replace(
        one,
        name=f"{one.name} and {other.name}",
        vocabulary=Vocabulary(words, one.vocabulary.counts + other.vocabulary.counts),
        blocks=one.blocks + other.blocks,
        tokens=one.tokens + other.tokens,
    )
    min_count = min(options.min_count, 5)
    stream = (with_phrases(stream, min_count, None) if options.phrases else stream).limited(
        min_count
    )
    return stream, one.documents, [one.tokens, other.tokens]


def _context_vectors(stream: TokenStream, options: CompareOptions, resources: Resources) -> Floats:
    """From both sides together, so that a context means the same on each. Rough ones serve."""
    training = VectorOptions(method="svd", window=options.window, seed=options.seed)
    run, counts = Run(VectorQueries, stream, training, resources), stream.vocabulary.counts
    marginals = Marginals.counted(run)
    with threadpool_limits(1):
        matrix = randomised_svd(marginals, run.dim, options.seed, run.pool, iterations_for(run, 1))
        spread = principal_components([(matrix, 1)], counts.astype(np.float64), WHITENING, run.pool)
    return unit_rows(spread) * weights_of_counts(counts)[:, None]


def _shifts(uses: Uses, words: list[str], asked: list[int], k: int) -> tuple[list[Shift], int]:
    distances = np.linalg.norm(uses.means[:, 0] - uses.means[:, 1], axis=1)
    controls = uses.controls()
    shifts = np.where(uses.scales > 0, distances - controls, -np.inf)
    standing_out = int(np.count_nonzero(shifts > 0))
    first, second = (unit_rows(uses.means[:, side]) for side in (0, 1))
    return [
        Shift(
            words[row],
            float(shifts[row]),
            float(distances[row]),
            float(controls[row]),
            (int(uses.counts[row, 0]), int(uses.counts[row, 1])),
            (neighbours_of(row, first, words), neighbours_of(row, second, words)),
        )
        for row in asked or np.argsort(-shifts, kind="stable")[: min(k, standing_out)]
    ], standing_out
