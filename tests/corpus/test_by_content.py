"""Exports whose columns have any names are read by what they hold."""

import csv
import io
import json
import os
import random
import subprocess
import sys
import warnings
from pathlib import Path

import pytest

import firth
from firth import FirthError, FirthWarning, Tagger
from samples import topic_documents

POSTS = [(each["text"], each["tags"][0]) for each in topic_documents(60)]
TEXTS, TAGS = (list(column) for column in zip(*POSTS, strict=True))
pytestmark = pytest.mark.filterwarnings("ignore::firth.FirthWarning")


def table(*header_rows, cells, delimiter=","):
    """`cells` makes a row from its number, its text, its tag and a source of chance."""
    file, draw = io.StringIO(), random.Random(0)
    rows = [cells(n, text, tag, draw) for n, (text, tag) in enumerate(POSTS)]
    csv.writer(file, delimiter=delimiter, lineterminator="\n").writerows([*header_rows, *rows])
    return file.getvalue()


def ticket(n, text, tag, draw):
    return [
        f"T{n}",
        f"2031-01-{n % 28 + 1:02}",
        f"desk-{draw.randrange(4)}",
        text,
        draw.randrange(3),
        tag,
    ]


TICKETS = ["Nummer", "Datum", "Melder", "Anliegen", "Stufe", "Gruppe"]
BOXES = [f"i heard of it from {n} of my friends at work" for n in "one two six ten all".split()]
EXPORTS = {
    "no usual name": table(TICKETS, cells=ticket),
    "semicolons and a title": table(["Export"], [], TICKETS, cells=ticket, delimiter=";"),
    "a padded title and a date": table(
        ["Export", "Stand: Mai", "", "", "", ""], TICKETS, cells=ticket
    ),
    "three header rows": table(
        TICKETS,
        ["Its number", "Its date", "Who asked", "What went wrong for you?", "How bad", "Gruppe"],
        [json.dumps({"ImportId": name}) for name in TICKETS],
        cells=ticket,
    ),
    "names that the second row repeats": table(TICKETS, [*TICKETS[:5], TAGS[0]], cells=ticket),
    "the kinds of a survey's questions": table(
        TICKETS, ["", "", "", "Open-Ended Response", "", "Response"], cells=ticket
    ),
    "names in the second row": table(
        ["Nummer", "Datum", "Melder", "Anliegen", "Stufe", ""],
        ["", "", "Response", "Open-Ended Response", "Response", "Gruppe"],
        cells=ticket,
    ),
    "an empty column that is named as a text": table(
        [*TICKETS, "Description"], cells=lambda *row: [*ticket(*row), ""]
    ),
    "a repeated question that is named as a text": table(
        [*TICKETS, "Question"], cells=lambda *row: [*ticket(*row), "What went wrong for you today?"]
    ),
    "flags": table(
        [*TICKETS, "is_open", "is_paid"],
        cells=lambda *row: [*ticket(*row), row[3].random() < 0.5, row[3].random() < 0.5],
    ),
    "longer cells of ticked boxes": table(
        [*TICKETS, "Quellen"],
        cells=lambda *row: [*ticket(*row), ", ".join(b for b in BOXES if row[3].random() < 0.7)],
    ),
    "a category of another column": table(
        [*TICKETS, "Status", "Status Category"],
        cells=lambda *row: [*ticket(*row), *[row[3].choice(["Open", "Done"])] * 2],
    ),
    "authors who keep to a topic": table(
        [*TICKETS, "Von"],
        cells=lambda n, text, tag, draw: [
            *ticket(n, text, tag, draw),
            f"Writer {tag.title()} {'ABCDE'[n // 12]}",
        ],
    ),
    "reporters who are assignees too": table(
        [*TICKETS, "Von", "An"],
        cells=lambda *row: [
            *ticket(*row),
            f"Desk {row[2].title()}",
            f"Desk {row[3].choice(TAGS).title()}",
        ],
    ),
    "boxes to tick among other questions": table(
        [*"ABCD", *TICKETS, *"EFGH"],
        cells=lambda *row: [*row[3].choices("01", k=4), *ticket(*row), *row[3].choices("01", k=4)],
    ),
    "a last name with no cells": table([*TICKETS, "Reject"], cells=ticket),
    "usual names that describe the batch": table(
        ["Title", "Description", "Keywords", *TICKETS],
        cells=lambda *row: ["Sort it", "Read it and then sort it", "text, sorting", *ticket(*row)],
    ),
    "a row of totals": table(TICKETS, cells=ticket) + "Total,,,,61,60\n",
    "a closing remark": table(TICKETS, cells=ticket) + "Generated on 2 May by the desk.,,,,,\n",
    "a longer list of references": table(
        [*TICKETS, "CR"],
        cells=lambda *row: [
            *ticket(*row),
            "; ".join(f"Roe A, {1900 + row[0] + n}, J TEA, V{n}, P1" for n in range(30)),
        ],
    ),
}


