"""Make the command behave on Windows as it does under a Unix shell."""

import errno
import glob
import io
import os
import sys
from typing import Any


def expanded(path: str) -> list[str]:
    """The paths that a pattern such as *.jsonl stands for. Windows leaves that to the program."""
    if os.path.exists(path):  # noqa: PTH110
        return [path]
    return sorted(glob.glob(path)) or [path]  # noqa: PTH207


def reopen_redirected_output() -> None:
    """Python writes files and pipes in the system's code page, which lacks most characters."""
    for name in ("stdout", "stderr"):
        stream = getattr(sys, name)
        if isinstance(stream, io.TextIOWrapper) and not stream.isatty():
            reopened = io.TextIOWrapper(
                io.BufferedWriter(_Output(stream.fileno(), "w", closefd=False)),
                stream.encoding if os.environ.get("PYTHONIOENCODING") else "utf-8",
                "backslashreplace",
                line_buffering=stream.line_buffering or stream.write_through,
            )
            setattr(sys, name, reopened)


class _Output(io.FileIO):
    """Windows reports a pipe that its reader has closed as an invalid argument."""

    def write(self, data: Any) -> int:
        try:
            return os.write(self.fileno(), data)
        except OSError as error:
            if error.errno == errno.EINVAL:
                raise BrokenPipeError(errno.EPIPE, os.strerror(errno.EPIPE)) from error
            raise
