"""A model's files, in a folder or on the Hugging Face Hub."""

import logging
import os
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from firth.encoder.faults import EXAMPLE, fault
from firth.errors import FirthError
from firth.options import PathLike

_HUB_TIMEOUT = 10  # seconds


class Files(ABC):
    """Files by their path within the model, such as `onnx/model.onnx`."""

    name: str

    @abstractmethod
    def size(self, file: str) -> int | None:
        """In bytes, or None if there is no such file."""

    @abstractmethod
    def read(self, file: str) -> bytes: ...

    def __contains__(self, file: str) -> bool:
        return self.size(file) is not None


def files_of(model: PathLike) -> Files:
    """A folder that exists comes before a model of the same name on the Hub."""
    if not isinstance(model, str | os.PathLike) or not os.fspath(model):
        raise FirthError(f"encoder is {model!r}; it must be a Hugging Face name or a folder.")
    path = Path(os.path.expanduser(model))  # noqa: PTH111 (Path's raises for an unknown user)
    if os.path.isdir(path):  # noqa: PTH112 (Path's raises for a name that is too long)
        return Folder(path)
    if os.path.isfile(path):  # noqa: PTH113
        raise fault(str(model), "is a file. Give the folder that holds the whole model.")
    if not isinstance(model, str):
        raise _not_a_name(str(model))
    return Repository(model)


class Folder(Files):
    def __init__(self, path: Path) -> None:
        self.name = Path(os.path.normpath(path.absolute())).name
        self._path = path

    def size(self, file: str) -> int | None:
        path = self._path / file
        return path.stat().st_size if path.is_file() else None

    def read(self, file: str) -> bytes:
        return (self._path / file).read_bytes()


class Repository(Files):
    """Only the files that are read are downloaded, and only if they are not in the cache."""

    def __init__(self, name: str) -> None:
        from huggingface_hub import get_cached_repo_tree
        from huggingface_hub.errors import CachedRepoTreeNotFoundError

        self.name = name
        with _hub(name):
            try:
                listing = get_cached_repo_tree(name)
            except CachedRepoTreeNotFoundError:
                self._download("config.json")  # any download also caches the list of files
                listing = get_cached_repo_tree(name)
        self._sizes = {file.path: file.size for file in listing}

    def size(self, file: str) -> int | None:
        return self._sizes.get(file)

    def read(self, file: str) -> bytes:
        from huggingface_hub import try_to_load_from_cache

        with _hub(self.name):
            cached = try_to_load_from_cache(self.name, file)
            return (Path(cached) if isinstance(cached, str) else self._download(file)).read_bytes()

    def _download(self, file: str) -> Path:
        from huggingface_hub import model_info, snapshot_download

        # With no network this fails at once, where a download would wait or try again.
        model_info(self.name, timeout=_HUB_TIMEOUT)
        return Path(snapshot_download(self.name, allow_patterns=file), file)


@contextmanager
def _hub(name: str) -> Iterator[None]:
    """Keep the Hub's client quiet, and turn its errors into one line."""
    from httpx2 import HTTPError
    from huggingface_hub import errors
    from huggingface_hub.utils.tqdm import disable_progress_bars

    logger = logging.getLogger("huggingface_hub")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        with disable_progress_bars():
            yield
    except errors.HFValidationError:
        raise _not_a_name(name) from None
    except errors.HfHubHTTPError as error:
        status = error.response.status_code
        if status not in (401, 403, 404):
            raise _unreachable(name, f"status {status}") from error
        raise fault(
            name,
            f"is no folder, and Hugging Face has no such model open to you (status {status}). "
            "Check the name, or set HF_TOKEN for a private or gated model.",
        ) from error
    except errors.OfflineModeIsEnabled as error:
        raise _unreachable(name, "HF_HUB_OFFLINE is set") from error
    except (HTTPError, errors.LocalEntryNotFoundError) as error:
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
    )
