"""What a training starts from: the tags' names, and whatever an update keeps of a model."""

from dataclasses import dataclass, field, replace

import numpy as np

from firth.arrays.ragged import Sparse, starts_of
from firth.features.bags import KeyIndex, occurrences
from firth.features.hashing import Family, Hashes
from firth.features.ngrams import NGrams
from firth.features.product import InvertedIndex
from firth.tagging.learned import ReplayBuffer
from firth.tagging.linear.corrections import Corrections
from firth.tagging.linear.curves import FormCurves
from firth.tagging.linear.first_stage import WEIGHT_STEPS
from firth.tagging.linear.fitting.solver import StartWeights
from firth.tagging.linear.model import LinearModel
from firth.tagging.method import NamePassages, Setup, TagSet
from firth.tagging.options import FEWEST_HOLDING
from firth.tagging.predictions import HeldOutTable
from firth.tagging.reranking.examples import Examples
from firth.tagging.reranking.fitting import ENCODER_KINDS
from firth.tagging.reranking.neighbours import Neighbours
from firth.tagging.reranking.source import Source
from firth.tagging.reranking.stage import SecondStage
from firth.tagging.training_set import TrainingSet
from firth.tagging.word_tags import WordTagCounts

NAME_WEIGHTS = np.array([1.0, 1, 1, 1, 1, 2])
"""What a name's features of each `Family` share; tuned on parts of cooking and tibsid."""


@dataclass(frozen=True, eq=False)
class WarmStart:
    """Each part of training adds to what it finds here. The defaults are a fresh start."""

    tags: TagSet = field(default_factory=lambda: TagSet.of({}, 0))
    word_tags: WordTagCounts = field(default_factory=lambda: WordTagCounts.empty(0))
    replay: ReplayBuffer = field(default_factory=ReplayBuffer.empty)
    learned: Hashes = field(default_factory=lambda: np.zeros(0, np.uint64))
    """The hashes of its documents."""
    length: int | None = 0
    ngrams: NGrams = field(default_factory=NGrams.empty)
    weights: InvertedIndex | None = None
    curves: FormCurves | None = None
    corrections: Corrections = field(default_factory=Corrections)
    sources: list[Source] = field(default_factory=list)
    second_stage: SecondStage | None = None
    is_settled: bool = False
    """Whether a small update keeps the tables of `second_stage`, or the lack of one."""
    held_out: HeldOutTable = field(default_factory=HeldOutTable.empty)
    held_out_keys: Hashes = field(default_factory=lambda: np.zeros(0, np.uint64))
    """The keys that the words of `held_out` are places in."""

    def start_weights(self, data: TrainingSet, keys: Hashes) -> StartWeights:
        """An earlier model's weights, or else each tag's own name."""
        tags, named = data.tags, name_weights(keys, data.names)
        # Most documents lack any one tag, and a bias of -1 puts them on the margin from the first.
        bias, new_shares = np.full(len(tags.names), -1, np.float32), np.ones(len(tags.names))
        if (old := self.weights) is None:
            return StartWeights(named, bias, new_shares)
        # A tag that is known only by its name starts afresh if that has changed.
        columns, names = data.earlier_columns, tags.written_names
        same = [own == names[at] for own, at in zip(self.tags.written_names, columns, strict=True)]
        learned = np.flatnonzero((self.tags.counts > 0) | same)
        bias[columns[learned]] = old.bias[learned]
        new_shares[columns] = 1 - self.tags.counts / np.maximum(tags.counts[columns], 1)
        dimensions = len(keys) + np.arange(old.rows.height - self.ngrams.width)
        features = np.append(keys.searchsorted(self.ngrams.keys), dimensions).astype(np.int32)
        starts, rows, steps = old.rows.transposed(old.width)
        kept = Sparse(starts, features[rows], steps / np.float32(WEIGHT_STEPS))
        order = np.arange(len(bias))
        order[columns[learned]] = len(bias) + learned
        return StartWeights(Sparse.joined([named, kept]).take(order), bias, new_shares)


