"""Turn what an earlier release stored into today's form, so that no reader knows of old versions.

A step must never change once it is released, so it states its own constants.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from firth.arrays.ragged import pack_strings

Settings = dict[str, Any]
Tensors = dict[str, NDArray[Any]]


def _tagger_to_2(settings: Settings, tensors: Tensors) -> None:
    if settings["method"] == "linear":
        settings |= {"document_length": None, "balance": False, "feature_fields": []}
        tensors["track_record.familiarity"] = np.zeros(0, np.float32)
        tensors["track_record.logits"] = np.zeros((0, 5), np.float32)
        tensors["track_record.right"] = np.zeros((0, 5), np.uint8)


def _tagger_to_3(settings: Settings, tensors: Tensors) -> None:
    tensors.setdefault("fingerprints.documents", np.zeros(0, np.uint64))
    tags = tensors.setdefault("fingerprints.tags", np.zeros(0, np.uint16))
    tensors["fingerprints.from_decision"] = np.ones(len(tags), np.uint8)  # any of them may be
    if settings["method"] == "linear":
        for name in ("familiarity", "logits", "right"):
            tensors[f"held_out.{name}"] = tensors.pop(f"track_record.{name}")
        # Its held-out rows have no tags, words or nearness, and all count as given.
        rows = len(tensors["held_out.logits"])
        tensors |= {
            "held_out.tags": np.full((rows, 5), -1, np.int32),
            "held_out.nearness": np.zeros(rows, np.float32),
            "held_out.origins": np.zeros(rows, np.uint8),
            "held_out.word_starts": np.zeros(rows + 1, np.int64),
            "held_out.words": np.zeros(0, np.int32),
            "held_out.truth_starts": np.zeros(rows + 1, np.int64),
            "held_out.truth": np.zeros(0, np.int32),
        }


def _tagger_to_4(settings: Settings, tensors: Tensors) -> None:
    if settings["method"] == "linear":
        tensors["calibration.knots"] = np.array([-1.2, -1.0, -0.8, -0.6, -0.3, 0.1, 0.6])
    if "second_stage" in settings:
        terms = settings["second_stage"]["terms"]
        inputs = list(dict.fromkeys(name for term in terms for name in term.split(" × ")))
        scales = {
            "logit": (-9, 3),
            "frequency": (0, 9),
            "form": (0, 2),
            "weight_found": (0, 30),
            "names_in_lead": (0, 4),
            "words": (1, 6.5),
            "nearest": (0.1, 1),
            "nearest_lead": (0.1, 1),
            "together": (np.log(1e-3), 0.5),
            "behind": (-4, 8),
            "others": (0, 2),
            "cosine_lead": (-0.4, 0.2),
        }
        ends = [scales.get(name, (0, 1)) for name in inputs]
        tensors["second_stage.inputs"] = pack_strings(inputs)
        tensors["second_stage.scales"] = np.array(ends, np.float64)


def _checkpoint_to_2(settings: Settings, tensors: Tensors) -> None:
    # It goes on as it began: with short steps, and common words dropped at random.
    settings["recipe"] = {"gentle": True, "subsamples": True}


def _checkpoint_to_3(settings: Settings, tensors: Tensors) -> None:
    # It goes on with its pairs shuffled. A row has its two vectors' values in turn, and its state.
    settings["recipe"]["in_runs"] = False
    dim, vectors, state = settings["run"]["dim"], tensors.pop("vectors"), tensors.pop("state")
    table = tensors["table"] = np.zeros((len(state), (2 * dim + 23) // 16 * 16), np.float32)
    table[:, 0 : 2 * dim : 2], table[:, 1 : 2 * dim : 2] = vectors[:, 0, :dim], vectors[:, 1, :dim]
    table[:, -8:] = state


_STEPS: dict[str, list[Callable[[Settings, Tensors], None]]] = {
    "tagger": [_tagger_to_2, _tagger_to_3, _tagger_to_4],
    "checkpoint": [_checkpoint_to_2, _checkpoint_to_3],
}
NEWEST_VERSION = 1 + max(map(len, _STEPS.values()))


def version_of(kind: str) -> int:
    """A kind that has never changed is still of version 1, so earlier releases can open it."""
    return 1 + len(_STEPS.get(kind, []))


def upgrade(kind: str, version: int, settings: Settings, tensors: Tensors) -> None:
    """Change the settings and the tensors in place."""
    for step in _STEPS.get(kind, [])[version - 1 :]:
        step(settings, tensors)
