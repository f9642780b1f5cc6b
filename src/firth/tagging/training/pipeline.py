"""Train a linear model, afresh or on top of an earlier one."""

from collections.abc import Iterable

import polars as pl

from firth.runtime.blas import one_blas_thread
from firth.tagging.learned import Fingerprints
from firth.tagging.linear.model import LinearModel
from firth.tagging.method import Setup
from firth.tagging.training.features import count_features
from firth.tagging.training.folds import fit_first_stage
from firth.tagging.training.reading import read_training_set
from firth.tagging.training.reranking import fit_stages, prepare_sources
from firth.tagging.training.resources import opened
from firth.tagging.training.warm_start import WarmStart, warm_start
from firth.text.turkish import is_turkish


def train(
    batches: Iterable[pl.DataFrame], setup: Setup, earlier: LinearModel | None
) -> LinearModel:
    start, setup = warm_start(earlier, setup) if earlier else (WarmStart(), setup)
    with one_blas_thread(), opened(setup) as setup:
        data = read_training_set(batches, start, setup)
        sources = prepare_sources(data, start)  # first, while the documents' bags are at hand

        counts, counted_words = count_features(data, start)
        fits, final = fit_first_stage(data, counts, start)
        stages = fit_stages(data, start, sources, fits, final)
        if setup.untagged:
            from firth.tagging.training.untagged import learn_from_untagged  # loads scikit-learn

            stages = learn_from_untagged(setup.untagged, data, sources, fits, final, stages)
        word_tags = counted_words()

    first_stage, second_stage, held_out = stages
    words = first_stage.ngrams.keys.searchsorted(start.held_out_keys)
    held_out = held_out.followed_by(start.held_out.renumbered(data.earlier_columns, words))
    return LinearModel(
        tokenizer=setup.tokenizer,
        tags=data.tags,
        word_tags=word_tags,
        first_stage=first_stage,
        second_stage=second_stage,
        length=data.length,
        replay=data.replay,
        vocab_size=setup.vocab_size,
        encoder=None if setup.distil else setup.encoder,
        balance=setup.balance,
        fields=setup.fields,
        held_out=held_out.without_words() if setup.forget_documents else held_out,
        fingerprints=Fingerprints.of(data.hashed, forgets=setup.forget_documents),
        dotless_i=is_turkish(setup.tokenizer, word_tags.words),
    )