def warm_start(model: LinearModel, setup: Setup) -> tuple[WarmStart, Setup]:
    """For an update. The setup gets the choices that the model was trained with."""
    model = model if setup.quote_documents else model.unquoted()
    # A model that starts to forget loses sources, so its held-out rows no longer speak for it.
    held_out = model.held_out
    if setup.forget_documents:
        held_out = held_out if model.forgets_documents else HeldOutTable.empty()
        model = _without_rare_words(model)
    first, second = model.first_stage, model.second_stage
    if setup.forget_documents and second:
        second = second.on_spare_tables()
    # One that still holds all of its documents is fitted again, but those have no text to encode.
    # Themes never are: checked rows would be new to the fit, unlike the rows they stand for.
    refits = (
        model.tags.documents <= model.replay.bags.height
        and not model.guessed
        and not model.tags.themes
    )
    sources = second.sources if second else []
    keeps_documents = any(isinstance(each, Examples | Neighbours) for each in sources)
    start = WarmStart(
        tags=model.tags,
        word_tags=model.word_tags,
        replay=model.replay,
        learned=model.fingerprints.documents,
        length=model.length if model.tags.documents else 0,
        ngrams=NGrams.empty() if refits else first.ngrams,
        weights=None if refits else first.weights,
        curves=first.curves,
        corrections=first.corrections,
        sources=[each for each in sources if each.KIND in ENCODER_KINDS or not refits],
        second_stage=second,
        is_settled=bool(second or not refits) and not (setup.forget_documents and keeps_documents),
        held_out=held_out,
        held_out_keys=first.ngrams.keys,
    )
    return start, replace(
        setup,
        vocab_size=model.vocab_size,
        word_vectors=first.word_vectors,
        encoder=model.encoder,
        balance=model.balance,
    )


def _without_rare_words(model: LinearModel) -> LinearModel:
    """Without the words and features that few documents hold, such as a surname."""
    first, of_names = (
        model.first_stage,
        keys_of_unused(model.tags, model.tags.name_passages(model.tokenizer)),
    )
    ngrams, weights = first.ngrams, first.weights
    kept = np.flatnonzero((ngrams.documents >= FEWEST_HOLDING) | np.isin(ngrams.keys, of_names))
    rows = weights.rows.take(np.append(kept, np.arange(ngrams.width, weights.rows.height)))
    ngrams = NGrams(ngrams.keys[kept], ngrams.scales[kept], ngrams.documents[kept])
    return replace(
        model,
        first_stage=replace(first, ngrams=ngrams, weights=replace(weights, rows=rows)),
        word_tags=model.word_tags.commonest(None, FEWEST_HOLDING),
    )


def keys_of_unused(tags: TagSet, names: NamePassages) -> Hashes:
    """The features of the names of tags that no document has."""
    unused = (tags.counts == 0)[names.by_tag.rows][names.passages.ids.rows]
    found = (each for each in occurrences(names.passages) if each.family != Family.LEAD_PART)
    keys = np.sort(np.concatenate([each.keys[unused[each.places]] for each in found]))
    return np.asarray(keys[np.diff(keys, prepend=~np.uint64(0)) != 0])


def name_weights(keys: Hashes, tag_names: NamePassages) -> Sparse:
    """A tag's name is the first thing known of it, which counts most for a rare tag."""
    from scipy.sparse import coo_array  # By now another thread may have loaded it.

    (passages, by_tag), index, cells = tag_names, KeyIndex(keys), []
    for family, found, places in occurrences(passages):
        features, names = index.find(found), passages.ids.rows[places]
        shares = (NAME_WEIGHTS[family] / np.bincount(names)[names]).astype(np.float32)
        cells.append([array[(features >= 0) & (shares > 0)] for array in (shares, names, features)])
    shares, names, features = map(np.concatenate, zip(*cells, strict=True))
    by_name = coo_array((shares, (names, features)), (passages.ids.height, len(keys))).tocsr()
    # Where several of a tag's names share a feature, the highest weight stands.
    shares, tags, features = (
        by_name.data,
        by_tag.rows[Sparse.of_scipy(by_name).pattern.rows],
        by_name.indices,
    )
    order = np.lexsort((-shares, features, tags))
    order = order[
        (np.diff(tags[order], prepend=-1) != 0) | (np.diff(features[order], prepend=-1) != 0)
    ]
    starts = starts_of(np.bincount(tags[order], minlength=by_tag.height))
    return Sparse(starts, features[order].astype(np.int32), shares[order])
