"""Files that a release stored must open, and answer the same, in every later one.

They were made from `samples.topic_documents()`. Never make them again: add a folder for each new
format version.
"""

import json
import shutil
from pathlib import Path

import pytest

from firth import Counts, Tagger, Vectors
from samples import topic_documents, topic_lines

FOLDER = Path(__file__).parents[1] / "fixtures" / "version-1"
TEXT = "Steep the <b>oolong</b> leaves, then knead the dough."


def answers(folder):
    found = {}
    for name in ("linear", "linear-with-vectors", "pmi"):
        tagger = Tagger.load(folder / f"{name}.firth")
        for title in (None, "A comet"):
            for each in tagger.suggest(TEXT, title=title):
                found[f"{name}, title {title}: {each.tag}"] = each.score
        found[f"{name}: PMI"] = tagger.table("kettle")["tea"]
    [ratio] = Counts.load(folder / "counts").ratios("tea", "bread", ["the"])
    vectors = Vectors.load(folder / "vectors.firth")
    found |= {"ratio": ratio.log_ratio, "snapshots": float(vectors.snapshots.matrices.sum())}
    return found | {f"near tea: {word}": cosine for word, cosine in vectors.similar("tea", 3)}


def test_stored_models_answer_as_they_did():
    expected = json.loads((FOLDER / "answers.json").read_text())
    assert answers(FOLDER) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("name", ["linear", "linear-with-vectors", "pmi"])
def test_stored_taggers_can_be_updated(name):
    assert Tagger.load(FOLDER / f"{name}.firth").update(topic_documents(30, 1)).documents == 180


def test_a_stored_checkpoint_goes_on(tmp_path):
    checkpoint = shutil.copy(FOLDER / "checkpoint.firth", tmp_path)
    options = {"method": "glove", "dim": 8, "x_max": 10, "learning_rate": 0.05, "window": 10}
    with pytest.warns(match="from epoch 2"):
        vectors = Vectors.train(topic_lines(), epochs=3, checkpoint=checkpoint, **options)
    assert vectors.loss == sorted(vectors.loss, reverse=True) and len(vectors.loss) == 3


def test_a_stored_checkpoint_of_a_blend_keeps_its_subsampling_and_its_steps(tmp_path):
    checkpoint = shutil.copy(FOLDER / "blend-checkpoint.firth", tmp_path)
    for epochs in (3, 4):  # the second goes on from what this release saved
        with pytest.warns(match=f"from epoch {epochs - 1}"):
            vectors = Vectors.train(topic_lines(), dim=8, epochs=epochs, checkpoint=checkpoint)
    assert vectors.loss == pytest.approx([1.351529, 0.144124, 0.061915, 0.045935], rel=1e-4)
