"""The errors and warnings that users see, and the checks of options that raise them."""

import math
import warnings
from collections.abc import Collection, Iterable
from numbers import Integral, Real


class FirthError(ValueError):
    """Bad input or a bad option. The message names the cause and the fix."""


class FirthWarning(UserWarning):
    """Something that was decided or left out on the user's behalf."""


def warn(message: str) -> None:
    warnings.warn(message, FirthWarning, stacklevel=3)


def check_int(name: str, value: object, low: int, high: int | None = None) -> int:
    """Return `value` if it is a whole number from `low` to `high`."""
    if isinstance(value, Integral) and not isinstance(value, bool):
        number = int(value)
        if number >= low and (high is None or number <= high):
            return number
    allowed = f"of at least {low:,}" if high is None else f"from {low:,} to {high:,}"
    raise FirthError(f"{name} is {value!r}; it must be a whole number {allowed}.")


def check_float(
    name: str, value: object, low: float, high: float = math.inf, *, above: bool = False
) -> float:
    """Return `value` if it is finite and from `low` (or `above` it) to `high`."""
    if isinstance(value, Real) and not isinstance(value, bool):
        number = float(value)
        if math.isfinite(number) and low <= number <= high and not (above and number == low):
            return number
    allowed = f"above {low:g}" if above else f"of at least {low:g}"
    if math.isfinite(high):
        allowed += f" and at most {high:g}"
    raise FirthError(f"{name} is {value!r}; it must be a finite number {allowed}.")


def check_choice(name: str, value: object, choices: Collection[str]) -> str:
    if isinstance(value, str) and value in choices:
        return str(value)
    raise FirthError(f"{name} is {value!r}; it must be one of {', '.join(choices)}.")


def check_strings(name: str, given: Iterable[str]) -> list[str]:
    """Return the strings that a caller chose, each once. A lone string is one of them."""
    items = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not items or not all(isinstance(item, str) for item in items):
        raise FirthError(f"{name} is {given!r}; it must be one or more strings, or None.")
    return list(dict.fromkeys(map(str, items)))


def missing_extra(extra: str, purpose: str) -> FirthError:
    return FirthError(
        f"{purpose} needs the '{extra}' extra. In firth's folder, run: pip install \".[{extra}]\""
    )
