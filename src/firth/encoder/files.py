"""A model's files, in a folder or on the Hugging Face Hub."""

import logging
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

from firth.encoder.faults import EXAMPLE, Lacking, Unreachable, fault
from firth.errors import FirthError
from firth.options import PathLike

Result = TypeVar("Result")

_HUB_TIMEOUT = 10  # seconds
_GRAPH_FOLDERS = ("", "onnx")
_HAS_NO_OWNER = re.compile(r"\w[\w.-]*(?:@.*)?").fullmatch


class Files(ABC):
    """Files by their path within the model, such as `onnx/model.onnx`."""

    name: str

    @abstractmethod
    def size(self, file: str) -> int | None:
        """In bytes, or None if there is no such file."""

    @abstractmethod
    def read(self, file: str) -> bytes: ...

    @abstractmethod
    def graphs(self) -> list[str]: ...

    def __contains__(self, file: str) -> bool:
        return self.size(file) is not None


def read_model(model: PathLike, read: Callable[[Files], Result]) -> Result:
    """A folder that exists comes before a model of the same name on the Hub."""
    if not isinstance(model, str | os.PathLike) or not os.fspath(model):
        raise FirthError(f"encoder is {model!r}; it must be a Hugging Face name or a folder.")
    path = Path(os.path.expanduser(model))  # noqa: PTH111 (Path's raises for an unknown user)
    if os.path.isdir(path):  # noqa: PTH112 (Path's raises for a name that is too long)
        return read(Folder(path))
    if os.path.isfile(path):  # noqa: PTH113
        raise fault(str(model), "is a file. Give the folder that holds the whole model.")
    if not isinstance(model, str):
        raise _not_a_name(str(model))
    if not _HAS_NO_OWNER(model):
        return read_repository(model, read)
    # sentence-transformers takes a name with no owner for its own. Xenova converts those to ONNX.
    with suppress(Lacking):
        return read_repository(f"Xenova/{model}", read)
    return read_repository(f"sentence-transformers/{model}", read)


def read_repository(name: str, read: Callable[["Repository"], Result]) -> Result:
    """From the cache if it has all that `read` wants; else from the Hub; else from what is cached.

    `read` raises `Lacking` where it misses a file.
    """
    with suppress(Lacking):
        return read(Repository.cached(name))
    try:
        return read(Repository.online(name))
    except Lacking:
        with suppress(Lacking):
            return read(Repository.partial(name))
        raise


class Folder(Files):
    def __init__(self, path: Path) -> None:
        self.name = Path(os.path.normpath(path.absolute())).name
        self._path = path

    def size(self, file: str) -> int | None:
        path = self._path / file
        return path.stat().st_size if path.is_file() else None

    def read(self, file: str) -> bytes:
        return (self._path / file).read_bytes()

    def graphs(self) -> list[str]:
        found = (path for each in _GRAPH_FOLDERS for path in (self._path / each).glob("*.onnx"))
        return sorted(path.relative_to(self._path).as_posix() for path in found)


