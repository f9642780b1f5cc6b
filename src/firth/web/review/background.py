"""A learner in a process of its own, so that its work never holds up a request."""

import multiprocessing
import os
import signal
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.connection import Connection
from threading import Lock, Thread
from typing import Any

import psutil

from firth.errors import FirthError, collected_notes, naming_flags
from firth.web.review.job import Job
from firth.web.review.learner import Learner

_NICENESS = getattr(psutil, "BELOW_NORMAL_PRIORITY_CLASS", 4)  # Windows has classes of priority


class BackgroundLearner:
    """Calls wait their turn. The process starts with the first, and again if it dies."""

    def __init__(self, column: str, threads: int) -> None:
        self._settings, self._turn, self._is_closed = (column, threads), Lock(), False
        self._process: Any = None

    def call(self, job: Job, method: str, *arguments: object) -> Any:
        with self._turn:
            if self._is_closed:
                raise FirthError("Another file has been opened meanwhile.")
            if not (self._process and self._process.is_alive()):
                self._start()
            try:
                self._pipe.send((job, method, arguments))
                result, failure = self._pipe.recv()
            except (EOFError, OSError) as error:
                raise FirthError("The learning stopped, perhaps for lack of memory.") from error
        if failure:
            raise FirthError(failure)
        return result

    def close(self) -> None:
        self._is_closed = True
        if self._process:
            self._process.kill()

    def _start(self) -> None:
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs, *self._settings), daemon=True)
        self._process.start()
        theirs.close()
        if self._is_closed:  # while it was starting
            self._process.kill()


class Task:
    """One kind of slow work that a person asks for. The page asks again until it is done."""

    def __init__(self) -> None:
        self.asked: object = None
        self.result: Any = None
        self.is_working, self.trouble, self._lock = False, "", Lock()

    def start(self, asked: object, work: Callable[[], Any]) -> None:
        """Unless just this was asked last, or other work is still under way."""
        with self._lock:
            if self.is_working or asked == self.asked:
                return
            self.asked, self.result, self.is_working, self.trouble = asked, None, True, ""
        Thread(target=self._run, args=[work], daemon=True).start()

    def answer(self, asked: object, work: Callable[[], Any]) -> dict[str, Any]:
        self.start(asked, work)
        with self._lock:
            is_done = asked == self.asked and not self.is_working
            result, trouble = (self.result, self.trouble) if is_done else (None, "")
            return {"is_working": not is_done, "trouble": trouble, "result": result}

    def _run(self, work: Callable[[], Any]) -> None:
        self.trouble = "The server failed. Its log has the cause."  # unless it gets further
        try:
            self.result, self.trouble = work(), ""
        except FirthError as error:
            self.trouble = str(error)
        except OSError as error:
            self.trouble = cause_of(error)
        finally:
            self.is_working = False


def cause_of(error: OSError) -> str:
    """Without the file's name, which the page need not learn."""
    return f"A file can't be used: {error.strerror or error}. If the disk is full, free some space."


def _serve(pipe: Connection, column: str, threads: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the server's to handle
    Thread(target=_end_with_parent, daemon=True).start()
    with suppress(psutil.AccessDenied):
        psutil.Process().nice(_NICENESS)
    learner = Learner(column, threads)
    with suppress(EOFError, BrokenPipeError, ConnectionResetError), naming_flags():
        while True:
            learner.job, method, arguments = pipe.recv()
            try:
                with collected_notes():  # the page has those on reading already
                    pipe.send((getattr(learner, method)(*arguments), None))
            except FirthError as error:
                pipe.send((None, str(error)))
            except OSError as error:
                pipe.send((None, cause_of(error)))


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(0)
