"""The values that the arguments of `Vectors` take. `firth --help` loads this."""

from typing import Literal

# Each is the name of a module in `training/`.
Method = Literal["blend", "glove", "svd"]
Format = Literal["word2vec", "word2vec-binary", "glove", "projector"]
AnalogyMethod = Literal["3cosadd", "3cosmul"]
# How many of the first words count as known in a test set; gensim's value.
TOP_WORDS = 300_000
