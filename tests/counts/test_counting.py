import subprocess
import sys
from collections import Counter
from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from firth import Counts, FirthError, FirthWarning, Tokenizer, read
from firth.counts import shard
from firth.counts.counts import table_of
from firth.counts.tokens.kernels import END
from firth.counts.tokens.stream import TokenStream
from firth.counts.windows import counting, kernels
from firth.runtime.workspace import SpilledArray, SpillFile
from samples import contents, rare_words, topic_lines, write_lines, zipf_lines


def plain_counts(lines, window, weighting="harmonic", min_count=1):
    seen = Counter(word for line in lines for word in line.split())
    cells = Counter()
    for line in lines:
        words = [word for word in line.split() if seen[word] >= min_count]
        for here, word in enumerate(words):
            for there, other in enumerate(words):
                if 0 < abs(here - there) <= window:
                    cells[word, other] += Fraction(
                        1, 1 if weighting == "flat" else abs(here - there)
                    )
    return cells


def cells_of(counts):
    cells = {}
    for part in table_of(counts).shards():
        assert part.is_well_formed()
        for row, column, total in zip(part.rows(), part.columns, part.sums, strict=True):
            a, b = counts.words[row], counts.words[column]
            cells[a, b] = cells[b, a] = Fraction(int(total), counts.settings.scale)
    return cells


WIDE = {"window": 1000, "min_count": 1}  # which cuts `rare_words` into several shards
corpora = st.lists(st.lists(st.sampled_from("abcdefgh"), max_size=30).map(" ".join), max_size=6)


@given(corpora, st.integers(1, 20), st.sampled_from(["harmonic", "flat"]), st.integers(1, 3))
def test_counts_equal_a_double_loop(lines, window, weighting, min_count):
    expected = plain_counts(lines, window, weighting, min_count)
    assume(expected)
    counts = Counts.build(lines, window=window, weighting=weighting, min_count=min_count)
    assert cells_of(counts) == expected
    assert counts.pairs == len(expected)
    dense = [[float(expected[a, b]) for b in counts.words] for a in counts.words]
    np.testing.assert_allclose(counts.matrix().toarray(), dense)
    np.testing.assert_allclose([counts.row(word) for word in counts.words], dense)


@given(st.lists(st.integers(END, 7), max_size=60), st.lists(st.integers(1, 99), min_size=1))
def test_the_kernels_agree_with_the_plain_formula(ids, weights):
    ids, weights = np.array([*ids, END], np.int32), np.array(weights)
    ranges, found = [(0, 3), (3, 8)], np.zeros((8, 8), np.int64)
    segment = counting.Segment.of([SpilledArray.of(ids)], 8, ranges, weights)
    for part in map(segment.count, ranges):
        found[part.rows(), part.columns] = found[part.columns, part.rows()] = part.sums
    assert (found == kernels.plain_matrix(ids, 8, weights)).all()


def test_many_shards_and_more_words_than_one_group_of_bits():
    lines = zipf_lines(1800, 12_000, length=12) + rare_words(6000, 3)
    counts = Counts.build(lines, **WIDE)
    assert len(counts.words) > 4096 and len(list(table_of(counts).shards())) > 2
    assert cells_of(counts) == plain_counts(lines, 1000)


def test_the_case_checked_against_stanfords_counter():
    counts = Counts.build(["a b rare a", "b c", "c a a"], window=2, min_count=2)
    assert (counts.words, counts.tokens, counts.pairs) == (["a", "b", "c"], 9, 7)
    assert counts.matrix().toarray().tolist() == [[3, 2, 1.5], [2, 0, 1], [1.5, 1, 0]]


def test_weights_past_twenty_places_are_rounded():
    lines = [" ".join(f"w{n}" for n in range(60))]
    found, exact = cells_of(Counts.build(lines, window=50, min_count=1)), plain_counts(lines, 50)
    assert found.keys() == exact.keys()
    assert all(abs(found[cell] - exact[cell]) < 1e-8 for cell in exact)


@pytest.mark.usefixtures("tiny_allowances")
def test_memory_follows_the_pairs():
    lines = [f"a{n} b{n}" for n in range(50_000)]
    assert Counts.build(lines, min_count=1, memory="50MB").pairs == 100_000


@pytest.mark.usefixtures("tiny_allowances")
def test_threads_memory_and_batches_change_no_byte(tmp_path, monkeypatch):
    """The smallest allowance spills hundreds of arrays, all into a few files."""
    resource = pytest.importorskip("resource")
    files = [write_lines(tmp_path / f"{n}.txt", zipf_lines(800, 900, seed=n)) for n in range(6)]
    files += [write_lines(tmp_path / f"rare-{n}.txt", rare_words(30_000)) for n in range(3)]
    whole = write_lines(tmp_path / "all.txt", [line for f in files for line in f.open()])
    options = {"subsample": 1e-2, "seed": 3, **WIDE}
    Counts.build(whole, threads=1, memory="256GB", output=tmp_path / "roomy", **options)
    (scratch := tmp_path / "scratch").mkdir()
    reads, read_into = [], SpillFile.read_into
    monkeypatch.setattr(SpillFile, "read_into", lambda *given: reads.append(read_into(*given)))
    limits = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (len([*Path("/dev/fd").iterdir()]) + 20, limits[1]))
    try:
        counts = Counts.build(read(*files), threads=5, memory="1MB", tmp=scratch, **options)
        counts.save(tmp_path / "tight")
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, limits)
    assert len(reads) > 300 and not list(scratch.iterdir())
    assert contents(tmp_path / "tight") == contents(tmp_path / "roomy")


