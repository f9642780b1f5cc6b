"""What the report says of a tagger is what the tagger itself answers."""

import re
from dataclasses import replace
from pathlib import Path

import pytest

import firth
from firth import report
from firth.report.cards import Noted
from firth.report.sections.accuracy import accuracy_section
from firth.report.sections.lookup import WORDS_AGAINST, WORDS_FOR, tag_lookup
from firth.report.sections.tagger import SOURCES, sources_table, tagger_section
from firth.report.text import percent
from firth.tagging.reranking import stage

STORED = Path(__file__).parents[1] / "fixtures" / "version-2"


@pytest.fixture(scope="module")
def result(catalogue, catalogue_test):
    return catalogue.evaluate(catalogue_test, examples=10)


def card_of(section, title):
    return next(card for card in section.cards if card.title == title)


def test_every_tag_has_the_words_that_the_tagger_gives(catalogue, tagger):
    for model in (catalogue, tagger):
        data = tag_lookup(model, None, []).data
        for at, tag in enumerate(model.tags):
            words = model.words(tag, k=WORDS_FOR, rank="evidence")
            words += model.words(tag, k=WORDS_AGAINST, negative=True, rank="evidence")[::-1]
            assert [data["vocabulary"][row] for row in data["words"][at]] == [w.word for w in words]
            assert data["pmi"][at] == pytest.approx([w.pmi for w in words], abs=0.0051)
            assert data["together"][at] == [w.documents for w in words]


def test_the_best_threshold_has_the_figures_of_a_test_at_it(catalogue, catalogue_test, result):
    best, usual = result["best_threshold"], result.baseline["best_threshold"]
    assert len({best, usual, 0.5}) == 3 and result.baseline["micro_f1"] == 0
    ours, theirs = (catalogue.evaluate(catalogue_test, threshold=t) for t in (best, usual))
    assert result._at_best.per_tag == ours.per_tag
    table = card_of(accuracy_section("", result._at_best, []), "Against the baseline")
    for row, key in zip(table.rows[-2:], ("micro_f1", "macro_f1"), strict=True):
        assert theirs.baseline[key] > 0
        assert row[1:] == [
            Noted(ours[key], f"at {best}"),
            Noted(theirs.baseline[key], f"at {usual}"),
        ]
    (mark,) = report.threshold_curves(result).layout.annotations
    assert (mark.x, mark.text) == (best, f"Best F1, at {best}")


def test_a_chosen_threshold_stands_beside_the_best(result):
    rows = card_of(accuracy_section("", result, []), "Against the baseline").rows
    assert rows[-4][1] == Noted(result["best_micro_f1"], f"at {result['best_threshold']}")
    assert (rows[-2][0].name, *rows[-2][1:]) == ("Micro F1 at 0.5", result["micro_f1"], None)


def test_a_tag_that_was_never_suggested_has_no_precision(result):
    precision, recall, _ = report.tag_accuracy(result, ["never learned"]).data
    assert (precision.x, recall.x) == ((None,), (0,))
    assert "precision \N{EN DASH}<br>recall 0.0%" in precision.hovertext[0]
    groups = [row._replace(suggested=0) for row in result.by_frequency]
    section = accuracy_section("", replace(result, by_frequency=groups), [])
    assert {row[4] for row in card_of(section, "Common and rare tags").rows} == {None}


def test_a_tiny_share_is_not_shown_as_none():
    assert list(map(percent, (0.0, 0.0004, 0.0006))) == ["0.0%", "under 0.1%", "0.1%"]


def test_acceptance_is_stated_at_each_precision(result):
    section = accuracy_section("", result, [])
    usual = next(row for row in result.acceptance if row.asked == 0.95)
    assert f"95% of the time, it can tag {usual.accepted:.0%} of the documents" in section.verdict
    assert ["95%", *usual[1:3]] in card_of(section, "Accepted at each precision").rows
    none = replace(result, acceptance=[usual._replace(accepted=0.0, precision=0.0)])
    section = accuracy_section("", none, [])
    assert section.verdict.endswith("it leaves every document for review.")
    assert card_of(section, "Accepted at each precision").rows == [["95%", 0.0, None]]


def test_chosen_tags_narrow_the_figures_and_the_untested_are_noted(catalogue, result):
    tested = {row.tag for row in result.per_tag}
    confused, absent = result.confusions[-1].true, min(set(catalogue.tags) - tested)
    section = accuracy_section("", result, [confused, absent])
    for title in ("Tag by tag", "Commonest confusions"):
        rows = card_of(section, title).views[""].layout.yaxis.ticktext
        assert {row.partition("<br>")[0] for row in rows} == {result.names[confused]}
    assert section.notes[-2:] == [
        "--tags chooses Tag by tag and the confusions. The rest is over all tags.",
        f"No test document has or was given: {catalogue.labels.name_of(absent)}.",
    ]
    names = tag_lookup(catalogue, result, [absent]).data["name"]
    assert names[0] == catalogue.labels.name_of(absent)


def test_the_sources_shares_are_those_of_the_explanations(catalogue, result):
    assert set(stage.SOURCES) < set(SOURCES)
    example = result.examples[0]
    (first,) = catalogue.suggest(example.text, title=example.title, k=1, explain=True)
    moved = {
        SOURCES[kind]: abs(sum(part.weight for part in first.evidence if part.kind == kind))
        for kind in ("word", "name", "neighbours", "tags", "frequency")
    }
    rows = sources_table(catalogue, replace(result, examples=[example])).rows
    assert dict(rows) == pytest.approx({s: x / sum(moved.values()) for s, x in moved.items()})


def test_with_no_test_the_verdict_comes_from_training_or_says_so(catalogue, tagger, result):
    verdict = tagger_section("", catalogue, None, [], []).verdict
    held_out = int(re.search(r"right for (\d+)%", verdict)[1]) / 100
    assert held_out == pytest.approx(result["precision_at_1"], abs=0.1)
    assert "has not been tested" in tagger_section("", tagger, None, [], []).verdict


def test_a_tagger_made_from_names_lists_them_and_its_sources():
    named = firth.Tagger.load(STORED / "names-only.firth")
    lookup, sources = tagger_section("", named, None, [], []).cards
    assert len(lookup.data["name"]) == len(named.tags) and not any(lookup.data["words"])
    assert [SOURCES["encoder"]] in sources.rows and [SOURCES["word"]] not in sources.rows
