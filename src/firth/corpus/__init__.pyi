from .corpus import Corpus as Corpus
from .corpus import Documents as Documents
from .corpus import read as read
from .document import Document as Document
from .lines import text_lines as text_lines