@pytest.mark.parametrize("suffix", ["csv", "txt"])
@pytest.mark.parametrize("export", EXPORTS)
def test_the_text_is_found_and_the_tags_are_offered_first(run, write, export, suffix):
    path = write(f"a.{suffix}", EXPORTS[export])
    assert [(each.text, each.tags) for each in firth.read(path)] == [(text, ()) for text in TEXTS]
    assert run("corpus", "info", path, "--json").json["tag_candidates"][0] == "Gruppe"
    assert [each.tags for each in firth.read(path, tag_field="Gruppe")] == [*zip(TAGS)]


@pytest.mark.parametrize("delimiter", ",;\t")
def test_a_first_row_that_is_like_the_others_is_data(write, delimiter):
    path = write("a.csv", table(cells=ticket, delimiter=delimiter))
    with pytest.warns(FirthWarning, match="go by their numbers"):
        assert [each.text for each in firth.read(path)] == TEXTS


@pytest.mark.parametrize("tag", [TAGS[0], "rare", ""])
@pytest.mark.parametrize("numbers", [("", ""), ("open", "n/a")])
def test_a_first_row_that_lacks_its_numbers_is_no_header(write, tag, numbers):
    first = [TEXTS[0] + " today", tag, *numbers]
    content = table(["text", "tags", "cost", "days"], first, cells=lambda n, *own: [*own[:2], n, 3])
    with warnings.catch_warnings(record=True, action="always") as notes:
        texts = [each.text for each in firth.read(write("a.csv", content))]
    if tag == "rare" and numbers[0]:  # Nothing tells this row from a header's, so firth says so.
        assert "header is taken to have 2 rows" in str(notes[0].message)
    else:
        assert texts == [first[0], *TEXTS]


def test_a_title_of_two_cells_gives_no_names(write):
    path = write("a.csv", EXPORTS["a padded title and a date"])
    assert [each.id for each in firth.read(path, id_field="Nummer")][:2] == ["T0", "T1"]


def test_a_name_that_the_user_or_the_tagger_knows_makes_a_header(write):
    tagger = Tagger.train(firth.read(write("a.csv", EXPORTS["no usual name"]), tag_field="Gruppe"))
    short = write("b.csv", f"Anliegen,Gruppe\nkettle,{TAGS[0]}\nteapot,{TAGS[1]}\n")
    assert tagger.evaluate(short).documents == 2
    assert (
        list(
            firth.read(
                write("c.csv", "Anliegen,Gruppe\n"), tag_field="Gruppe", text_field="Anliegen"
            )
        )
        == []
    )


def test_a_title_of_any_name_is_read(write):
    content = table(
        ["Nr", "Resumo", "Descrição"], cells=lambda n, text, *_: [n, f"about the order {n}", text]
    )
    assert [(each.title, each.text) for each in firth.read(write("a.csv", content))] == [
        (f"about the order {n}", text) for n, text in enumerate(TEXTS)
    ]


def test_a_usual_name_with_one_value_is_not_picked_beside_a_rival(run, write):
    content = table(
        ["text", "label", "keywords"], cells=lambda n, text, tag, _: [text, "x" * (n < 1), tag]
    )
    path = write("a.csv", content)
    assert not any(each.tags for each in firth.read(path))
    assert run("corpus", "info", path, "--json").json["tag_candidates"] == ["keywords"]


@pytest.mark.parametrize("export", EXPORTS)
def test_apply_gives_each_row_its_own_answer(write, tmp_path, export):
    tagger = Tagger.train(firth.read(write("a.csv", EXPORTS[export]), tag_field="Gruppe"))
    tagger.apply(tmp_path / "a.csv", output=tmp_path / "b.csv")
    again = firth.read(tmp_path / "b.csv", tag_field="suggested_tags")
    assert [(each.text, *each.tags) for each in again] == POSTS


