"""`write_report`: from models to one HTML file."""

from dataclasses import replace

import firth
from firth.corpus import Corpus
from firth.counts import Counts
from firth.errors import FirthError
from firth.models import Model
from firth.options import PathLike, keywords
from firth.progress import progress
from firth.report.cards import Section
from firth.report.choosing import common_tags, telling_words
from firth.report.options import ReportOptions
from firth.report.page import page
from firth.report.subjects import Models, Subject, named, subjects_of
from firth.report.tagger_sections import accuracy_section, tagger_section
from firth.report.timeline import has_timeline
from firth.report.word_sections import counts_section, timeline_section, vectors_section
from firth.storage import atomic_file, check_output
from firth.tagging import Tagger
from firth.tagging.evaluation import Evaluation


@keywords(ReportOptions)
def write_report(path: PathLike, models: Models, options: ReportOptions) -> None:
    """Write the figures of any mix of taggers, counts and vectors to one offline HTML file.

    `test` may also be an Evaluation. With no `test`, a tagger's `holdout` serves if it has one.

    Args:
        path: The file to write.
        models: Models or their paths; in a mapping, each under the name to show.
        {options}

    Raises:
        FirthError: An option fits none of the models, or they all lack a word or tag.

    Example:
        >>> counts = firth.Counts.build(["ice is cold", "steam is hot"], min_count=1)
        >>> write_report("report.html", {"Water": counts}, words=["ice", "steam"])
    """
    sources, test = named(models), options.test
    corpus = None if test is None or isinstance(test, Evaluation) else firth.read(test)
    if corpus is None and (options.known_tags or options.threshold != ReportOptions.threshold):
        flag = "--known-tags" if options.known_tags else "--threshold"
        raise FirthError(f"{flag} applies to test documents. Give --test, or leave it out.")
    inputs = [source for _, source in sources if not isinstance(source, Model)]
    check_output(path, [*inputs, *(() if corpus is None else corpus.paths)])

    words, tags = list(options.words or ()), list(options.tags or ())
    subjects = subjects_of(sources, words, tags, options.label_language)
    taggers = sum(isinstance(subject.model, Tagger) for subject in subjects)
    needing = {"--tags": options.tags, "--test": test, "--label-language": options.label_language}
    for flag, given in needing.items():
        if given is not None and not taggers:
            raise FirthError(f"{flag} needs a tagger among the models. Add one, or leave it out.")
    if isinstance(test, Evaluation) and taggers > 1:
        raise FirthError("An Evaluation belongs to one tagger. Give the test documents instead.")

    results = [_evaluation(subject.model, corpus, options) for subject in subjects]
    html = page(options.title or "What firth learned", _drawn(subjects, results))
    with atomic_file(path) as temporary:
        temporary.write_bytes(html.encode())


def _evaluation(model: Model, corpus: Corpus | None, options: ReportOptions) -> Evaluation | None:
    if not isinstance(model, Tagger):
        return None
    if corpus is None:
        given = options.test
        return (
            replace(given, labels=model.labels) if isinstance(given, Evaluation) else model.holdout
        )
    return model.evaluate(
        corpus, threshold=options.threshold, known_tags=options.known_tags, threads=options.threads
    )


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
    name, model, words, tags, _ = subject
    if isinstance(model, Counts):
        return [counts_section(name, model, words, topics)]
    if isinstance(model, Tagger):
        tested = [] if result is None else [accuracy_section(name, result, tags)]
        return [tagger_section(name, model, words, tags), *tested]
    trained = [timeline_section(name, model)] if has_timeline(model) else []
    return [vectors_section(name, model, words, topics), *trained]
