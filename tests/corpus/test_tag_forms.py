"""Tags as marks, objects, numbers and several columns, as labelling tools write them."""

import csv
import io
import json
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest

import firth
from firth import FirthError, FirthWarning, Tagger

pytestmark = pytest.mark.filterwarnings("error::firth.FirthWarning")

NAMES = ["tea", "bread", "beer"]
TEXTS = ["steep the green leaves", "knead the rye dough", "a loaf with a dark stout", "what is it"]
TAGS = [("tea",), ("bread",), ("bread", "beer"), ()]
MARKS = [[int(name in tags) for name in NAMES] for tags in TAGS]


def tags_of(source, **options):
    return [document.tags for document in firth.read(source, **options)]


def rows_with(field, cells):
    return [{"text": text, field: cell} for text, cell in zip(TEXTS, cells, strict=True)]


def table(header, rows):
    file = io.StringIO()
    csv.writer(file).writerows([header, *rows])
    return file.getvalue()


@pytest.mark.parametrize(
    "written",
    [list, np.array, str, lambda m: str(np.array(m, float)), lambda m: " ".join(map(str, m)),
     lambda m: list(map(bool, m)), lambda m: [0.1 + 0.8 * x for x in m],
     lambda m: "".join(map(str, m)) + "00"],
)  # fmt: skip
def test_marks_by_position(written):
    with pytest.warns(FirthWarning, match="each position is a tag"):
        found = tags_of(rows_with("labels", map(written, MARKS)))
    assert found == [("0",), ("1",), ("1", "2"), ()]


def test_lists_of_numbers_or_letters_are_no_marks():
    assert tags_of(rows_with("labels", [[0, 1], [1], [0], []])) == [("0", "1"), ("1",), ("0",), ()]
    assert tags_of(rows_with("labels", [["x", "y"]] * 4)) == [("x", "y")] * 4


def test_a_row_with_other_marks_is_refused():
    rows = rows_with("labels", MARKS) * 300 + [{"text": "x", "labels": [1, 0]}]
    with pytest.warns(FirthWarning), pytest.raises(FirthError, match=r"item 1201: .* not 3 marks"):
        tags_of(rows)


@pytest.mark.parametrize("cells", [MARKS, [[0], [1], [1, 2], []], [[1], [2], [2, 3], []]])
def test_labels_name_numbers_by_their_order_and_the_tagger_remembers(cells, tmp_path):
    rows = rows_with("labels", cells)
    with pytest.warns(FirthWarning) as notes:
        Tagger.train(rows, labels=NAMES).save(tmp_path / "a.firth")
        tagger = Tagger.load(tmp_path / "a.firth")
        assert tagger.evaluate(rows)["precision_at_1"] == 1
        more = [row | {"text": row["text"] + " again"} for row in rows]
        assert tagger.update(more).tags == {"bread": 4, "beer": 2, "tea": 2}
    assert any("is 'tea'" in str(note.message) for note in notes)


@pytest.mark.parametrize("signs", [("0", "1"), ("", "x"), ("FALSE", "TRUE"), ("0.0", "1.0")])
def test_a_column_for_each_tag(write, signs):
    rows = [[n, text, *(signs[m] for m in own)] for n, (text, own) in enumerate(zip(TEXTS, MARKS))]  # noqa: B905
    path = write("a.csv", table(["", "comment_text", *NAMES], rows))
    with pytest.warns(FirthWarning, match="read as a tag: 'tea', 'bread', 'beer'"):
        assert tags_of(path) == TAGS
    assert tags_of(path, tag_field=["tea", "Beer"]) == [("tea",), (), ("beer",), ()]


def test_one_slip_does_not_change_how_a_column_is_read():
    rows = [{"text": "x", **dict(zip(NAMES, own, strict=True))} for own in MARKS * 2]
    rows[3]["tea"] = "n/a"
    with pytest.warns(FirthWarning) as notes:
        assert tags_of(rows) == TAGS * 2
    assert "'n/a' (item 4) gives no tag" in str(notes[-1].message)
    lists = rows_with("labels", MARKS) * 2 + [{"text": "x", "labels": [1, "n/a", 0]}]
    with pytest.warns(FirthWarning), pytest.raises(FirthError, match="item 9"):
        tags_of(lists)
    answers = ["Accept ", "reject", "reject", "accept", "unsure"]
    verdicts = [{"text": str(n), "label": "a", "answer": a} for n, a in enumerate(answers)]
    with pytest.warns(FirthWarning, match="only accepted"):
        assert tags_of(verdicts) == [("a",), (), (), ("a",), ()]


def test_one_column_of_marks_is_two_classes():
    rows = rows_with("spam", [1, 0, 0, 1])
    assert tags_of(rows) == [()] * 4
    assert tags_of(rows, tag_field="spam") == [("1",), ("0",), ("0",), ("1",)]


def test_a_files_own_flags_are_not_tags_to_a_tagger_that_lacks_them():
    with warnings.catch_warnings(action="ignore"):
        tagger = Tagger.train(rows_with("tags", TAGS))
        frame = pl.DataFrame({"text": TEXTS, "open": [1, 0, 1, 0], "paid": [0, 0, 1, 1]})
        assert "kept" not in tagger.apply(frame)["decision"]


