"""Train a linear model, afresh or on top of an earlier one."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext

import polars as pl

from firth.runtime.cluster import connected
from firth.runtime.parallel import Pool
from firth.tagging.learned import Fingerprints
from firth.tagging.linear.model import LinearModel
from firth.tagging.method import Setup
from firth.tagging.training.features import count_features
from firth.tagging.training.folds import fit_first_stage
from firth.tagging.training.reading import read_training_set
from firth.tagging.training.reranking import fit_stages, prepare_sources
from firth.tagging.training.warm_start import WarmStart, warm_start
from firth.tagging.training_set import TrainingSet
from firth.text.turkish import is_turkish

_BYTES_PER_THREAD = 250_000_000  # a few times what a thread holds while it reads


def train(
    batches: Iterable[pl.DataFrame], setup: Setup, earlier: LinearModel | None
) -> LinearModel:
    start, setup = warm_start(earlier, setup) if earlier else (WarmStart(), setup)
    with _training_set(batches, start, setup) as data:
        sources = prepare_sources(data, start)  # first, while the documents' bags are at hand

        counts, word_tags = count_features(data, start)
        fits, final = fit_first_stage(data, counts, start)
        stages = fit_stages(data, start, sources, fits, final)
        if setup.untagged:
            from firth.tagging.training.untagged import learn_from_untagged  # loads scikit-learn

            stages = learn_from_untagged(setup.untagged, data, sources, fits, final, stages)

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


@contextmanager
def _training_set(
    batches: Iterable[pl.DataFrame], start: WarmStart, setup: Setup
) -> Iterator[TrainingSet]:
    """Its threads and its cluster last as long as this context."""
    workspace = setup.workspace.without(0, "The model", "use fewer documents")
    for_data, folder = workspace.memory, workspace.folder
    connection = (
        nullcontext() if setup.cluster is None else connected(setup.cluster, setup.threads, folder)
    )
    with Pool(min(setup.threads, 1 + for_data // _BYTES_PER_THREAD)) as pool, connection as cluster:
        yield read_training_set(batches, start, setup, pool, cluster)
