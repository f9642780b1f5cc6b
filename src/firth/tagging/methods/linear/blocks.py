"""Deal the tags into blocks of sixteen, and choose the documents that each block learns from."""

import numpy as np

from firth.ragged import Integers, Ragged
from firth.simd import LANES
from firth.tagging.methods.linear.solver import Block
from firth.tagging.methods.linear.start import Start

# Rare tags of a large corpus learn from a sample of the documents that lack them (on mathse).
_NEGATIVES_PER_POSITIVE, _LEAST_NEGATIVES, _LEAST_SHARE = 2_000, 30_000, 0.35


def deal_blocks(by_tag: Ragged, rows: Integers, start: Start, seed: int) -> list[Block]:
    """`by_tag` has each tag's documents, which are among the rising `rows`."""
    random, blocks = np.random.default_rng(seed), []
    for tags in np.split(np.arange(by_tag.height), range(LANES, by_tag.height, LANES)):
        positives = by_tag.take(tags)
        wanted = max(_LEAST_NEGATIVES, _NEGATIVES_PER_POSITIVE * positives.lengths.max())
        chosen = random.random(len(rows)) < max(_LEAST_SHARE, wanted / len(rows))
        chosen[rows.searchsorted(positives.values)] = True
        blocks.append(
            Block(tags, rows[chosen].astype(np.int32), positives, start.take(tags), False)
        )
    return blocks
