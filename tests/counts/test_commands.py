import math
import struct
from pathlib import Path

import numpy as np
import pytest

from firth import Counts, FirthError, storage
from firth.counts import stanford, stored
from firth.counts.counts import table_of
from firth.runtime.workspace import Workspace
from samples import TOPICS, rare_words, topic_lines, write_lines, zipf_lines


@pytest.fixture
def small(run, tmp_path):
    text = write_lines(tmp_path / "text.txt", ["a b rare a", "b c", "c a a"])
    options = "--window", 2, "--min-count", 2, "--json"
    built = run("counts", "build", text, "-o", tmp_path / "counts", *options)
    assert built.json == {"tokens": 9, "words": 3, "pairs": 7}
    return tmp_path / "counts"


@pytest.fixture
def exported(run, small, tmp_path):
    assert run("counts", "export", small, "-o", tmp_path / "stanford").code == 0
    return tmp_path / "stanford"


def test_ratios_worked_by_hand(run, small):
    """The rows are a: 3, 2, 1.5 and b: 2, 0, 1."""
    c, b = run("counts", "ratios", small, "A", "b", "--probe", "c", "--probe", "b", "--json").json
    assert c.pop("low") < c["log_ratio"] < c.pop("high")
    assert c == {
        "word": "c",
        "log_ratio": pytest.approx(math.log((1.5 / 6.5) / (1 / 3))),
        "difference": pytest.approx(1.5 / 6.5 - 1 / 3),
        "count": 2,
        "estimated": False,
    }
    assert b["estimated"] and 0 < b["log_ratio"] < math.inf


def test_ratios_find_the_telling_words():
    found = [ratio.word for ratio in Counts.build(topic_lines()).ratios("tea", "bread", k=5)]
    assert len(found) == 10
    assert set(found[:5]) <= set(TOPICS["tea"][1:]) and set(found[5:]) <= set(TOPICS["bread"][1:])


def test_an_unknown_word_gets_the_nearest_spellings():
    with pytest.raises(FirthError, match="Nearest spellings: kettle"):
        Counts.build(topic_lines()).ratios("tea", "ketle")


def test_export_writes_stanfords_files(exported):
    assert (exported / "vocab.txt").read_bytes() == b"a 4\nb 2\nc 2\n"
    records = list(struct.iter_unpack("=iid", (exported / "cooccurrence.bin").read_bytes()))
    assert records == [
        (1, 1, 3),
        (1, 2, 2),
        (1, 3, 1.5),
        (2, 1, 2),
        (2, 3, 1),
        (3, 1, 1.5),
        (3, 2, 1),
    ]


@pytest.mark.usefixtures("tiny_allowances")
def test_exported_counts_come_back_even_shuffled(tmp_path):
    counts = Counts.build(zipf_lines(300, 300) + rare_words(9000, 3), window=1000, min_count=1)
    assert len(list(table_of(counts).shards())) > 1
    stanford.export(table_of(counts), tmp_path, records_per_pass=7000)
    records = np.fromfile(tmp_path / "cooccurrence.bin", "i4,i4,f8")
    assert len(records) == counts.pairs and (np.sort(records) == records).all()
    np.random.default_rng(0).permutation(records).tofile(tmp_path / "cooccurrence.shuf.bin")
    for path in (tmp_path, tmp_path / "cooccurrence.shuf.bin"):
        back = Counts.load(path)
        in_batches = stanford.load(path, Workspace.of("1MB"))
        assert (Counts(in_batches).matrix() != back.matrix()).nnz == 0
        assert (back.words, back.pairs) == (counts.words, counts.pairs)
        assert abs(back.matrix() - counts.matrix()).max() < 1e-9


@pytest.mark.parametrize(
    ("name", "change", "cause"),
    [
        ("cooccurrence.bin", lambda data: b"", "is empty"),
        ("cooccurrence.bin", lambda data: bytes(32), "only blank records"),
        ("cooccurrence.bin", lambda data: data[:-3], "middle of record 7"),
        ("cooccurrence.bin", lambda data: data[:-16], "not symmetric"),
        ("cooccurrence.bin", lambda data: data + struct.pack("=iid", 9, 1, 1), "record 8"),
        ("cooccurrence.bin", lambda data: struct.pack("=iid", 1, 1, math.nan), "record 1"),
        ("vocab.txt", lambda data: b"a 4\nb\n", "line 2"),
        ("vocab.txt", lambda data: b"a 4\nb 2\na 2\n", "line 3: 'a 2' repeats a word"),
    ],
)
def test_broken_stanford_files_are_refused(run, exported, tmp_path, name, change, cause):
    (exported / name).write_bytes(change((exported / name).read_bytes()))
    result = run("vectors", "train", exported, "-o", tmp_path / "vectors", "--method", "glove")
    assert result.code == 2 and cause in result.err and not (tmp_path / "vectors").exists()


