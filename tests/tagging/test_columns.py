"""Several things to predict: each named column gets the tagger that it would get alone."""

import csv
import json
import random

import polars as pl
import pytest

import firth
from firth import FirthError, FirthWarning, Tagger
from firth.corpus.decisions.log import Decision, DecisionLog
from firth.report import precision_recall, write_report
from samples import TOPICS, topic_documents, write_lines
from web.served import serving

pytestmark = pytest.mark.filterwarnings("ignore::firth.FirthWarning")

COLUMNS = ["area", "priority"]
FLAGS = ["--tag-field", "area", "--tag-field", "priority"]
HASTE = {"high": "urgent now", "low": "someday whenever"}


def tickets(count, seed=0):
    draw, rows = random.Random(seed), []
    for each in topic_documents(count, seed):
        priority = draw.choice(list(HASTE))
        text = f"{each['text']} {HASTE[priority]}"
        rows.append({"id": each["id"], "text": text, "area": each["tags"][0], "priority": priority})
    return rows


def partly(rows):
    """In turn: both filled, only the area, only the priority, and neither."""
    return [
        row | {"area": row["area"] * (at % 4 < 2), "priority": row["priority"] * (at % 2 == 0)}
        for at, row in enumerate(rows)
    ]


def saved(path, rows):
    pl.DataFrame(rows).write_csv(path)
    return path


def trained(rows, names=COLUMNS, **options):
    return Tagger.train(firth.read(rows, tag_field=names), **options)


@pytest.fixture(scope="module")
def tagger():
    return trained(partly(tickets(600)))


@pytest.fixture
def model(tagger, tmp_path):
    tagger.save(tmp_path / "desk.firth")
    return tmp_path / "desk.firth"


@pytest.mark.parametrize("column", COLUMNS)
def test_each_column_is_as_if_it_were_alone(model, column):
    tagger, alone = Tagger.load(model), trained(partly(tickets(600)), column)
    new = pl.DataFrame(partly(tickets(400, 1)))
    ours, theirs = tagger.apply(new), alone.apply(firth.read(new, tag_field=column))
    for name in ("suggested_tags", "score", "decision", "why"):
        assert ours[f"{column}_{name}"].to_list() == theirs[name].to_list()
    assert ((ours[f"{column}_decision"] == "kept") == (new[column] != "")).all()
    test = firth.read(new, tag_field=column)
    assert tagger.evaluate(new).columns[column] == alone.evaluate(test)
    assert tagger.columns[column].documents == 300


def test_every_column_is_among_the_suggestions(tagger):
    found = tagger.suggest("knead the dough, urgent", k=1, explain=True)
    assert [(each.column, each.tag) for each in found] == [("area", "bread"), ("priority", "high")]
    [(_, many)] = tagger.suggest_many(["knead the dough, urgent"], k=1, explain=True)
    assert many == found


@pytest.mark.parametrize("flags", [[], FLAGS, ["--tag-field", "none"]])
def test_apply_counts_for_each_column(run, model, tmp_path, flags):
    path, out = saved(tmp_path / "new.csv", partly(tickets(400, 1))), tmp_path / "out.csv"
    result = run("tags", "apply", model, path, "-o", out, "--json", *flags).json
    rows = list(csv.DictReader(out.read_text().splitlines()))
    for name in COLUMNS:
        own, decisions = result["columns"][name], [row[f"{name}_decision"] for row in rows]
        assert own["kept"] == decisions.count("kept") == (0 if "none" in flags else 200)
        assert own["accept"] == decisions.count("accept") > 150
        assert own["promised"]
    assert result["accept"] == sum(own["accept"] for own in result["columns"].values())


def test_a_file_may_lack_a_column():
    """The other, which has a usual name of tags, must not be taken for it."""
    rows = pl.DataFrame(tickets(60)).rename({"area": "category"})
    tagger = trained(rows, ["category", "priority"], method="pmi")
    found = tagger.apply(rows.drop("priority"))
    assert set(found["category_decision"]) == {"kept"}
    assert set(found["priority_suggested_tags"].explode()) == set(HASTE)
    assert list(tagger.evaluate(rows.drop("priority")).columns) == ["category"]
    with pytest.raises(FirthError, match="no row has a tag in 'category', 'priority'"):
        tagger.evaluate(rows.select("text", tags=pl.lit("tea")))


