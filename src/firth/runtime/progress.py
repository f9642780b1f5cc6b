"""The command line's progress, on standard error: bars on a terminal, and lines elsewhere."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta
from threading import Lock
from time import monotonic
from typing import TYPE_CHECKING

from firth.runtime.printable import printable

if TYPE_CHECKING:
    from rich.progress import Progress

SECONDS_BETWEEN_LINES = 30

_enabled = False
_last_line = 0.0
_counting = Lock()
_display: "Progress | None" = None


def show_progress(enabled: bool = True) -> None:
    global _enabled, _last_line
    _enabled, _last_line = enabled, monotonic()


@contextmanager
def progress(label: str, total: int | None, unit: str) -> Iterator[Callable[[int], None]]:
    """Show a bar with a rate and the time left; call the yielded function with each amount done."""
    if not (_enabled and sys.stderr):
        yield lambda amount: None
    elif not sys.stderr.isatty():
        yield _lines(label, total, unit)
    else:
        with _shared_display() as display:
            task = display.add_task(label, total=total, unit=unit)
            try:
                yield lambda amount: display.advance(task, amount)
            finally:
                display.remove_task(task)


def _lines(label: str, total: int | None, unit: str) -> Callable[[int], None]:
    """All tasks share one clock, so that a run of many short ones is not silent."""
    started, done, label = monotonic(), 0, printable(label)

    def advance(amount: int) -> None:
        global _last_line
        nonlocal done
        with _counting:
            done, now = done + amount, monotonic()
            if not done or now - _last_line < SECONDS_BETWEEN_LINES:
                return
            _last_line, line = now, f"{label}: {_short(done)} {unit}"
            if total:
                left = timedelta(seconds=round((now - started) * max(total - done, 0) / done))
                line += f" of {_short(total)}, {left} left"
        with suppress(OSError):  # a log that has closed must not end the work
            print(line, file=sys.stderr, flush=True)

    return advance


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

    class Left(bars.TimeRemainingColumn):
        def render(self, task: bars.Task) -> Text:
            return super().render(task) + " left" if task.time_remaining else Text()

    _display = bars.Progress(
        bars.TextColumn("{task.description}", markup=False),
        bars.BarColumn(),
        Rate(),
        Left(),
        console=Console(stderr=True),
        speed_estimate_period=600,  # Rich's 30 seconds give no rate where steps take longer.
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
