"""A file that is read in parts gives what a reading from its start gives."""

import gzip

import polars as pl
import pytest

from corpus.cuts import CUT, LINES, cut_small, text
from firth import FirthError, read
from firth.corpus.corpus import latest_pass, skipped_rows
from firth.corpus.parts.batches import SharedPass
from firth.errors import collected_notes
from firth.runtime.parallel import Pool


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    cut_small(monkeypatch)


def outcome(corpus, batches):
    with collected_notes() as notes:
        try:
            rows = pl.concat(batches, how="vertical_relaxed").rows()
        except FirthError as error:
            return str(error)
    return rows, sorted(notes), skipped_rows(corpus), latest_pass(corpus)[0].detected


def compare(*sources, **options):
    """Returns how many parts there were."""
    whole, cut = read(*sources, **options), read(*sources, **options)
    with Pool(2) as pool:
        reading = SharedPass(cut, pool, keep_places=True)
        found = outcome(cut, (batch.get() for batch in reading))
    assert found == outcome(whole, whole.batches(keep_places=True))
    return len(reading._heights)


@pytest.mark.parametrize("name", CUT)
def test_the_parts_are_the_file(tmp_path, name):
    (file := tmp_path / name).write_bytes(CUT[name])
    assert compare(file, skip_bad_rows=True) > 5
    compare(file)  # which stops at the same line


def test_an_encoding_is_not_told_from_the_last_line_of_a_part_alone(tmp_path, monkeypatch):
    start = text([*LINES[:600], "a damaged caf\xe9", ""], encoding="cp1252")
    monkeypatch.setattr("firth.corpus.parts.spans.PART_BYTES", len(start) - 2)
    (file := tmp_path / "a.txt").write_bytes(start + text(["crème brûlée"] * 300))
    with Pool(1) as pool, collected_notes():
        batches = [batch.get() for batch in SharedPass(read(file, skip_bad_rows=True), pool)]
    assert batches[-1]["text"][-1] == "crème brûlée"


def test_the_parts_of_a_parquet_file(tmp_path):
    frame = pl.DataFrame({"text": LINES, "shelf": [n % 3 for n in range(900)]})
    frame.write_parquet(file := tmp_path / "a.parquet", row_group_size=100)
    assert compare(file) > 5
    assert compare(file, where="shelf=1") > 5


@pytest.mark.parametrize(
    "contents",
    [text(LINES, "\r"), text(LINES, encoding="utf-16"), gzip.compress(text(LINES), 0)],
    ids=["CR", "UTF-16", "gzip"],
)
def test_what_cannot_be_cut_is_read_whole(tmp_path, contents):
    (file := tmp_path / "a.txt").write_bytes(contents)
    assert compare(file) == 0


def test_each_of_several_inputs_numbers_its_own_rows(tmp_path):
    for name in ("plain.csv", "gaps.jsonl"):
        (tmp_path / name).write_bytes(CUT[name])
    files = tmp_path / "plain.csv", tmp_path / "gaps.jsonl"
    assert compare(*files, ["in memory"], files[0], skip_bad_rows=True) > 15


def test_a_file_must_not_change(tmp_path):
    (file := tmp_path / "a.txt").write_bytes(CUT["plain.txt"])
    with Pool(1) as pool:
        batches = iter(SharedPass(read(file), pool))
        next(batches)
        file.write_text("other")
        with pytest.raises(FirthError, match="changed while"):
            list(batches)


def test_lines_keep_their_numbers_past_the_first_batch(tmp_path):
    (file := tmp_path / "long.txt").write_text(("a" * 99 + "\n") * 500)
    batches = list(read(file).batches())
    assert len(batches) > 1
    assert pl.concat(batches)["id"].to_list() == [str(number) for number in range(1, 501)]
