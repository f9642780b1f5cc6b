"""What `apply` accepts, what it promises, and that `evaluate` says the same."""

import json
import random
from statistics import mean

import pytest

from firth import Tagger, read
from firth.corpus.decisions import Decision, DecisionLog
from firth.tagging.deciding import scored
from samples import topic_documents
from tagging.samples import overlapping, write_jsonl

pytestmark = pytest.mark.filterwarnings("ignore::firth.FirthWarning")


@pytest.fixture(scope="module")
def tagger():
    return Tagger.train(overlapping(3000, 0))


@pytest.fixture
def applied(tmp_path):
    """The result, the accepted rows, and the share of their answers that is right."""

    def applied(tagger, test, precision=0.95):
        output = tmp_path / "out.jsonl"
        result = tagger.apply(read(test, tag_field="none"), precision=precision, output=output)
        rows = map(json.loads, output.read_text().splitlines())
        rows = [row for row in rows if row["decision"] == "accept"]
        marks = [
            mark
            for row in rows
            for mark in [tag in row["tags"] for tag in row["suggested_tags"]] or [not row["tags"]]
        ]
        return result, rows, sum(marks) / max(len(marks), 1)

    return applied


def at(evaluation, precision):
    return next(row for row in evaluation.acceptance if row.asked == precision)


@pytest.mark.parametrize(("precision", "several"), [(0.9, False), (0.98, False), (0.95, True)])
def test_what_is_accepted_is_right_as_often_as_was_asked(applied, precision, several):
    test, gaps, shares = overlapping(4000, 9, several), [], []
    for seed in range(4):
        result, rows, right = applied(
            Tagger.train(overlapping(3000, seed, several)), test, precision
        )
        assert right > precision - 0.02 and result.promised and 0.1 < len(rows) / len(test) < 1
        assert any(len(row["suggested_tags"]) > 1 for row in rows) == several
        gaps.append(right - result.expected_precision)
        shares.append(result.unfamiliar_share)
    assert abs(mean(gaps)) < 0.025 and mean(shares) < 0.05


def test_a_file_with_new_topics_gets_fewer_accepted_and_evaluate_says_the_same(applied, tagger):
    test = overlapping(4000, 1, topics=10)
    result, rows, right = applied(tagger, test)
    assert right > 0.93 and len(rows) > 0.4 * len(test) and result.promised
    assert result.unfamiliar_share == pytest.approx(0.2, abs=0.06)
    evaluation = tagger.evaluate(test)
    told = at(evaluation, 0.95)
    assert (told.accepted, told.precision) == pytest.approx((len(rows) / len(test), right))
    assert told.expected_precision == pytest.approx(result.expected_precision)
    assert evaluation.unfamiliar_share == result.unfamiliar_share
    accepted = {row.tag: row.accepted for row in evaluation.acceptance_by_tag if row.accepted}
    assert accepted == result.per_tag


@pytest.mark.parametrize("change", ["few tags", "greeting", "copies"])
def test_a_file_that_differs_in_other_ways_is_still_mostly_accepted(applied, change):
    train, test = overlapping(3000, 0), overlapping(3000, 1)
    tagger = Tagger.train(
        [row | {"text": row["text"] + " hi" * (at % 50 == 0)} for at, row in enumerate(train)]
    )
    test = {
        "few tags": [row for row in test if row["tags"][0] in "034"],
        "greeting": [row | {"text": row["text"] + " hi"} for row in test],
        "copies": test[:300] * 10,
    }[change]
    result, rows, right = applied(tagger, test, 0.9)
    assert result.unfamiliar_share < 0.2 and len(rows) > 0.6 * len(test) and right > 0.87


def test_a_tagger_that_forgets_its_documents_is_corrected_too(applied):
    tagger = Tagger.train(overlapping(3000, 0), forget_documents=True)
    result, rows, right = applied(tagger, overlapping(4000, 1, topics=10))
    assert right > 0.93 and rows and result.unfamiliar_share > 0.1


def test_a_file_of_mostly_new_topics_gets_no_promise(applied, tagger):
    test = [each for each in overlapping(3000, 1, topics=11) if int(each["tags"][0]) > 7]
    with pytest.warns(match="can't be promised: about .*% of the rows are unlike"):
        result, rows, _ = applied(tagger, test)
    assert not result.promised and len(rows) < 0.02 * len(test)


def test_a_sample_of_a_large_file_serves_and_the_batches_change_nothing(
    applied, tagger, monkeypatch, tmp_path
):
    monkeypatch.setattr(scored, "SAMPLE", 1000)
    monkeypatch.setattr(scored, "_ROOM", 0)
    test = sorted(overlapping(6000, 1, topics=10), key=lambda each: each["tags"])
    result, rows, right = applied(tagger, test)
    assert right > 0.93 and result.unfamiliar_share == pytest.approx(0.2, abs=0.07)
    monkeypatch.setattr("firth.tagging.ranking._MOST_ROWS", 77)
    assert applied(tagger, write_jsonl(tmp_path / "in.jsonl", test))[1] == rows