def test_a_generator_counts_as_a_list_does():
    lines = ["a b", "b c"]
    once = Counts.build((line for line in lines), min_count=1)
    assert cells_of(once) == cells_of(Counts.build(lines, min_count=1))


def test_subsampling_keeps_each_word_with_its_chance():
    stream = TokenStream.read(read(zipf_lines(3000, 50)), Tokenizer()).limited()
    before, after = stream.vocabulary.counts, stream.subsampled(0.01, 1).vocabulary.counts
    chances = np.minimum(1, np.sqrt(0.01 * before.sum() / before))
    np.testing.assert_allclose(after, before * chances, rtol=0.06)
    assert (after[chances == 1] == before[chances == 1]).all()
    assert (after != stream.subsampled(0.01, 2).vocabulary.counts).any()


@pytest.mark.parametrize("listing", ["B\n\na\nnever\nb\n", "\ufeffb 9\r\na 5\r\nnever\t1\r\n"])
def test_a_fixed_vocabulary_keeps_its_order_and_its_unseen_words(tmp_path, listing):
    (tmp_path / "vocab.txt").write_bytes(listing.encode())
    counts = Counts.build(["a other b a"], vocab=tmp_path / "vocab.txt", window=1)
    assert counts.words == ["b", "a", "never"]
    assert cells_of(counts) == {("a", "b"): 2, ("b", "a"): 2}


@pytest.mark.parametrize(
    ("lines", "options", "cause"),
    [
        (["one", "two", "three"], {"min_count": 1}, "no pairs"),
        (["one two"], {}, "No word occurs 5 times"),
        (["", "..."], {}, "holds no words"),
        (["one two"], {"vocab": ["three"]}, "No word of the given vocabulary"),
        (["one two"], {"vocab": 5}, "vocab is 5; it must be words"),
        (["one two"], {"window": 0}, "window is 0; it must be a whole number from 1 to 1,000"),
        (["one two"], {"window": 1001}, "window is 1001"),
        (["one two"], {"weighting": "cubic"}, "one of harmonic, flat"),
        (["one two"], {"memory": "lots"}, "such as 4GB"),
    ],
)
def test_refusals_name_the_cause_and_write_nothing(tmp_path, lines, options, cause):
    with pytest.raises(FirthError, match=cause):
        Counts.build(lines, output=tmp_path / "counts", **options)
    assert not list(tmp_path.iterdir())


def test_too_little_disk_is_found_before_counting(tmp_path, monkeypatch):
    monkeypatch.setattr("shutil.disk_usage", lambda _: type("Usage", (), {"free": 100}))
    with pytest.raises(FirthError, match="which has 100 bytes free"):
        Counts.build(topic_lines(), output=tmp_path / "counts")


def test_the_estimate_of_cells_is_close_for_random_text():
    counts = Counts.build(zipf_lines(100, 3000, length=500), min_count=1)
    (estimate,) = counting.likely_cells(
        table_of(counts).vocabulary.counts, 10, [(0, len(counts.words))]
    )
    assert estimate == pytest.approx(counts.pairs / 2, rel=0.1)


KILLED_AT_THE_THIRD_SHARD = """
import os, sys, firth

def watch(event, arguments, saved=[]):
    if event == "os.rename" and "shard-" in str(arguments[1]):
        saved.append(arguments[1])
        if len(saved) == 3:
            os._exit(9)

sys.addaudithook(watch)
firth.Counts.build(sys.argv[1], output=sys.argv[2], window=1000, min_count=1)
"""


def test_a_killed_count_goes_on_from_its_finished_shards(tmp_path, tmp_path_factory):
    text = write_lines(tmp_path_factory.mktemp("text") / "text.txt", rare_words(20_000))
    Counts.build(text, output=tmp_path / "whole", **WIDE)
    command = [sys.executable, "-c", KILLED_AT_THE_THIRD_SHARD, text, tmp_path / "resumed"]
    assert subprocess.run(command, check=False).returncode == 9
    with pytest.warns(FirthWarning, match="Going on from 2 of"):
        Counts.build(text, output=tmp_path / "resumed", **WIDE)
    assert contents(tmp_path / "resumed") == contents(tmp_path / "whole")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["resumed", "whole"]


