"""Windows, simulated on Linux: its name, its code page, and the errors that it gives."""

import errno
import os
import subprocess
import sys
import tempfile
from pathlib import Path
from types import SimpleNamespace

import pytest

from firth import FirthError, Vectors
from firth.runtime.workspace import Workspace
from firth.storage import check_output
from samples import write_lines

STORED = Path(__file__).parents[1] / "fixtures" / "version-1"
PROGRAM = """
import errno, os, sys, types
import firth.cli

def write(*arguments, write=os.write):
    try:
        return write(*arguments)
    except BrokenPipeError:
        raise OSError(errno.EINVAL, "Invalid argument") from None

class Windows(types.ModuleType):
    platform = "win32"
    def __getattr__(self, name):
        return getattr(sys, name)

os.write, firth.cli.sys = write, Windows("sys")
sys.stdout.reconfigure(encoding="cp1252")
sys.stderr.reconfigure(encoding="cp1252")
firth.cli.main()
"""


@pytest.fixture
def windows(monkeypatch, tmp_path):
    """Only for firth's own modules: libraries would look for Windows' own calls."""
    monkeypatch.chdir(tmp_path)
    for module in ("firth.cli.flags", "firth.runtime.printable"):
        monkeypatch.setattr(f"{module}.sys", SimpleNamespace(platform="win32"))


def command(*arguments, **streams):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONIOENCODING"}
    line = [sys.executable, "-c", PROGRAM, *map(str, arguments)]
    return subprocess.run(line, env=environment, stderr=subprocess.PIPE, check=False, **streams)


def test_patterns_are_expanded_in_paths_and_nowhere_else(run, windows):
    for name in ("b.txt", "a.txt", "[a].txt"):
        write_lines(Path(name), ["green tea"])
    inputs = run("corpus", "info", "?.txt", "[a].txt", "--json").json["inputs"]
    assert [each["name"] for each in inputs] == ["a.txt", "b.txt", "[a].txt"]
    suggest = "tags", "suggest", STORED / "linear.firth"
    assert len(run(*suggest, "--input", "*.txt", "--json").out.splitlines()) == 3
    assert run(*suggest, "*", "--json").code == 0
    assert "*.csv: there is no such file" in run("corpus", "info", "*.csv").err


@pytest.mark.parametrize(
    ("name", "quoted"), [("my tagger", '"my tagger"'), ("R&D", '"R&D"'), ("a\\b", "a\\b")]
)
def test_a_suggested_command_is_quoted_for_windows(run, windows, name, quoted):
    write_lines(Path("posts.txt"), ["__label__tea green leaves", "__label__bread rye dough"])
    printed = run("tags", "train", "posts.txt", "--method", "pmi", "-o", name).out
    assert f"firth tags suggest {quoted} " in printed


def test_redirected_output_is_utf_8(tmp_path):
    Vectors(["tea", "чай"], [[1, 0], [1, 1]]).save(vectors := tmp_path / "vectors")
    assert "чай" in command("vectors", "similar", vectors, "tea", stdout=-1).stdout.decode()
    assert "хлеб" in command("vectors", "similar", vectors, "хлеб").stderr.decode()


@pytest.mark.parametrize("lines", [1, 2000])
def test_a_closed_pipe_ends_the_command_quietly(tmp_path, lines):
    text = write_lines(tmp_path / "text.txt", ["green tea"] * lines)
    reader, writer = os.pipe()
    os.close(reader)
    result = command("tags", "suggest", STORED / "linear.firth", "--input", text, stdout=writer)
    os.close(writer)
    assert (result.returncode, result.stderr) == (1, b"")


@pytest.mark.parametrize(
    "check", [lambda folder: check_output(folder / "out"), lambda folder: Workspace.of(tmp=folder)]
)
def test_an_unwritable_folder_is_tried_once(tmp_path, monkeypatch, check):
    """Windows calls every folder writable, so `tempfile` takes a refusal for a name in use."""
    tries = []

    def refuse(path, *_, **__):
        tries.append(path)
        raise PermissionError(errno.EACCES, "Access is denied", path)

    nt = SimpleNamespace(**vars(os) | {"name": "nt", "open": refuse})
    with monkeypatch.context() as patch, pytest.raises(FirthError, match="Access is denied"):
        patch.setattr(tempfile, "_os", nt)
        patch.setattr(tempfile, "TMP_MAX", 100)
        patch.setattr(os, "open", refuse)
        check(tmp_path)
    assert len(tries) == 1
