"""`Tagger`: train, ask, test and store a model, whichever its method."""

import copy
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple, get_args

import numpy as np

import firth
from firth.corpus.options import NO_TAG, Reading
from firth.errors import FirthError, check_choice, check_int, warn
from firth.features.passages import Texts, joined_fields
from firth.labels import Labels, display_names
from firth.options import PathLike, keywords
from firth.runtime.parallel import thread_count
from firth.tagging.deciding.active import Unsure, most_useful
from firth.tagging.deciding.applying import Applier
from firth.tagging.deciding.audit import Finding, audit
from firth.tagging.evaluation.evaluating import evaluate, noting_overlap
from firth.tagging.evaluation.results import Evaluation
from firth.tagging.method import Model
from firth.tagging.naming import PmiWords, as_known_to, id_among, lacking
from firth.tagging.options import (
    ApplyOptions,
    AuditOptions,
    EvaluateOptions,
    NextOptions,
    SuggestManyOptions,
    SuggestOneOptions,
    SuggestOptions,
    TrainOptions,
    UpdateOptions,
    WordRank,
)
from firth.tagging.ranking import map_slices
from firth.tagging.stored import load_model, save_model
from firth.tagging.suggestions import Suggested, Suggestion, suggest_texts
from firth.tagging.training.setup import setup_of, train_from_names, train_model, update_setup
from firth.tagging.training.tagged_corpus import (
    TaggedCorpus,
    side,
    survey,
    tagged,
    with_kept_tags,
    with_left_out,
)
from firth.tagging.training.updating import update
from firth.text import Tokenizer

if TYPE_CHECKING:
    import polars as pl

    from firth.corpus import Documents

_EXPLAINED_AT_ONCE = 16  # explanations are large, and slow enough to hold up Ctrl-C
_DEFAULTS = TrainOptions()


class WordPmi(NamedTuple):
    """A word's PMI with a tag, and how many of the tag's documents hold it."""

    word: str
    pmi: float
    documents: int