def test_rows_that_come_a_few_at_a_time_must_each_be_sure(applied, tagger):
    test = overlapping(600, 1, topics=10)
    parts = [applied(tagger, test[first : first + 15]) for first in range(0, len(test), 15)]
    accepted = sum(len(rows) for _, rows, _ in parts)
    assert sum(len(rows) * right for _, rows, right in parts) > 0.94 * accepted > 150
    assert {result.unfamiliar_share for result, _, _ in parts} == {None}


@pytest.mark.parametrize("precision", [0.3, 0.8])
def test_no_row_is_accepted_that_is_likelier_wrong_than_right(applied, tagger, precision):
    _, rows, _ = applied(tagger, overlapping(2000, 1), precision)
    assert min(row["score"] for row in rows) >= 0.5 and len(rows) < 2000


def rare(count, seed):
    """One row in thirty is rare, and its words only hint at that."""
    draw = random.Random(seed)
    tags = draw.choices(["common", "rare"], [29, 1], k=count)
    words = ((int(draw.gauss(30 + 9 * (tag == "rare"), 10)) for _ in range(8)) for tag in tags)
    return [
        {"text": " ".join(f"w{number}" for number in own), "tags": [tag]}
        for own, tag in zip(words, tags, strict=True)
    ]


def test_a_common_tag_does_not_swallow_a_rare_one(applied):
    test, losses, expected = rare(6000, 9), [], []
    for seed in range(5):
        result, rows, _ = applied(tagger := Tagger.train(rare(3000, seed)), test)
        lost = sum(row["tags"] == ["rare"] != row["suggested_tags"] for row in rows)
        evaluation = tagger.evaluate(test)
        told = evaluation.acceptance_by_tag[1]
        assert told.tag == "rare" and told.lost == lost / told.support and len(rows) > 2000
        losses.append(told.lost)
        expected += [each.expected_lost for each in result.tags if each.tag == "rare"]
    assert mean(losses) < 0.1 and mean(expected) == pytest.approx(mean(losses), abs=0.04)
    assert "(may be rare)" in tagger.apply(read(test, tag_field="none"))["why"]
    overall, own = evaluation.thresholds[49], evaluation.thresholds_by_tag["rare"][49]
    assert own.recall == evaluation.per_tag[1].recall < 0.6 < 0.95 < overall.recall


def test_a_tag_that_is_too_rare_to_protect_is_named(applied):
    common = [row for row in rare(150, 0) if row["tags"] == ["common"]]
    tagger = Tagger.train(common + [row | {"id": "", "tags": ["odd"]} for row in rare(2, 1)])
    with pytest.warns(match="Most rows of 'odd' will be accepted under other tags"):
        applied(tagger, rare(3000, 2), 0.9)


@pytest.mark.parametrize("first", [0, 2, 4, 8])
def test_a_poor_tag_does_not_hide_behind_the_others(first):
    def documents(count, seed):
        """Only chance tells a tenth of the rows' tags apart, at three to one."""
        draw, rows = random.Random(seed), topic_documents(count, seed)
        for row in rows[::10]:
            row |= {"text": f"moot point n{draw.randrange(9)}", "tags": [draw.choice("aaab")]}
        return rows

    result = Tagger.train(documents(1500, first)).evaluate(documents(1500, first + 1))
    accepted = {row.tag: row.accepted for row in result.acceptance_by_tag}
    assert accepted["a"] == accepted["b"] == 0 and accepted["tea"] > 400


def test_it_says_when_it_cannot_promise():
    with pytest.warns(match="95% right can't be promised: the tagger has too few examples"):
        assert Tagger.train(topic_documents(12)).apply(["steep"])["decision"][0] == "review"
    with pytest.warns(match="has no held-out documents"):
        Tagger.train(topic_documents(), method="pmi").apply(["steep"])


@pytest.mark.parametrize("as_decisions", [True, False])
def test_rows_that_were_reviewed_do_not_stand_for_the_others(applied, tmp_path, as_decisions):
    tagger, log = Tagger.train(overlapping(1200, 0)), DecisionLog(tmp_path / "log", create=True)
    for week in range(1, 5):
        test = overlapping(1500, week)
        result, rows, right = applied(tagger, test)
        assert right > 0.93 and result.promised and len(rows) > len(test) / 2
        taken = {row["text"] for row in rows}
        hard = [each for each in test if each["text"] not in taken]
        log.add(
            Decision("tag", f"{week}.{at}", text=each["text"], tags=tuple(each["tags"]))
            for at, each in enumerate(hard)
        )
        tagger = tagger.update(read([], decisions=log.path) if as_decisions else hard)
        if as_decisions or week == 1:  # a plain file that is most of a week's rows counts as given
            assert tagger._model.held_out.representative().height == 1200


def with_blanks(count, seed):
    """No tag fits a text on the stars."""
    rows = topic_documents(count, seed)
    return [row | {"tags": [tag for tag in row["tags"] if tag != "stars"]} for row in rows]


