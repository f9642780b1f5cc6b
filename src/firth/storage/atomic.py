"""Write under a temporary name and rename when whole, so that a failure loses nothing."""

import errno
import os
import secrets
import shutil
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager, suppress
from fnmatch import fnmatch
from pathlib import Path

from firth.errors import FirthError, check_path, warn
from firth.options import PathLike


def check_output(
    path: PathLike, inputs: Iterable[PathLike] = (), *, holds: Collection[str] | None = None
) -> Path:
    """Refuse, before any work, an output that can't be written or would destroy something.

    For a folder, `holds` has the patterns of the names that an earlier output consists of.
    """
    if str(check_path("The output", path)) == "-":
        raise FirthError("The output can't be -, for standard output. Give a path.")
    target = Path(os.path.realpath(path))
    for source in (Path(os.path.realpath(name)) for name in inputs if str(name) != "-"):
        if source.is_relative_to(target) or (source.is_dir() and target.is_relative_to(source)):
            raise FirthError(f"{path}: the output overlaps the input {source}. Choose another.")
    with _explained(path):
        if holds is not None and target.exists():
            _check_replaceable(path, target, holds)
        elif target.exists() and not target.is_file():
            kind = "a folder" if target.is_dir() else "a device or pipe"
            raise FirthError(f"{path} is {kind}, and the output is a file. Choose another path.")
        nearest = next(parent for parent in target.parents if parent.exists())
        try_writing(nearest)
    return target


def try_writing(folder: Path) -> None:
    """Raise OSError if it can't be. On Windows, `tempfile` would try two billion other names."""
    probe = _beside(folder / "firth", "partial")
    probe.touch(exist_ok=False)
    probe.unlink()


@contextmanager
def locked(path: PathLike) -> Iterator[None]:
    """Hold this from reading a model to replacing it, so that two such runs take turns."""
    from filelock import FileLock, Timeout

    target = Path(os.path.realpath(path))
    file = target.with_name(f".{target.name[:40]}.lock")
    lock = FileLock(file)
    with _explained(path):
        try:
            lock.acquire(blocking=False)
        except Timeout:
            warn(f"{path} is being changed by another run. Waiting for that to end.")
            lock.acquire()
    try:
        yield
    finally:
        # While it is held: a run that then locks the removed file sees that, and tries again.
        with suppress(OSError):
            file.unlink()
        lock.release()


def _check_replaceable(path: PathLike, folder: Path, holds: Collection[str]) -> None:
    if not folder.is_dir():
        raise FirthError(f"{path} is a file, and the output is a folder. Choose another path.")
    for entry in sorted(folder.iterdir()):
        ours = any(fnmatch(entry.name, pattern) for pattern in (*holds, ".DS_Store", ".*.partial"))
        if not ours or entry.is_dir():
            raise FirthError(
                f"{path} holds other things, such as {entry.name}, so it is not replaced. "
                "Choose a new or empty folder."
            )


@contextmanager
def atomic_file(path: PathLike) -> Iterator[Path]:
    """Yield a temporary path to write, which becomes `path` if the block succeeds."""
    target = check_output(path)
    temporary = _beside(target, "partial")
    with _explained(path, temporary):
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            yield temporary
            _sync(temporary)
            if target.exists():
                shutil.copymode(target, temporary)
            temporary.replace(target)
        finally:
            temporary.unlink(missing_ok=True)


@contextmanager
def atomic_folder(
    path: PathLike, holds: Collection[str], manifest: str | None = None
) -> Iterator[Path]:
    """Yield a temporary folder to fill, which replaces `path` if the block succeeds.

    Swapping two folders takes two renames. Where a `manifest` lists the other files, and those are
    named by their contents, the one rename of the manifest does it.
    """
    target = check_output(path, holds=holds)
    temporary, earlier = _beside(target, "partial"), _beside(target, "earlier")
    with _explained(path, temporary):
        temporary.mkdir(parents=True)
        try:
            yield temporary
            for file in temporary.iterdir():
                _sync(file)
            replaces = check_output(path, holds=holds).exists()
            if replaces and manifest:
                _move_contents(temporary, target, manifest)
                return
            if replaces:
                target.rename(earlier)
            temporary.rename(target)
        finally:
            if earlier.exists() and not target.exists():
                earlier.rename(target)
            shutil.rmtree(temporary, ignore_errors=True)
            shutil.rmtree(earlier, ignore_errors=True)


def _move_contents(source: Path, target: Path, last: str) -> None:
    names = {file.name for file in source.iterdir()}
    for name in [*(names - {last}), last]:
        (source / name).replace(target / name)
    for file in target.iterdir():
        if file.name not in names:
            file.unlink()


def _beside(target: Path, state: str) -> Path:
    return target.with_name(f".{target.name[:40]}.{secrets.token_hex(4)}.{state}")


def _sync(file: Path) -> None:
    with file.open("rb+") as handle:
        os.fsync(handle.fileno())


@contextmanager
def _explained(path: PathLike, temporary: Path | None = None) -> Iterator[None]:
    try:
        yield
    except BrokenPipeError:
        raise  # An output is never a pipe, so this is from something that the block printed.
    except OSError as error:
        # A block that writes may also read: an error about another file is not ours to name.
        other = temporary and error.filename and temporary.name not in str(error.filename)
        full = error.errno in (None, errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        fix = "Free some space or choose" if full else "Choose"
        raise FirthError(
            f"{error.filename}: {error.strerror}."
            if other
            else f"{path} can't be written: {error.strerror or error}. {fix} another path."
        ) from error
