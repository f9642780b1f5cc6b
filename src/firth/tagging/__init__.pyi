from .audit import Finding as Finding
from .evaluation import Evaluation as Evaluation
from .method import Evidence as Evidence
from .method import Place as Place
from .suggestions import Suggested as Suggested
from .suggestions import Suggestion as Suggestion
from .tagger import Tagger as Tagger
from .tagger import WordPmi as WordPmi
