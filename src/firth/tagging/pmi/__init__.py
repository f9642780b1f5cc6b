"""The reference method: a tag's logit is the sum of its PMI with a document's distinct words."""

from firth.tagging.pmi.model import PmiModel
from firth.tagging.word_tags import pmi_tokenizer

OPTIONS = frozenset({"vocab"})
default_tokenizer, train, restore = pmi_tokenizer, PmiModel.train, PmiModel.restore
