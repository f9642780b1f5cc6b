"""Two runs that change one stored model take turns, and neither's work is lost."""

import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from firth import Counts, Tagger, Vectors
from firth.storage import locked
from samples import topic_documents, topic_lines, write_lines


def at_once(model, *commands):
    """Each has started, and says that it waits, before any may go on."""
    with locked(model):
        lines = ([sys.executable, "-m", "firth", *map(str, c), "-o", model] for c in commands)
        runs = [subprocess.Popen(line, stderr=subprocess.PIPE, text=True) for line in lines]
        notes = [each.stderr.readline() for each in runs]
    errors = [each.communicate(timeout=600)[1] for each in runs]
    assert [each.returncode for each in runs] == [0] * len(runs), errors
    assert all("is being changed by another run" in note for note in notes)
    assert not list(model.parent.glob(".*"))


def test_two_updates(tmp_path):
    Tagger.train(topic_documents(), method="pmi").save(model := tmp_path / "tagger")
    files = [
        write_lines(tmp_path / f"{tag}.jsonl", [json.dumps({"text": "brew yeast", "tags": [tag]})])
        for tag in ("beer", "cider")
    ]
    at_once(model, *(("tags", "update", model, file) for file in files))
    assert {"beer", "cider"} < set(Tagger.load(model).tags)


def test_two_merges(tmp_path):
    (counts := Counts.build(topic_lines())).save(total := tmp_path / "total")
    counts.save(new := tmp_path / "new")
    at_once(total, *[("counts", "merge", total, new)] * 2)
    assert Counts.load(total).tokens == 3 * counts.tokens


def test_two_adaptations(tmp_path):
    Vectors(["tea", "oven"], [[1, 0], [0, 1]]).save(model := tmp_path / "vectors")
    files = [write_lines(tmp_path / f"{w}.txt", [f"tea {w} oven"] * 9) for w in ("beer", "cider")]
    at_once(model, *(("vectors", "train", file, "--init", model) for file in files))
    assert {"beer", "cider"} < set(Vectors.load(model))


@pytest.mark.filterwarnings("ignore::firth.FirthWarning")
def test_removing_the_lock_file_lets_no_two_in(tmp_path):
    (file := tmp_path / "count").write_text("0")

    def add(_):
        with locked(file):
            file.write_text(str(int(file.read_text()) + 1))

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(add, range(200)))
    assert file.read_text() == "200"