class Tagger:
    """Suggests tags for a text. Make one with `Tagger.train` or `Tagger.load`.

    A tagger never changes, so threads can share one. `documents` is always anything that
    `firth.read` takes: a path, a data frame, an iterable of dicts, or a Corpus. Every call raises
    FirthError for an option or an input that is not valid.

    Example:
        >>> tea = {"text": "steep the leaves", "tags": ["tea"]}
        >>> bread = {"text": "knead the dough", "tags": ["bread"]}
        >>> tagger = Tagger.train([tea, bread] * 5)
        >>> best = tagger.suggest("sticky dough", explain=True)[0]
        >>> best.tag, best.evidence[0].word
        ('bread', 'dough')
        >>> [(id, found[0].tag) for id, found in tagger.suggest_many([{"id": "a", **tea}])]
        [('a', 'tea')]
        >>> tagger.evaluate([tea, bread])["precision_at_1"]
        1.0
        >>> tagger.update([{"text": "hops and malt", "tags": ["beer"]}]).save("tagger.firth")
        >>> Tagger.load("tagger.firth").tags
        {'bread': 5, 'tea': 5, 'beer': 1}
        >>> tagger.words("tea", k=1)[0].word, list(tagger.table("dough"))
        ('leaves', ['bread', 'tea'])
        >>> Tagger.audit([tea, bread] * 10 + [{"text": "knead the dough"}])[0].missing
        ['bread']
        >>> tagger.apply([tea, {"text": "sticky dough"}], precision=0.8)["decision"].to_list()
        ['kept', 'review']
        >>> [each.text for each in tagger.next([tea, {"text": "hops and malt"}])]
        ['hops and malt']
    """

    def __init__(self, method: str, model: Model, holdout: Evaluation | None = None) -> None:
        self.method = method
        """Its method's name: `linear` or `pmi`."""
        self.holdout = holdout
        """The evaluation on the documents that `train(holdout=...)` kept back. It is not saved."""
        self.labels: Labels | None = model.tags.labels
        """The tags' names, if it was trained with any."""
        self._model = model

    @classmethod
    @keywords(TrainOptions)
    def train(
        cls, documents: "Documents | None" = None, options: TrainOptions = _DEFAULTS
    ) -> "Tagger":
        """Return a tagger that has learned from these documents.

        Args:
            documents: Those without tags are left out, unless `count_untagged`. With none at all,
                the tagger is made from `labels` by an `encoder`, and its scores are not calibrated.
            {options}
        """
        if documents is None:
            return cls(options.method, train_from_names(options))
        setup = setup_of(options)
        corpus = TaggedCorpus(
            _read(documents),
            setup.labels,
            excluded=setup.excluded,
            count_untagged=options.count_untagged,
        )
        setup = replace(setup, fields=corpus.fields, labels=corpus.labels, reading=corpus.reading)
        setup = replace(setup, excluded=corpus.excluded)
        only, held = survey(corpus, options.top_tags, options.holdout or 0, setup.seed)
        batches = tagged(corpus.batches(), corpus.name, only)
        if held is not None:
            batches = side(batches, held, inside=False)
        model = train_model(options.method, batches, setup)
        if only is not None:
            model = with_left_out(model, corpus.batches(), only)
        if len(model.tags.names) == 1:
            warn(f"{corpus.name}: the only tag is {model.tags.names[0]!r}, so every text gets it.")
        if held is None:
            return cls(options.method, model)
        unseen = with_kept_tags(side(corpus.batches(), held, inside=True), only)
        result, _ = evaluate(model, unseen, setup.labels, EvaluateOptions(threads=setup.threads))
        return cls(options.method, model, result)

    @classmethod
    def load(cls, path: PathLike) -> "Tagger":
        """Open the file at `path`. Raises FirthError if it is damaged or holds something else."""
        return cls(*load_model(path))

    def save(self, path: PathLike) -> None:
        """Write one file at `path`, whole or not at all."""
        save_model(path, self.method, self._model)

    @keywords(UpdateOptions)
    def update(self, documents: "Documents", options: UpdateOptions) -> "Tagger":
        """Return a new tagger that has also learned these documents; this one stays as it is.

        Args:
            documents: Their new tags are learned too. Those that it knows are left out.
            {options}
        """
        setup = update_setup(options, self._model)
        read, tags = self._read(documents), self._model.tags
        corpus = TaggedCorpus(
            read,
            setup.labels,
            tags.index,
            excluded=tags.excluded,
            count_untagged=options.count_untagged,
        )
        corpus.refuse_mapped(tags)
        setup = replace(setup, labels=corpus.labels, excluded=corpus.excluded)
        only = self._only(options.known_tags) or corpus.only
        return type(self)(self.method, update(self.method, self._model, corpus, only, setup))

    def in_language(self, language: str) -> "Tagger":
        """Return the same tagger, showing names in `language` where a tag has one in it.

        It changes no score, and is not saved.
        """
        if self.labels is None:
            raise FirthError("This tagger has no names in any language. Train it with --labels.")
        shown = copy.copy(self)
        shown.labels = self.labels.in_language(language)
        shown.holdout = self.holdout and replace(self.holdout, labels=shown.labels)
        return shown

    def id_of(self, tag: str) -> str:
        """Return the id of `tag`, which is an id or a name.

        Raises FirthError with the ids for an ambiguous name, and with the nearest spellings for
        a tag that the model lacks.
        """
        index = self._model.tags.index
        if (id := id_among(index, self.labels, str(tag))) is None:
            names = display_names(self.labels, index).values()
            known = dict.fromkeys([*index, *names])
            raise lacking(f"The model has no tag {tag!r}.", str(tag), known)
        return id

    @property
    def tags(self) -> dict[str, int]:
        """Each tag and how many training documents have it, commonest first.

        A tag that is known only from the labels has 0.
        """
        pairs = zip(self._model.tags.names, self._model.tags.counts.tolist(), strict=True)
        return _without_none(sorted(pairs, key=lambda pair: (-pair[1], pair[0])))

    @property
    def documents(self) -> int:
        """How many documents it has learned from."""
        return self._model.tags.documents

    @property
    def vocabulary(self) -> list[str]:
        """The words that `words` ranks. The linear method itself knows many more."""
        return list(self._model.word_tags.words)

    @property
    def tokenizer(self) -> Tokenizer:
        """How it splits text into words."""
        return self._model.tokenizer

    @keywords(SuggestOneOptions)
    def suggest(self, text: str, options: SuggestOneOptions) -> list[Suggestion]:
        """Return the best tags for one text, best first; none if it has no known word.

        Args:
            text: Plain text or HTML.
            {options}
        """
        if not isinstance(text, str) or not isinstance(options.title, str | None):
            raise FirthError("The text and the title must be strings. For many, use suggest_many.")
        # A lone surrogate becomes one question mark, so places in the text still hold.
        title, text = (
            each.encode(errors="replace").decode() for each in (options.title or "", text)
        )
        self._check_fields(pair.partition("=")[0] for pair in options.fields or ())
        texts = Texts([title], [text], [joined_fields(self._model.fields, options.fields or ())])
        return suggest_texts(self._model, texts, options, self.labels)[0]

    @keywords(SuggestManyOptions)
    def suggest_many(
        self, documents: "Documents", options: SuggestManyOptions
    ) -> Iterator[Suggested]:
        """Yield `(id, suggestions)` for every document, in order, reading a batch at a time.

        Args:
            documents: Any tags that they have are ignored.
            {options}
        """

        def suggest(batch: "pl.DataFrame") -> list[Suggested]:
            found = suggest_texts(self._model, Texts.of(batch), options, self.labels)
            return list(map(Suggested, batch["id"].to_list(), found))

        batches = self._read(documents).batches(keep_blank=True)
        if options.explain:
            batches = (run for batch in batches for run in batch.iter_slices(_EXPLAINED_AT_ONCE))
        depth = min(options.k, len(self._model.tags.names))
        runs = map_slices(suggest, batches, thread_count(options.threads), depth)
        return (each for run in runs for each in run)

    @keywords(ApplyOptions)
    def apply(self, documents: "Documents", options: ApplyOptions) -> Any:
        """Return the documents' rows with `suggested_tags`, `score`, `decision` and `why`.

        A last column, `firth_wrote`, lets a later call replace those but for a person's edits.

        A pandas frame gives a pandas frame, and anything else a Polars frame. With `output`, the
        rows are written there, and the result is an `Applied`, which counts the decisions.

        Args:
            documents: Those that have tags keep them.
            {options}
        """
        from firth.corpus.corpus import options_of
        from firth.corpus.decisions.tag_map import TagMap
        from firth.corpus.writing import extended_frame, write_extended

        corpus, threads = self._read(documents), thread_count(options.threads)
        tag_map = TagMap(file) if (file := options_of(corpus).tag_map) else None
        applier = Applier(
            self._model,
            self.labels,
            options.precision,
            threads,
            tag_map,
            corpus=corpus,
            fill=options.fill,
        )
        result: object = applier.result
        if options.output is None:
            result = extended_frame(corpus, applier.extend, applier.columns)
        else:
            write_extended(corpus, applier.extend, applier.columns, options.output)
        applier.warn_of_doubts()
        return result

    @keywords(NextOptions)
    def next(self, documents: "Documents", options: NextOptions) -> list[Unsure]:
        """Return the untagged documents most worth tagging: unsure, and unlike one another.

        Args:
            documents: Those that have tags are passed over.
            {options}
        """
        batches, threads = self._read(documents).batches(), thread_count(options.threads)
        rows = most_useful(self._model, batches, options.n, threads)
        if rows.is_empty():
            return []
        found = suggest_texts(self._model, Texts.of(rows), SuggestOptions(k=3), self.labels)
        return list(map(Unsure, rows["id"], rows["title"], rows["text"], found))

    @keywords(EvaluateOptions)
    def evaluate(self, documents: "Documents", options: EvaluateOptions) -> Evaluation:
        """Return how well the suggestions agree with the documents' own tags.

        Args:
            documents: Tagged documents that the tagger has not learned from.
            {options}
        """
        other = options.against
        other = other if isinstance(other, Tagger | None) else Tagger.load(other)
        corpus = TaggedCorpus(
            self._read(documents, other._model.fields if other else ()),
            self.labels,
            self._model.tags.index,
            excluded=self._model.tags.excluded,
            for_test=True,
            count_untagged=options.count_untagged,
        )
        corpus.refuse_mapped(self._model.tags)
        only = self._only(options.known_tags) or corpus.only
        batches = tagged(corpus.batches(), corpus.name, only)
        batches = noting_overlap(self._model, batches, corpus.name)
        result, ratios = evaluate(self._model, batches, self.labels, options)
        if other is None:
            return result
        batches = as_known_to(
            other._model.tags, with_kept_tags(corpus.batches(), only), self.labels
        )
        batches = noting_overlap(other._model, batches, corpus.name, "the other tagger")
        _, other_ratios = evaluate(other._model, batches, None, options)
        return replace(result, against=ratios.against(other_ratios))

    def words(
        self, tag: str, *, k: int = 10, negative: bool = False, rank: WordRank = "pmi"
    ) -> list[WordPmi]:
        """Return the words that go most with a tag.

        Args:
            tag: As for `id_of`. One that no training document had has no words.
            k: The most words to return.
            negative: Return those that speak against the tag.
            rank: "pmi" ranks by PMI itself, which is highest for words that few documents hold.
                "evidence" ranks by the lower end of its interval, so a word needs many documents.

        Example:
            >>> posts = [{"text": "steep", "tag": "tea"}] * 5 + [{"text": "cleo", "tag": "tea"}]
            >>> posts += [{"text": "rye", "tag": "bread"}] * 5 + [{"text": "steep", "tag": "hill"}]
            >>> tagger = Tagger.train(posts, method="pmi")
            >>> [tagger.words("tea", rank=rank)[0].word for rank in ("pmi", "evidence")]
            ['cleo', 'steep']
        """
        check_int("k", k, 1)
        check_choice("rank", rank, get_args(WordRank))
        tags, table = self._model.tags, self._model.word_tags
        column = tags.index[self.id_of(tag)]
        if not tags.counts[column]:
            return []
        pmi, together = table.of_tag(column)
        if rank == "evidence":
            rows = table.by_evidence(column, negative)
        else:
            # Words that only this tag has all share one PMI, so the commoner ones go first.
            rows = np.lexsort((-table.word_documents, np.round(pmi, 12) * (1 if negative else -1)))
        return [WordPmi(table.words[row], float(pmi[row]), int(together[row])) for row in rows[:k]]

    def table(self, word: str) -> dict[str, float]:
        """Return `word`'s PMI with every tag, highest first; 0 where no document has both.

        Raises FirthError, with the nearest spellings, for a word that is neither in `vocabulary`
        nor an English stop word of the training documents.
        """
        pmi, _, _ = self._words.tags_of(str(word))
        pairs = zip(self._model.tags.names, pmi.tolist(), strict=True)
        return _without_none(sorted(pairs, key=lambda pair: -pair[1]))

    @classmethod
    @keywords(AuditOptions)
    def audit(cls, documents: "Documents", options: AuditOptions) -> list[Finding]:
        """Cross-validate, and return the documents whose tags seem missing or wrong, surest first.

        Documents that have no tags follow all that have.

        Args:
            documents: They are held in memory. Those without tags are judged too.
            {options}
        """
        setup = setup_of(options)
        corpus = TaggedCorpus(_read(documents), setup.labels, excluded=setup.excluded)
        setup = replace(setup, fields=corpus.fields, labels=corpus.labels, excluded=corpus.excluded)
        return audit(corpus, options, setup)

    def __repr__(self) -> str:
        tags = len(self.tags)
        return f"<Tagger: {self.method}, {tags:,} tags, from {self.documents:,} documents>"

    @cached_property
    def _words(self) -> PmiWords:
        return PmiWords(self._model)

    def _read(self, documents: "Documents", more_fields: Iterable[str] = ()) -> "firth.Corpus":
        from firth.corpus.corpus import options_of

        fields = list(dict.fromkeys([*self._model.fields, *more_fields]))
        corpus = _read(documents, fields, self._model.tags.index, self._model.tags.reading)
        self._check_fields(options_of(corpus).feature_field or ())
        return corpus

    def _check_fields(self, names: Iterable[str]) -> None:
        own = [name.casefold() for name in self._model.fields]
        if others := [name for name in names if name.casefold() not in own]:
            raise FirthError(
                f"The tagger has no feature field {others[0]!r}. Leave it out, or train again with "
                "--feature-field."
            )

    def _only(self, known_tags: bool) -> list[str] | None:
        return self._model.tags.names if known_tags else None


def _read(
    documents: "Documents",
    fields: Sequence[str] = (),
    known_tags: Collection[str] = (),
    reading: Reading | None = None,
) -> "firth.Corpus":
    from firth.corpus.corpus import with_fields

    return with_fields(firth.read(documents), fields, known_tags, reading)


def _without_none(pairs: Iterable[tuple[str, Any]]) -> dict[str, Any]:
    return {tag: value for tag, value in pairs if tag != NO_TAG}
