"""`write_report`: from models to one HTML file."""

from dataclasses import replace

import firth
from firth.corpus import Corpus
from firth.counts import Counts
from firth.errors import FirthError
from firth.options import PathLike, keywords
from firth.report.cards import Section
from firth.report.figures.choosing import common_tags, telling_words
from firth.report.figures.timeline import has_timeline
from firth.report.options import ReportOptions
from firth.report.page import page
from firth.report.sections.accuracy import accuracy_section
from firth.report.sections.shares import shares_section
from firth.report.sections.tagger import EXPLAINED_DOCUMENTS, tagger_section
from firth.report.sections.themes import themes_section
from firth.report.sections.trends import trend_section
from firth.report.sections.words import (
    comparison_section,
    counts_section,
    timeline_section,
    vectors_section,
)
from firth.report.subjects import Models, Shown, Subject, named, subjects_of
from firth.runtime.progress import progress
from firth.storage import atomic_file, check_output
from firth.tagging import Shares, Tagger
from firth.tagging.evaluation import Evaluation
from firth.tagging.options import THRESHOLD
from firth.vectors import Comparison, Trend


@keywords(ReportOptions)
def write_report(path: PathLike, models: Models, options: ReportOptions) -> None:
    """Write the figures of any mix of taggers, counts and vectors to one offline HTML file.

    `test` may also be an Evaluation. With no `test`, a tagger's `holdout` serves if it has one.

    Args:
        path: The file to write.
        models: Models or their paths, or results of `Tagger.shares`, `firth.vectors.compare` or
            `firth.vectors.trend`; in a mapping, each under the name to show.
        {options}

    Raises:
        FirthError: An option fits none of the models, or they all lack a word or tag.

    Example:
        >>> counts = firth.Counts.build(["ice is cold", "steam is hot"], min_count=1)
        >>> write_report("report.html", {"Water": counts}, words=["ice", "steam"])
    """
    sources, test = named(models), options.test
    corpus = None if test is None or isinstance(test, Evaluation) else firth.read(test)
    for flag, given in (
        ("--known-tags", options.known_tags),
        ("--count-untagged", options.count_untagged),
        ("--threshold", options.threshold not in (None, THRESHOLD)),
    ):
        if given and corpus is None:
            raise FirthError(f"{flag} applies to test documents. Give --test, or leave it out.")
    inputs = [source for _, source in sources if not isinstance(source, Shown)]
    check_output(path, [*inputs, *(() if corpus is None else corpus.paths)])

    subjects = subjects_of(sources, options, corpus)
    _check_needs([subject.model for subject in subjects], options)
    results = [_evaluation(subject.model, corpus, options) for subject in subjects]
    html = page(options.title or "What firth learned", _drawn(subjects, results))
    with atomic_file(path) as temporary:
        temporary.write_bytes(html.encode())


def _check_needs(models: list[Shown], options: ReportOptions) -> None:
    """No option is ignored for want of the kind of model that it is for."""
    taggers = sum(isinstance(model, Tagger) for model in models)
    counts = sum(isinstance(model, Counts) for model in models)
    for flag, given, kind, present in (
        ("--tags", options.tags, "a tagger", taggers),
        ("--test", options.test, "a tagger", taggers),
        ("--label-language", options.label_language, "a tagger", taggers),
        ("--probe", options.probe, "counts", counts),
    ):
        if given is not None and not present:
            raise FirthError(f"{flag} needs {kind} among the models. Add that, or leave it out.")
    if isinstance(options.test, Evaluation) and taggers > max(len(options.test.columns), 1):
        raise FirthError("An Evaluation belongs to one tagger. Give the test documents instead.")


def _evaluation(model: Shown, corpus: Corpus | None, options: ReportOptions) -> Evaluation | None:
    """At the threshold that the user chose, or else at the best."""
    if not isinstance(model, Tagger):
        return None
    result = options.test if isinstance(options.test, Evaluation) else model.holdout
    result = result and result.columns.get(model._column, result)
    if corpus is not None:
        result = model.evaluate(
            corpus,
            threshold=THRESHOLD if options.threshold is None else options.threshold,
            known_tags=options.known_tags,
            count_untagged=options.count_untagged,
            examples=EXPLAINED_DOCUMENTS,
            threads=options.threads,
        )
    if result is None:
        return None
    if options.threshold is None and result.threshold == THRESHOLD:
        best = result._at_best or result
        result = replace(best, untagged=result.untagged, left_out=result.left_out)
    return replace(result, labels=model.labels)


def _drawn(subjects: list[Subject], results: list[Evaluation | None]) -> list[Section]:
    taggers = [(each.model, each.tags) for each in subjects if isinstance(each.model, Tagger)]
    # A tagger knows what the corpus is about, so its words lead the other models' figures too.
    topics = [
        word
        for tagger, own in taggers[:1]
        for word in telling_words(tagger, own or common_tags(tagger))
    ]
    sections: list[Section] = []
    with progress("Drawing", len(subjects), "models") as advance:
        for subject, result in zip(subjects, results, strict=True):
            first, *rest = _sections(subject, result, topics)
            sections += [replace(first, notes=[*first.notes, *subject.notes]), *rest]
            advance(1)
    return sections


def _sections(subject: Subject, result: Evaluation | None, topics: list[str]) -> list[Section]:
    name, model, words, tags, probes, _ = subject
    if isinstance(model, Comparison):
        return [comparison_section(name, model)]
    if isinstance(model, Shares):
        return [shares_section(name, model)]
    if isinstance(model, Trend):
        return [trend_section(name, model)]
    if isinstance(model, Counts):
        return [counts_section(name, model, words, probes, topics)]
    if isinstance(model, Tagger):
        tested = [] if result is None else [accuracy_section(name, result, tags)]
        found = model._model.tags.themes  # as they are saved, so with no text that wasn't asked for
        themes = [themes_section(name, found)] if found else []
        learned = [tagger_section(name, model, result, words, tags)] if model.tags else []
        return [*tested, *themes, *learned]
    trained = [timeline_section(name, model, words)] if has_timeline(model) else []
    return [vectors_section(name, model, words, topics), *trained]
