"""What is wrong with a model, in one line."""

from collections.abc import Iterator
from contextlib import contextmanager

from firth.errors import FirthError
from firth.runtime.printable import printable

EXAMPLE = "Xenova/all-MiniLM-L6-v2"
_MOST_DETAIL = 200  # characters of a library's own message


class Lacking(FirthError):
    """The model or one of its files is not where it was looked for, but may be elsewhere."""


class Unreachable(Lacking):
    """The Hub could not be asked."""


def fault(name: str, what: str, kind: type[FirthError] = FirthError) -> FirthError:
    return kind(printable(f"The encoder {name} {what}"))


def unsupported(name: str, what: str) -> FirthError:
    return fault(name, f"{what}. Choose another sentence encoder, such as {EXAMPLE}.")


@contextmanager
def reading(name: str, part: str) -> Iterator[None]:
    """Report a library's failure on this part of a model. The libraries share no error class."""
    try:
        yield
    except (FirthError, MemoryError, KeyboardInterrupt, SystemExit):
        raise
    except BaseException as error:  # a panic in Rust is no Exception
        detail = " ".join(str(error).split())[:_MOST_DETAIL]
        raise fault(
            name, f"has a damaged or unsupported {part} ({detail}). Download or export it again."
        ) from error
