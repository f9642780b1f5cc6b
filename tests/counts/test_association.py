"""Ratios with their intervals, and collocates."""

from dataclasses import astuple
from math import log, log2

import pytest
from scipy.stats import binomtest, chi2_contingency

from firth import Counts, FirthError
from samples import write_lines, zipf_lines


def of_pairs(pairs):
    lines = [pair for pair, times in pairs.items() for _ in range(times)]
    return Counts.build(lines, min_count=1)


@pytest.fixture(scope="module")
def counts():
    """Tea is 20 times as common as rye, so "do" is expected once near rye."""
    tea = {"tea the": 200, "tea green": 160, "tea do": 20, "tea cup": 19, "tea cleo": 1}
    return of_pairs(tea | {"rye the": 9, "rye loaf": 9, "rye cup": 1, "rye odd": 1, "a the": 900})


def test_one_missing_meeting_supports_a_ratio_of_two(counts):
    do, neither = counts.ratios("tea", "rye", ["do", "a"])
    assert do.estimated and do.log_ratio == pytest.approx(log(2))
    assert do.low < 0 and do.high is None
    assert (neither.log_ratio, neither.low, neither.high) == (0, None, None)
    assert astuple(do)[5:] == (do.low, do.high)


def test_the_interval_is_the_exact_one(counts):
    [the] = counts.ratios("tea", "rye", ["the"])
    ends = [log(share / (1 - share) / 20) for share in binomtest(200, 209).proportion_ci()]
    assert [the.low, the.high] == pytest.approx(ends)


def test_only_supported_words_are_listed(counts, run, tmp_path):
    assert [ratio.word for ratio in counts.ratios("tea", "rye")] == ["green", "loaf"]
    counts.save(tmp_path / "counts")
    assert "or more" in run("counts", "ratios", tmp_path / "counts", "tea", "rye").out
    assert "too few" in run("counts", "ratios", tmp_path / "counts", "cleo", "odd").out


def test_a_probe_goes_with_a_word_only_if_its_interval_says_so(counts, run, tmp_path):
    assert [each.side for each in counts.ratios("tea", "rye", ["green", "do", "loaf"])] == [
        1,
        0,
        -1,
    ]
    counts.save(tmp_path / "counts")
    asked = run("counts", "ratios", tmp_path / "counts", "tea", "rye", "--probe", "do")
    assert asked.out.splitlines()[3].split()[:2] == ["do", "(unclear)"]


def test_words_of_grammar_tell_only_their_own_kind_apart(run, tmp_path):
    pairs = {"an egg": 40, "a hen": 40, "egg yolk": 40, "she her": 40, "he his": 40}
    counts = of_pairs(pairs)
    assert [ratio.word for ratio in counts.ratios("egg", "hen")] == ["yolk"]
    assert [ratio.word for ratio in counts.ratios("she", "he")] == ["her", "his"]
    counts.save(tmp_path / "counts")
    said = run("counts", "ratios", tmp_path / "counts", "egg", "hen").out
    assert said.endswith("too few to show that any word goes with hen.\n")

    others = {f"{article} {article}{n}": 6 for article in ("das", "die") for n in range(600)}
    german = of_pairs(others | {"das ei": 40, "die henne": 40, "ei kochen": 20})
    assert [ratio.word for ratio in german.ratios("ei", "henne")] == ["kochen"]


def test_random_text_has_no_telling_words_and_no_collocates():
    counts = Counts.build(zipf_lines(300, 300))
    assert counts.ratios("w3", "w60") == counts.collocates("w3") == []


def test_a_worked_example_lists_its_words():
    found = of_pairs({"ice is cold": 1, "steam is hot": 1}).ratios("ice", "steam")
    assert [ratio.word for ratio in found] == ["cold", "hot"]


def test_collocates_follow_the_published_formulas(counts):
    green = counts.collocates("Tea")[0]
    assert astuple(green) == pytest.approx(("green", 14 + log2(320 / 560), 160, 64000 / 2640, 160))
    table = chi2_contingency([[160, 240], [0, 2240]], False, "log-likelihood")
    assert counts.collocates("tea", measure="log-likelihood")[0].score == pytest.approx(table[0])
    lowest = binomtest(160, 400).proportion_ci().low * 2640 / 160
    assert counts.collocates("tea", measure="pmi")[0].score == pytest.approx(log2(lowest))


@pytest.mark.parametrize("measure", ["logdice", "log-likelihood", "pmi"])
def test_one_meeting_makes_no_collocate(counts, measure):
    assert [each.word for each in counts.collocates("rye", measure=measure)] == ["loaf"]


def test_expected_counts_are_weighted_and_thinned_as_the_observed_are(run, tmp_path):
    lines = [f"{line} green tea" for line in zipf_lines(200, 100)]
    text, path = write_lines(tmp_path / "text.txt", lines), tmp_path / "counts"
    run("counts", "build", text, "-o", path, "--subsample", 0.01)
    result = run("counts", "collocates", path, "tea", "--json")
    counts = Counts.load(path)
    tea, green = counts.row("tea"), counts.row("green")
    assert result.json[0]["word"] == "green" and "subsampled" in result.err
    expected = tea.sum() * green.sum() / counts.matrix().sum()
    assert result.json[0]["expected"] == pytest.approx(expected)
    assert "logDice" in run("counts", "collocates", path, "tea").out


def test_an_unknown_measure_is_refused_with_the_choices(counts):
    with pytest.raises(FirthError, match="logdice, log-likelihood, pmi"):
        counts.collocates("tea", measure="dice")
