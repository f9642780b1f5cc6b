"""The `firth` command: its groups, and what the user sees when something goes wrong."""

import copy
import gc
import io
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import Annotated, Any

import typer

from firth.cli import windows
from firth.cli.flags import Command, Group
from firth.cli.output import ask, note
from firth.errors import AmbiguousChoice, FirthError, FirthWarning, naming_flags
from firth.runtime import compiling
from firth.runtime.progress import show_progress

BAD_INPUT = 2
CLOSED_PIPE = 1  # As Typer has it.

# Each is a module here, with a function of its own name or a group of them as `app`.
_COMMANDS = ("demo", "info", "report", "review", "search", "serve", "warmup")
_GROUPS = ("corpus", "tags", "counts", "vectors")


def command_line(first_argument: str = "", second: str = "") -> typer.Typer:
    """With only the command that is named, if one is: the others would slow its start."""
    app = typer.Typer(
        name="firth",
        cls=Group,
        help="Tag suggestions and word vectors, learned from which words occur together.",
        callback=_options,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    names = (*_COMMANDS, *_GROUPS)
    for name in [first_argument] if first_argument in names else names:
        module = import_module(f"firth.cli.{name}")
        if name in _GROUPS:
            app.add_typer(_narrowed(module.app, second), name=name, cls=Group, no_args_is_help=True)
        else:
            app.command(cls=Command)(getattr(module, name))
    return app


def _narrowed(group: typer.Typer, name: str) -> typer.Typer:
    group, commands = copy.copy(group), group.registered_commands
    for command in commands:
        command.cls = Command
    named = [each for each in commands if name == _name_of(each)]
    group.registered_commands = named or commands
    return group


def _name_of(command: Any) -> str:
    return str(command.name or command.callback.__name__)


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("firth", version("firth"))
        raise typer.Exit


def _options(
    _: Annotated[
        bool,
        typer.Option("--version", help="Show the version.", callback=_print_version, is_eager=True),
    ] = False,
) -> None:
    pass


def run(arguments: Sequence[str]) -> int:
    """Run one command and return its exit status."""
    with warnings.catch_warnings(), naming_flags():
        warnings.simplefilter("default", FirthWarning)
        warnings.showwarning = lambda message, *_, **__: note(f"Note: {message}")
        try:
            command_line(*arguments[:2])(list(arguments), prog_name="firth")
        except SystemExit as stop:
            return int(stop.code or 0)
        except AmbiguousChoice as error:
            if flags := ask(error):
                end = [*arguments, "--"].index("--")  # after which all are names of files
                return run([*arguments[:end], *flags, *arguments[end:]])
        except FirthError as error:
            note(f"Error: {error}")
        except OSError as error:
            note(
                f"Error: {error.filename}: {error.strerror}."
                if error.filename
                else f"Error: {error}"
            )
        except MemoryError:
            note("Error: there is not enough memory. Try a smaller vocabulary or dimension.")
    return BAD_INPUT


def main() -> None:
    show_progress()
    compiling.report_to(note)
    # Most objects made here are modules and results, which the collector would search in vain.
    # The imports alone make 250,000.
    gc.set_threshold(400_000)
    # A termination unwinds as Ctrl-C does, so that temporary files are removed.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    # Threads come from firth's own pool, and BLAS's idle ones would spin beside them.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    # Numba raises and catches thousands of errors as it compiles, and would colour each.
    os.environ.setdefault("NUMBA_DISABLE_ERROR_MESSAGE_HIGHLIGHTING", "1")
    if sys.platform == "win32":
        windows.reopen_redirected_output()
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    status = run(sys.argv[1:])
    gc.freeze()  # or Python would search them all again on its way out
    sys.exit(_flushed(status) if sys.stdout else status)


def _flushed(status: int) -> int:
    """Write what is still buffered, or Python would on its way out, and fail in its own words."""
    try:
        sys.stdout.flush()
    except OSError as error:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            return status or CLOSED_PIPE
        note(f"Error: standard output can't be written: {error.strerror}.")
        return BAD_INPUT
    return status