class Repository(Files):
    """One commit of `OWNER/NAME` or `OWNER/NAME@REVISION`, with its folder in the cache."""

    def __init__(self, name: str, folder: Path, sizes: dict[str, int]) -> None:
        self.name, self._folder, self._sizes = name, folder, sizes
        self._downloads = False
        self.is_whole = True
        """Whether a file that it doesn't list is known not to exist."""

    @classmethod
    def cached(cls, name: str) -> "Repository":
        return cls(name, folder := _snapshot(name, online=False), _listing(name, folder))

    @classmethod
    def online(cls, name: str) -> "Repository":
        """Only the files that are read are downloaded, and only if they are not in the cache."""
        files = cls(name, folder := _snapshot(name, online=True), _listing(name, folder))
        files._downloads = True
        return files

    @classmethod
    def partial(cls, name: str) -> "Repository":
        """What another program has cached. Settings that are known to exist must be among it."""
        folder = _snapshot(name, online=False)
        paths = (path for path in folder.rglob("*") if path.is_file())
        sizes = {path.relative_to(folder).as_posix(): path.stat().st_size for path in paths}
        try:
            known = [file for file in _listing(name, folder) if not file.endswith(".onnx")]
        except Lacking:
            known = ["sentence_bert_config.json"] * ("modules.json" in sizes)
        files = cls(name, folder, dict.fromkeys(known, 0) | sizes)
        files.is_whole = False
        return files

    def size(self, file: str) -> int | None:
        return self._sizes.get(file)

    def read(self, file: str) -> bytes:
        from huggingface_hub import hf_hub_download

        if file not in self:
            raise fault(self.name, f"has no {file}. Choose another model.", Lacking)
        if not (self._folder / file).is_file():
            if not self._downloads:
                raise fault(self.name, f"has no {file} in the cache.", Lacking)
            with _hub(self.name) as (repository, _):
                hf_hub_download(repository, file, revision=self._folder.name)
        return (self._folder / file).read_bytes()

    def graphs(self) -> list[str]:
        found = (file for file in self._sizes if file.endswith(".onnx"))
        return sorted(file for file in found if file.rpartition("/")[0] in _GRAPH_FOLDERS)


def _snapshot(name: str, *, online: bool) -> Path:
    """The cache's folder for the revision, named for its commit. Online, its listing is cached."""
    from huggingface_hub import model_info, snapshot_download

    with _hub(name) as (repository, revision):
        if online:  # with no network this fails at once, where a download would wait or try again
            model_info(repository, revision=revision, timeout=_HUB_TIMEOUT)
        first = ["config.json"] * online  # the folder is made with its first file
        return Path(
            snapshot_download(
                repository, revision=revision, allow_patterns=first, local_files_only=not online
            )
        )


def _listing(name: str, snapshot: Path) -> dict[str, int]:
    from huggingface_hub import get_cached_repo_tree

    with _hub(name) as (repository, _):
        listing = get_cached_repo_tree(repository, revision=snapshot.name)
    return {file.path: file.size for file in listing}


@contextmanager
def _hub(name: str) -> Iterator[tuple[str, str | None]]:
    """Give the repository and revision, keep the Hub's client quiet, and word its errors."""
    from httpx2 import HTTPError
    from huggingface_hub import errors
    from huggingface_hub.utils.tqdm import disable_progress_bars

    logger = logging.getLogger("huggingface_hub")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    repository, _, revision = name.partition("@")
    try:
        with disable_progress_bars():
            yield repository, revision or None
    except errors.HFValidationError:
        raise _not_a_name(name) from None
    except errors.HfHubHTTPError as error:
        status = error.response.status_code
        if status not in (401, 403, 404):
            raise _unreachable(name, f"status {status}") from error
        raise fault(
            name,
            f"is no folder, and Hugging Face has no such model{' and revision' * bool(revision)} "
            f"open to you (status {status}). "
            "Check the name, or set HF_TOKEN for a private or gated model.",
            Lacking,
        ) from error
    except errors.OfflineModeIsEnabled as error:
        raise _unreachable(name, "HF_HUB_OFFLINE is set") from error
    except (HTTPError, errors.LocalEntryNotFoundError, errors.CachedRepoTreeNotFoundError) as error:
        raise _unreachable(name, type(error).__name__) from error
    except (OSError, RuntimeError, ValueError) as error:
        raise fault(
            name,
            f"could not be downloaded ({error}). Try again, or set HF_HOME to another folder.",
        ) from error
    finally:
        logger.setLevel(level)


def _not_a_name(name: str) -> FirthError:
    return fault(name, f"is no folder. Give a folder, or a Hugging Face name such as {EXAMPLE}.")


def _unreachable(name: str, why: str) -> FirthError:
    return fault(
        name,
        f"is not in the cache, and Hugging Face cannot be reached ({why}). "
        "Connect and try again, or give a folder that holds the model.",
        Unreachable,
    )
