"""Tags that change, rows that are picked, and columns that are features."""

import json
import random

import polars as pl
import pytest

from firth import FirthError, Tagger, read
from firth.corpus.decisions import Decision, DecisionLog
from samples import topic_documents

ROWS = [
    {"id": "a", "text": "one", "tags": ["Tea", "green"], "lang": "de", "year": 2020},
    {"id": "b", "text": "two", "tags": ["spam"], "lang": "EN ", "year": 2020},
    {"id": "c", "text": "three", "tags": [], "lang": None, "year": 2021},
]


def tags_of(corpus):
    return {document.text: list(document.tags) for document in corpus}


@pytest.mark.parametrize(
    "content",
    [
        "tea,drink\ngreen,drink\nspam,\n",
        "\ufeffOur changes\n\nOld;New\nTea; drink\r\ngreen;drink\n;\nspam;\n",
        'tea\t"drink"\t\ngreen\tdrink\t\nspam\t\t',
    ],
)
def test_a_tag_map_renames_merges_and_drops(tmp_path, content):
    (tmp_path / "map").write_text(content)
    assert tags_of(read(ROWS, tag_map=tmp_path / "map")) == {
        "one": ["drink"],
        "two": [],
        "three": [],
    }


def test_a_tag_map_says_what_is_wrong_with_it(tmp_path):
    (path := tmp_path / "map").write_text("tea,drink\nspam\n")
    with pytest.raises(FirthError, match="line 2: a line needs an old tag"):
        list(read(ROWS, tag_map=path))
    path.write_text("tae,drink\n")
    with pytest.warns(match="no document has 1 of the tags in .*'tae'"):
        list(read(ROWS, tag_map=path))


@pytest.mark.parametrize(
    ("where", "texts"),
    [
        ("lang=en", ["two"]),
        ("Lang=", ["three"]),
        (["lang=en", "lang=de"], ["one", "two"]),
        ({"year": 2020, "lang": ["de", None]}, ["one"]),
        ("tags=green", ["one"]),
    ],
)
def test_where_picks_rows_in_any_format(tmp_path, where, texts):
    frame = pl.DataFrame(ROWS)
    frame.write_parquet(tmp_path / "in.parquet")
    frame.write_ndjson(tmp_path / "in.jsonl")
    frame.with_columns(pl.col("tags").list.last()).write_csv(tmp_path / "in.csv")
    for source in (ROWS, frame, *tmp_path.iterdir()):
        assert list(tags_of(read(source, where=where))) == texts


def test_where_refuses_what_it_cannot_follow():
    with pytest.raises(FirthError, match="must be FIELD=VALUE"):
        read(ROWS, where="lang")
    with pytest.raises(FirthError, match=r"no field 'language'.*check `where`"):
        list(read(ROWS, where="language=de"))


def test_a_later_row_replaces_an_earlier_one_with_its_id():
    rows = topic_documents(30)
    with pytest.warns(match="left out 1 row, since a later row has the same id"):
        tagger = Tagger.train([*rows, rows[0] | {"tags": ["new"]}])
    assert (tagger.documents, tagger.tags["tea"], tagger.tags["new"]) == (30, 9, 1)
    with pytest.warns(match="different texts share an id"):
        assert Tagger.train(rows + topic_documents(30, 1)).documents == 60


def test_decisions_replace_tags_and_bring_documents(tmp_path):
    log = DecisionLog(path := tmp_path / "decisions", create=True)
    log.add([Decision("tag", "a", text="one", tags=(tag,)) for tag in ("first", "second")])
    log.add([Decision("skip", "a"), Decision("tag", None, text="three", tags=("by text",))])
    [undone] = log.add([Decision("tag", "b", text="two", tags=("undone",))])
    log.add([Decision("undo", undoes=undone), Decision("tag", "z", text="new", tags=("x",))])
    expected = {"one": ["second"], "two": ["spam"], "three": ["by text"], "new": ["x"]}
    assert tags_of(read(ROWS, decisions=path)) == expected
    # A row's number is no id, since it changes when the file is sorted.
    log.add([Decision("tag", "1", text="other", tags=("y",))])
    assert tags_of(read(["first"], decisions=path))["first"] == []


@pytest.mark.filterwarnings("ignore::firth.FirthWarning")
def test_train_update_and_apply_take_decisions(run, tmp_path):
    path, model, rows = tmp_path / "decisions", tmp_path / "model", tmp_path / "in.jsonl"
    decided = [
        Decision("tag", "c", text="three", tags=("number",)),
        Decision("tag", "b", text="two"),
    ]
    DecisionLog(path, create=True).add(decided)
    rows.write_text("\n".join(map(json.dumps, ROWS)))
    options = "--decisions", path, "--json", "-o"
    assert run("tags", "train", *options, model).json["documents"] == 1
    assert run("tags", "update", model, *options, model).json["documents"] == 1
    assert run("tags", "train", rows, *options, model).json["tags"] == 3
    assert run("tags", "apply", model, rows, *options, tmp_path / "out.jsonl").json["kept"] == 3
    found = tags_of(read(tmp_path / "out.jsonl", tag_field="suggested_tags"))
    assert found == {"one": ["Tea", "green"], "two": [], "three": ["number"]}
    assert "overlaps the input" in run("tags", "train", rows, *options, path).err
    for other, message in ((rows, "can't be used for decisions"), (tmp_path / "no", "no such")):
        assert message in run("tags", "train", rows, "--decisions", other, "-o", model).err


