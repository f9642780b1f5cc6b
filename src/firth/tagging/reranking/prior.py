"""The tables before any fitting. With an encoder they are a fixed mix; otherwise they are 0."""

import numpy as np

from firth.tagging.calibration import Floats
from firth.tagging.reranking.additive import KNOTS, Additive, Term
from firth.tagging.reranking.centroids import Centroids
from firth.tagging.reranking.examples import Examples
from firth.tagging.reranking.stage import terms_of

# What each input adds as it goes from 0 to 1, and a constant. The first logit's is negative,
# since the tables add to that logit. These were fitted on the train splits of banking, cooking,
# arxiv and mathse together, for taggers of 0 to 160 documents.
_WITH_EXAMPLES = (
    {"logit": -9.3, "cosine": 2.1, "cosine_lead": 4.3, "name_cosine": 1.6, "example_vote": 3.5},
    1.5,
)
_WITHOUT_EXAMPLES = {"logit": -9.5, "cosine": 2.4, "cosine_lead": 5.9}, 1.9
ENCODER_KINDS = Centroids.KIND, Examples.KIND


def prior_tables(kinds: list[str]) -> Additive:
    terms, (slopes, constant) = terms_of(kinds), _mix(kinds)
    tables = np.zeros((len(terms), KNOTS, KNOTS))
    for name, slope in slopes.items():
        tables += slope * _ramp(terms, name)
    tables[0] += constant
    return Additive(terms, tables)


def mix_directions(kinds: list[str]) -> Floats:
    """Rows of flattened tables, along which the mix's own slopes and its constant change."""
    terms, slopes = terms_of(kinds), _mix(kinds)[0]
    level = np.zeros((len(terms), KNOTS, KNOTS))
    level[0] = bool(slopes)
    return np.array([level, *(_ramp(terms, name) for name in slopes)]).reshape(1 + len(slopes), -1)


def _mix(kinds: list[str]) -> tuple[dict[str, float], float]:
    if Centroids.KIND not in kinds:
        return {}, 0
    return _WITH_EXAMPLES if Examples.KIND in kinds else _WITHOUT_EXAMPLES


def _ramp(terms: list[Term], name: str) -> Floats:
    """Tables whose sum is this input."""
    tables, rise = np.zeros((len(terms), KNOTS, KNOTS)), np.linspace(0, 1, KNOTS)
    at = next(at for at, term in enumerate(terms) if name in term)
    tables[at] = rise[:, None] if terms[at][0] == name else rise
    return tables
