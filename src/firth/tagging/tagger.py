"""`Tagger`: the public calls, each of which hands its work to the model of each tag column."""

import copy
import operator
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial, reduce
from itertools import chain
from typing import TYPE_CHECKING, Any, get_args

import numpy as np

import firth
from firth.corpus.options import NO_TAG, Reading
from firth.errors import FirthError, check_choice, check_int
from firth.features.passages import Texts, joined_fields
from firth.labels import Labels, display_names
from firth.labels.themes import Theme, Themes
from firth.options import PathLike, keywords
from firth.results import tabled
from firth.runtime.parallel import thread_count
from firth.tagging.columns.choosing import (
    chosen,
    filled,
    for_each,
    labelled,
    quoted,
    setups_of,
    to_learn,
)
from firth.tagging.columns.naming import TagNames
from firth.tagging.deciding.active import Unsure, in_turns, most_useful
from firth.tagging.deciding.audit import Finding, surest_first
from firth.tagging.evaluation.results import Evaluation, of_columns
from firth.tagging.method import Model, Setup
from firth.tagging.naming import PmiWords, id_among, lacking
from firth.tagging.one_column import audited, evaluated, trained, updated
from firth.tagging.options import (
    ApplyOptions,
    AuditOptions,
    DiscoverOptions,
    EvaluateOptions,
    FindOptions,
    NextOptions,
    SharesOptions,
    SuggestManyOptions,
    SuggestOneOptions,
    SuggestOptions,
    TrainOptions,
    UpdateOptions,
    WordRank,
)
from firth.tagging.pmi.listing import TagPmi, WordPmi, cells_of, words_of
from firth.tagging.screening.finder import Screening
from firth.tagging.screening.finding import find
from firth.tagging.stored import load_models, save_models
from firth.tagging.suggestions import (
    ColumnModel,
    Suggested,
    Suggestion,
    suggest_batch,
    suggest_texts,
)
from firth.tagging.training.setup import labels_of, setup_of, train_from_names, update_setup
from firth.text import Tokenizer

if TYPE_CHECKING:
    from firth.corpus import Documents
    from firth.tagging.checking.sample import Check
    from firth.tagging.columns.suggesting import Suggest
    from firth.tagging.shares.results import Shares

_DEFAULTS = TrainOptions()


