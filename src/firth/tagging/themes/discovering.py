"""From documents with no tags to a model whose tags are their themes."""

from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np
import polars as pl

from firth.corpus.checks.misreading import CorpusTotals
from firth.corpus.columns.remembered import reading_of
from firth.corpus.corpus import (
    Corpus,
    latest_pass,
    need_of_reading,
    no_documents,
    options_of,
    with_fields,
)
from firth.corpus.decisions.tag_map import TagMap
from firth.corpus.options import NO_TAG
from firth.errors import FirthError, warn
from firth.features.passages import Passages, Texts
from firth.labels import display_names
from firth.labels.themes import Sample, Theme, Themes
from firth.runtime.allowance import Need, total_of
from firth.runtime.printable import counted
from firth.tagging.learned import Fingerprints
from firth.tagging.method import Model, Setup
from firth.tagging.options import DiscoverOptions, TrainOptions
from firth.tagging.predictions import Origin
from firth.tagging.themes.describing import described, distinct, merged, named, renamed, sampled
from firth.tagging.themes.finding import NO_THEME, SAMPLE, Partition, find_themes
from firth.tagging.themes.naming import LIFT, is_filler
from firth.tagging.themes.new_topics import find_new_themes
from firth.tagging.training.needs import Job, of_earlier
from firth.tagging.training.setup import setup_of, train_model
from firth.text.survey import Survey

_TELLING_WORDS, _READ_FOR_WORDS = 8, 300
_USUAL_THEMES = 100  # few corpora have more
_HAS_TAG = pl.col("tags").list.eval(pl.element() != NO_TAG).list.any()
_HAS_WORD = pl.col("title").str.contains(r"\w") | pl.col("text").str.contains(r"\w")


def discover(corpus: Corpus, options: DiscoverOptions, known: Model | None) -> tuple[Model, Themes]:
    """The model holds its documents' text only if it was asked to. The themes always do."""
    tag_map = TagMap(file) if (file := options_of(corpus).tag_map) else None
    shared = {name: own for name, own in vars(options).items() if name not in ("themes", "known")}
    setup = setup_of(TrainOptions(**shared))
    encoder = setup.encoder or getattr(known, "encoder", None)
    setup = replace(setup, encoder=encoder and replace(encoder, remembered={}))
    rows, tagged, setup = _read(corpus, setup, options.themes, known, tag_map)
    if known is None and tagged.height:
        warn(
            f"{corpus.name} has tags on {counted(tagged.height, 'row')}, so only the themes that "
            "those don't cover are listed. For all themes, add --tag-field none."
        )
        known = train_model("linear", [tagged], replace(setup, forget_documents=False))

    if known is None:
        found, taken = find_themes(Texts.of(rows), options.themes, setup), []
    else:
        found = find_new_themes(rows, options.themes, setup, known)
        taken = [*known.tags.names, *display_names(known.tags.labels, known.tags.names).values()]
    names = named(found, taken)
    if tag_map:
        found, names = renamed(found, names, tag_map)

    model, listed = taught(rows, found, names, setup)
    order = {theme.name: at for at, theme in enumerate(listed)}
    sample = sampled(merged(found, [order[name] for name in names]), setup.seed)
    themes = Themes(listed, int((found.themes == NO_THEME).sum()), known is not None, sample)
    kept = themes if setup.quote_documents else themes.unquoted()
    if setup.forget_documents:
        kept = replace(kept, sample=Sample(sample.vectors[:0], sample.themes[:0], []))
    return replace(model, tags=replace(model.tags, themes=kept), encoder=encoder), themes


def taught(
    rows: pl.DataFrame, found: Partition, names: list[str], setup: Setup
) -> tuple[Any, list[Theme]]:
    """A model whose tags are the themes that were found in these rows, and their descriptions."""
    model = _trained(rows, found, names, setup)
    words = [_telling_words(model, name, found, at) for at, name in enumerate(names)]
    return model, described(rows["id"], found, names, words)


