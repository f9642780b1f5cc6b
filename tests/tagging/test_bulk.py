"""`apply` and `suggest --input` on a file that is read in parts, by threads or by a cluster."""

import gzip
from datetime import date

import polars as pl
import pytest

from corpus.cuts import CUT, cut_small
from encoders import bag_of_embeddings
from firth import FirthError, Tagger, read
from firth.corpus import writing
from firth.errors import collected_notes
from tagging.samples import overlapping, write_jsonl
from workers import exit_codes, kill_a_worker_once

pytestmark = pytest.mark.filterwarnings("ignore::firth.FirthWarning")

TRUE = [each | {"id": f"r{at}"} for at, each in enumerate(overlapping(900, 1))]
ROWS = pl.DataFrame(
    {
        "text": [each["text"] for each in TRUE],
        "tags": [each["tags"][0] if at % 9 == 0 else None for at, each in enumerate(TRUE)],
    }
)


@pytest.fixture(scope="module")
def tagger():
    return Tagger.train(overlapping(600, 0))


@pytest.fixture(scope="module")
def of_columns():
    rows = [
        {"text": each["text"], "area": each["tags"][0], "size": f"s{len(each['text']) // 20}"}
        for each in overlapping(200, 0)
    ]
    return Tagger.train(read(rows, tag_field=["area", "size"]))


def applied(tagger, source, output, reading=None, **options):
    """The file, the figures and the warnings."""
    with collected_notes() as notes:
        corpus = read(source, **reading or {})
        result = tagger.apply(corpus, output=output, precision=0.7, **options)
    return output.read_bytes(), result.to_json(), notes


@pytest.fixture
def compare(monkeypatch, tmp_path):
    """Apply to the whole file and then to its parts. Returns the two outputs' paths."""

    def compare(tagger, source, reading=None, **options):
        outputs = [tmp_path / f"{name}-{source.name}" for name in ("whole", "cut")]
        _, figures, notes = applied(tagger, source, outputs[0], reading, **options)
        with monkeypatch.context() as patch:
            cut_small(patch, 4000)
            patch.delattr(writing, "write_extended")
            _, own, own_notes = applied(tagger, source, outputs[1], reading, **options)
        assert own_notes == notes
        for name in ("accept", "review", "kept", "edited", "filled", "per_tag", "unfamiliar_share"):
            assert own[name] == figures[name]
        assert own["expected_precision"] == pytest.approx(figures["expected_precision"])
        return outputs

    return compare


@pytest.mark.parametrize(
    "name",
    ["gaps.jsonl", "plain.csv", "late accents.csv", "strays.csv", "long cell.csv", "last cell.csv"],
)
def test_parts_are_copied_as_the_whole_file_is(tagger, tmp_path, compare, name):
    (file := tmp_path / name).write_bytes(CUT[name])
    whole, cut = compare(tagger, file, {"skip_bad_rows": True})
    assert cut.read_bytes() == whole.read_bytes()


def test_a_second_round_in_parts(tagger, tmp_path, compare):
    ROWS.write_csv(file := tmp_path / "in.csv", include_bom=True)
    whole, cut = compare(tagger, file, fill=True)
    assert cut.read_bytes() == whole.read_bytes()
    head, found, rest = cut.read_bytes().rpartition(b",review,")
    assert found and b",filled," in head
    file.write_bytes(head + b",accept," + rest)
    whole, cut = compare(tagger, file, fill=True)
    assert cut.read_bytes() == whole.read_bytes()


def test_several_columns_in_parts(of_columns, tmp_path, compare):
    ROWS.rename({"tags": "area"}).write_ndjson(file := tmp_path / "in.jsonl")
    whole, cut = compare(of_columns, file, fill=True)
    assert cut.read_bytes() == whole.read_bytes()


