"""Tags that change, rows that are picked, and columns that are features."""

import json
import random

import polars as pl
import pytest

from firth import FirthError, Tagger, read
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


def test_a_later_row_replaces_only_one_with_its_id_and_text():
    rows = topic_documents(30)
    with pytest.warns(match="left out 1 row, since a later row has the same id and text"):
        tagger = Tagger.train([*rows, rows[0] | {"tags": ["new"]}])
    assert (tagger.documents, tagger.tags["tea"], tagger.tags["new"]) == (30, 9, 1)
    shared = [row | {"id": "-1"} for row in topic_documents(2, 1)]
    assert Tagger.train(topic_documents(200) + shared).documents == 202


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


def test_a_row_with_no_id_does_not_take_anothers():
    rows = [{"id": id, "text": "x"} for id in (1, None, 2)]
    assert [each.id for each in read(rows)] == ["1", "#2", "2"]
