from .labels import Labels as Labels
from .labels import display_names as display_names
from .labels import has_language as has_language
from .labels import label_contents as label_contents
from .labels import name_and_notation as name_and_notation
from .labels import numbered_labels as numbered_labels
from .labels import restored_labels as restored_labels