def test_a_trackers_issues_are_offered_before_its_longer_comments(write):
    issues = [{"id": n, "title": text[:20], "content": text} for n, text in enumerate(TEXTS[:9])]
    comments = [{"id": n, "content": text} for n, text in enumerate(TEXTS)]
    with pytest.raises(FirthError, match=r"Try: .*issues"):
        list(firth.read(write("a.json", json.dumps({"comments": comments, "issues": issues}))))


def test_texts_that_many_people_labelled_are_texts(write):
    path = write("a.csv", "Satz,Wahl\n" + "".join(f"{text},{tag}\n" * 6 for text, tag in POSTS))
    assert [each.text for each in firth.read(path)][::6] == TEXTS


def test_a_status_is_no_plural(write):
    path = write("a.csv", "text,Status\ngreen tea,em curso\nrye bread,por fazer\n")
    assert [each.tags for each in firth.read(path, tag_field="Status")] == [
        ("em curso",),
        ("por fazer",),
    ]


def test_an_object_with_one_name_is_that_tag(write):
    path = write("a.jsonl", json.dumps({"text": "etchings", "Room": [{"Room": "Prints"}]}))
    assert [each.tags for each in firth.read(path, tag_field="Room")] == [("Prints",)]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("Я потерял свою карту вчера", "cp1251"), ("我的卡丢了怎么办", "gb18030")],
)
def test_a_long_file_in_another_encoding_is_read_with_a_note(write, text, encoding):
    path = write("a.csv", ("text,tags\n" + f"{text},a\n" * 600).encode(encoding))
    with pytest.warns(FirthWarning, match="it is not UTF-8, so it is read as"):
        assert {each.text for each in firth.read(path)} == {text}


def test_xml_is_read_by_the_element_that_repeats(write):
    def record(n, text, *keywords):
        own = "".join(f"<keyword><style>{word}</style></keyword>" for word in keywords)
        title = f"<titles><title><style>On <i>no.</i></style><style> {n}</style></title></titles>"
        abstract = f"<abstract>{text}</abstract>" if text else ""
        return f"<record>{title}{abstract}<keywords>{own}</keywords></record>"

    records = [(1, TEXTS[0], "tea, green", "pots"), (2, TEXTS[1], "rye, dark"), (3, "")]
    inside = "".join(record(*each) for each in records)
    path = write("a.xml", f"<xml><about><by>a desk</by></about><records>{inside}</records></xml>")
    assert [(each.title, each.text, each.tags) for each in firth.read(path)] == [
        (f"On no. {n}", text, tuple(keywords)) for n, text, *keywords in records
    ]
    with pytest.raises(FirthError, match="no element repeats"):
        list(firth.read(write("b.xml", "<a><b>tea</b><c>rye</c></a>")))
    with pytest.raises(FirthError, match="not valid XML"):
        list(firth.read(write("c.xml", f"<records>{inside}")))


def test_an_old_workbook_is_read(write):
    path = Path(__file__).with_name("old.xls")
    assert [(each.id, each.text, each.tags) for each in firth.read(path)] == [
        ("1", "the kettle won't boil", ("tea",)),
        ("2", "my crème is sour", ()),
    ]
    assert [each.tags for each in firth.read(path, tag_field="day")] == [("2031-05-02",), ()]
    with pytest.raises(FirthError, match="old or locked Office file"):
        list(firth.read(write("a.xls", path.read_bytes()[:600])))


def test_the_labels_of_spans_are_tags(write):
    line = {"text": "green tea in Kyoto", "label": [[0, 9, "drink"], [13, 18, "place"]]}
    assert [each.tags for each in firth.read(write("a.jsonl", json.dumps(line)))] == [
        ("drink", "place")
    ]


def test_a_first_row_with_no_tag_is_no_title(write):
    path = write("a.csv", table(cells=lambda n, text, tag, _: [text, tag * bool(n)]))
    assert [each.text for each in firth.read(path)] == TEXTS


def test_sentences_with_commas_are_no_table(write):
    lines = [f"{text}, and so on" for text in TEXTS]
    assert [each.text for each in firth.read(write("a.txt", "\n".join(lines)))] == lines