class Tagger:
    """Suggests tags for a text. Make one with `Tagger.train`, `discover` or `load`.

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

    def __init__(
        self, method: str, model: "Model | Mapping[str, Tagger]", holdout: Evaluation | None = None,
        column: str = "",
    ) -> None:  # fmt: skip
        self.method = method
        """Its method's name: `linear` or `pmi`."""
        self.holdout = holdout
        """The evaluation on the documents that `train(holdout=...)` kept back. It is not saved."""
        self.columns: dict[str, Tagger] = {}
        """If it answers for several tag columns, the tagger of each; otherwise empty."""
        self.labels: Labels | None
        """The tags' names, if it was trained with any."""
        self._column = column
        if isinstance(model, Mapping):
            self.columns = dict(model)
            self.labels = next((own.labels for own in model.values() if own.labels), None)
        else:
            self._model, self.labels = model, model.tags.labels

    @classmethod
    @keywords(TrainOptions)
    def train(
        cls, documents: "Documents | None" = None, options: TrainOptions = _DEFAULTS
    ) -> "Tagger":
        """Return a tagger that has learned from these documents.

        If they are read with several tag fields that each have one value a row, it answers for
        each of those `columns`.

        Args:
            documents: Those without tags are learned from too, where that helps. With none at all,
                the tagger is made from `labels` by an `encoder`, and its scores are not calibrated.
            {options}
        """
        if documents is None:
            return cls(options.method, train_from_names(options))
        setup, read = setup_of(options), _for_training(documents)
        if not (corpora := to_learn(read)):
            return cls._trained(read, options, setup)
        setups = setups_of(corpora, setup, options.method)
        parts = for_each(corpora, lambda c: cls._trained(corpora[c], options, setups[c], c))
        held = {name: own.holdout for name, own in parts.items() if own.holdout}
        return cls(options.method, parts, of_columns(held) if held else None)

    @classmethod
    def _trained(
        cls, read: "firth.Corpus", options: TrainOptions, setup: Setup, column: str = ""
    ) -> "Tagger":
        return cls(options.method, *trained(read, options, setup), column)

    @classmethod
    @keywords(DiscoverOptions)
    def discover(cls, documents: "Documents", options: DiscoverOptions) -> "Tagger":
        """Return a tagger whose tags are the themes of these documents. `themes` describes them.

        If there are no clear themes, it has no tags.

        Args:
            documents: They are held in memory. If some have tags, it finds only the themes of the
                others that those tags don't cover.
            {options}
        """
        from firth.tagging.themes.discovering import discover

        known = options.known
        known = known if isinstance(known, Tagger | None) else Tagger.load(known)
        model, themes = discover(firth.read(documents), options, known._model if known else None)
        tagger = cls("linear", model)
        tagger._themes = themes
        return tagger

    @classmethod
    def load(cls, path: PathLike) -> "Tagger":
        """Open the file at `path`. Raises FirthError if it is damaged or holds something else."""
        method, models = load_models(path)
        parts = {name: cls(method, model, column=name) for name, model in models.items()}
        return parts.get("") or cls(method, parts)

    def save(self, path: PathLike) -> None:
        """Write one file at `path`, whole or not at all."""
        save_models(path, self.method, {name: own._model for name, own in self._parts.items()})

    @keywords(UpdateOptions)
    def update(self, documents: "Documents", options: UpdateOptions) -> "Tagger":
        """Return a new tagger that has also learned these documents; this one stays as it is.

        Args:
            documents: Their new tags are learned too. Those that it knows are left out.
            {options}
        """
        documents = _for_training(documents)
        if self.columns:
            return self._updated_columns(filled(self.columns, self._read(documents)), options)
        setup = update_setup(options, self._model)
        model = updated(self.method, self._model, self._read(documents), options, setup)
        return type(self)(self.method, model, column=self._column)

    def _updated_columns(
        self, corpora: Mapping[str, "firth.Corpus"], options: UpdateOptions
    ) -> "Tagger":
        names = [name for name, own in self.columns.items() if own.labels]
        names = names or labelled(corpora, labels_of(options))
        plain = replace(options, labels=None, label_language=None)
        asked = {name: vars(options if name in names else plain) for name in corpora}
        parts = for_each(corpora, lambda c: self.columns[c].update(corpora[c], **asked[c]))
        return type(self)(self.method, self.columns | parts)

    def in_language(self, language: str) -> "Tagger":
        """Return the same tagger, showing names in `language` where a tag has one in it.

        It changes no score, and is not saved.
        """
        if self.labels is None:
            raise FirthError("This tagger has no names in any language. Train it with --labels.")
        shown = copy.copy(self)
        shown.labels = self.labels.in_language(language)
        shown.holdout = self.holdout and replace(self.holdout, labels=shown.labels)
        shown.columns = {
            name: own.in_language(language) if own.labels else own
            for name, own in self.columns.items()
        }
        return shown

    def id_of(self, tag: str) -> str:
        """Return the id of `tag`, which is an id or a name.

        Raises FirthError with the ids for an ambiguous name, and with the nearest spellings for
        a tag that the model lacks.
        """
        if self.columns:
            return self._names.of(*self._names.find(str(tag)))
        index = self._model.tags.index
        if (id := id_among(index, self.labels, str(tag))) is None:
            names = display_names(self.labels, index).values()
            known = dict.fromkeys([*index, *names])
            raise lacking(f"The model has no tag {tag!r}.", str(tag), known)
        return id

    @property
    def tags(self) -> dict[str, int]:
        """Each tag and how many training documents have it, commonest first.

        A tag that is known only from the labels has 0. One that several columns have goes by
        COLUMN=TAG, here and in `id_of`, `words` and `table`.
        """
        pairs = self._by_tag(lambda own: own._model.tags.counts.tolist())
        return dict(sorted(pairs, key=lambda pair: (-pair[1], pair[0])))

    @property
    @tabled
    def themes(self) -> list[Theme]:
        """The themes as `discover` found them, group by group; empty if it didn't make this."""
        return list(self._themes.listed) if self._themes else []

    @property
    def documents(self) -> int:
        """How many documents it has learned from. Of several columns, the fullest counts."""
        return max(own._model.tags.documents for own in self._parts.values())

    @property
    def vocabulary(self) -> list[str]:
        """The words that `words` ranks. The linear method itself knows many more."""
        lists = (own._model.word_tags.words for own in self._parts.values())
        return list(dict.fromkeys(chain.from_iterable(lists)))

    @property
    def tokenizer(self) -> Tokenizer:
        """How it splits text into words."""
        return self._first.tokenizer

    @tabled
    @keywords(SuggestOneOptions)
    def suggest(self, text: str, options: SuggestOneOptions) -> list[Suggestion]:
        """Return the best tags for one text, best first; none if it has no known word.

        A tagger of several columns gives up to `k` for each, one column after another.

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
        texts = Texts([title], [text], [joined_fields(self._first.fields, options.fields or ())])
        return suggest_texts(self._models, texts, options)[0]

    @keywords(SuggestManyOptions)
    def suggest_many(
        self, documents: "Documents", options: SuggestManyOptions
    ) -> Iterator[Suggested]:
        """Yield `(id, suggestions)` for every document, in order, reading a batch at a time.

        Args:
            documents: Any tags that they have are ignored.
            {options}
        """
        from firth.tagging.columns.suggesting import in_runs

        join = partial(reduce, operator.iadd)
        runs = in_runs(suggest_batch, join, self._models, self._read(documents), options)
        return chain.from_iterable(runs)

    @keywords(ApplyOptions)
    def apply(self, documents: "Documents", options: ApplyOptions) -> Any:
        """Return the documents' rows with `suggested_tags`, `score`, `decision` and `why`.

        A last column, `firth_wrote`, lets a later call replace those but for a person's edits.

        A pandas frame gives a pandas frame, and anything else a Polars frame. With `output`, the
        rows are written there, and the result is an `Applied`, which counts the decisions.
        A tagger of several columns adds them for each, under names such as `area_score`.

        With `checked`, that sample sets the threshold, and its rows keep their checked tags.

        Args:
            documents: Those that have tags keep them.
            {options}
        """
        from firth.tagging.checking.answers import opened
        from firth.tagging.columns.writing import Column, applied

        corpus, sheet = opened(self._read(documents), options.checked)
        parts = {
            name: Column(own._model, own.labels, own._column, read)
            for name, (own, read) in self._chosen(corpus).items()
        }
        return applied(parts, corpus, sheet, options)

    @tabled
    @keywords(NextOptions)
    def next(self, documents: "Documents", options: NextOptions) -> list[Unsure]:
        """Return the untagged documents most worth tagging: unsure, and unlike one another.

        With `random` they are a random sample instead, and have no suggestions.
        With `find`, they are the likeliest to have that tag, and the list is a `Screening`.

        Args:
            documents: Those that have tags are passed over. Several columns take turns to choose,
                each among the rows in which it is empty.
            {options}
        """
        if options.random:
            from firth.tagging.checking.drawing import draw

            return list(draw(self._checks(documents, options.checked), options))
        if options.find is not None:
            return self._found(self._read(documents), options)
        parts, threads = self._chosen(self._read(documents)).values(), thread_count(options.threads)
        lists = (most_useful(own._model, read.batches(), options.n, threads) for own, read in parts)
        if (rows := in_turns(lists, options.n)).is_empty():
            return []
        found = suggest_texts(self._models, Texts.of(rows), SuggestOptions(k=3))
        return list(map(Unsure, rows["id"], rows["title"], rows["text"], found))

    @keywords(SharesOptions)
    def shares(self, documents: "Documents", options: SharesOptions) -> "Shares":
        """Return each tag's share of the documents, with a 95% interval if a sample is `checked`.

        Args:
            documents: Any tags that they have are taken to be true.
            {options}
        """
        from firth.tagging.shares.sharing import shares_of

        return shares_of(self._checks(documents, options.checked), self.labels, options)

    @classmethod
    @keywords(FindOptions)
    def screen(cls, documents: "Documents", options: FindOptions) -> Screening:
        """Return what `next` does with `find`, but with no tagger: one known example is enough.

        Args:
            documents: They are held in memory. One that has any tag counts as read.
            {options}
        """
        return find(_read(documents), options)

    def _found(self, corpus: "firth.Corpus", options: FindOptions) -> Screening:
        name, tag = self._names.find(options.find or "") if self.columns else ("", options.find)
        own = self._parts[name]
        return find(own._read(corpus), replace(options, find=tag), own._model, own.labels)

    @keywords(EvaluateOptions)
    def evaluate(self, documents: "Documents", options: EvaluateOptions) -> Evaluation:
        """Return how well the suggestions agree with the documents' own tags.

        Args:
            documents: Tagged documents that the tagger has not learned from.
            {options}
        """
        other = options.against
        other = other if isinstance(other, Tagger | None) else Tagger.load(other)
        if self.columns:
            corpora = filled(self.columns, self._read(documents))
            asked = vars(replace(options, against=other))
            return of_columns(
                for_each(corpora, lambda c: self.columns[c].evaluate(corpora[c], **asked))
            )
        if other and other.columns:
            likest = max(other.columns.values(), key=lambda own: len({*own.tags} & {*self.tags}))
            other = other.columns.get(self._column, likest)
        against = other._model if other else None
        read = self._read(documents, against.fields if against else ())
        return evaluated(self._model, self.labels, read, options, against)

    @tabled
    def words(
        self, tag: str, *, k: int = 10, negative: bool = False, rank: WordRank = "evidence"
    ) -> list[WordPmi]:
        """Return the words that go most with a tag.

        Args:
            tag: As for `id_of`. One that no training document had has no words.
            k: The most words to return.
            negative: Return those that speak against the tag.
            rank: "evidence" ranks by the lower end of the PMI's interval, so a word needs many
                documents. "pmi" ranks by PMI itself, which is highest where there are few.

        Example:
            >>> posts = [{"text": "steep", "tag": "tea"}] * 5 + [{"text": "cleo", "tag": "tea"}]
            >>> posts += [{"text": "rye", "tag": "bread"}] * 5 + [{"text": "steep", "tag": "hill"}]
            >>> tagger = Tagger.train(posts, method="pmi")
            >>> [tagger.words("tea", rank=rank)[0].word for rank in ("pmi", "evidence")]
            ['cleo', 'steep']
        """
        check_int("k", k, 1)
        check_choice("rank", rank, get_args(WordRank))
        if self.columns:
            name, id = self._names.find(str(tag))
            return self.columns[name].words(id, k=k, negative=negative, rank=rank)
        return words_of(self._model, self.id_of(tag), k, negative, rank)

    @tabled
    def tags_of(self, word: str, *, rank: WordRank = "evidence") -> list[TagPmi]:
        """Return every tag, with its PMI with `word` and the documents that have both.

        Args:
            word: One of `vocabulary`, or an English stop word of the training documents.
            rank: As for `words`. Where no document has both, the PMI is given as 0.

        Raises:
            FirthError: The word is unknown. The message has the nearest spellings.
        """
        check_choice("rank", rank, get_args(WordRank))
        knowing = [own for own in self.columns.values() if own._words.find(str(word)) >= 0]

        def cells(own: Tagger) -> list[tuple[float, int, float]]:
            if knowing and own not in knowing:  # only another column's rows hold the word
                return [(0.0, 0, -np.inf)] * len(own._model.tags.names)
            return cells_of(own._model, own._words, str(word), rank)

        ranked = sorted(self._by_tag(cells), key=lambda pair: -pair[1][2])
        return [TagPmi(tag, pmi, together) for tag, (pmi, together, _) in ranked]

    def table(self, word: str, *, rank: WordRank = "evidence") -> dict[str, float]:
        """Return what `tags_of` gives for `word` and `rank`, as a mapping from tag to PMI."""
        return {each.tag: each.pmi for each in self.tags_of(word, rank=rank)}

    @classmethod
    @tabled
    @keywords(AuditOptions)
    def audit(cls, documents: "Documents", options: AuditOptions) -> list[Finding]:
        """Cross-validate, and return the documents whose tags seem missing or wrong, surest first.

        Documents that have no tags follow all that have.

        Args:
            documents: They are held in memory. Those without tags are judged too.
            {options}
        """

        setup, read = setup_of(options), _read(documents)
        if not (corpora := to_learn(read)):
            return audited(read, options, setup)
        setups = setups_of(corpora, setup, options.method)
        found = for_each(corpora, lambda name: audited(corpora[name], options, setups[name]))
        return surest_first([replace(each, column=name) for name in found for each in found[name]])

    def __repr__(self) -> str:
        tags = len(self.tags)
        return f"<Tagger: {self.method}, {tags:,} tags, from {self.documents:,} documents>"

    @cached_property
    def _model(self) -> Model:
        """Only a tagger of several columns has not been given one."""
        raise FirthError(
            f"The tagger answers for {quoted(self.columns)}, and here only one column can be used. "
            "In Python, `tagger.columns` has the tagger of each."
        )

    @cached_property
    def _themes(self) -> Themes | None:
        """`discover` sets these, with the documents that the model may not keep."""
        return self._first.tags.themes

    @property
    def _parts(self) -> dict[str, "Tagger"]:
        return self.columns or {"": self}

    @property
    def _first(self) -> Model:
        """For what all the columns' models have in common."""
        return next(iter(self._parts.values()))._model

    @cached_property
    def _names(self) -> TagNames:
        return TagNames({name: own._model.tags for name, own in self._parts.items()})

    def _by_tag(self, values: Callable[["Tagger"], list[Any]]) -> Iterator[tuple[str, Any]]:
        for name, own in self._parts.items():
            for id, value in zip(own._model.tags.names, values(own), strict=True):
                if id != NO_TAG:
                    yield self._names.of(name, id), value

    def _chosen(self, corpus: "firth.Corpus") -> dict[str, tuple["Tagger", "firth.Corpus"]]:
        """The taggers that a corpus is for, each with its own reading of it."""
        if not self.columns:
            return {"": (self, corpus)}
        corpora = chosen(self.columns, corpus).items()
        return {name: (self.columns[name], self.columns[name]._read(own)) for name, own in corpora}

    def _checks(self, documents: "Documents", checked: "Documents | None") -> dict[str, "Check"]:
        """For each column that the documents are read for, or else for "", what `checked` says."""
        from firth.tagging.checking.answers import opened
        from firth.tagging.checking.sample import Check

        corpus, sheet = opened(self._read(documents), checked)
        parts = self._chosen(corpus).items()
        return {name: Check(own._model, read, sheet, own._column) for name, (own, read) in parts}

    @property
    def _models(self) -> list[ColumnModel]:
        parts = self._parts.items()
        return [ColumnModel(own._model, own.labels, name or None) for name, own in parts]

    @cached_property
    def _words(self) -> PmiWords:
        return PmiWords(self._model)

    def _read(self, documents: "Documents", more_fields: Iterable[str] = ()) -> "firth.Corpus":
        from firth.corpus.corpus import options_of, with_column

        if self.columns:
            return next(iter(self.columns.values()))._read(documents, more_fields)
        fields = list(dict.fromkeys([*self._model.fields, *more_fields]))
        corpus = _read(documents, fields, self._model.tags.index, self._model.tags.reading)
        corpus = with_column(corpus, self._column)
        self._check_fields(options_of(corpus).feature_field or ())
        return corpus

    def _check_fields(self, names: Iterable[str]) -> None:
        own = [name.casefold() for name in self._first.fields]
        if others := [name for name in names if name.casefold() not in own]:
            raise FirthError(
                f"The tagger has no feature field {others[0]!r}. Leave it out, or train again with "
                "--feature-field."
            )


def _read(
    documents: "Documents",
    fields: Sequence[str] = (),
    known_tags: Collection[str] = (),
    reading: Reading | None = None,
) -> "firth.Corpus":
    from firth.corpus.corpus import with_fields

    return with_fields(firth.read(documents), fields, known_tags, reading)


def _for_training(documents: "Documents") -> "firth.Corpus":
    from firth.corpus.corpus import sparing_sample

    return sparing_sample(_read(documents))


def suggested_lines(
    tagger: Tagger, documents: "Documents", options: SuggestManyOptions, render: "Suggest[str]"
) -> Iterator[str]:
    """`suggest_many` as text, which the threads or workers `render`, many lines at a time."""
    from firth.tagging.columns.suggesting import in_runs

    return in_runs(render, "".join, tagger._models, tagger._read(documents), options)
