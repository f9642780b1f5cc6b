"""`write_report`: from models to one HTML file."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import firth
from firth.counts import Counts
from firth.errors import FirthError, check_float
from firth.models import Model
from firth.options import PathLike
from firth.parallel import thread_count
from firth.progress import progress
from firth.report.cards import Section
from firth.report.choosing import common_tags, telling_words
from firth.report.page import page
from firth.report.subjects import Models, Subject, chosen, named, subjects_of
from firth.report.tagger_sections import accuracy_section, tagger_section
from firth.report.timeline import has_timeline
from firth.report.word_sections import counts_section, timeline_section, vectors_section
from firth.storage import atomic_file, check_output
from firth.tagging import Tagger
from firth.tagging.evaluation import THRESHOLD, Evaluation


def write_report(
    path: PathLike,
    models: Models,
    *,
    words: Iterable[str] | None = None,
    tags: Iterable[str] | None = None,
    test: Any = None,
    threshold: float = THRESHOLD,
    known_tags: bool = False,
    title: str | None = None,
    threads: int | None = None,
) -> None:
    """Write the figures of any mix of taggers, counts and vectors to one offline HTML file.

    Args:
        models: models or their paths; in a mapping, each under the name to show.
        words: the words to show, in place of those that firth would choose.
        tags: likewise, the tags.
        test: for the accuracy figures, tagged documents that `firth.read` takes, or an
            `Evaluation`. By default, a tagger's `holdout` serves if it has one.
        threshold, known_tags: as in `Tagger.evaluate`.
    """
    sources, threads = named(models), thread_count(threads)
    words, tags = chosen("--words", words), chosen("--tags", tags)
    inputs: list[PathLike] = [source for _, source in sources if not isinstance(source, Model)]
    corpus = None if test is None or isinstance(test, Evaluation) else firth.read(test)
    threshold = check_float("threshold", threshold, 0, 1)
    if corpus is None and (known_tags or threshold != THRESHOLD):
        option = "--known-tags" if known_tags else "--threshold"
        raise FirthError(f"{option} applies to test documents. Give --test, or leave it out.")
    check_output(path, [*inputs, *(() if corpus is None else corpus.paths)])

    subjects = subjects_of(sources, words, tags)
    taggers = [(each.model, each.tags) for each in subjects if isinstance(each.model, Tagger)]
    if not taggers and (tags or test is not None):
        option = "--tags" if tags else "--test"
        raise FirthError(f"{option} needs a tagger among the models. Add one, or leave it out.")
    if isinstance(test, Evaluation) and len(taggers) > 1:
        raise FirthError("An Evaluation belongs to one tagger. Give the test documents instead.")

    def result_of(model: Model) -> Evaluation | None:
        if not isinstance(model, Tagger):
            return None
        if corpus is not None:
            return model.evaluate(
                corpus, threshold=threshold, known_tags=known_tags, threads=threads
            )
        return test or model.holdout

    results = [result_of(subject.model) for subject in subjects]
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
    with atomic_file(path) as temporary:
        temporary.write_bytes(page(title or "What firth learned", sections).encode())


def _sections(subject: Subject, result: Evaluation | None, topics: list[str]) -> list[Section]:
    name, model, words, tags, _ = subject
    if isinstance(model, Counts):
        return [counts_section(name, model, words, topics)]
    if isinstance(model, Tagger):
        tested = [] if result is None else [accuracy_section(name, result, tags)]
        return [tagger_section(name, model, words, tags), *tested]
    trained = [timeline_section(name, model)] if has_timeline(model) else []
    return [vectors_section(name, model, words, topics), *trained]
