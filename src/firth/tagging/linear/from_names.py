"""A model that has seen no document: it knows its tags by their names and descriptions alone."""

from dataclasses import replace

import numpy as np

from firth.arrays.ragged import Ragged, Sparse
from firth.features.hashing import FAMILY_WEIGHTS, families_of
from firth.features.ngrams import NGrams
from firth.features.sentence_vectors import DocumentEncoder
from firth.labels import Labels
from firth.runtime.parallel import Pool
from firth.tagging.linear.curves import FormCurves
from firth.tagging.linear.encoded import encode_names
from firth.tagging.linear.model import LinearModel
from firth.tagging.linear.replay import ReplayBuffer
from firth.tagging.linear.scorer import EXTRA_FEATURES, Scorer
from firth.tagging.linear.second_stage import depth_for
from firth.tagging.linear.start import name_weights
from firth.tagging.linear.training_set import keys_of_unused
from firth.tagging.linear.weights import WEIGHT_STEPS, weights_table
from firth.tagging.method import Setup, TagSet
from firth.tagging.reranking.centroids import Centroids, Moments
from firth.tagging.reranking.names import name_passages
from firth.tagging.reranking.prior import prior_tables
from firth.tagging.reranking.stage import SecondStage
from firth.tagging.word_tags import WordTagCounts
from firth.text import Tokenizer


def model_from_names(
    labels: Labels, encoder: DocumentEncoder, tokenizer: Tokenizer, setup: Setup
) -> LinearModel:
    """Its weights are those that training starts from, and its mix is the fixed one."""
    tags = replace(TagSet.of(dict.fromkeys(labels.ids, 0), 0), labels=labels)
    with Pool(setup.threads) as pool:
        names, hashes = encode_names(encoder, tags, None, pool)
    centroids = Centroids.of(Moments.zeros(*names.shape), names, hashes)
    stage = SecondStage([centroids], depth_for(tags), prior_tables([Centroids.KIND]))
    no_rows = Ragged(np.zeros(1, np.int64), np.zeros(0, np.int32))
    no_bags = Sparse(no_rows.starts, np.zeros(0, np.uint64), np.zeros(0, np.uint8))
    return LinearModel(
        tokenizer=tokenizer,
        tags=tags,
        word_tags=WordTagCounts.count([], no_rows, no_rows, len(tags.names)),
        scorer=_scorer(tags, tokenizer, setup),
        curves=FormCurves.fit([]),
        second_stage=stage,
        length=None,
        replay=ReplayBuffer(no_bags, no_rows, np.zeros(0, np.float32)),
        vocab_size=setup.vocab_size,
        encoder=encoder,
        balance=setup.balance,
        fields=setup.fields,
    )


def _scorer(tags: TagSet, tokenizer: Tokenizer, setup: Setup) -> Scorer:
    passages = name_passages(tags, tokenizer)
    keys = keys_of_unused(tags, *passages)
    scales = FAMILY_WEIGHTS[families_of(keys)].astype(np.float16)
    ngrams = NGrams(keys, scales, np.zeros(len(keys), np.uint16))
    extras = [make(setup, tokenizer) for make in EXTRA_FEATURES.values()]
    by_tag = name_weights(keys, *passages)
    steps = by_tag._replace(values=np.rint(by_tag.values * WEIGHT_STEPS).astype(np.int16))
    by_feature = steps.transposed(ngrams.width + sum(kind.width for kind in extras))
    bias = np.full(len(tags.names), -1, np.float32)
    return Scorer(ngrams, extras, weights_table(by_feature, bias))