def test_the_profile(run, write):
    content = table(
        ["n", "Anliegen", "Gruppen"],
        cells=lambda n, text, tag, _: [n, text, f"{tag};hot" * (n % 2)],
    )
    columns = run("corpus", "info", write("a.csv", content), "--json").json["columns"]
    assert [
        (c["name"], c["rows"], c["filled"], c["distinct"], c["separator"]) for c in columns
    ] == [
        ("n", 60, 60, 60, None),
        ("Anliegen", 60, 60, len(set(TEXTS)), None),
        ("Gruppen", 60, 30, 4, "semicolon"),
    ]
    assert columns[2]["examples"][0] == "hot" and columns[0]["predicted"] is None


def test_firth_lists_the_likely_columns_and_does_not_pick(run, write, tmp_path):
    done = run("tags", "train", write("a.csv", EXPORTS["flags"]), "-o", tmp_path / "a.firth")
    offered = [
        line.split()[1] for line in done.err.splitlines() if line.startswith("  --tag-field")
    ]
    assert done.code == 2 and offered[0] == "Gruppe" and {"Nummer", "Datum"}.isdisjoint(offered)
    assert "such as 'tea'" in done.err and done.err.endswith("Try: --tag-field Gruppe\n")


@pytest.mark.parametrize(("typed", "code"), [("1\n", 0), ("\n", 2), ("99\n1\n", 0)])
def test_on_a_terminal_it_asks(write, tmp_path, typed, code):
    pty = pytest.importorskip("pty")
    ours, theirs = pty.openpty()
    os.write(ours, typed.encode())
    command = ["tags", "train", "-o", tmp_path / "a.firth", "--", write("a.csv", EXPORTS["flags"])]
    with subprocess.Popen(
        [sys.executable, "-m", "firth", *command], stdin=theirs, stderr=theirs
    ) as process:
        os.close(theirs)
        shown = b""
        with pytest.raises(OSError):  # once the other end has closed
            while True:
                shown += os.read(ours, 4096)
    os.close(ours)
    assert process.returncode == code and b"1. --tag-field Gruppe" in shown
    assert code or set(Tagger.load(tmp_path / "a.firth").tags) == set(TAGS)


@pytest.fixture
def sheet(write):
    """It has a usual name on the wrong column, and numbers as its tags."""

    def cells(n, text, tag, draw):
        return [
            f"see note {n}",
            text,
            draw.choice(["web", "mail"]),
            sorted(set(TAGS)).index(tag) if n % 4 else "",
        ]

    return write("a.csv", table(["text", "story", "category", "team"], cells=cells))


@pytest.mark.parametrize("method", ["linear", "pmi"])
def test_a_tagger_remembers_how_its_file_was_read(sheet, tmp_path, write, method):
    corpus = firth.read(sheet, text_field="story", tag_field="team")
    Tagger.train(corpus, method=method).save(tmp_path / "a.firth")
    more = write("b.csv", "text,story,category,team\nsee note,steep the oolong,web,2\n")
    tagger = Tagger.load(tmp_path / "a.firth").update(more)
    assert tagger.documents == 46 and set(tagger.tags) == {"0", "1", "2"}
    assert (tagger.apply(sheet)["decision"] == "kept").to_list() == [n % 4 > 0 for n in range(60)]
    assert tagger.evaluate(sheet)["precision_at_1"] > 0.9
    assert {each.text for each in tagger.next(sheet)} == set(TEXTS[::4])
    untagged = write("c.csv", "text,story,category\nsee note,steep the oolong,web\n")
    assert "kept" not in tagger.apply(untagged)["decision"]
    assert "kept" in tagger.apply(firth.read(untagged, tag_field="category"))["decision"]


@pytest.mark.parametrize("field", ["tags", "team"])
def test_a_tagger_remembers_the_placeholders(tmp_path, write, field):
    content = table(["text", field], cells=lambda n, text, tag, _: [text, tag if n % 4 else "todo"])
    path = write("a.csv", content)
    Tagger.train(firth.read(path, tag_field=field, missing="todo")).save(tmp_path / "a.firth")
    tagger = Tagger.load(tmp_path / "a.firth")
    assert (tagger.apply(path)["decision"] == "kept").sum() == 45
    assert "todo" not in tagger.update(path).tags


