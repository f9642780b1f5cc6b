"""The command as a whole: its imports, its demo, its terminal and its signals."""

import json
import os
import signal
import subprocess
import sys

import pytest

from firth import Counts, Tagger, Vectors
from firth.cli.demo.data import scipy_docstrings
from samples import topic_documents, topic_lines, write_lines, zipf_lines

HEAVY = {"numba", "scipy", "sklearn", "plotly"}


def imported(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "firth", *map(str, arguments)]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    return {line.split("|")[-1].strip().split(".")[0] for line in lines}


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    Tagger.train(topic_documents()).save(folder / "tagger")
    Counts.build(topic_lines(), output=folder / "counts")
    Vectors.train(topic_lines(), dim=8).save(folder / "vectors")
    return folder


def test_help_imports_nothing_heavy():
    modules = imported("--help")
    assert "typer" in modules and not modules & {*HEAVY, "polars", "numpy"}


@pytest.mark.parametrize("command", ["", "tags", "tags train", "info"])
def test_help_shows_a_switch_with_no_value(run, command):
    shown = run(*command.split(), "--help").out
    assert "--help" in shown and "bool" not in shown


def test_asking_a_model_imports_nothing_heavy(models):
    for command in (
        ("tags", "suggest", models / "tagger", "green tea", "--explain"),
        ("counts", "ratios", models / "counts", "tea", "bread"),
        ("vectors", "similar", models / "vectors", "tea"),
    ):
        modules = imported(*command)
        needed = {"scipy"} if "ratios" in command else set()  # for the intervals
        assert "numpy" in modules and not modules & (HEAVY - needed)


@pytest.mark.parametrize(
    ("kind", "facts"),
    [
        ("tagger", {"version": 4, "tags": 3, "documents": 150}),
        ("counts", {"version": 1, "words": 29}),
        ("vectors", {"version": 1, "dim": 8}),
    ],
)
def test_info(run, models, kind, facts):
    found = run("info", models / kind, "--json").json
    assert found.items() >= {"kind": kind, **facts}.items() and found["bytes"] > 0
    assert "tokenizer.rules" in run("info", models / kind).out


def test_info_on_other_files(run, tmp_path):
    assert "no such file" in run("info", tmp_path / "missing").err
    result = run("info", write_lines(tmp_path / "notes", ["just some notes"]))
    assert result.code == 2 and "is not a tagger, counts or vectors" in result.err


def test_words_cannot_act_on_the_terminal(run, tmp_path):
    word = "\x1b]0;title\x07\x9b[bold]\u202e"
    Vectors([word, "plain"], [[1, 0], [1, 1]]).save(tmp_path / "vectors")
    printed = run("vectors", "similar", tmp_path / "vectors", "plain").out
    assert r"\x1b]0;title\x07\x9b[bold]\u202e" in printed
    assert (
        run("vectors", "similar", tmp_path / "vectors", "plain", "--json").json[0]["word"] == word
    )


@pytest.mark.parametrize("name", ["plain", "\x1b[2J", "\x7f", "\x9b\u202eé"])
def test_ids_in_json_lines_cannot_act_on_the_terminal(run, models, name):
    line = json.dumps({"id": f"a{name}b", "text": "green tea"})
    result = run("tags", "suggest", models / "tagger", "--input", "-", "--json", stdin=line)
    assert result.json["id"] == f"a{name}b"
    assert result.out.isascii() and result.out[:-1].isprintable()


def test_the_demos_text_does_not_give_its_tags_away():
    documents = scipy_docstrings()
    assert len(documents) > 1000
    assert not [d["id"] for d in documents if f"scipy.{d['tags'][0]}" in d["text"]]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_terminal_gets_a_bar_and_a_signal_leaves_no_file(tmp_path, number):
    ours, theirs = os.openpty()
    text = write_lines(tmp_path / "text.txt", zipf_lines(300, 300))
    options = "--method", "glove", "--dim", "8", "--epochs", "100000"
    process = subprocess.Popen(
        [sys.executable, "-m", "firth", "vectors", "train", text, "-o", tmp_path / "out", *options],
        stderr=theirs,
        env=os.environ | {"TERM": "xterm"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    os.close(theirs)
    shown = b""
    while b"k pairs" not in shown and b"M pairs" not in shown:
        shown += os.read(ours, 4096)
    process.send_signal(number)
    assert process.wait(60) == 128 + number
    os.close(ours)
    assert b"Training" in shown and b"/s" in shown and [*tmp_path.iterdir()] == [text]


def buffered(*arguments, **streams):
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONUNBUFFERED"}
    command = [sys.executable, "-m", "firth", *map(str, arguments)]
    return subprocess.run(command, env=environment, text=True, check=False, **streams)


@pytest.mark.parametrize("lines", [1, 2000])
def test_a_closed_pipe_ends_the_command_quietly(models, tmp_path, lines):
    text = write_lines(tmp_path / "text.txt", ["green tea"] * lines)
    reader, writer = os.pipe()
    os.close(reader)
    command = "tags", "suggest", models / "tagger", "--input", text, "--json"
    result = buffered(*command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (result.returncode, result.stderr) == (1, "")


def test_standard_output_that_cannot_be_written(tmp_path):
    with write_lines(tmp_path / "out", []).open() as read_only:
        result = buffered("--version", stdout=read_only, stderr=subprocess.PIPE)
    assert result.returncode == 2
    assert result.stderr == "Error: standard output can't be written: Bad file descriptor.\n"


def test_closed_standard_streams(run, monkeypatch):
    monkeypatch.setattr("sys.stdin", None)
    assert "standard input is closed" in run("corpus", "info", "-").err
    monkeypatch.setattr("sys.stderr", None)
    result = run("corpus", "info", "-", "--json")
    assert (result.code, result.out) == (2, "")