def _read(
    corpus: Corpus, setup: Setup, count: int | None, known: Model | None, tag_map: TagMap | None
) -> tuple[pl.DataFrame, pl.DataFrame, Setup]:
    """The rows that have words and no tag; those that have tags; and how they were read."""
    fields = known.fields if known else ()
    if options_of(corpus).feature_field and not fields:
        raise FirthError("Themes come from the text alone. Leave out --feature-field.")
    # The map names themes too, so no document need have its tags.
    tags = [*(known.tags.names if known else ()), *(tag_map.unused if tag_map else ())]
    corpus = with_fields(corpus, fields, set(tags), known.tags.reading if known else None)
    setup = _with_room(corpus, setup, count, known)
    if (rows := pl.concat(corpus.batches(), how="diagonal").filter(_HAS_WORD)).is_empty():
        raise FirthError(
            f"{corpus.name}: no document has any words. `firth corpus info` lists the fields, "
            "and --text-field chooses."
        )
    if (untagged := rows.filter(~_HAS_TAG)).is_empty():
        raise FirthError(
            f"{corpus.name}: every document has tags, and themes are sought among those that "
            "have none. To ignore the tags, add --tag-field none."
        )
    reading = reading_of(latest_pass(corpus)[0])
    return untagged, rows.filter(_HAS_TAG), replace(setup, reading=reading)


def _with_room(corpus: Corpus, setup: Setup, count: int | None, known: Model | None) -> Setup:
    """The sizes were fitted to the peaks of `benchmarks/memory.py`."""
    survey, totals = Survey(), CorpusTotals()
    for batch in corpus.batches():
        survey = survey.plus(Survey.of(batch))
        totals.add(batch)
    if not survey.documents:
        raise no_documents(corpus)
    themes = max(count or 0, _USUAL_THEMES)
    tags = [*totals.tags.values(), *[survey.documents / themes] * themes]
    job = Job.of(setup, survey, tags, survey.documents)
    clustering = min(survey.documents, SAMPLE) * (6000 + 80 * themes)
    finding = Need(
        60e6 + max(12 * job.text_bytes(SAMPLE), clustering) + 35 * survey.longest,
        "Finding the themes",
        "give fewer or shorter documents",
    )
    steps = job.needs("linear"), [finding, *job.of_encoder()]
    held = [job.documents(5, 3000) if setup.encoder else job.documents(4, 1200)]
    held += [of_earlier(known, 3)] if known else [job.model()] * bool(totals.tagged)
    return job.with_room(need_of_reading(corpus), *held, *max(steps, key=total_of))


def _trained(rows: pl.DataFrame, found: Partition, names: list[str], setup: Setup) -> Any:
    tags = pl.Series([[name] for name in [*names, NO_TAG]]).gather(found.themes)
    batch = rows.select("id", "title", "text", "group", tags=tags)[distinct(found)]
    model: Any = train_model("linear", [batch], setup)
    origins = np.full(model.held_out.height, Origin.FOUND, np.uint8)
    # With no fingerprints, an update takes a row that a person has confirmed as news.
    held_out = model.held_out._replace(origins=origins)
    return replace(model, held_out=held_out, fingerprints=Fingerprints())


def _telling_words(model: Model, name: str, found: Partition, theme: int) -> list[str]:
    """The model has read the boilerplate too, whose words tell nothing."""
    own = np.unique(found.originals[found.themes == theme])
    texts = found.texts.take(own[:: len(own) // _READ_FOR_WORDS + 1].tolist())
    held = set(Passages.read(model.tokenizer, texts).words)
    table, column = model.word_tags, model.tags.index[name]
    inside = table.of_tag(column)[1]
    outside, others = table.word_documents - inside, model.tags.documents - len(own)
    is_telling = inside * others >= LIFT * outside * len(own)
    rows = table.by_evidence(column, negative=False)
    words = (table.words[row] for row in rows[is_telling[rows]].tolist())
    return list(islice((w for w in words if w in held and not is_filler(w)), _TELLING_WORDS))
