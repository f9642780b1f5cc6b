import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path
from threading import Lock, Thread

import httpx2
import pytest
from playwright.sync_api import expect

from firth.corpus.options import ReadOptions
from firth.errors import collected_notes
from firth.web.api.app import create_app
from firth.web.options import ReviewOptions, ServeOptions
from firth.web.review.learner import Learner
from firth.web.review.routes import review_routes
from firth.web.review.workspace import Workspace
from firth.web.server import Listener
from review.sheets import write_sheet

expect.set_options(timeout=60_000)


@pytest.fixture
def command(tmp_path):
    """Start `firth review`, and return a client that has its `url` and `process`."""
    processes = []

    def command(*arguments):
        words = [sys.executable, "-m", "firth", "review", "--port", "0", *arguments]
        process = subprocess.Popen(words, cwd=tmp_path, stdout=subprocess.PIPE, text=True)
        processes.append(process)
        client = _client(re.search(r"http\S+", process.stdout.readline())[0])
        client.process = process
        return client

    yield command
    for process in processes:
        process.kill()
        process.communicate()


class LearnerInThread:
    """A process of its own would take each test seconds to start."""

    def __init__(self, *settings):
        self._learner, self._turn = Learner(*settings), Lock()

    def call(self, job, method, *arguments):
        with self._turn, collected_notes():
            self._learner.job = job
            return getattr(self._learner, method)(*arguments)

    def close(self):
        pass


@pytest.fixture
def review(tmp_path, monkeypatch):
    """Serve a review of `rows` from this process. The client's `restart()` opens it afresh."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("firth.web.review.session.BackgroundLearner", LearnerInThread)

    def review(rows=None, model=None, reading=None, **flags):
        options = ReviewOptions(port=0, threads=1, **flags)
        workspace = Workspace(options, ReadOptions(**reading or {}), model and Path(model))
        stack.callback(workspace.close)
        if rows:
            workspace.open_inputs([write_sheet("in.csv", rows)])
        listener = Listener(options)
        server = listener.server(
            create_app(
                workspace.catalogue, ServeOptions(token=options.token), review_routes(workspace)
            )
        )
        thread = Thread(target=server.run, args=[[listener.socket]])
        thread.start()
        stack.callback(thread.join)
        stack.callback(setattr, server, "should_exit", True)
        client = _client(listener.url)
        client.workspace, client.restart = (
            workspace,
            lambda: workspace.open_named(workspace.job.folder.name),
        )
        return client

    with ExitStack() as stack:
        yield review


def _client(url):
    client = httpx2.Client(base_url=f"{url}api/review/", trust_env=False, timeout=120)
    client.url = url
    return client
