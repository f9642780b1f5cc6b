"""Progress bars on standard error, drawn only for the command line on a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from rich.progress import Progress

_enabled = False
_display: "Progress | None" = None


def show_progress(enabled: bool = True) -> None:
    global _enabled
    _enabled = enabled


@contextmanager
def progress(label: str, total: int | None, unit: str) -> Iterator[Callable[[int], None]]:
    """Show a bar with a rate and the time left; call the yielded function with each amount done."""
    if not (_enabled and sys.stderr.isatty()):
        yield lambda amount: None
        return
    with _shared_display() as display:
        task = display.add_task(label, total=total, unit=unit)
        try:
            yield lambda amount: display.advance(task, amount)
        finally:
            display.remove_task(task)


@contextmanager
def _shared_display() -> Iterator["Progress"]:
    """Nested bars share one display, since two would draw over each other."""
    global _display
    if _display is not None:
        yield _display
        return
    from rich import progress as bars
    from rich.console import Console
    from rich.text import Text

    class Rate(bars.ProgressColumn):
        def render(self, task: bars.Task) -> Text:
            done, unit = _short(task.completed), task.fields["unit"]
            return Text(f"{done} {unit}, {_short(task.speed or 0)}/s", style="dim")

    _display = bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        Rate(),
        bars.TimeRemainingColumn(),
        console=Console(stderr=True),
        transient=True,
        redirect_stdout=False,
    )
    try:
        with _display:
            yield _display
    finally:
        _display = None


def _short(amount: float) -> str:
    for size, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if amount >= size:
            return f"{amount / size:.1f}{suffix}"
    return f"{amount:.0f}"
