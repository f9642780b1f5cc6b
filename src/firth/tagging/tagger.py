"""`Tagger`: train, ask, test and store a model, whichever its method."""

import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any, NamedTuple, Self

import numpy as np
import polars as pl

import firth
from firth.errors import FirthError, check_float, check_int, check_seed, warn
from firth.options import PathLike
from firth.parallel import thread_count
from firth.storage.workspace import Workspace
from firth.tagging.audit import Finding, audit
from firth.tagging.evaluation import RANKS, THRESHOLD, Evaluation, evaluate
from firth.tagging.method import Method, Options
from firth.tagging.methods import load_model, method_named, save_model
from firth.tagging.options import training_options
from firth.tagging.ranking import SHOWN, map_slices
from firth.tagging.selection import side, survey, tagged, with_kept_tags
from firth.tagging.suggestions import Suggested, Suggestion, suggest_batch
from firth.text import Tokenizer, nearest_spellings

if TYPE_CHECKING:
    from firth.vectors import Vectors


class WordPmi(NamedTuple):
    """A word's PMI with a tag, and how many of the tag's documents hold it."""

    word: str
    pmi: float
    documents: int


class Tagger:
    """Suggests tags for a text. Make one with `Tagger.train` or `Tagger.load`.

    A tagger never changes, so threads can share one. `documents` is always anything that
    `firth.read` takes: a path, a data frame, an iterable of dicts, or a Corpus.
    """

    def __init__(self, method: str, model: Method, holdout: Evaluation | None = None) -> None:
        self.method = method
        self.holdout = holdout
        """The evaluation on the documents that `train(holdout=...)` kept back. It is not saved."""
        self._model = model

    @classmethod
    def train(
        cls,
        documents: Any,
        *,
        method: str = "linear",
        top_tags: int | None = None,
        vocab_size: int | None = None,
        vocab: Iterable[str] | PathLike | None = None,
        vectors: "Vectors | PathLike | None" = None,
        holdout: float | None = None,
        tokenizer: Tokenizer | None = None,
        seed: int = 0,
        threads: int | None = None,
        memory: int | str | None = None,
        tmp: PathLike | None = None,
    ) -> Self:
        """Learn from tagged documents.

        Args:
            method: "linear", the more accurate, or "pmi", the reference formula.
            top_tags: learn only this many of the commonest tags.
            vocab_size: use only this many of the commonest words; 10,000 for "pmi".
            vocab: for "pmi", the very words to use: a list, or the path of one, of counts or
                of a tagger.
            vectors: for "linear", word vectors to add as features.
            holdout: the share of documents to keep back and evaluate on.
            memory: an allowance such as "4GB"; by default half of what is free.
            tmp: the folder for counts that outgrow it.
        """
        if holdout is not None:
            check_float("holdout", holdout, 0, 0.9, above=True)
        options = training_options(
            method,
            top_tags=top_tags,
            vocab_size=vocab_size,
            vocab=vocab,
            vectors=vectors,
            tokenizer=tokenizer,
            seed=seed,
            threads=threads,
            memory=memory,
            tmp=tmp,
        )
        corpus = firth.read(documents)
        only, held = survey(corpus, top_tags, holdout or 0, options.seed)
        batches = tagged(corpus.batches(), corpus.name, only)
        if held is not None:
            batches = side(batches, held, inside=False)
        model = method_named(method).train(batches, options)
        if len(model.tags.names) == 1:
            warn(f"{corpus.name}: the only tag is {model.tags.names[0]!r}, so every text gets it.")
        if held is None:
            return cls(method, model)
        unseen = with_kept_tags(side(corpus.batches(), held, inside=True), only)
        return cls(method, model, evaluate(model, unseen, threads=options.threads))

    @classmethod
    def load(cls, path: PathLike) -> Self:
        return cls(*load_model(path))

    def save(self, path: PathLike) -> None:
        save_model(path, self.method, self._model)

    def update(
        self,
        documents: Any,
        *,
        known_tags: bool = False,
        seed: int = 0,
        threads: int | None = None,
        memory: int | str | None = None,
    ) -> Self:
        """Return a new tagger that has also learned these documents; this one stays as it is.

        Their new tags are learned too, unless `known_tags` is set.
        """
        options = Options(
            seed=check_seed(seed), threads=thread_count(threads), workspace=Workspace.of(memory)
        )
        batches = self._tagged(documents, known_tags)
        return type(self)(self.method, self._model.updated(batches, options))

    @property
    def tags(self) -> dict[str, int]:
        """Each tag and how many training documents have it, commonest first."""
        pairs = zip(self._model.tags.names, self._model.tags.counts.tolist(), strict=True)
        return dict(sorted(pairs, key=lambda pair: (-pair[1], pair[0])))

    @property
    def documents(self) -> int:
        """How many documents it has learned from."""
        return self._model.tags.documents

    @property
    def vocabulary(self) -> list[str]:
        """The words that `words` and `table` cover. The linear method itself knows many more."""
        return list(self._model.word_tags.words)

    @property
    def tokenizer(self) -> Tokenizer:
        return self._model.tokenizer

    def suggest(
        self,
        text: str,
        *,
        title: str | None = None,
        k: int = SHOWN,
        threshold: float | None = None,
        explain: bool = False,
    ) -> list[Suggestion]:
        """The best `k` tags that reach `threshold`; none if the text has no known word."""
        if not isinstance(text, str) or not isinstance(title, str | None):
            raise FirthError("The text and the title must be strings. For many, use suggest_many.")
        # A lone surrogate becomes one question mark, so places in the text still hold.
        fields = {"id": "", "title": title or "", "text": text}
        batch = pl.DataFrame({n: [v.encode(errors="replace").decode()] for n, v in fields.items()})
        return self._suggester(k, threshold, explain)(batch)[0].suggestions

    def suggest_many(
        self,
        documents: Any,
        *,
        k: int = SHOWN,
        threshold: float | None = None,
        explain: bool = False,
        threads: int | None = None,
    ) -> Iterator[Suggested]:
        """Yield `(id, suggestions)` for every document, in order, reading a batch at a time."""
        suggest, threads = self._suggester(k, threshold, explain), thread_count(threads)
        batches = firth.read(documents).batches(keep_blank=True)
        if explain:  # explanations are large, and slow enough to hold up Ctrl-C
            batches = (run for batch in batches for run in batch.iter_slices(16))
        return (each for run in map_slices(suggest, self._model, batches, threads) for each in run)

    def evaluate(
        self,
        documents: Any,
        *,
        k: int | Sequence[int] = (),
        threshold: float = THRESHOLD,
        known_tags: bool = False,
        examples: int = 0,
        threads: int | None = None,
    ) -> Evaluation:
        """Compare suggestions with the documents' own tags.

        Args:
            k: ranks to measure at, besides 1, 3 and 5.
            threshold: the score from which a tag counts as suggested, for F1.
            known_tags: drop the tags that the model lacks, then the documents left with none.
            examples: how many documents to draw and show.
        """
        ranks = [check_int("k", rank, 1, 10**6) for rank in (k if isinstance(k, Iterable) else [k])]
        return evaluate(
            self._model,
            ranks=sorted({*RANKS, *ranks}),
            threshold=check_float("threshold", threshold, 0, 1),
            examples=check_int("examples", examples, 0),
            threads=thread_count(threads),
            batches=self._tagged(documents, known_tags),
        )

    def words(self, tag: str, *, k: int = 10, negative: bool = False) -> list[WordPmi]:
        """The words with the highest PMI with a tag, or the lowest."""
        check_int("k", k, 1)
        tags, table = self._model.tags, self._model.word_tags
        column = _look_up("tag", tag, [unicodedata.normalize("NFC", str(tag))], tags.index)
        pmi, together = table.of_tag(column)
        # Words that only this tag has all share one PMI, so the commoner ones go first.
        order = np.round(pmi, 12) * (1 if negative else -1)
        rows = np.lexsort((-table.word_documents, order))[:k].tolist()
        return [WordPmi(table.words[row], float(pmi[row]), int(together[row])) for row in rows]

    def table(self, word: str) -> dict[str, float]:
        """A word's PMI with every tag, highest first; 0 where no document has both."""
        table, folded = self._model.word_tags, self.tokenizer.words(str(word))
        row = _look_up("word", word, folded if len(folded) == 1 else [], table.index)
        pairs = zip(self._model.tags.names, table.pmi_of(row).tolist(), strict=True)
        return dict(sorted(pairs, key=lambda pair: -pair[1]))

    @staticmethod
    def audit(
        documents: Any,
        *,
        method: str = "linear",
        folds: int = 5,
        threshold: float = THRESHOLD,
        top_tags: int | None = None,
        vocab_size: int | None = None,
        vectors: "Vectors | PathLike | None" = None,
        tokenizer: Tokenizer | None = None,
        seed: int = 0,
        threads: int | None = None,
        memory: int | str | None = None,
        tmp: PathLike | None = None,
    ) -> list[Finding]:
        """Cross-validate, and list the documents whose tags seem missing or wrong, surest first.

        `threshold` is the least confidence to report. The other options are those of `train`.
        """
        check_int("folds", folds, 2)
        check_float("threshold", threshold, 0, 1, above=True)
        options = training_options(
            method,
            top_tags=top_tags,
            vocab_size=vocab_size,
            vocab=None,
            vectors=vectors,
            tokenizer=tokenizer,
            seed=seed,
            threads=threads,
            memory=memory,
            tmp=tmp,
        )
        return audit(
            firth.read(documents),
            method_named(method),
            options,
            top_tags=top_tags,
            folds=folds,
            threshold=threshold,
        )

    def __repr__(self) -> str:
        tags = len(self._model.tags.names)
        return f"<Tagger: {self.method}, {tags:,} tags, from {self.documents:,} documents>"

    def _tagged(self, documents: Any, known_tags: bool) -> Iterator[pl.DataFrame]:
        corpus = firth.read(documents)
        return tagged(corpus.batches(), corpus.name, self._model.tags.names if known_tags else None)

    def _suggester(
        self, k: int, threshold: float | None, explain: bool
    ) -> "partial[list[Suggested]]":
        least = 0.0 if threshold is None else check_float("threshold", threshold, 0, 1)
        k = check_int("k", k, 1)
        return partial(suggest_batch, self._model, k=k, threshold=least, explain=explain)


def _look_up(kind: str, name: str, forms: list[str], index: Mapping[str, int]) -> int:
    """The place of `name`, as given or in one of its other forms."""
    for form in (name, *forms):
        if form in index:
            return index[form]
    near = ", ".join(map(repr, nearest_spellings(str(name), index)))
    covered = " It has only the commonest words, without stop words." if kind == "word" else ""
    raise FirthError(
        f"The model's PMI table has no {kind} {name!r}.{covered}"
        + (f" The nearest spellings: {near}." if near else "")
    )
