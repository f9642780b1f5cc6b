"""The options of `Vectors.train`, checked before any data is read."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from firth.counts.options import CountOptions
from firth.errors import FirthError, check_choice, check_float, check_int, check_seed, warn
from firth.options import PathLike
from firth.text import Tokenizer
from firth.vectors.epoch import Epoch
from firth.vectors.glove.cuda_device import find_gpu
from firth.vectors.glove.settings import SCHEDULES

METHODS = ("blend", "glove", "svd")
DEVICES = ("cpu", "cuda")
MAX_DIM = 4096

_CHECKS: dict[str, Callable[[Any], object]] = {
    "method": lambda value: check_choice("method", value, METHODS),
    "dim": lambda value: check_int("dim", value, 1, MAX_DIM),
    "epochs": lambda value: check_int("epochs", value, 1, 100_000),
    "x_max": lambda value: check_float("x_max", value, 0, above=True),
    "alpha": lambda value: check_float("alpha", value, 0, 10),
    "learning_rate": lambda value: check_float("learning_rate", value, 0, above=True),
    "schedule": lambda value: check_choice("schedule", value, SCHEDULES),
    "early_stop": lambda value: check_float("early_stop", value, 0, 1),
    "patience": lambda value: check_int("patience", value, 1),
    "hold": lambda value: check_float("hold", value, 0, 1),
    "window": lambda value: CountOptions(window=value).window,
    "weighting": lambda value: CountOptions(weighting=value).weighting,
    "min_count": lambda value: check_int("min_count", value, 1),
    "subsample": lambda value: check_float("subsample", value, 0, 1),
    "seed": check_seed,
    "device": lambda value: check_choice("device", value, DEVICES),
}


@dataclass(frozen=True, kw_only=True)
class TrainOptions:
    """None stands for a default that follows the method and the size of the corpus."""

    method: str | None
    dim: int | None
    epochs: int | None
    x_max: float | None
    alpha: float
    learning_rate: float | None
    schedule: str
    early_stop: float | None
    patience: int
    init: Any
    hold: float | None
    watch: tuple[str, ...]
    checkpoint: PathLike | None
    callback: Callable[[Epoch], object] | None
    window: int | None
    weighting: str | None
    min_count: int | None
    subsample: float | None
    vocab: Any
    phrases: bool
    tokenizer: Tokenizer | None
    seed: int
    device: str

    def __post_init__(self) -> None:
        for name, check in _CHECKS.items():
            value = getattr(self, name)
            if value is not None or name in ("alpha", "schedule", "patience", "seed", "device"):
                object.__setattr__(self, name, check(value))
        if self.callback is not None and not callable(self.callback):
            raise FirthError(f"callback is {self.callback!r}; it must be a function of one epoch.")
        if self.init is None and self.hold is not None:
            raise FirthError("--hold says how firmly the vectors of --init are held. Give --init.")
        if self.init is not None and self.method not in (None, "glove"):
            raise FirthError(
                f"--init adapts vectors by GloVe, and {self.method} would turn their axes. "
                "Use --method glove, or leave --method out."
            )
        if self.method == "svd":
            for name in ("watch", "checkpoint", "early_stop", "callback"):
                if getattr(self, name) not in (None, ()):
                    raise FirthError(
                        f"{name} works on epochs, and svd has none. Use method blend or glove."
                    )
            for name in ("epochs", "x_max", "learning_rate"):
                if getattr(self, name) is not None:
                    warn(f"{name} is a setting of GloVe, and has no effect on svd.")
        if self.device == "cuda":
            if self.method == "svd":
                raise FirthError("--device cuda trains GloVe, and svd has none. Leave it out.")
            find_gpu()
