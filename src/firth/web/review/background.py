"""A learner in a process of its own, so that its work never holds up a request."""

import multiprocessing
import os
import signal
import warnings
from contextlib import suppress
from multiprocessing.connection import Connection
from threading import Lock, Thread
from typing import Any

import psutil

from firth.errors import FirthError, naming_flags
from firth.web.review.job import Job
from firth.web.review.learner import Learner

_NICENESS = getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", 10)  # Windows has classes of priority


class BackgroundLearner:
    """Calls wait their turn. The process starts with the first, and again if it dies."""

    def __init__(self, job: Job) -> None:
        self._job, self._turn = job, Lock()
        self._process: Any = None

    def call(self, method: str, *arguments: object) -> Any:
        with self._turn:
            if not (self._process and self._process.is_alive()):
                self._start()
            try:
                self._pipe.send((method, arguments))
                result, failure = self._pipe.recv()
            except (EOFError, OSError) as error:
                raise FirthError("The learning stopped, perhaps for lack of memory.") from error
        if failure:
            raise FirthError(failure)
        return result

    def close(self) -> None:
        if self._process:
            self._process.kill()

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(self._job, theirs), daemon=True)
        self._process.start()
        theirs.close()


def cause_of(error: OSError) -> str:
    """Without the file's name, which the page need not learn."""
    return f"A file can't be used: {error.strerror or error}. If the disk is full, free some space."


def _serve(job: Job, pipe: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the server's to handle
    warnings.simplefilter("ignore")  # the notes on reading were shown at the start
    Thread(target=_end_with_parent, daemon=True).start()
    with suppress(psutil.AccessDenied):
        psutil.Process().nice(_NICENESS)
    learner = None
    with suppress(EOFError, BrokenPipeError, ConnectionResetError), naming_flags():
        while True:
            method, arguments = pipe.recv()
            try:
                learner = learner or Learner(job)
                pipe.send((getattr(learner, method)(*arguments), None))
            except FirthError as error:
                pipe.send((None, str(error)))
            except OSError as error:
                pipe.send((None, cause_of(error)))


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(0)