def test_a_shard_from_other_counts_is_refused(run, small, tmp_path):
    Counts.build(["a b c a"], min_count=1, output=tmp_path / "other")
    next(tmp_path.glob("other/shard-*")).replace(next(small.glob("shard-*")))
    result = run("counts", "ratios", small, "a", "b")
    assert result.code == 2 and "belongs to other counts" in result.err


@pytest.mark.parametrize(
    ("tensor", "value"), [("columns", 3), ("columns", -1), ("starts", 99), ("sums", 0)]
)
def test_a_forged_shard_never_reaches_a_kernel(small, tensor, value):
    [file] = small.glob("shard-*")
    part, manifest = storage.load(file, "shard of counts"), storage.load(small, "counts")
    tensors = {name: array.copy() for name, array in part.tensors.items()}
    tensors[tensor][-1] = value
    checksum = storage.save(file, "shard of counts", part.settings, tensors)
    manifest.settings["shards"][0]["checksum"] = checksum
    file.rename(stored.shard_file(small, manifest.settings["shards"][0]))
    storage.save(manifest.path, "counts", manifest.settings, manifest.tensors)
    with pytest.raises(FirthError, match="out of order"):
        Counts.load(small).matrix()


def test_an_output_replaces_counts_but_no_other_folder(run, small, tmp_path):
    text = tmp_path / "text.txt"
    assert run("counts", "build", text, "-o", small, "--min-count", 1, "--json").json["words"] == 4
    (small / "notes.txt").write_text("mine")
    result = run("counts", "build", text, "-o", small, "--min-count", 1)
    assert result.code == 2 and "notes.txt" in result.err and (small / "notes.txt").exists()


def test_counts_open_after_every_step_of_being_replaced(small, monkeypatch):
    newer, seen = Counts.build(["x y x"], min_count=1), []

    def watched(step):
        def then_open(*arguments, **options):
            result = step(*arguments, **options)
            seen.append(Counts.load(small).matrix().shape)
            return result

        return then_open

    for name in ("rename", "replace", "unlink"):
        monkeypatch.setattr(Path, name, watched(getattr(Path, name)))
    newer.save(small)
    assert set(seen) == {(3, 3), (2, 2)} and len([*small.iterdir()]) == 2


def test_merge_command(run, small, tmp_path):
    merged = run("counts", "merge", small, small, "-o", tmp_path / "twice", "--json").json
    assert merged == {"tokens": 18, "words": 3, "pairs": 7}
    assert Counts.load(tmp_path / "twice").row("a").tolist() == [6, 4, 3]


def test_a_typed_word_is_never_cut_down_to_another():
    counts = Counts.build(["c java c black_hole"], min_count=1)
    assert counts.ratios("C", "Java", ["Black Hole"])[0].word == "black_hole"
    for word in ("c++", "c#", ".java"):
        with pytest.raises(FirthError, match="is not among"):
            counts.row(word)
    with pytest.raises(FirthError, match="same word"):
        counts.ratios("c", "C")


def test_a_folder_with_only_the_shuffled_file_is_counts_and_not_text(run, exported, tmp_path):
    (exported / "cooccurrence.bin").rename(exported / "cooccurrence.shuf.bin")
    options = "--method", "glove", "--dim", 8, "--epochs", 2, "--json"
    assert run("vectors", "train", exported, "-o", tmp_path / "v", *options).json["words"] == 3
    assert Counts.build(["c a b"], vocab=exported).words == ["a", "b", "c"]


@pytest.mark.usefixtures("tiny_allowances")
def test_stanfords_counts_keep_to_the_memory_and_folder_given(run, exported, tmp_path, monkeypatch):
    asked, spool = set(), Workspace.spill_file
    monkeypatch.setattr(
        Workspace, "spill_file", lambda w, share: asked.add((w.memory, w.folder)) or spool(w, share)
    )
    options = "--method", "glove", "--dim", 8, "--epochs", 2, "--memory", "5MB", "--tmp", tmp_path
    assert run("vectors", "train", exported, "-o", tmp_path / "v", *options).code == 0
    assert asked and all(memory <= 5e6 and folder == tmp_path for memory, folder in asked)


def test_subsampling_that_leaves_no_pair_is_named():
    with pytest.raises(FirthError, match="subsample=0"):
        Counts.build(["a b"] * 5, subsample=1e-12)
