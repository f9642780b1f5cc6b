"""Draw a stream's documents at random, as the bootstrap does."""

from itertools import pairwise

import numpy as np

from firth.arrays.ragged import Ragged
from firth.counts.tokens.kernels import END, Ids
from firth.counts.tokens.stream import TokenStream
from firth.errors import FirthError, warn

# The fewest documents that can be drawn from, and a passage's words. Chosen by hand.
FEWEST_DOCUMENTS, PASSAGE = 20, 500


def in_passages(whole: TokenStream) -> TokenStream:
    """For drawing documents at random, which takes many. A few long ones are cut up."""
    if (before := whole.documents) >= FEWEST_DOCUMENTS:
        return whole

    def cut(block: Ids, _: int) -> Ids:
        ends = np.flatnonzero(block == END)
        inside = [np.arange(a + 1, b, PASSAGE)[1:] for a, b in pairwise([-1, *ends])]
        return np.insert(block, np.concatenate([ends[:0], *inside]), END)

    stream = whole.rewritten(whole.vocabulary.words, cut)
    if stream.documents < FEWEST_DOCUMENTS:
        raise FirthError(
            f"{whole.name} is too short to tell chance from fact: that takes "
            f"{FEWEST_DOCUMENTS} documents, or as many passages of {PASSAGE} words. "
            "Bring more text."
        )
    warn(
        f"{whole.name} has only {before} document(s), so passages of {PASSAGE} words stand in "
        "for them. Passages of one text are alike, so chance will look smaller than it is."
    )
    return stream


def resampled(whole: TokenStream, random: np.random.Generator) -> TokenStream:
    """As many documents again, drawn from these with replacement."""
    count, done = whole.documents, 0
    draws = np.bincount(random.integers(count, size=count), minlength=count)

    def repeated(block: Ids, _: int) -> Ids:
        nonlocal done
        documents = Ragged(np.append(0, np.flatnonzero(block == END) + 1), block)
        done += documents.height
        own = draws[done - documents.height : done]
        return documents.take(np.arange(documents.height).repeat(own)).values

    return whole.rewritten(whole.vocabulary.words, repeated)
