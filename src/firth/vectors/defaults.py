"""The settings that follow the size of the corpus, wherever no option gives them."""

from firth.vectors.glove.tiles import Layout

DIM, HOLD, LEARNING_RATE = 100, 0.25, 0.05
GLOVE_WINDOW, PMI_WINDOW = 10, 5

_TEXT8_TOKENS = 17e6
_SUBSAMPLE = 1e-4
_NEVER_THINNED = 100
_MOST_BLOCKS, _MOST_BLOCK_WORDS = 128, 2**16
_TOKENS_PER_TILE, _FEWEST_BLOCK_WORDS = 15_000, 1000


def _scaled(at_text8: float, tokens: int, power: float, low: float, high: float) -> int:
    return round(min(max(at_text8 * (max(tokens, 1) / _TEXT8_TOKENS) ** power, low), high))


def epochs(method: str, tokens: int) -> int:
    if method == "blend":
        return _scaled(8, tokens, -0.3, 5, 50)
    return _scaled(15, tokens, -0.3, 10, 100)


def x_max(tokens: int) -> float:
    """The paper's 100 suits billions of tokens."""
    return float(_scaled(10, tokens, 0.4, 10, 100))


def subsample(tokens: int, words: int) -> float:
    """A small corpus, or one with few words, can't spare as much."""
    return float(f"{min(max(_SUBSAMPLE, _NEVER_THINNED / max(tokens, 1), 1 / words), 1):.2g}")


def draws(tokens: int) -> int:
    """How many pairs the blend's refit draws from the counts."""
    return _scaled(250e6, tokens, 0.9, 1e5, 2e9)


def scarcity(tokens: int) -> float:
    """1 for a corpus of up to 4 million tokens, falling to 0 at 12 million."""
    return min(max((12e6 - tokens) / 8e6, 0), 1)


def wide_layout(tokens: int, words: int) -> Layout:
    """Few, large tiles: the refit finds its negatives within a tile, and needs a wide choice."""
    blocks = 1
    most = min(_MOST_BLOCKS, words / _FEWEST_BLOCK_WORDS, (tokens / _TOKENS_PER_TILE) ** 0.5)
    while 2 * blocks <= most or words > blocks * _MOST_BLOCK_WORDS:
        blocks *= 2
    return Layout(words, blocks)
