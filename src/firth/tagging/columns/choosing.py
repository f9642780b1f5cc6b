"""Which of a tagger's columns a call is about, and making that call for each."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, TypeVar

from firth.errors import FirthError, collected_notes, warn
from firth.labels import Labels
from firth.runtime.allowance import total_of
from firth.tagging.method import Setup

if TYPE_CHECKING:
    from firth.corpus import Corpus

Result = TypeVar("Result")


def for_each(names: Iterable[str], call: Callable[[str], Result]) -> dict[str, Result]:
    """Warnings and errors say which column they are about, if it has a name."""
    results: dict[str, Result] = {}
    for name in names:
        if not name:
            results[name] = call(name)
            continue
        try:
            with collected_notes() as notes:
                results[name] = call(name)
        except FirthError as error:
            raise FirthError(f"Column {name!r}: {error.args[0]}") from error
        finally:
            for note in notes:
                warn(f"Column {name!r}: {note}")
    return results


def to_learn(corpus: "Corpus") -> dict[str, "Corpus"]:
    """What each column's model learns from; empty if one model is to learn all the tags."""
    from firth.corpus.columns.keys import folded
    from firth.corpus.corpus import options_of
    from firth.corpus.tag_columns import separate_columns

    corpora, features = separate_columns(corpus), options_of(corpus).feature_field or ()
    if both := [name for name in corpora if folded(name) in map(folded, features)]:
        raise FirthError(
            f"{both[0]!r} can't be a feature too, since it would be learned from itself. Leave out "
            "one of its two options."
        )
    return _with_their_decisions(corpora, corpus)


def chosen(columns: Collection[str], corpus: "Corpus") -> dict[str, "Corpus"]:
    """The corpus for each of the columns that its tag fields name, or else for all."""
    from firth.corpus.columns.keys import folded
    from firth.corpus.corpus import with_column
    from firth.corpus.tag_columns import named_columns

    named = named_columns(corpus) or columns
    if others := [name for name in named if folded(name) not in map(folded, columns)]:
        raise FirthError(
            f"The tagger has no column {others[0]!r}. It has {quoted(columns)}. Name one of those, "
            "or leave out --tag-field."
        )
    own = (name for name in columns if folded(name) in map(folded, named))
    return _with_their_decisions({name: with_column(corpus, name) for name in own}, corpus)


def filled(columns: Collection[str], corpus: "Corpus") -> dict[str, "Corpus"]:
    """Those of the `chosen` in which some row has a tag."""
    corpora = chosen(columns, corpus)
    found = {name: own for name, own in corpora.items() if any(_tags_in(own))}
    if not found:
        raise FirthError(
            f"{corpus.name}: no row has a tag in {quoted(corpora)}. Check its columns."
        )
    if empty := [name for name in corpora if name not in found]:
        warn(f"{corpus.name}: left out {quoted(empty)}, in which no row has a tag.")
    return found


def labelled(corpora: Mapping[str, "Corpus"], labels: Labels | None) -> list[str]:
    """The columns that the labels are for. A priority of 2 is not the second label of the areas."""
    if labels is None:
        return []
    if found := [
        name
        for name, own in corpora.items()
        if any(tag in labels or labels.ids_named(tag) for tag in _tags_in(own))
    ]:
        return found
    raise FirthError(f"The labels name no tag of {quoted(corpora)}. Check --labels.")


def setups_of(corpora: Mapping[str, "Corpus"], setup: Setup, method: str) -> dict[str, Setup]:
    """Each column gets only the labels and the exclusions that are about it."""
    setup = setup if setup.workspace.allowance.is_default else _with_room(corpora, setup, method)
    names = labelled(corpora, setup.labels) or list(corpora)
    named = {
        name: setup.excluded and setup.excluded.intersection(_tags_in(own))
        for name, own in corpora.items()
    }
    of_labels = setup.excluded.difference(*named.values())  # such as a branch
    # A label that no row has could be any labelled column's.
    setup = replace(setup, unused_labels=setup.unused_labels and len(names) == 1)
    return {
        name: replace(setup, excluded=own | of_labels)
        if name in names
        else replace(setup, excluded=own, labels=None)
        for name, own in named.items()
    }


def _with_room(corpora: Mapping[str, "Corpus"], setup: Setup, method: str) -> Setup:
    """For the finished models. If any column won't fit beside those, none is started."""
    from firth.corpus.corpus import need_of_reading
    from firth.tagging.training.needs import Job
    from firth.text.survey import Survey

    first = next(iter(corpora.values()))
    if not (survey := Survey.of_all(first.batches())).documents:
        return setup
    tags = (
        Counter(tag for batch in own.batches() for tag in batch["tags"].explode())
        for own in corpora.values()
    )
    jobs = [Job.of(setup, survey, own.values(), survey.documents) for own in tags]
    workspace = setup.workspace.reserving(*(job.model() for job in jobs[:-1]))
    # A column that most rows lack is learned from those too, and an audit holds the documents.
    most = ([*job.needs(method), job.of_untagged(), job.documents(2, 3000)] for job in jobs)
    workspace.beside(need_of_reading(first), *max(most, key=total_of))
    return replace(setup, workspace=workspace)


def quoted(names: Iterable[str]) -> str:
    return ", ".join(map(repr, names))


def _tags_in(corpus: "Corpus") -> Iterable[str]:
    return (tag for batch in corpus.batches() for tag in set(batch["tags"].explode().drop_nulls()))


def _with_their_decisions(corpora: dict[str, "Corpus"], corpus: "Corpus") -> dict[str, "Corpus"]:
    """Not every decision says which column it is about."""
    from firth.corpus.corpus import options_of
    from firth.corpus.decisions import DecisionLog

    if len(corpora) < 2 or not (file := options_of(corpus).decisions):
        return corpora
    decisions = [*DecisionLog(file).standing().values()] if Path(file).expanduser().exists() else []
    if not decisions or not all(each.tag_column for each in decisions):
        raise FirthError(
            f"A review and its decisions are about one column. Name just one of {quoted(corpora)} "
            "with --tag-field."
        )
    return corpora