def test_merged_counts_have_the_bytes_of_one_count(tmp_path):
    old = zipf_lines(500, 700) + rare_words(12_000)
    new = zipf_lines(900, 900, seed=1) + rare_words(9000, 5)
    first = Counts.build(old, output=tmp_path / "merged", **WIDE)
    whole = Counts.build(old + new, vocab=first, output=tmp_path / "whole", **WIDE)
    added = Counts.build(new, vocab=first, **WIDE)
    assert len(list(table_of(whole).shards())) > len(list(table_of(first).shards())) > 2
    Counts.merge([tmp_path / "merged", added], output=tmp_path / "merged")
    assert contents(tmp_path / "merged") == contents(tmp_path / "whole")


def test_unlike_counts_are_not_merged():
    first = Counts.build(topic_lines())
    with pytest.raises(FirthError, match=r"differ in window \(10 and 3\)"):
        Counts.merge([first, Counts.build(topic_lines(), window=3)])
    with pytest.raises(FirthError, match="different vocabularies"):
        Counts.merge([first, Counts.build(topic_lines(seed=1))])


def test_a_sum_that_would_overflow_is_refused():
    huge = shard.Shard(0, np.array([0, 1]), np.array([0], np.int32), np.array([2**62]))
    with pytest.raises(FirthError, match="overflow"):
        counting.add(huge, huge)


@pytest.mark.usefixtures("tiny_allowances")
def test_phrases_are_joined_before_counting():
    filler = zipf_lines(300, 40, length=10)
    lines = [f"{a} black hole {b}" for a, b in zip(filler[:20], filler[20:], strict=False)]
    lines += [*filler, "black", "hole"]
    counts = Counts.build(lines, phrases=True, min_count=1)
    seen = dict(zip(counts.words, table_of(counts).vocabulary.counts, strict=True))
    assert (seen["black_hole"], seen["black"], seen["hole"]) == (20, 1, 1)
    assert [word for word in counts.words if "_" in word] == ["black_hole"]
    assert counts.row("Black hole").any()
    assert cells_of(Counts.build(lines, phrases=True, min_count=1, memory="1MB")) == cells_of(
        counts
    )
    later = Counts.build(["w0 black hole"], phrases=True, vocab=counts)
    assert cells_of(later) == {("w0", "black_hole"): 1, ("black_hole", "w0"): 1}


def test_of_two_overlapping_phrases_the_stronger_is_joined():
    lines = ["new york times"] * 6 + ["new york"] * 20 + zipf_lines(100, 40, length=10)
    words = Counts.build(lines, phrases=True).words
    assert {"new_york", "times"} <= set(words) and "york_times" not in words


def test_a_vocabularys_phrase_may_join_words_that_have_underscores():
    lines = ["set max_iter default now"] * 9
    for phrase in ("max_iter_default", "set_max_iter"):
        counts = Counts.build(lines, phrases=True, vocab=[phrase, "now"])
        assert table_of(counts).vocabulary.counts.tolist() == [9, 9]


def test_a_set_of_words_is_sorted_so_that_runs_agree():
    assert Counts.build(["a b c d e f g"], vocab=set("gfedcba")).words == list("abcdefg")


@pytest.mark.parametrize("item", [1, "", None])
def test_a_vocabulary_holds_only_words(item):
    with pytest.raises(FirthError, match="must be a word"):
        Counts.build(["a b"], vocab=["a", "b", item])


def test_any_iterable_serves_for_probes_and_for_merging(tmp_path):
    counts = Counts.build(["a b c d"] * 5)
    assert counts.ratios("a", "b", np.array(["c", "d"])) == counts.ratios("a", "b", ["c", "d"])
    for name in "xy":
        counts.save(tmp_path / name)
    assert Counts.merge(tmp_path.glob("*")).row("a")[1] == 10
    with pytest.raises(FirthError, match="at least two"):
        Counts.merge(tmp_path / "x")


@pytest.mark.parametrize(
    "options",
    [{}, {"min_count": 1}, {"phrases": True}, {"phrases": True, "vocab": ["r7_r8", "w1", "w2"]}],
)
def test_words_that_are_read_in_many_parts_change_no_byte(options, tmp_path, monkeypatch):
    """Rare words keep others apart, and may be spelled like a phrase or be a part of one."""
    lines = [*zipf_lines(200, 60), *rare_words(600), *["black hole"] * 30, "black_hole"]
    lines += [f"green x{n} tea" for n in range(30)] + [" ".join(rare_words(300) * 5)]
    Counts.build(lines, output=tmp_path / "whole", **options)
    monkeypatch.setattr("firth.counts.tokens.stream.capacity_within", lambda _: 64)
    monkeypatch.setattr("firth.counts.tokens.parts._BYTES_PER_ENTRY", 10**7)
    counts = Counts.build(lines, output=tmp_path / "parts", **options)
    assert contents(tmp_path / "parts") == contents(tmp_path / "whole")
    seen = dict(zip(counts.words, table_of(counts).vocabulary.counts, strict=True))
    if "vocab" in options:
        assert seen["r7_r8"] == 6
    elif "phrases" in options:
        assert seen["black_hole"] == 31 and "green_tea" not in seen
    else:
        assert seen["r7"] == 6 and ("r599" in seen) == ("min_count" in options)
