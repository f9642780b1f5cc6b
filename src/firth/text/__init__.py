"""Text to words: markup removal, tokenising and vocabularies."""

from firth.text.tokenizer import Span as Span
from firth.text.tokenizer import Tokenizer as Tokenizer
from firth.text.tokenizer import english_stop_words as english_stop_words
from firth.text.tokenizer import restored_tokenizer as restored_tokenizer
from firth.text.tokenizer import tokenize as tokenize
from firth.text.tokenizer import tokenizer_settings as tokenizer_settings
from firth.text.tokens import Lexicon as Lexicon
from firth.text.tokens import Tokens as Tokens
from firth.text.vocabulary import Vocabulary as Vocabulary
from firth.text.vocabulary import nearest_spellings as nearest_spellings
