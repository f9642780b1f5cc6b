import io
import json
from dataclasses import dataclass

import pytest
from hypothesis import HealthCheck, settings

from firth import cli
from firth.runtime.allowance import bytes_of
from firth.runtime.workspace import Workspace

pytest_plugins = ["browser", "workers"]

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=[HealthCheck.too_slow, HealthCheck.function_scoped_fixture],
)
settings.load_profile("seeded")


@pytest.fixture
def tiny_allowances(monkeypatch):
    """`memory` is then the room for data alone, and is never refused: "1MB" forces spilling."""
    of = Workspace.of

    def cramped(memory=None, tmp=None, workers=0):
        usual = of(None, tmp, workers)
        return usual if memory is None else Workspace(bytes_of(memory), usual.folder)

    monkeypatch.setattr(Workspace, "of", cramped)


@dataclass
class Finished:
    code: int
    out: str
    err: str

    @property
    def json(self):
        assert self.code == 0, self.err
        return json.loads(self.out)


@pytest.fixture
def run(capsys, monkeypatch):
    """Run a firth command in this process."""

    def run(*arguments, stdin=None):
        if stdin is not None:
            data = stdin.encode() if isinstance(stdin, str) else stdin
            monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(data), "utf-8"))
        # --threads sets this, and later tests must not inherit it.
        monkeypatch.setenv("POLARS_MAX_THREADS", "2")
        # And --memory these.
        monkeypatch.setenv("_RJEM_MALLOC_CONF", "")
        monkeypatch.setattr("firth.runtime.compiling._is_alone", False)
        capsys.readouterr()
        code = cli.run([str(argument) for argument in arguments])
        return Finished(code, *capsys.readouterr())

    return run
