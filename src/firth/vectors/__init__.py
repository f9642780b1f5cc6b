"""Word vectors: training, queries, evaluation and file formats."""

from firth.vectors.epoch import Epoch
from firth.vectors.evaluation import AnalogyScores, PairScores, SectionScore
from firth.vectors.model import Neighbour, Vectors
from firth.vectors.stored import Snapshots

__all__ = [
    "AnalogyScores",
    "Epoch",
    "Neighbour",
    "PairScores",
    "SectionScore",
    "Snapshots",
    "Vectors",
]