@pytest.mark.parametrize("source", ["sheet", "typed", "decisions", "update", "blank update"])
def test_no_tag_fits_is_learned_and_accepted_but_never_suggested(applied, tmp_path, source):
    rows, log = with_blanks(600, 0), DecisionLog(tmp_path / "log", create=True)
    log.add(Decision("tag", row["id"], text=row["text"]) for row in rows if not row["tags"])
    if source == "sheet":
        tagger = Tagger.train(rows, count_untagged=True)
    elif source == "typed":
        tagger = Tagger.train([row | {"tags": "".join(row["tags"]) or "(No tag)"} for row in rows])
    elif source == "blank update":
        tagger = Tagger.train(rows).update(
            [row for row in rows if not row["tags"]], count_untagged=True
        )
    elif source == "decisions":
        tagger = Tagger.train(read(rows, decisions=log.path))
    else:
        tagger = Tagger.train(rows).update(read([], decisions=log.path))
    tagger.save(tmp_path / "tagger")
    tagger = Tagger.load(tmp_path / "tagger")
    assert (tagger.documents, tagger.tags) == (600, {"bread": 200, "tea": 200})
    found = tagger.suggest("the orbit of a comet")
    assert {each.tag for each in found} == set(tagger.table("comet")) == {"bread", "tea"}
    assert found[0].score < 0.1
    result, accepted, right = applied(tagger, with_blanks(300, 1))
    assert right == 1 and result.per_tag["(no tag)"] > 80
    assert {row["why"] for row in accepted if not row["tags"]} == {"(no tag fits)"}


def test_evaluate_counts_untagged_rows_on_request(run, tmp_path):
    Tagger.train(with_blanks(300, 0)).save(model := tmp_path / "model")
    test = write_jsonl(tmp_path / "test.jsonl", with_blanks(300, 1))
    without = run("tags", "evaluate", model, test, "--json")
    assert without.json["precision_at_1"] == 1 and "--count-untagged" in without.err
    counted = run("tags", "evaluate", model, test, "--count-untagged", "--json").json
    assert (counted["documents"], counted["precision_at_1"]) == (300, pytest.approx(2 / 3))
    assert counted["unfamiliar_share"] == pytest.approx(1 / 3, abs=0.05)
    none = next(row for row in counted["acceptance_by_tag"] if row["tag"] == "(no tag)")
    assert (none["support"], none["lost"]) == (100, 0)


def test_intervals_cover_and_only_a_real_difference_is_beyond_chance(tagger, run, tmp_path):
    truth = tagger.evaluate(overlapping(30_000, 1))
    results = [tagger.evaluate(overlapping(150, seed)) for seed in range(2, 42)]
    for name in ("precision_at_1", "ndcg_at_5", "micro_f1"):
        intervals = [result.intervals[name] for result in results]
        assert sum(low <= truth[name] <= high for low, high in intervals) >= 35
        assert max(high - low for low, high in intervals) < 0.17
    Tagger.train(overlapping(40, 0)).save(weak := tmp_path / "weak")
    tagger.save(strong := tmp_path / "strong")
    test = write_jsonl(tmp_path / "test.jsonl", overlapping(500, 1))
    for other, differs in ((weak, True), (strong, False)):
        found = run("tags", "evaluate", strong, test, "--against", other, "--json").json
        first = found["against"][0]
        assert first["measure"] == "precision_at_1"
        assert first["beyond_chance"] == (first["difference"] > 0) == differs
    assert "beyond chance" in run("tags", "evaluate", strong, test, "--against", weak).out


def test_taggers_with_and_without_labels_can_be_compared():
    rows, test = topic_documents(90), topic_documents(60, 1)
    labels = {"urn:1": "tea", "urn:2": "bread", "urn:3": "stars"}
    taggers = [Tagger.train(rows), Tagger.train(rows, labels=labels)]
    for one, other in (taggers, taggers[::-1]):
        assert one.evaluate(test, against=other).against[0][1:3] == (1, 0)


def test_a_few_disagreements_are_within_chance():
    rows = topic_documents(90)
    test = [{"id": id, "text": "zebra", "tags": ["tea"]} for id in "abc"] + topic_documents(60, 1)
    better = Tagger.train([*rows, {"id": "z", "text": "zebra", "tags": ["tea"]}])
    first = better.evaluate(test, against=Tagger.train(rows)).against[0]
    assert first.difference == pytest.approx(3 / 63) and not first.beyond_chance


def test_the_scores_of_a_very_long_text_are_not_given_as_chances(run, tmp_path):
    Tagger.train(topic_documents()).save(model := tmp_path / "model")
    for repeats, is_chance in ((1, True), (200, False)):
        command = "tags", "suggest", model, "steep the leaves " * repeats
        assert run(*command, "--json").json["suggestions"][0].get("calibrated", True) == is_chance
        assert ("not chances" in run(*command).out) != is_chance
