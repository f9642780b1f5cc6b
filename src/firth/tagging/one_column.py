"""Train, update, test and audit the model of one tag column, from a corpus."""

from dataclasses import replace

import firth
from firth.errors import warn
from firth.labels import Labels
from firth.tagging.deciding.audit import Finding, audit
from firth.tagging.evaluation.evaluating import evaluate, warn_of_overlap
from firth.tagging.evaluation.results import Evaluation
from firth.tagging.method import Model, Setup
from firth.tagging.naming import as_known_to
from firth.tagging.options import (
    MOST_UNTAGGED,
    AuditOptions,
    EvaluateOptions,
    TrainOptions,
    UpdateOptions,
)
from firth.tagging.training.needs import of_earlier
from firth.tagging.training.setup import train_model
from firth.tagging.training.tagged_corpus import (
    TaggedCorpus,
    side,
    survey,
    tagged,
    tries_untagged,
    untagged_sample,
    warn_of_untagged,
    with_kept_tags,
    with_left_out,
)
from firth.tagging.training.updating import update


def trained(
    read: "firth.Corpus", options: TrainOptions, setup: Setup
) -> tuple[Model, Evaluation | None]:
    """The model, and how it does on the documents that `holdout` kept back."""
    from firth.tagging.training.resources import opened  # a single suggestion does without

    with opened(setup) as setup:
        if options.method != "linear":  # no other takes kept texts
            setup = replace(setup, texts=None)
        corpus = TaggedCorpus(
            read,
            setup.labels,
            excluded=setup.excluded,
            count_untagged=options.count_untagged,
            setup=setup,
        )
        setup = replace(setup, fields=corpus.fields, labels=corpus.labels, reading=corpus.reading)
        setup = replace(setup, excluded=corpus.excluded)
        tries = tries_untagged(corpus, options)
        job = corpus.job(setup, MOST_UNTAGGED * tries)
        setup = job.with_room(*job.needs(options.method), *[job.of_untagged()] * tries)
        only, held = survey(corpus, options.top_tags, options.holdout or 0, setup.seed)
        batches, every = tagged(corpus.kept_batches(), corpus, only, quiet=True), corpus.batches()
        if held is not None:
            batches, every = (side(each, held, inside=False) for each in (batches, every))
        if tries:
            setup = replace(setup, untagged=untagged_sample(every, setup.seed))
        model = train_model(options.method, batches, setup)
    if corpus.untagged:
        warn_of_untagged(corpus, corpus.untagged, corpus.documents, model.guessed)
    if options.distil and not model.guessed:
        warn("The encoder taught nothing that held-out documents bear out. Leave out --distil.")
    if only is not None:
        model = with_left_out(model, corpus.batches(), only)
    if len(model.tags.names) == 1:
        warn(f"{corpus.name}: the only tag is {model.tags.names[0]!r}, so every text gets it.")
    if held is None:
        return model, None
    unseen = with_kept_tags(side(corpus.batches(), held, inside=True), only)
    result, _ = evaluate(model, unseen, setup.labels, EvaluateOptions(threads=setup.threads))
    return model, result


def updated(
    method: str, model: Model, read: "firth.Corpus", options: UpdateOptions, setup: Setup
) -> Model:
    tags = model.tags
    corpus = TaggedCorpus(
        read,
        setup.labels,
        tags.index,
        excluded=tags.excluded,
        count_untagged=options.count_untagged,
    )
    corpus.refuse_mapped(tags)
    setup = replace(setup, labels=corpus.labels, excluded=corpus.excluded)
    job = corpus.job(replace(setup, encoder=getattr(model, "encoder", None)))
    setup = replace(job.with_room(*job.needs(method), of_earlier(model, 8)), encoder=None)
    only = (tags.names if options.known_tags else None) or corpus.only
    return update(method, model, corpus, only, setup)


def evaluated(
    model: Model, labels: Labels | None, read: "firth.Corpus", options: EvaluateOptions,
    other: Model | None,
) -> Evaluation:  # fmt: skip
    """`other` is a model to compare with."""
    corpus = TaggedCorpus(
        read,
        labels,
        model.tags.index,
        excluded=model.tags.excluded,
        for_test=True,
        count_untagged=options.count_untagged,
    )
    corpus.refuse_mapped(model.tags)
    only = (model.tags.names if options.known_tags else None) or corpus.only
    batches = tagged(corpus.batches(), corpus, only)
    result, ratios = evaluate(model, batches, labels, options)
    left_out = corpus.documents - corpus.untagged - result.documents
    result = replace(result, untagged=corpus.untagged, left_out=left_out)
    warn_of_overlap(result, corpus.name)
    if other is None:
        return result
    batches = as_known_to(other.tags, with_kept_tags(corpus.batches(), only), labels)
    others, other_ratios = evaluate(other, batches, None, options)
    warn_of_overlap(others, corpus.name, "the other tagger")
    return replace(result, against=ratios.against(other_ratios))


def audited(read: "firth.Corpus", options: AuditOptions, setup: Setup) -> list[Finding]:
    own = TaggedCorpus(read, setup.labels, excluded=setup.excluded)
    setup = replace(setup, fields=own.fields, labels=own.labels, excluded=own.excluded)
    job = own.job(setup)
    # The documents are held, with their findings, and with their vectors if there is an encoder.
    held = job.documents(2, 3000) if setup.encoder else job.documents(1.2, 1000)
    setup = job.with_room(*job.needs(options.method), held)
    return audit(own, options, setup)
