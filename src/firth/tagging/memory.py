"""How training divides the memory allowance. What outgrows its share goes to disk.

The shares of each step add up to less than 1, which leaves room for what can't go to disk.
"""

# From reading onward.
TEXTS = 1 / 32
COUNTS = 1 / 4
WORD_VECTORS = 1 / 16
ENCODED = 1 / 16

# While reading.
BAGS = 1 / 4
KEYS_AND_SPELLINGS = 1 / 8
WORD_TABLE = 1 / 16
"""For the documents' words, and as much again for their sums."""

# While fitting. The last fit frees the counts, and corpora that take several fits are small.
MATRIX = 1 / 2
NEIGHBOURS = 1 / 32
RIVALS = 1 / 32
SOLVERS = 1 / 4
WEIGHTS = 1 / 16
"""For each of the one or two sets."""
