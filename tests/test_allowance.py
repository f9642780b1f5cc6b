"""`--memory` is for the whole run, and a refusal names the least that does."""

import json
import re
import subprocess
import sys
from functools import partial

import polars as pl
import pytest

import firth
from firth import Counts, FirthError, Tagger, Tokenizer, Vectors
from firth.runtime.allowance import Need
from firth.runtime.workspace import Workspace
from firth.text.survey import Survey
from firth.vectors import compare, trend
from samples import rare_words, topic_documents, write_lines, zipf_lines

pytestmark = pytest.mark.filterwarnings("ignore::firth.FirthWarning")

LINES = zipf_lines(300, 60)
TAGGED = topic_documents()
SIDED = [
    {"text": f"green tea {text}", "side": "ab"[at % 2], "size": "xyz"[at % 3]}
    for at, text in enumerate(LINES)
]
GB = 10**9


def least_for(call):
    with pytest.raises(FirthError, match="Raise `memory` to") as refusal:
        call(memory="1MB")
    return int(re.search(r"to (\d+)MB", str(refusal.value))[1])


@pytest.fixture(autouse=True)
def usual_allocator(monkeypatch):
    """It would stay as it was set, and slow the later tests."""
    monkeypatch.setattr("firth.runtime.workspace.return_freed_arrays", lambda room: None)


def compare_saved(**options):
    vectors = Vectors(["a", "b", "c"], [[1, 0], [0, 1], [1, 1]])
    return compare(vectors, vectors, **options)


CALLS = {
    "counts": partial(Counts.build, LINES, phrases=True),
    "vectors": partial(Vectors.train, LINES, method="svd", dim=8, bootstrap=2),
    "from counts": lambda **given: Vectors.train(Counts.build(LINES), method="svd", dim=8, **given),
    "compare": partial(compare, SIDED, by="side"),
    "compare saved": compare_saved,
    "trend": partial(trend, SIDED, "w1", by="side"),
    "linear": partial(Tagger.train, TAGGED),
    "pmi": partial(Tagger.train, TAGGED, method="pmi"),
    "columns": lambda **given: Tagger.train(
        firth.read(SIDED, tag_field=["side", "size"]), method="pmi", **given
    ),
    "update": lambda **given: Tagger.train(TAGGED[::2], method="pmi").update(TAGGED, **given),
    "audit": partial(Tagger.audit, TAGGED, method="pmi", folds=2),
    "discover": partial(Tagger.discover, LINES[:40]),
}


@pytest.mark.parametrize("name", CALLS)
def test_a_refusal_names_the_least_that_does(name):
    least = least_for(call := CALLS[name])
    with pytest.raises(FirthError, match=f"needs {least}MB"):
        call(memory=f"{least - 10}MB")
    call(memory=f"{least}MB")


@pytest.mark.parametrize("call", [Counts.build, Tagger.train, Tagger.discover])
def test_a_long_document_is_named_as_the_cause(call):
    long = {"text": "green tea " * 2_000_000, "tags": ["tea"]}
    with pytest.raises(FirthError, match=r"(longest document|Finding the themes) would take"):
        call([*TAGGED, long], memory="500MB")


@pytest.mark.parametrize(
    "call", [Counts.build, Tagger.train, Tagger.discover, partial(compare, by="side")]
)
def test_a_file_that_is_read_whole_counts_with_its_unused_columns(call, tmp_path):
    rows = [row | {"tags": row["size"], "picture": "0" * 100_000} for row in SIDED]
    (tmp_path / "rows.json").write_text(json.dumps(rows))
    write_lines(tmp_path / "rows.jsonl", map(json.dumps, rows))
    whole, by_line = (
        least_for(partial(call, firth.read(tmp_path / name, text_field="text")))
        for name in ("rows.json", "rows.jsonl")
    )
    assert whole - by_line == pytest.approx(200, abs=10)


def test_unused_labels_are_named_as_the_cause():
    labels = {f"id{n}": f"{'a long name ' * 8} {n}" for n in range(30_000)}
    with pytest.raises(FirthError, match="labels that no document has would take"):
        Tagger.train(TAGGED, labels=labels, memory="600MB")


def test_each_local_worker_counts():
    with pytest.raises(FirthError, match=r"workers.*fewer with `threads`"):
        Workspace.of("1GB", workers=4).beside()
    assert 5 * Workspace.of("4GB", workers=4).memory < Workspace.of("4GB").memory


def test_the_default_yields_to_a_job_that_fits_in_what_is_free(monkeypatch):
    monkeypatch.setattr("firth.runtime.allowance.free_memory", lambda: 4 * GB)
    roomy = Workspace.of()
    assert 0 < roomy.beside(Need(3.9 * GB, "It", "shrink it")).memory < roomy.memory < 2 * GB
    with pytest.raises(FirthError, match=r"only 4\.0 GB is free\. It would take about 9\.0 GB"):
        roomy.beside(Need(9 * GB, "It", "shrink it"))


def test_a_survey_is_the_same_for_any_batches_and_sees_distinct_words():
    rows = pl.DataFrame({"title": "", "text": rare_words(240_000)})
    survey = Survey.of_all([rows])
    assert survey == Survey.of_all(rows.iter_slices(777))
    assert (survey.documents, survey.size) == (20_000, rows["text"].str.len_bytes().sum())
    words = survey.words(Tokenizer())
    assert words.distinct == pytest.approx(240_000, rel=0.05) and words.seen(5) < 100


@pytest.mark.skipif(sys.platform != "linux", reason="It reads the peak from /proc.")
def test_a_count_of_a_million_distinct_words_keeps_to_the_least_allowance(tmp_path):
    file = write_lines(tmp_path / "text.txt", [*LINES, *rare_words(1_200_000)])
    program = (
        "import firth, sys; firth.Counts.build(sys.argv[1], memory='480MB', threads=2);"
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    assert 1024 * int(subprocess.check_output([sys.executable, "-c", program, file])) < 1.1 * 480e6
