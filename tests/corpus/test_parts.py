"""Parts of a corpus, as a cluster's workers read them."""

import gzip
import json
from dataclasses import replace

import polars as pl
import pytest

from firth import read
from firth.corpus import parts
from firth.corpus.parts import Part, UnusualPart, parts_of
from samples import zipf_lines

LINES = [f"{line} café" for line in zipf_lines(300, 50, length=8)]
RECORDS = [json.dumps({"title": "T", "body": line}) for line in LINES]


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(parts, "_FEWEST_BYTES", 2000)


def texts(sources):
    return pl.concat(batch.select("title", "text") for each in sources for batch in each.batches())


@pytest.mark.parametrize(
    ("name", "contents", "is_cut"),
    [
        ("a.txt", "\n".join(LINES).encode(), True),
        ("a.txt", "\r\n\r\n".join(LINES).encode("utf-8-sig"), True),
        ("a.txt", "\n".join(f"__label__x {line}" for line in LINES).encode(), True),
        ("a.jsonl", "\n".join(RECORDS).encode(), True),
        ("a.txt", "\r".join(LINES).encode(), False),
        ("a.txt", "\n".join(LINES).encode("utf-16"), False),
        ("a.txt.gz", gzip.compress("\n".join(LINES).encode(), 0), False),
        ("a.csv", "\n".join(["text", *(f'"{line}\nmore"' for line in LINES)]).encode(), False),
    ],
    ids=range(8),
)
def test_the_parts_are_the_corpus(tmp_path, name, contents, is_cut):
    (file := tmp_path / name).write_bytes(contents)
    found = list(parts_of(read(file), 2))
    assert len(found) > 3 if is_cut else not isinstance(found[0], Part)
    assert texts(found).equals(texts([read(file)]))
    mixed = list(parts_of(read(file, ["in memory"], file), 2))
    assert isinstance(mixed[0], Part) and texts(mixed).equals(
        texts([read(file, ["in memory"], file)])
    )


@pytest.mark.parametrize("end", [["{broken"], [json.dumps({"text": "other"})] * 400])
def test_a_part_that_is_unlike_the_start_is_not_read_alone(tmp_path, end):
    (file := tmp_path / "a.jsonl").write_text("\n".join(RECORDS + end))
    last = list(parts_of(read(file, skip_bad_rows=True), 2))[-1]
    last = replace(last, warned=frozenset())
    with pytest.raises(UnusualPart):
        list(last.batches())


def test_a_worker_must_see_the_same_file(tmp_path):
    (file := tmp_path / "a.txt").write_text("\n".join(LINES), "utf-8")
    first = next(parts_of(read(file), 2))
    for change in (lambda: file.write_text("other"), file.unlink):
        change()
        with pytest.raises(UnusualPart):
            list(first.batches())


def test_lines_keep_their_numbers_past_the_first_batch(tmp_path):
    (file := tmp_path / "long.txt").write_text(("a" * 999 + "\n") * 5000)
    batches = list(read(file).batches())
    assert len(batches) > 1
    assert pl.concat(batches)["id"].to_list() == [str(number) for number in range(1, 5001)]
