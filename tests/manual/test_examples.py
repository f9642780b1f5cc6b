"""The manual's examples run as written. The tutorials and the README get no file but the demo's."""

import contextlib
import io
import shutil
from pathlib import Path
from pkgutil import resolve_name
from typing import get_args

import pytest
import typer

import firth
import rehearsal
from firth import cli
from firth.runtime import compiling
from firth.runtime.compiling import ahead
from manual import stand_ins
from manual.examples import BLOCK, Reader, check_options

ROOT = Path(__file__).parents[2]
FROM_NOTHING = [ROOT / "README.md", *sorted(ROOT.glob("docs/tutorials/*.md"))]
TOPICS = [page for page in sorted(ROOT.glob("docs/*.md")) if BLOCK.search(page.read_text("utf-8"))]

pytestmark = pytest.mark.filterwarnings("ignore::firth.FirthWarning")


@pytest.fixture(autouse=True)
def no_kernel_that_warmup_lacks(heard):
    yield
    listed = [(each.name, each.arguments) for each in ahead.entries(get_args(compiling.Job))]
    lacking = [each for each in heard if (each.name, each.arguments) not in listed]
    heard.clear()
    assert not lacking, "Add such a call to tests/rehearsal.py, and run that."


@pytest.fixture(scope="module")
def heard():
    """The kernels that the examples call. Those that earlier tests loaded are loaded again."""
    for name in {each.name for each in ahead.entries(get_args(compiling.Job)) if not each.widths}:
        resolve_name(name)._reset_overloads()
    with rehearsal.watching((entries := []).append):
        yield entries


@pytest.fixture(scope="module")
def demo(heard, tmp_path_factory):
    """Its folder, and what it printed."""
    folder = tmp_path_factory.mktemp("demo") / "firth-demo"
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        assert cli.run(["demo", "-o", str(folder)]) == 0
    return folder, printed.getvalue()


@pytest.fixture(scope="module")
def own_files(tmp_path_factory):
    stand_ins.write_files(folder := tmp_path_factory.mktemp("own"))
    return folder


@pytest.fixture
def reader(run, monkeypatch, tmp_path, demo):
    monkeypatch.chdir(tmp_path)
    return Reader(run, monkeypatch, demo[0])


@pytest.mark.parametrize("page", FROM_NOTHING, ids=lambda page: page.stem)
def test_a_newcomer_can_follow(page, reader):
    reader.follow(page.read_text("utf-8"))


@pytest.mark.parametrize("page", TOPICS, ids=lambda page: page.stem)
def test_a_topics_examples_run(page, reader, own_files):
    shutil.copytree(own_files, ".", dirs_exist_ok=True)
    reader.follow(page.read_text("utf-8"))


def test_a_wrong_example_fails(reader):
    with pytest.raises(AssertionError):
        reader.follow("```sh\nfirth info missing.firth\n```")
    with pytest.raises(typer.TyperException):
        check_options(["tags", "train", "a.csv", "-o", "b", "--no-such-option"])


def test_a_stale_figure_fails_unless_its_block_varies(reader):
    Path("tea.txt").write_text("green tea\n" * 30)
    block = "```console\n$ firth corpus info tea.txt\ndocuments  {}\n...\n```"
    reader.follow(block.format(30))
    reader.follow("<!-- varies: by chance -->\n" + block.format(31))
    with pytest.raises(AssertionError):
        reader.follow(block.format(31))


def test_the_demo_leaves_less_to_review_after_its_round_of_tagging(demo):
    lines = [line.split() for line in demo[1].splitlines() if "are left to review" in line]
    before, after = (int(words[-5]) for words in lines)
    assert after < before


def test_the_demos_models_and_suggested_commands_work(demo, reader):
    folder, printed = demo
    tagger = firth.Tagger.load(folder / "tagger.firth")
    assert tagger.suggest("Design a low-pass filter")[0].tag == "signal"
    assert len(firth.Vectors.load(folder / "vectors.firth")) > 2000
    assert (folder / "report.html").stat().st_size > 1_000_000
    suggested = [line for line in printed.splitlines() if line.startswith("  firth ")]
    assert len(suggested) == 5
    reader.follow("\n".join(["```sh", *suggested, "```"]))