def test_an_update_says_what_it_cannot_unlearn(tmp_path, recwarn):
    rows = topic_documents(60)
    Tagger.train(rows).save(tmp_path / "model")
    tagger = Tagger.load(tmp_path / "model")
    tagger.update(rows[:5])
    assert not any("other tags" in str(note.message) for note in recwarn)
    with pytest.warns(match="had learned 1 of these documents with other tags.*Train again"):
        tagger.update([rows[0] | {"tags": ["bread"]}, rows[1]])
    (tmp_path / "map").write_text("tea,drink")
    with pytest.warns(match="can't unlearn 1 of the tags that `tag_map` replaces"):
        tagger.update(read(topic_documents(9, 1), tag_map=tmp_path / "map"))


def tickets(count, seed=0):
    """Neither the text nor the product settles the tag alone."""
    draw = random.Random(seed)
    pairs = ((draw.choice(["Card", "Loan"]), draw.choice(["late", "lost"])) for _ in range(count))
    return [
        {
            "text": f"it is {what} n{draw.randrange(50)}",
            "product": product,
            "tags": [product + what],
        }
        for product, what in pairs
    ]


def test_a_field_is_a_feature_wherever_the_tagger_reads(run, tmp_path):
    Tagger.train(read(tickets(300), feature_field="product")).save(path := tmp_path / "model")
    tagger, test = Tagger.load(path), tickets(100, 1)
    assert Tagger.train(tickets(300)).evaluate(test)["precision_at_1"] < 0.7
    for each in (tagger, tagger.update(tickets(20, 2))):
        assert each.evaluate(test, examples=1)["precision_at_1"] == 1
    assert [found[0].tag for _, found in tagger.suggest_many(test)] == [d["tags"][0] for d in test]
    for text in ("it is late", "it is late " * 100):
        best = tagger.suggest(text, fields={"Product": "loan"}, explain=True)[0]
        [part] = (part for part in best.evidence if part.kind == "field")
        assert (best.tag, part.word) == ("Loanlate", "product=loan") and part.weight > 0
        assert best.bias + sum(part.weight for part in best.evidence) == pytest.approx(best.logit)
    found = run("tags", "suggest", path, "it is lost", "--field", "product=Card", "--explain")
    assert found.out.startswith("Cardlost") and "product=Card +" in found.out
    with pytest.warns(match="lacks the field 'product'"):
        list(tagger.suggest_many(["it is late"]))
    with pytest.raises(FirthError, match="no feature field 'colour'"):
        tagger.suggest("late", fields={"colour": "red"})


def test_a_feature_field_must_exist_and_needs_the_linear_method():
    with pytest.raises(FirthError, match="check `feature_field`"):
        Tagger.train(read(tickets(9), feature_field="colour"))
    with pytest.raises(FirthError, match="Only the linear method"):
        Tagger.train(read(tickets(9), feature_field="product"), method="pmi")


def test_an_audit_lists_wrong_tags_before_untagged_rows(run):
    rows = topic_documents(300)
    rows = [row | {"tags": row["tags"] * (at < 100)} for at, row in enumerate(rows)]
    for at in (0, 3, 6):
        rows[at]["tags"] = ["stars"]
    assert {finding.id for finding in Tagger.audit(rows)[:3]} == {"0", "3", "6"}
    shown = run("tags", "audit", "-", stdin="\n".join(map(json.dumps, rows))).out
    assert shown.index("wrong in 3 documents") < shown.index("(no tags)")


def test_a_decision_is_not_applied_to_another_text_with_its_id(tmp_path):
    log = DecisionLog(path := tmp_path / "decisions", create=True)
    log.add([Decision("tag", "a", text="an older ticket", tags=("x",))])
    log.add([Decision("tag", "b", "Re:", "two, edited", tags=("y",))])
    with pytest.warns(match="1 of the decisions have the id .* 'a', but another text"):
        found = tags_of(read(ROWS, decisions=path))
    assert found == {"one": ["Tea", "green"], "two": ["y"], "three": [], "an older ticket": ["x"]}


def test_with_no_ids_a_decision_is_for_one_value_of_a_feature_field(tmp_path):
    decision = Decision("tag", None, text="late", fields=("product=loan",), tags=("x",))
    DecisionLog(path := tmp_path / "decisions", create=True).add([decision])
    rows = [{"text": "late", "product": each, "tags": [each]} for each in ("card", "loan")]
    corpus = read(rows, feature_field="product", decisions=path)
    assert [each.tags for each in corpus] == [("card",), ("x",)]


def test_a_row_with_no_id_does_not_take_anothers():
    rows = [{"id": id, "text": "x"} for id in (1, None, 2)]
    assert [each.id for each in read(rows)] == ["1", "#2", "2"]


@pytest.mark.filterwarnings("ignore::firth.FirthWarning")
def test_an_update_is_not_tested_on_what_the_tagger_has_learned(tmp_path):
    tagger, grown = Tagger.train(topic_documents(60)), topic_documents(90)
    decisions = [Decision("tag", d["id"], text=d["text"], tags=tuple(d["tags"])) for d in grown]
    DecisionLog(path := tmp_path / "decisions", create=True).add(decisions)
    for known in (60, 90):
        with pytest.warns(match=f"Left out {known} decisions"):
            tagger = tagger.update(read([], decisions=path))
        assert tagger.documents == 90
    assert tagger.apply([grown[0]["text"]], precision=0.8)["decision"][0] == "accept"
    with pytest.warns(match="had already learned 90 of these"):
        tagger = tagger.update(grown)
    assert tagger.apply([grown[0]["text"]], precision=0.8)["decision"][0] == "review"
