"""Text to words: markup removal, tokenising and vocabularies."""

from firth.text.stop_words import english_stop_words
from firth.text.tokenizer import Span, Tokenizer
from firth.text.tokens import Tokens
from firth.text.vocabulary import Lexicon, Vocabulary, nearest_spellings

__all__ = [
    "Lexicon",
    "Span",
    "Tokenizer",
    "Tokens",
    "Vocabulary",
    "english_stop_words",
    "nearest_spellings",
]
