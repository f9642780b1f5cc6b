"""Compare two corpora: a study of two groups."""

import numpy as np

from firth.errors import FirthError
from firth.vectors.comparison.options import CompareOptions
from firth.vectors.comparison.results import Comparison, Shift
from firth.vectors.comparison.sides import Side
from firth.vectors.comparison.study import Shifts, Study, resources_for
from firth.vectors.comparison.study.contexts import FEWEST_BLOCKS


def compare_corpora(first: Side, second: Side, options: CompareOptions) -> Comparison:
    name, sides = f"{first.name} and {second.name}", [first.documents, second.documents]
    with resources_for(sides, options) as resources:
        study = Study(name, sides, False, tuple(options.word), options, resources)
        shifts = study.shifts(study.frequent)
        ranked, items = shifts.ranked(), _asked(study, shifts, options.min_count)
        return Comparison(
            (first.name, second.name),
            [_shift(study, shifts, item) for item in items or ranked[: options.k]],
            study.ratios(study.frequent)[0].keywords(study.words, options.k),
            len(shifts.words),
            len(ranked),
            study.texts.notes,
        )


def _asked(study: Study, shifts: Shifts, min_count: int) -> list[int]:
    needed = f"{min_count:,} times on each side, in {FEWEST_BLOCKS} different places"
    if not len(shifts.words):
        raise FirthError(f"No word occurs {needed}. Lower --min-count, or bring more text.")
    for word in np.setdiff1d(study.asked, shifts.words):
        times = "{:,} and {:,} times".format(*study.uses(word).counts)
        raise FirthError(
            f"{study.words[word]!r} occurs {times}. To be compared, it must occur {needed}."
        )
    return [int(shifts.words.searchsorted(word)) for word in study.asked]


def _shift(study: Study, shifts: Shifts, item: int) -> Shift:
    uses = study.uses(shifts.words[item])
    distance, control = float(shifts.distances[item]), float(shifts.controls[item])
    first, second = (study.nearest(uses, side) for side in study.sides(0))
    counts = int(uses.counts[0]), int(uses.counts[1])
    return Shift(
        study.words[uses.word], distance - control, distance, control, counts, (first, second)
    )
