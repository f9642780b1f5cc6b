from .counts import Counts as Counts
from .ratios import Ratio as Ratio