def test_batches_of_other_sizes_line_up(tagger, tmp_path):
    rows = [row | {"note": "x" * 30_000} for row in partly(tickets(300, 1))]
    tagger.apply(saved(tmp_path / "wide.csv", rows), output=tmp_path / "out.parquet")
    found, plain = pl.read_parquet(tmp_path / "out.parquet"), tagger.apply(partly(tickets(300, 1)))
    assert found["priority_score"].equals(plain["priority_score"])


def test_a_field_may_first_appear_late(tagger, run, model, tmp_path):
    rows = [{"text": row["text"]} for row in tickets(600, 1)] + tickets(3, 2)
    lines = "\n".join(map(json.dumps, rows))
    result = run("tags", "apply", model, "-", "-o", tmp_path / "o.jsonl", "--json", stdin=lines)
    assert [own["kept"] for own in result.json["columns"].values()] == [3, 3]


def test_one_column_is_not_read_as_the_title_of_another():
    rows = pl.DataFrame(tickets(60)).rename({"area": "subject"})
    rows = rows.with_columns(subject="zz" + pl.col("subject"))
    assert "zztea" not in trained(rows, ["subject", "priority"], method="pmi").vocabulary


def test_update_leaves_an_empty_column_as_it_was(tagger):
    new = [{"text": "hops and malt", "area": "beer", "priority": ""}] * 3
    with pytest.warns(FirthWarning, match="left out 'priority'"):
        updated = tagger.update(iter(new))
    assert updated.columns["area"].tags["beer"] == 3
    assert updated.columns["priority"].tags == tagger.columns["priority"].tags


def test_next_has_rows_that_lack_either(tagger):
    found = tagger.next(partly(tickets(40, 1)))
    assert sorted(int(each.id) for each in found) == [at for at in range(40) if at % 4]
    assert {each.column for each in found[0].suggestions} == set(COLUMNS)


def test_a_tag_that_two_columns_have():
    rows = pl.DataFrame(tickets(60)).with_columns(
        pl.col("area").replace("tea", "other"), pl.col("priority").replace("low", "other")
    )
    tagger = trained(rows, method="pmi")
    names = {"area=other", "bread", "stars", "priority=other", "high"}
    assert set(tagger.tags) == set(tagger.table("urgent")) == names
    assert tagger.words("priority=other", k=1)[0].word in HASTE["low"]
    assert tagger.words("bread", k=1)[0].word in TOPICS["bread"]
    with pytest.raises(FirthError, match="'area=other', 'priority=other'"):
        tagger.words("other")


def test_labels_go_only_to_the_column_that_they_name():
    rows = pl.DataFrame(tickets(60)).with_columns(
        pl.col("priority").replace(list(HASTE), ["1", "2"])
    )
    tagger = trained(rows, labels={tag: tag.title() for tag in [*TOPICS, "beer"]})
    assert set(tagger.tags) == {*TOPICS, "beer", "1", "2"}
    assert [each.label for each in tagger.suggest("oolong", k=1)] == ["Tea", None]


def test_a_tag_is_excluded_from_the_column_that_has_it():
    tagger = trained(tickets(60), exclude_tags=["tea"], method="pmi")
    assert set(tagger.tags) == {*TOPICS, *HASTE} - {"tea"}
    with pytest.raises(FirthError, match="'coffee', which is no tag"):
        trained(tickets(60), exclude_tags=["coffee"])


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet", "xlsx"])
def test_each_column_is_filled_round_after_round(tagger, tmp_path, suffix):
    first, second, third = (tmp_path / f"{name}.{suffix}" for name in "abc")
    truth = tickets(200, 1)
    tagger.apply(partly(truth), output=first)
    result = tagger.apply(first, output=second, fill=True)
    assert tagger.apply(second, output=third, fill=True) == result
    once, twice = (
        next(firth.read(path).batches(keep_records=True))["record"].to_list()
        for path in (second, third)
    )
    assert once == twice and len(once[0]) == 4 + 2 * 5
    for name in COLUMNS:
        filled = [at for at, row in enumerate(once) if row[f"{name}_decision"] == "filled"]
        assert len(filled) == result.columns[name].filled > 80
        assert all(once[at][name] == truth[at][name] for at in filled)
    assert [own.documents for own in trained(third, method="pmi").columns.values()] == [100, 100]