@pytest.mark.parametrize(("field", "text"), [("category", "text"), ("team", "body")])
@pytest.mark.parametrize("rival", ["urgent", ""])
def test_a_tagger_fills_its_own_column_beside_a_more_usual_name(
    write, tmp_path, field, text, rival
):
    path = write("a.csv", table(["text", field], cells=lambda n, *own: own[:2]))
    Tagger.train(firth.read(path, tag_field=field)).save(tmp_path / "a.firth")
    later = write(
        "b.csv", table([text, field, "labels"], cells=lambda n, own, *_: [own, "", rival])
    )
    Tagger.load(tmp_path / "a.firth").apply(later, output=tmp_path / "c.csv", fill=True)
    rows = list(csv.DictReader(io.StringIO((tmp_path / "c.csv").read_text())))
    assert {row["labels"] for row in rows} == {rival}
    assert {row[field] for row in rows} >= set(TAGS)


def test_another_kind_of_file_is_read_by_itself(sheet):
    tagger = Tagger.train(firth.read(sheet, text_field="story", tag_field="team"))
    assert tagger.evaluate([{"body": "knead the dough", "label": 0}])["precision_at_1"] == 1


def test_a_tagger_finds_the_column_that_holds_its_tags(write):
    tagger = Tagger.train(topic_documents(60))
    assert set(tagger.apply(write("a.csv", EXPORTS["flags"]))["decision"]) == {"kept"}


def tags_of(cells, field="tags", **options):
    with warnings.catch_warnings(action="ignore"):
        return [
            each.tags for each in firth.read([{"text": "x", field: c} for c in cells], **options)
        ]


def test_placeholders_are_no_tags_unless_the_user_says_so():
    cells = ["tea", "N/A", " - ", "NULL", "none", "todo"]
    assert tags_of(cells) == [("tea",), (), (), (), ("none",), ("todo",)]
    assert tags_of(cells, missing="none") == [(cell.strip(),) for cell in cells]
    assert tags_of(cells, missing=["todo", "-"])[1:] == [("N/A",), (), ("NULL",), ("none",), ()]
    assert tags_of(["-", "+"]) == [("-",), ("+",)]
    with pytest.warns(FirthWarning, match="'N/A' in 'tags'.*missing"):
        list(firth.read([{"text": "x", "tags": "N/A"}]))


@pytest.mark.parametrize("written", [int, str, float])
def test_minus_one_among_0_and_1_is_not_yet_read(written):
    cells = list(map(written, [-1] * 2000 + [0, 1]))
    assert tags_of(cells, "label")[-3:] == [(), ("0",), ("1",)]
    assert tags_of(cells, "label", missing="none")[0] == ("-1",)
    assert tags_of(cells, "sentiment", tag_field="sentiment")[0] == ("-1",)
    assert (
        tags_of([*cells, written(2)], "label")[0]
        == tags_of(cells[:1] + cells[-1:], "label")[0]
        == ("-1",)
    )


@pytest.mark.parametrize(
    ("cells", "first"),
    [
        (["Heart (bypass, surgery), Diet", "Diet, Sleep"], ("Heart (bypass, surgery)", "Diet")),
        (["Heart (bypass; surgery)", "Diet"], ("Heart (bypass; surgery)",)),
        (
            ["Anemia, Sickle Cell; Diet", "Diet, Vegan", "Sleep, REM"],
            ("Anemia, Sickle Cell", "Diet"),
        ),
        (["*Diet; Sleep/*physiology; Heart*", "Diet"], ("Diet", "Sleep/physiology", "Heart")),
        (["A*; *args; c*-algebras; :(", "A*"], ("A*", "*args", "c*-algebras", ":(")),
    ],
)
def test_signs_inside_tags(cells, first):
    assert tags_of(cells)[0] == first


def test_quotes_that_were_left_single_inside_a_cell(load):
    content = '"Title","Abstract"\n"On "Small Tools"","steep"\n"A "B" C","knead, bake"\n'
    assert [each[1:3] for each in load("a.csv", content)] == [
        ('On "Small Tools"', "steep"),
        ('A "B" C', "knead, bake"),
    ]
    with pytest.raises(FirthError, match="line 2"):
        load("a.csv", '"Title","Abstract"\n"On "Small", "Big" Tools","steep","x"\n')


def test_rows_that_end_in_cr_with_lf_inside_a_cell(load):
    content = 'text,tag\r"steep\nthe leaves",tea\rknead,bread\r'
    assert [each[2:] for each in load("a.csv", content)] == [
        ("steep\nthe leaves", ("tea",)),
        ("knead", ("bread",)),
    ]
