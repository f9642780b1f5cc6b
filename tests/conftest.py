import io
import json
from dataclasses import dataclass

import pytest
from hypothesis import HealthCheck, settings

from firth import cli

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
        capsys.readouterr()
        code = cli.run([str(argument) for argument in arguments])
        return Finished(code, *capsys.readouterr())

    return run
