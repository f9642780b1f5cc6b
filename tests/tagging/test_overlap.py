"""A test on the training documents says so."""

import json

import pytest

from firth import Tagger
from samples import topic_documents, write_lines

NOTE = "the tagger has learned from about 100% of these documents"


@pytest.mark.parametrize("method", ["linear", "pmi"])
@pytest.mark.parametrize("count", [150, 3000])
def test_the_training_file_is_noted_and_another_is_not(run, tmp_path, method, count):
    train, test = (
        write_lines(tmp_path / f"{seed}.jsonl", map(json.dumps, topic_documents(count, seed)))
        for seed in (0, 1)
    )
    Tagger.train(train, method=method).save(model := tmp_path / "tagger")
    assert NOTE in run("report", model, "--test", train, "-o", tmp_path / "report.html").err
    assert NOTE in run("tags", "evaluate", model, train).err
    assert run("tags", "evaluate", model, test).err == ""
