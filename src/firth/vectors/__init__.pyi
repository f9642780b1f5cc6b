from .evaluation import AnalogyScores as AnalogyScores
from .evaluation import PairScores as PairScores
from .evaluation import SectionScore as SectionScore
from .model import Vectors as Vectors
from .options import Epoch as Epoch
from .queries import Neighbour as Neighbour
from .table import Snapshots as Snapshots
