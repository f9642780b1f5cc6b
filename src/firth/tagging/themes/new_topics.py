"""The themes that a tagger's tags don't cover."""

import numpy as np
import polars as pl
from scipy.cluster.hierarchy import fcluster, linkage

from firth.arrays.dense import Doubles, Floats
from firth.corpus.options import NO_TAG
from firth.errors import FirthError
from firth.features.neighbours import nearest_rows
from firth.features.passages import Texts
from firth.runtime.blas import one_blas_thread
from firth.runtime.parallel import Pool
from firth.tagging.deciding.acceptance import Judge
from firth.tagging.deciding.scored import ScoredFile
from firth.tagging.method import Model, Setup
from firth.tagging.options import SHOWN
from firth.tagging.predictions import Predictions
from firth.tagging.ranking import map_slices, predict
from firth.tagging.themes.describing import centres, merged
from firth.tagging.themes.finding import NO_THEME, Partition, find_themes

# All were tuned on banking's train split and stackoverflow's even ids, with tags left out.
_NEIGHBOURS, _OWN_SHARE, _ROUNDS = 10, 0.25, 2
_DOUBTFUL = 0.23
"""Themes are sought among the rows that, with their neighbours, have this chance of being new."""
_ONE_TOPIC = 0.55
"""Themes whose centres have this cosine are one, and so are rows that have it with their centre."""
_FEWEST = 10
"""A few hard rows are found in any file, so a new theme needs this many."""


def find_new_themes(rows: pl.DataFrame, count: int | None, setup: Setup, known: Model) -> Partition:
    """As `find_themes`. A row that the known tags cover has no theme."""
    chances = _chances(known, rows, setup.threads)
    whole = find_themes(Texts.of(rows), 0, setup)
    placed = np.unique(whole.originals[whole.vectors.any(axis=1)])
    if len(placed) >= _FEWEST:
        placed = placed[_smoothed(chances[placed], whole.vectors[placed], setup) >= _DOUBTFUL]
    if len(placed) < _FEWEST:
        return whole

    own = find_themes(whole.texts.take(placed.tolist()), count, setup)
    # With nothing to tell it from, a single topic looks like noise, or is cut into pieces.
    vectors = whole.vectors[placed]
    if not len(own.steadiness) and np.square(vectors.mean(axis=0)).sum() >= _ONE_TOPIC**2:
        own = own._replace(themes=np.zeros_like(own.themes), steadiness=np.ones(1, np.float32))
    if count is None and len(own.steadiness) > 1:
        tree = linkage(centres(own._replace(vectors=vectors)), "average", "cosine")
        own = merged(own, fcluster(tree, 1 - _ONE_TOPIC, "distance") - 1)
    is_large = np.bincount(own.themes + 1, minlength=len(own.steadiness) + 1)[1:] >= _FEWEST
    own = merged(own, np.where(is_large, is_large.cumsum() - 1, NO_THEME))
    whole.themes[placed] = own.themes
    found = whole._replace(themes=whole.themes[whole.originals], steadiness=own.steadiness)
    towards = np.vstack([centres(found), np.zeros_like(vectors[:1])])[found.themes]
    return found._replace(typicality=(towards * found.vectors).sum(axis=1).clip(0, 1))


def _smoothed(chances: Doubles, vectors: Floats, setup: Setup) -> Doubles:
    """A hard row on a known topic has sure neighbours, and a row on a new topic has none."""
    with one_blas_thread(), Pool(setup.threads) as pool:
        near, smooth = nearest_rows(vectors, _NEIGHBOURS, pool).documents, chances
    for _ in range(_ROUNDS):
        smooth = _OWN_SHARE * chances + (1 - _OWN_SHARE) * smooth[near].mean(axis=1)
    return smooth


def _chances(model: Model, rows: pl.DataFrame, threads: int) -> Doubles:
    """That each row is on a topic with no tag, as `apply` judges it."""

    def predicted(run: pl.DataFrame) -> Predictions:
        texts = Texts.of(run)
        return predict(model, texts, model.rank(texts, SHOWN))[0]

    if not model.held_out.height:
        raise FirthError(
            "The known tagger has no held-out documents, so it can't tell new topics from its own. "
            "Train it on tagged documents, by the linear method."
        )
    own = Predictions.joined(list(map_slices(predicted, [rows], threads, SHOWN)))
    judge, file = Judge(model), ScoredFile()
    file.add(own)
    fits_none = (own.tags[:, 0] == model.tags.none) | rows["tags"].list.contains(NO_TAG).to_numpy()
    return np.where(fits_none | ~judge.is_familiar(own), 1, 1 - judge.of_file(file).familiar(own))
