from .labels import Labels as Labels
from .labels import display_names as display_names
