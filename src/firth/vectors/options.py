"""What a user can say about vectors. `firth --help` loads this, so it imports little."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from firth.counts.options import CountOptions, Weighting
from firth.errors import FirthError, listed, warn
from firth.options import ClusterOptions, PathLike, number, option, whole, with_default
from firth.vectors.choices import Method

if TYPE_CHECKING:
    from firth.vectors.queries import VectorQueries

# The rate is that of GloVe's paper. HOLD was chosen by hand, adapting vectors from 2,500 abstracts
# to 490,000 tokens of Wikipedia. At a hold of 0, 0.02, 0.1, 0.25 and 0.5, the common words kept a
# mean cosine of 0.49, 0.60, 0.84, 0.96 and 0.995 with their old vectors.
DIM, LEARNING_RATE, HOLD = 100, 0.05, 0.25

_option = partial(option, panel="Training")
_by_corpus = partial(_option, None, shown="follows the corpus")
_by_method = partial(with_default, CountOptions, default=None, shown="follows the method")
_ABOVE_ZERO, _SHARE = number(0, above=True), number(0, 1)


@dataclass(frozen=True)
class Epoch:
    """An epoch of GloVe that has just ended. `number` counts from 1."""

    number: int
    loss: float
    learning_rate: float
    vectors: "Callable[[], VectorQueries]" = field(repr=False)
    """Call it, during the callback, for a copy of GloVe's `Vectors` as they stand."""


@dataclass(frozen=True, kw_only=True)
class VectorOptions(ClusterOptions, CountOptions):
    """The keywords of `Vectors.train`, and the flags of `firth vectors train`."""

    method: Method | None = _option(
        None,
        "How vectors are learned. blend joins glove and svd.",
        shown="blend, or glove with init",
    )
    dim: int | None = _option(
        None, "How many numbers a vector has.", whole(1, 4096), shown=str(DIM)
    )
    letters: float | None = _option(
        None,
        "In blend: how far a word's forms draw together. 0 ignores spelling.",
        number(0, 10),
        shown="1",
    )
    epochs: int | None = _by_corpus("How many passes GloVe makes.", whole(1, 100_000))
    x_max: float | None = _by_corpus("The count that gets full weight.", _ABOVE_ZERO)
    alpha: float = _option(0.75, "Smaller counts weigh (count / x_max)^alpha.", number(0, 10))
    learning_rate: float | None = _option(
        None, "AdaGrad's rate.", _ABOVE_ZERO, shown=str(LEARNING_RATE)
    )
    schedule: Literal["constant", "cyclic", "plateau"] = _option(
        "constant", "How the rate changes between epochs."
    )
    early_stop: float | None = _option(
        None, "Stop once epochs lower the loss by less than this share, such as 0.01.", _SHARE
    )
    patience: int = _option(2, "How many such epochs in a row stop or slow training.", whole(1))
    callback: Callable[[Epoch], object] | None = _option(
        None, "Called with each Epoch. If it returns True, training stops.", flag=None
    )
    checkpoint: PathLike | None = _option(
        None, "Save here after each epoch, and go on from here if it exists.", flag=Path | None
    )
    init: "VectorQueries | PathLike | None" = _option(
        None, "Start from these vectors, and add the new words.", flag=Path | None
    )
    hold: float | None = _option(
        None, "How firmly init is held, from 0 (free) to 1 (fixed).", _SHARE, shown=str(HOLD)
    )
    watch: Iterable[str] = _option(
        (), "Follow these words through the epochs.", flag=list[str] | None, metavar="WORD,..."
    )
    bootstrap: int | None = _option(
        None,
        "Also train on this many resamples of the documents, such as 20, to give intervals.",
        whole(2, 1000),
        metavar="N",
    )
    device: Literal["cpu", "cuda"] = _option("cpu", "Where GloVe is trained.")
    # None tells these from a value that was asked for, which saved counts must match.
    window: int | None = _by_method("window")  # type: ignore[assignment]
    weighting: Weighting | None = _by_method("weighting", shown=CountOptions.weighting)  # type: ignore[assignment]
    min_count: int | None = _by_method("min_count", shown=str(CountOptions.min_count))  # type: ignore[assignment]
    subsample: float | None = _by_method("subsample")  # type: ignore[assignment]

    def __post_init__(self) -> None:
        super().__post_init__()
        object.__setattr__(self, "watch", tuple(listed("watch", self.watch)))
        if self.callback is not None and not callable(self.callback):
            raise FirthError(f"callback is {self.callback!r}; it must be a function of one epoch.")
        if self.init is None and self.hold is not None:
            raise FirthError("--hold says how firmly the vectors of --init are held. Give --init.")

    def refuse_init(self) -> None:
        """For a method that can't keep the axes of pretrained vectors."""
        if self.init is not None:
            raise FirthError(
                f"--init adapts vectors by GloVe, and {self.method} would turn their axes. "
                "Use --method glove, or leave --method out."
            )

    def refuse_epochs(self) -> None:
        """For a method that trains no epochs of GloVe."""
        none = f"and {self.method} has none"
        for name in ("watch", "checkpoint", "early_stop", "callback"):
            if getattr(self, name) not in (None, ()):
                raise FirthError(f"{name} works on epochs, {none}. Use method blend or glove.")
        for name in ("epochs", "x_max", "alpha", "learning_rate", "schedule", "patience"):
            if getattr(self, name) != getattr(VectorOptions, name):
                flag = "--" + name.replace("_", "-")
                warn(f"{flag} is a setting of GloVe, and has no effect on {self.method}.")
        if self.device == "cuda":
            raise FirthError(f"--device cuda trains GloVe, {none}. Leave it out.")
