from .collocates import Collocate as Collocate
from .counts import Counts as Counts
from .ratios import Ratio as Ratio
