"""A decision finds its own row and no other, and its file loses nothing."""

import os
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from firth import FirthError, Tagger, read
from firth.corpus.decisions import Decision, DecisionLog, matching
from samples import topic_documents

FOOTER = " Sent from my phone. This message is confidential, and only for its named recipient."
pytestmark = pytest.mark.filterwarnings("ignore::firth.FirthWarning")


@pytest.fixture
def log(tmp_path):
    return DecisionLog(tmp_path / "decisions", create=True)


def tagged(id, text, *tags, **more):
    return Decision("tag", id, text=text, tags=tags, **more)


def tags_of(rows, log, **reading):
    """Of the rows themselves, without the decided documents that they lack."""
    batches = read(rows, decisions=log.path, **reading).batches(keep_places=True)
    return [tags for batch in batches for tags in batch["tags"].to_list()]


def test_the_latest_decision_stands_and_brings_its_document(log):
    log.add([tagged("a", "one", "first"), tagged("a", "one", "second"), Decision("skip", "a")])
    [undone] = log.add([tagged("b", "two", "undone")])
    log.add([Decision("undo", undoes=undone), tagged(None, "three", "x"), tagged("z", "new", "y")])
    rows = [
        {"id": id, "text": text} for id, text in zip("abc", ["one", "two", "three"], strict=True)
    ]
    found = {each.text: each.tags for each in read(rows, decisions=log.path)}
    assert found == {"one": ("second",), "two": (), "three": ("x",), "new": ("y",)}


@pytest.mark.parametrize(("decided", "now"), [("7", "7.0"), ("7.0", "7")])
def test_an_id_that_was_saved_as_a_decimal_is_the_same(log, decided, now):
    log.add([tagged(decided, "steep", "tea")])
    documents = read([{"id": now, "text": "steep"}], decisions=log.path)
    assert [(each.id, each.tags) for each in documents] == [(now, ("tea",))]


def test_a_rows_number_is_no_id(log):
    log.add([tagged("1", "first", "x")])
    assert tags_of(["first"], log) == [[]]


@pytest.mark.parametrize(
    ("text", "alone", "among_unchanged"),
    [
        ("MY card  was swalowed by the ATM!", "same", "same"),
        ("My card was swallowed by the ATM", "disputed", "same"),
        ("My card was swalowed by the ATM. Please call me.", "disputed", "same"),
        ("My card was swalowed", "disputed", "disputed"),
        ("My card was refused by the ATM", "other", "other"),
    ],
)
@pytest.mark.parametrize("footer", ["", FOOTER])
def test_an_id_counts_only_with_an_edit_of_the_same_text(log, text, alone, among_unchanged, footer):
    others = [{"id": id, "text": f"message {id}"} for id in "abc"]
    log.add([tagged("7", "My card was swalowed by the ATM" + footer, "x")])
    log.add(tagged(row["id"], row["text"], "y") for row in others)
    for more, expected in (([], alone), (others, among_unchanged)):
        batch = next(
            read([{"id": "7", "text": text + footer}, *more], decisions=log.path).batches()
        )
        assert (
            batch.select("tags", "disputed").row(0)
            == {
                "same": (["x"], None),
                "disputed": ([], ["x"]),
                "other": ([], None),
            }[expected]
        )


def test_ids_that_start_again_take_no_decision_even_by_a_chance_likeness(log):
    march, april = ["thanks", "lost card", "wrong rate"], ["late, thanks", "new pin", "a fee"]
    log.add(tagged(str(at), text + FOOTER, "x") for at, text in enumerate(march))
    with pytest.warns(match="2 of the decisions have the id of one of its documents"):
        rows = [{"id": at, "text": text + FOOTER} for at, text in enumerate(april)]
        assert tags_of(rows, log) == [[], [], []]


def test_rows_that_share_an_id_each_get_their_own_decision_in_linear_time(log, monkeypatch):
    texts = [f"message {'and more ' * at}" for at in range(200)]
    log.add(tagged("0", text, str(at)) for at, text in enumerate(texts) if at % 2)
    compared, is_edit = [], matching._is_edit
    monkeypatch.setattr(matching, "_is_edit", lambda *a: compared.append(a) or is_edit(*a))
    found = tags_of([{"id": "0", "text": text} for text in texts], log)
    assert found == [[str(at)] * (at % 2) for at in range(200)] and len(compared) <= 200


def test_with_no_ids_a_decision_is_for_one_value_of_a_feature_field(log):
    log.add([tagged(None, "late", "x", fields=("product=loan",))])
    rows = [{"text": "late", "product": each} for each in ("card", "loan")]
    assert tags_of(rows, log, feature_field="product") == [[], ["x"]]


def test_a_copy_with_tags_of_its_own_keeps_them(log, recwarn):
    log.add([tagged(None, "thanks", "x", seen=())])
    assert tags_of([{"text": "thanks", "tag": tag} for tag in ("", "y")], log) == [["x"], ["y"]]