def test_an_edit_in_one_column_leaves_the_other_to_firth(tagger):
    rows = tagger.apply([{"text": "steep the oolong, urgent now"}] * 2).to_dicts()
    rows[0]["area_suggested_tags"] = ["stars"]
    found = tagger.apply(pl.DataFrame(rows), fill=True, precision=0.8)
    assert found.select(COLUMNS).rows() == [("stars", "high"), ("tea", "high")]
    learned = tagger.update(found).columns
    assert [own.documents for own in learned.values()] == [301, 300]


def test_columns_with_the_same_values_keep_their_own_answers():
    rows = pl.DataFrame(tickets(120)).select(
        "text",
        urgency="priority",
        impact=pl.col("area").replace_strict("tea", "high", default="low"),
    )
    tagger = trained(rows, ["urgency", "impact"])
    first = tagger.apply(rows.drop("urgency"))
    assert "kept" not in first["urgency_decision"] and set(first["impact_decision"]) == {"kept"}
    assert tagger.apply(first).equals(first)


def test_nested_fields_are_columns_too():
    rows = [{"text": row.pop("text"), "meta": row} for row in tickets(30)]
    tagger = trained(rows, ["meta.area", "meta.priority"], method="pmi")
    assert [each.tag for each in tagger.suggest("oolong urgent", k=1)] == ["tea", "high"]


def test_a_formats_own_tags_are_no_columns(tagger, tmp_path):
    ris = ["TY  - JOUR", "AB  - steep the oolong", "KW  - drinks", "ER  - "]
    for name, lines in (("a.ris", ris), ("a.txt", ["__label__drinks steep the oolong"])):
        result = tagger.apply(write_lines(tmp_path / name, lines), output=tmp_path / f"{name}.csv")
        assert (result.kept, result.accept + result.review) == (0, 2)


def test_a_column_is_no_feature_of_itself():
    with pytest.raises(FirthError, match="'area' can't be a feature"):
        Tagger.train(firth.read(tickets(30), tag_field=COLUMNS, feature_field="Area"))


def test_a_word_that_only_one_column_has_met():
    rows = [*tickets(30), *[{"text": "hops", "area": "beer", "priority": ""}] * 3]
    table = trained(rows, method="pmi").table("hops")
    assert table["beer"] > 0 == table["high"]


def test_a_tagger_of_one_column_is_compared_with_that_column(tagger):
    alone = trained(partly(tickets(600)), "priority")
    assert {each.difference for each in alone.evaluate(tickets(60, 1), against=tagger).against} == {
        0
    }


