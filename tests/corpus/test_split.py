import json
from collections import Counter

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

import firth
from firth.corpus import split

PARTS = ("train", "valid", "test")


def assign_parts(tags, groups, ratios, seed=0):
    groups = pl.Series(range(len(tags)) if groups is None else groups)
    return split.assign_parts(pl.Series(tags, dtype=pl.List(pl.String)), groups, ratios, seed=seed)


@pytest.fixture
def tags():
    random = np.random.default_rng(0)
    return [sorted({f"t{min(n, 60)}" for n in random.zipf(1.4, 3)}) for _ in range(1000)]


def test_every_tag_is_shared_out_by_the_ratios(tags):
    parts = assign_parts(tags, None, (70, 20, 10))
    assert np.bincount(parts).tolist() == [700, 200, 100]
    found = Counter((tag, part) for own, part in zip(tags, parts, strict=True) for tag in own)
    for tag, total in Counter(tag for own in tags for tag in own).items():
        for part, share in enumerate((0.7, 0.2, 0.1)):
            assert abs(found[tag, part] - share * total) <= 2 + 0.01 * total


def test_the_seed_decides(tags):
    first, same, other = (assign_parts(tags, None, (1, 1), seed=s).tolist() for s in (1, 1, 2))
    assert first == same != other


@given(st.lists(st.tuples(st.lists(st.sampled_from("abc"), unique=True), st.sampled_from("pqrst"))))
def test_a_group_stays_whole_and_a_ratio_of_zero_gets_nothing(rows):
    groups = [group for _, group in rows]
    parts = assign_parts([own for own, _ in rows], groups, (60, 0, 40)).tolist()
    assert len(set(zip(groups, parts, strict=True))) == len(set(groups))
    assert 1 not in parts


def test_the_command_keeps_answers_with_their_questions(run, write, tmp_path):
    rows = "".join(
        f'<row Id="a{n}" PostTypeId="2" ParentId="{n}" Body="answer {n}"/>'
        f'<row Id="{n}" PostTypeId="1" Title="é" Body="question {n}" Tags="|t{n % 2}|"/>'
        for n in range(20)
    )
    dump, out = write("Posts.xml", f"<posts>{rows}</posts>"), tmp_path / "out"
    sizes = run("corpus", "split", dump, "-o", out, "--answers", "--json").json
    assert sizes == {"train": 28, "valid": 8, "test": 4}
    for part in PARTS:
        (batch,) = firth.read(out / f"{part}.jsonl").batches()
        assert set(Counter(batch["group"]).values()) == {2}
    assert set(firth.read(out)) == set(firth.read(dump, answers=True))


def test_two_ratios_replace_an_earlier_split(run, tmp_path):
    lines, out = "".join(f"line {n}\n" for n in range(10)), tmp_path / "out"
    assert run("corpus", "split", "-", "-o", out, stdin=lines).code == 0
    assert run("corpus", "split", "-", "-o", out, "--ratios", "0.8,0.2", stdin=lines).code == 0
    assert sorted(path.name for path in out.iterdir()) == ["test.jsonl", "train.jsonl"]
    test = [json.loads(line) for line in (out / "test.jsonl").read_text().splitlines()]
    assert [list(record) for record in test] == [["id", "title", "text", "tags"]] * 2


@pytest.mark.parametrize("ratios", ["70", "a,b", "70,20,20", "110,-10", "nan,1", "25,25,25,25"])
def test_bad_ratios_are_refused_before_reading(run, write, tmp_path, ratios):
    done = run("corpus", "split", write("a.jsonl", "{"), "-o", tmp_path / "out", "--ratios", ratios)
    assert (done.code, "ratios" in done.err) == (2, True)


def test_the_input_is_never_replaced(run, write):
    path = write("data/train.jsonl", '{"text": "x"}\n')
    assert run("corpus", "split", path, "-o", path.parent).code == 2
    assert path.read_text() == '{"text": "x"}\n'