@pytest.mark.parametrize(
    "header",
    [["Labels", "Labels"], ["tag1", "tag2"], ["Label", "Label.1"], ["tags/0", "tags/1"]],
    ids=str,
)
def test_tags_over_several_columns(write, header):
    rows = [[text, *[*tags, "", ""][:2]] for text, tags in zip(TEXTS, TAGS, strict=True)]
    assert tags_of(write("a.csv", table(["text", *header], rows))) == TAGS
    assert tags_of(pd.DataFrame(rows, columns=["text", *header])) == TAGS


def choices(tags):
    value = {"choices": list(tags)}
    return [
        {"id": 7, "was_cancelled": True, "result": [{"value": {"choices": ["wrong"]}}]},
        {"id": 8, "result": [{"id": "a", "value": value}, {"id": "b", "value": {"rating": 4}}]},
    ]


OBJECTS = {
    "subjects": lambda tags: [{"uri": tag, "label": "other"} for tag in tags],
    "labels": lambda tags: [{"id": 5, "name": tag, "color": "fff"} for tag in tags],
    "cats": lambda tags: {name: float(name in tags) for name in NAMES},
    "tags": lambda tags: [{"label": name, "value": name in tags} for name in NAMES],
    "annotations": choices,
}


@pytest.mark.parametrize("field", OBJECTS)
@pytest.mark.parametrize("written", [lambda cell: cell, json.dumps, repr])
def test_tags_as_objects(field, written):
    assert tags_of(rows_with(field, [written(OBJECTS[field](tags)) for tags in TAGS])) == TAGS


def test_objects_with_no_name_get_a_path_that_works():
    rows = rows_with("tags", [[{"code": tag, "by": "x"} for tag in tags] for tags in TAGS])
    with pytest.raises(FirthError, match=r"FIELD\.code"):
        tags_of(rows)
    assert tags_of(rows, tag_field="tags.code") == TAGS
    assert tags_of(rows, tag_field="tags[0].code") == [tags[:1] for tags in TAGS]
    with pytest.raises(FirthError, match=r"no field 'tags\.kode'"):
        tags_of(rows, tag_field="tags.kode")


def test_spans_are_not_taken_for_tags():
    assert tags_of(rows_with("annotations", [[[0, 5, "VERB"]]] * 4)) == [()] * 4


def test_only_accepted_tags_count_and_a_texts_rows_are_one_document():
    rows = [
        {"text": text, "label": name, "answer": "accept" if name in tags else "reject"}
        for name in NAMES
        for text, tags in zip(TEXTS, TAGS, strict=True)
    ]
    with pytest.warns(FirthWarning, match="only accepted tags.*: 8"):
        assert tags_of(rows) == TAGS
    chosen = [
        {"text": t, "accept": ["tea"], "answer": a} for t, a in (("a", "accept"), ("b", "ignore"))
    ]
    with pytest.warns(FirthWarning, match="only accepted"):
        assert tags_of(chosen) == [("tea",), ()]


@pytest.mark.parametrize("as_list", [False, True])
def test_hugging_faces_class_labels(tmp_path, as_list):
    feature = {"names": NAMES, "_type": "ClassLabel"}
    features = {"text": {"_type": "Value"}, "label": {"feature": feature} if as_list else feature}
    cells = [[0], [1], [1, 2], []] if as_list else [0, 1, 2, -1]
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    pl.DataFrame(rows_with("label", cells)).write_parquet(tmp_path / "a.parquet", metadata=metadata)
    assert tags_of(tmp_path / "a.parquet") == (TAGS if as_list else [*zip(NAMES), ()])


def test_a_number_is_one_tag_however_it_is_spelled():
    assert tags_of(rows_with("label", ["3.0", "3", "-1.0", "007"])) == [
        *zip(["3", "3", "-1", "007"])
    ]
    assert tags_of(rows_with("label", ["3.0", "3.1", "3.10", ""])) == [
        *zip(["3.0", "3.1", "3.10"]),
        (),
    ]


def test_shares_of_votes_are_rounded():
    rows = [{"text": "x", "label": votes / 6} for votes in range(7)]
    with pytest.warns(FirthWarning, match="rounded"):
        assert tags_of(rows) == [*zip("0001111")]


def test_a_comma_inside_a_tag():
    cells = ["Cards, lost or stolen", "Refunds", "Cards, lost or stolen", "PIN"]
    with pytest.warns(FirthWarning, match="one tag.*comma"):
        assert tags_of(rows_with("category", cells)) == [*zip(cells)]
    assert tags_of(rows_with("category", [", ".join(tags) for tags in TAGS])) == TAGS


def test_a_hash_between_tags_but_not_inside_them():
    cells = ["tea", "bread", "tea#bread", "c#"]
    assert tags_of(rows_with("label", [*cells[:3], ""]))[2] == ("tea", "bread")
    uris = [f"http://example.org/terms#{name}" for name in [*NAMES, "c"]]
    assert tags_of(rows_with("label", uris)) == [*zip(uris)]