@pytest.mark.parametrize(
    ("seen", "sheet_is_older", "is_disputed"),
    [(("tea",), False, False), ((), True, True), (None, True, False), (None, False, True)],
)
def test_a_decision_replaces_only_tags_that_were_there_before_it(
    log, tmp_path, recwarn, seen, sheet_is_older, is_disputed
):
    log.add([tagged("1", "steep the leaves", "bread", seen=seen)])
    (sheet := tmp_path / "in.csv").write_text("id,text,tag\n1,steep the leaves,tea\n")
    changed = log.all()[1].timestamp + (-60 if sheet_is_older else 60)
    os.utime(sheet, (changed, changed))
    row = Tagger.train(topic_documents()).apply(read(sheet, decisions=log.path)).row(0)[3:-1]
    if is_disputed:
        assert row == (["tea"], None, "review", "(changed since it was decided as bread)")
    else:
        assert row == (["bread"], None, "kept", "")


def test_training_reads_one_snapshot_of_a_log_that_grows(log):
    class Rows:
        def __iter__(self):
            log.add([tagged(None, f"note {len(log.all())}", "note")])
            return iter(topic_documents(30))

    corpus = read(Rows(), decisions=log.path)
    assert Tagger.train(corpus, holdout=0.2).holdout.documents == 6
    decided = len(log.all())
    assert Tagger.train(corpus).tags["note"] == decided


def test_a_file_that_is_swapped_gets_its_decisions_back(log, tmp_path):
    log.add([tagged("a", "one", "x")])
    other = DecisionLog(shutil.copy(log.path, tmp_path / "copy"), create=True)
    other.add([tagged("d", "from elsewhere", "x")])
    wrong, mine = log.add([tagged("b", "two", "wrong"), tagged("c", "three", "x")])
    log.add([Decision("undo", undoes=wrong)])
    reader = DecisionLog(log.path)
    Path(other.path).replace(log.path)
    with pytest.warns(match="replaced or removed decisions.* the 3 decisions that it lacked"):
        log.add([tagged("e", "later", "x")])
    for each in (log, reader, DecisionLog(log.path)):
        assert [key[0] for key in each.standing()] == ["a", "d", "c", "e"]
    assert log.numbered(mine).id == "c"
    log.path.unlink()
    assert len(log.standing()) == len(DecisionLog(log.path).standing()) == 4
    assert log.numbered(mine).id == "c"


def test_a_lock_is_named_and_costs_no_decision(log, monkeypatch):
    monkeypatch.setattr("firth.corpus.decisions.log._WAIT_SECONDS", 0.01)
    with closing(sqlite3.connect(log.path)) as holder:
        holder.execute("BEGIN EXCLUSIVE")
        with pytest.raises(FirthError, match="another program has locked it"):
            log.add([tagged("a", "one", "x")])
    log.add([tagged("a", "one", "x")])
    assert list(DecisionLog(log.path).all()) == [1]


def test_a_file_of_version_1_is_added_to(tmp_path):
    stored = Path(__file__).parents[1] / "fixtures" / "version-2" / "decisions.sqlite"
    before = dict(DecisionLog(stored).all())
    log = DecisionLog(shutil.copyfile(stored, tmp_path / "copy"), create=True)
    [number] = log.add([tagged("a", "one", "x", seen=("y",))])
    after = DecisionLog(log.path).all()
    assert after.pop(number).seen == ("y",) and after == before


def test_train_update_and_apply_take_decisions(run, log, tmp_path):
    model, rows = tmp_path / "model", tmp_path / "in.csv"
    log.add([tagged("c", "three", "number"), tagged("b", "two", seen=("spam",))])
    rows.write_text("id,text,tags\na,one,tea\nb,two,spam\nc,three,\n")
    options = "--decisions", log.path, "--json", "-o"
    assert run("tags", "train", *options, model).json["documents"] == 2
    assert run("tags", "update", model, *options, model).json["documents"] == 2
    assert run("tags", "train", rows, *options, model).json["tags"] == 2
    assert run("tags", "apply", model, rows, *options, tmp_path / "out.jsonl").json["kept"] == 3
    found = [each.tags for each in read(tmp_path / "out.jsonl", tag_field="suggested_tags")]
    assert found == [("tea",), (), ("number",)]
    assert run("corpus", "split", rows, *options, tmp_path / "parts").code == 0
    assert '"(no tag)"' in "".join(file.read_text() for file in (tmp_path / "parts").iterdir())
    assert "overlaps the input" in run("tags", "train", rows, *options, log.path).err
    for other, message in ((rows, "can't be used for decisions"), (tmp_path / "no", "no such")):
        assert message in run("tags", "train", rows, "--decisions", other, "-o", model).err