def test_the_parts_of_a_parquet_file_are_joined(tagger, tmp_path, compare):
    frame = ROWS.with_columns(
        day=date(2020, 1, 2),
        shelf=(pl.int_range(pl.len()) // 100).cast(pl.String).cast(pl.Categorical),
        **{f"n{at}": pl.struct(a=pl.int_range(pl.len()) - at, b=True) for at in range(9)},
    )
    frame.write_parquet(file := tmp_path / "in.parquet", metadata={"source": "desk"})
    whole, cut = compare(tagger, file, fill=True)
    assert pl.read_parquet(cut).equals(pl.read_parquet(whole))
    assert pl.read_parquet_metadata(cut) == pl.read_parquet_metadata(whole)
    assert pl.scan_parquet(cut).filter(shelf="8").select(pl.len()).collect().item() == 100


def test_a_parquet_column_that_must_grow_is_written_whole(tagger, tmp_path, monkeypatch):
    first = ROWS["tags"][0]
    tags = pl.when(pl.col("tags") == first).then("tags").cast(pl.Enum([first]))
    ROWS.with_columns(tags).write_parquet(file := tmp_path / "in.parquet")
    cut_small(monkeypatch, 4000)
    result = tagger.apply(file, output=tmp_path / "out.parquet", precision=0.7, fill=True)
    found = pl.read_parquet(tmp_path / "out.parquet")["tags"]
    assert found.count() == result.filled + result.kept and found.n_unique() > 3


def test_a_cluster_gives_what_threads_give(tagger, of_columns, tmp_path, running, monkeypatch, run):
    cut_small(monkeypatch, 8000)
    (shared := tmp_path / "shared").mkdir()
    address, workers = running
    ROWS.write_csv(table := tmp_path / "in.csv")
    ROWS.write_parquet(parquet := tmp_path / "in.parquet")
    (packed := tmp_path / "in.csv.gz").write_bytes(gzip.compress(table.read_bytes()))
    (broken := tmp_path / "gaps.jsonl").write_bytes(CUT["gaps.jsonl"])
    bare = write_jsonl(tmp_path / "bare.jsonl", [each | {"tags": []} for each in TRUE])
    vectors = {f"w{at}": [1, at / 30, at % 6 / 6] for at in range(70)}
    encoded = Tagger.train(overlapping(100, 0), encoder=bag_of_embeddings(tmp_path / "e", vectors))

    def check(own, source, suffix, reading=None, **options):
        output = tmp_path / f"out.{suffix}"
        alone = applied(own, source, output, reading, **options)
        assert (
            applied(own, source, output, reading, cluster=address, tmp=shared, **options) == alone
        )

    check(tagger, parquet, "parquet", fill=True)
    check(tagger, packed, "csv")
    check(tagger, table, "jsonl")
    check(tagger, broken, "jsonl", {"skip_bad_rows": True})
    check(tagger, bare, "jsonl", checked=TRUE[::6])
    check(of_columns, table, "csv")
    check(encoded, table, "csv")
    with pytest.raises(FirthError, match="line 702: it is not valid JSON"):
        tagger.apply(broken, output=tmp_path / "none.jsonl", cluster=address, tmp=shared)

    many = list(tagger.suggest_many(table, cluster=address, tmp=shared))
    assert many == list(tagger.suggest_many(ROWS))
    tagger.save(model := tmp_path / "tagger.firth")
    for flags in (["--json", "-k", 2], []):
        command = "tags", "suggest", model, "--input", "-", "--format", "csv", *flags
        alone = run(*command, stdin=table.read_bytes()).out
        assert alone.count("\n") == ROWS.height
        flags = "--cluster", address, "--tmp", shared
        assert run(*command, *flags, stdin=table.read_bytes()).out == alone

    kill_a_worker_once(address, shared, "kept-*")
    check(tagger, table, "csv", fill=True)
    assert exit_codes(workers) == {9, None} and not list(shared.iterdir())


def test_one_text_needs_no_cluster(run):
    result = run("tags", "suggest", "tagger.firth", "tea", "--cluster", "local")
    assert result.code == 2 and "Give --input" in result.err
