"""`Tagger.apply`: give each tag column its applier, and write the rows with what they add."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import polars as pl

from firth.corpus import Corpus, writing
from firth.corpus.context import ReadContext
from firth.corpus.corpus import options_of
from firth.corpus.decisions.tag_map import TagMap
from firth.corpus.document import Batches
from firth.corpus.parts.reading import Part, ahead_of
from firth.labels import Labels
from firth.options import PathLike
from firth.runtime.parallel import Executor, Kept
from firth.runtime.progress import progress
from firth.runtime.resources import executor_of
from firth.tagging.columns.applying import beside, total_of
from firth.tagging.columns.choosing import for_each
from firth.tagging.deciding.acceptance import Rule
from firth.tagging.deciding.applying import Applier
from firth.tagging.deciding.decider import Decider, Tally
from firth.tagging.deciding.scored import Scores
from firth.tagging.method import Model
from firth.tagging.options import ApplyOptions


class Column(NamedTuple):
    """One column's model, and the corpus as it is read for that column."""

    model: Model
    labels: Labels | None
    name: str
    corpus: Corpus


class _ScoredPart(NamedTuple):
    part: Part
    scores: list[Kept[Scores]]


def applied(
    columns: Mapping[str, Column], corpus: Corpus, sheet: Corpus | None, options: ApplyOptions
) -> Any:
    """The only column of a tagger of one goes by the name ""."""
    with executor_of(options) as executor:
        named = for_each(columns, lambda name: _applier(columns[name], executor, sheet, options))
        appliers, output = list(named.values()), options.output
        added = pl.Schema(pair for each in appliers for pair in each.columns.items())
        extend = named[""].extend if "" in named else partial(_extended_by_all, appliers)
        is_copy = output is not None and writing.will_copy(corpus, output)
        for each in appliers:
            each.score(options.tmp)
        if output is None:
            frame = writing.extended_frame(corpus, extend, added)
        elif is_copy and _have_same_parts(appliers):
            parts = _copied_parts(executor, appliers, added, output)
            writing.write_parts(appliers[0].corpus, parts, added, output)
        else:
            writing.write_extended(corpus, extend, added, output)
    results = for_each(named, lambda name: named[name].concluded())
    return frame if output is None else results[""] if "" in named else total_of(results)


def _applier(
    own: Column, executor: Executor, sheet: Corpus | None, options: ApplyOptions
) -> Applier:
    tag_map = TagMap(file) if (file := options_of(own.corpus).tag_map) else None
    settings = own.labels, options.precision, tag_map, own.name
    if options.checked is None:
        return Applier(own.model, *settings, executor, own.corpus, fill=options.fill)
    from firth.tagging.checking.accepting import CheckedApplier  # loads scipy.stats
    from firth.tagging.checking.sample import Check

    check = Check(own.model, own.corpus, sheet, own.name)
    return CheckedApplier(check, *settings, executor, own.corpus, fill=options.fill)


def _extended_by_all(appliers: list[Applier], batches: Batches) -> Batches:
    """Each column's applier reads the rows for itself, with its own tags."""
    for each in appliers:
        own = each.corpus.batches(**writing.KEPT_TO_EXTEND)
        batches = beside(batches, each.extend(own), each.columns.names())
    return batches


def _have_same_parts(appliers: list[Applier]) -> bool:
    first, *others = ([part.span for part, _ in each.parts] for each in appliers)
    return bool(first) and all(spans == first for spans in others)


def _copied_parts(
    executor: Executor, appliers: list[Applier], added: pl.Schema, output: PathLike
) -> Iterator[writing.Copied]:
    deciders = [(each.decider, each.rule) for each in appliers]
    copy = partial(_copied_part, deciders, added)
    parts = zip(*map(_scored_parts, appliers), strict=True)
    heights = [height for _, height in appliers[0].parts]
    with progress(f"Writing {Path(output).name}", sum(heights), "rows") as advance:
        results = executor.map(copy, parts, ahead_of(executor))
        for (copied, tallies), height in zip(results, heights, strict=True):
            for each, tally in zip(appliers, tallies, strict=True):
                each.tally.add(tally)
            yield copied
            advance(height)


def _scored_parts(applier: Applier) -> Iterator[_ScoredPart]:
    runs = iter(applier.scored.runs)
    for part, height in applier.parts:
        scores = []
        while height:
            own, rows = next(runs)
            scores.append(own)
            height -= rows
        yield _ScoredPart(part, scores)


def _copied_part(
    deciders: list[tuple[Decider, Rule]], added: pl.Schema, columns: Sequence[_ScoredPart]
) -> tuple[writing.Copied, list[Tally]]:
    """The work of a thread or a worker. The first column's reading is the one that is copied."""
    tallies = [decider.new_tally() for decider, _ in deciders]

    def decided(at: int, context: ReadContext, batches: Batches) -> Batches:
        (decider, rule), scores = deciders[at], (each.get() for each in columns[at].scores)
        return decider.extend(rule, batches, lambda: context, scores, tallies[at])

    def extend(context: ReadContext, batches: Batches) -> Iterable[pl.DataFrame]:
        batches = decided(0, context, batches)
        for at in range(1, len(columns)):
            own = decided(at, *columns[at].part.opened(**writing.KEPT_TO_EXTEND, keep_cells=True))
            batches = beside(batches, own, deciders[at][0].round.columns.names())
        return batches

    return writing.copied_part(columns[0].part, extend, added), tallies
