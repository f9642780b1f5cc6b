"""`apply` and `suggest --input` on a file that is read in parts, by threads or by a cluster."""

import gzip
import os
import signal
from datetime import date
from threading import Event

import polars as pl
import pytest

from corpus.cuts import CUT, cut_small
from encoders import bag_of_embeddings
from firth import FirthError, Tagger, read
from firth.corpus import writing
from firth.errors import collected_notes
from firth.tagging.deciding.applying import Applier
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


def test_a_part_is_read_again_with_the_fields_that_it_first_had(tagger, tmp_path, monkeypatch):
    """The new key makes the reader choose again, and by then `extra` holds running text."""
    early = [{"title": each["text"], "extra": "none"} for each in TRUE]
    sentence = "This is a sentence, and it is about the tea that we drink on day {}."
    late = [{"title": "Late", "extra": sentence.format(day), "shelf": 1} for day in range(200)]
    cut_small(monkeypatch, 4000)
    result = tagger.apply(
        write_jsonl(tmp_path / "a.jsonl", early + late), output=tmp_path / "b.jsonl"
    )
    assert result.accept + result.review == 1100


@pytest.mark.parametrize("is_cut", [False, True])
def test_a_file_must_not_change_between_the_readings(tagger, tmp_path, monkeypatch, is_cut):
    ROWS.with_columns(shelf=pl.lit("a")).write_csv(file := tmp_path / "in.csv")
    (output := tmp_path / "out.csv").write_text("earlier")
    lines, score = file.read_bytes().splitlines(keepends=True), Applier.score
    if is_cut:  # Its size stays, which doesn't show that its lines still end at the cuts.
        cut_small(monkeypatch, 4000)
        lines[1] = lines[1].replace(b",a\n", b",b\n")
    else:
        del lines[-100:]

    def score_and_change(*arguments):
        score(*arguments)
        file.write_bytes(b"".join(lines))
        os.utime(file, (1, 1))

    monkeypatch.setattr(Applier, "score", score_and_change)
    with pytest.raises(FirthError, match="changed while it was being read"):
        tagger.apply(file, output=output)
    assert output.read_text() == "earlier" and len(list(tmp_path.iterdir())) == 2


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
    assert pl.read_parquet_metadata(cut)["source"] == "desk"
    whole, cut = compare(tagger, file, {"where": "shelf=4"})  # Most parts then have no document.
    assert pl.read_parquet(cut).equals(pl.read_parquet(whole))


def test_a_parquet_column_grows_by_the_tags_of_all_parts(tagger, tmp_path, monkeypatch):
    first = ROWS["tags"][0]
    tags = pl.when(pl.col("tags") == first).then("tags").cast(pl.Enum([first]))
    ROWS.with_columns(tags).write_parquet(file := tmp_path / "in.parquet")
    cut_small(monkeypatch, 4000)
    result = tagger.apply(file, output=tmp_path / "out.parquet", precision=0.7, fill=True)
    found = pl.read_parquet(tmp_path / "out.parquet")["tags"]
    assert found.count() == result.filled + result.kept and found.n_unique() > 3


def test_ctrl_c_leaves_no_part_of_a_parquet_file(tmp_path):
    ROWS.write_parquet(file := tmp_path / "in.parquet")
    (output := tmp_path / "out.parquet").write_text("earlier")
    next((corpus := read(file)).batches())
    is_stopped, has_ended = Event(), Event()

    def parts():
        signal.raise_signal(signal.SIGINT)
        is_stopped.wait(10)  # Polars goes on by itself.
        yield [pl.DataFrame({"place": [1], "note": "x"})]
        has_ended.set()

    with pytest.raises(KeyboardInterrupt):
        writing.write_parts(corpus, parts(), pl.Schema({"note": pl.String}), output)
    is_stopped.set()
    has_ended.wait(1)
    assert sorted(tmp_path.iterdir()) == [file, output] and output.read_text() == "earlier"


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
