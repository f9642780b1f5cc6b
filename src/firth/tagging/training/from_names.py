"""A model that has seen no document: it knows its tags by their names and descriptions alone."""

from dataclasses import replace

import numpy as np

from firth.errors import FirthError
from firth.features.hashing import FAMILY_WEIGHTS, families_of
from firth.features.ngrams import NGrams
from firth.features.sentence_vectors import DocumentEncoder
from firth.labels import Labels, check_exclusions, excluded_ids
from firth.runtime.parallel import Pool
from firth.tagging.learned import ReplayBuffer
from firth.tagging.linear.first_stage import WEIGHT_STEPS, FirstStage, weights_index
from firth.tagging.linear.model import LinearModel
from firth.tagging.method import Setup, TagSet
from firth.tagging.reranking.centroids import Centroids, Moments, encode_names
from firth.tagging.reranking.fitting import prior_tables
from firth.tagging.reranking.stage import SecondStage
from firth.tagging.training.reranking import depth_for
from firth.tagging.training.warm_start import keys_of_unused, name_weights
from firth.tagging.word_tags import WordTagCounts


def model_from_names(labels: Labels, encoder: DocumentEncoder, setup: Setup) -> LinearModel:
    """Its weights are those that training starts from, and its mix is the fixed one."""
    check_exclusions(setup.excluded, labels, ())
    excluded = excluded_ids(setup.excluded, labels)
    if not (counts := {id: 0 for id in labels.ids if id not in excluded}):
        raise FirthError("--exclude-tags covers every label. Exclude fewer.")
    tags = replace(TagSet.of(counts, 0), labels=labels, excluded=excluded)
    with Pool(setup.threads) as pool:
        names, hashes = encode_names(encoder, tags, None, pool)
    centroids = Centroids.of(Moments.zeros(*names.shape), names, hashes)
    return LinearModel(
        tokenizer=setup.tokenizer,
        tags=tags,
        word_tags=WordTagCounts.empty(len(tags.names)),
        first_stage=_first_stage(tags, setup),
        second_stage=SecondStage([centroids], depth_for(tags), prior_tables([Centroids.KIND])),
        length=None,
        replay=ReplayBuffer.empty(),
        vocab_size=setup.vocab_size,
        encoder=encoder,
        balance=setup.balance,
        fields=setup.fields,
    )


def _first_stage(tags: TagSet, setup: Setup) -> FirstStage:
    names, vectors = tags.name_passages(setup.tokenizer), setup.word_vectors
    keys = keys_of_unused(tags, names)
    scales = FAMILY_WEIGHTS[families_of(keys)].astype(np.float16)
    ngrams, by_tag = NGrams(keys, scales, np.zeros(len(keys), np.uint16)), name_weights(keys, names)
    steps = by_tag._replace(values=np.rint(by_tag.values * WEIGHT_STEPS).astype(np.int16))
    by_feature = steps.transposed(ngrams.width + (vectors.width if vectors else 0))
    bias = np.full(len(tags.names), -1, np.float32)
    return FirstStage(ngrams, vectors, weights_index(by_feature, bias))
