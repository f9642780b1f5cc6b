"""Choose between a kernel and its plain NumPy twin, which give the same result.

Loading the kernels takes a third of a second, so a process that handles little text never does.
"""

# The twins take about as long for this much text as loading the kernels does (on mathse).
_WORTH_LOADING = 100_000

_characters = 0


def expect(characters: int = _WORTH_LOADING) -> None:
    """Say that this much more text is about to be handled; by default, a great deal."""
    global _characters
    _characters += characters


def use_kernels() -> bool:
    return _characters >= _WORTH_LOADING