def cycle(values, step=1, shift=0):
    return [values[(at // step + shift) % len(values)] for at in range(60)]


AREAS, LEVELS = list(TOPICS), ["low", "middle", "high"]


@pytest.mark.parametrize(
    ("columns", "is_separate"),
    [
        ({"area": cycle(AREAS), "priority": cycle(LEVELS)}, True),
        ({"area": cycle(AREAS), "urgent": cycle(["yes", "no"])}, True),
        ({"impact": cycle(LEVELS), "urgency": cycle(LEVELS, 3)}, True),
        ({"area": cycle(list("23456789")), "priority": cycle(list("23"), shift=1)}, True),
        ({"tag1": cycle(AREAS), "tag2": cycle(LEVELS)}, False),
        ({"first": cycle(AREAS), "second": cycle(AREAS, shift=1)}, False),
        ({"topics": cycle(["tea;hot", "bread", "stars;far"]), "priority": cycle(LEVELS)}, False),
        ({"tea": cycle(["1", "0"]), "bread": cycle(["0", "1", "1"])}, False),
        ({"drink": cycle(["tea", ""]), "food": cycle(["", "bread"])}, False),
    ],
)
def test_which_columns_pool(columns, is_separate):
    rows = pl.DataFrame(tickets(60)).select("text").hstack(pl.DataFrame(columns))
    tagger = trained(rows, list(columns), method="pmi")
    assert list(tagger.columns) == list(columns) * is_separate


def test_repeated_columns_pool(tmp_path):
    lines = [f"{r['text']},{r['area']},{r['priority']},{r['area']}!" for r in tickets(30)]
    path = write_lines(tmp_path / "a.csv", ["text,Labels,Labels,kind", *lines])
    assert not trained(path, ["Labels", "kind"], method="pmi").columns


def test_the_commands_name_the_columns(run, tmp_path):
    path, model = saved(tmp_path / "a.csv", partly(tickets(120))), tmp_path / "m"
    wrong = saved(
        tmp_path / "b.csv", [*tickets(90), tickets(1, 5)[0] | {"id": "x", "area": "stars"}]
    )
    for command in (
        ["tags", "train", path, *FLAGS, "-o", model, "--holdout", 0.2],
        ["tags", "update", model, wrong, "-o", tmp_path / "updated"],
        ["tags", "suggest", model, "tea now"],
        ["tags", "suggest", model, "tea now", "--explain"],
        ["tags", "suggest", model, "--input", path],
        ["tags", "apply", model, path, "-o", tmp_path / "out.xlsx"],
        ["tags", "evaluate", model, path, "--against", model],
        ["tags", "next", model, path],
        ["tags", "audit", wrong, *FLAGS],
        ["info", model],
    ):
        for form in ([], ["--json"]):
            result = run(*command, *form)
            assert result.code == 0, result.err
            assert "area" in result.out, command
    result = run("tags", "evaluate", model, path, "--tag-field", "id")
    assert result.code == 2 and "has no column 'id'" in result.err


def test_a_report_has_each_column(tagger, tmp_path):
    test = firth.read(tickets(60, 1), tag_field=COLUMNS)
    write_report(tmp_path / "r.html", {"Desk": tagger}, test=test)
    page = (tmp_path / "r.html").read_text("utf-8")
    assert "Desk: area" in page and "Desk: priority" in page
    assert tagger.columns["area"].evaluate(test).unseen_tags == {}
    with pytest.raises(FirthError, match=r"evaluation\.columns"):
        precision_recall(tagger.evaluate(test))


def test_each_column_is_served(model):
    with serving(model) as client:
        for name, tag in (("area", "tea"), ("priority", "high")):
            found = client.post(f"/v1/projects/desk-{name}/suggest", data={"text": "oolong now"})
            assert found.json()["results"][0]["label"] == tag


def test_feedback_is_refused(run, model, tmp_path):
    result = run("serve", model, "--port", 0, "--feedback", tmp_path / "d.sqlite")
    assert result.code == 2 and "about one tag column" in result.err


def test_one_file_of_decisions_teaches_each_its_own_column(tagger, tmp_path):
    DecisionLog(log := tmp_path / "d.sqlite", create=True).add(
        [Decision("tag", text="hops today", tags=("high",), tag_column="priority")]
        + [Decision("tag", text=text, tags=("new",), tag_column="area") for text in ("hops", "rye")]
    )
    updated = tagger.update(firth.read([], decisions=log))
    assert [own.documents for own in updated.columns.values()] == [302, 301]


def test_decisions_take_one_column(tagger, tmp_path):
    log = tmp_path / "d.sqlite"
    DecisionLog(log, create=True).add([Decision("tag", text="hops today", tags=("high",))])
    with pytest.raises(FirthError, match="about one column"):
        tagger.update(firth.read([], decisions=log))
    updated = tagger.update(firth.read([], decisions=log, tag_field="priority"))
    assert [own.documents for own in updated.columns.values()] == [300, 301]
