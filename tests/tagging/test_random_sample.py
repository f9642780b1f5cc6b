"""Drawing a random sample, and reading it back from a sheet, a tagged file or decisions."""

import csv
import random

import pytest

from firth import FirthError, Tagger, read
from firth.corpus.decisions import Conflict, Decision, DecisionLog
from firth.errors import collected_notes
from firth.tagging.predictions import Origin
from tagging.samples import overlapping, write_jsonl

NAMES = ["tea", "rye bread", "beer", "fish"]


def documents(count, seed):
    rows = overlapping(count, seed, topics=4)
    letters = str.maketrans("0123456789", "bcdfghjklm")  # the pmi method has no use for digits
    return [
        {
            "id": f"{seed}-{at}",
            "text": row["text"].translate(letters),
            "tags": [NAMES[int(row["tags"][0])]],
        }
        for at, row in enumerate(rows)
    ]


TRAINING, TRUE = documents(200, 0), documents(600, 1)
TRUTH = {row["id"]: row["tags"] for row in TRUE}
ROWS = [{"id": row["id"], "text": row["text"]} for row in TRUE]


@pytest.fixture(scope="module")
def tagger():
    return Tagger.train(TRAINING)


def sample_of(tagger, rows, checked):
    with collected_notes() as notes:
        found = tagger._checks(rows, checked)[""].sample()
    return found, " ".join(map(str, notes))


def rows_in(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file))


def save(path, rows, **dialect):
    with path.open("w", newline="", encoding="utf-8-sig" if dialect else "utf-8") as file:
        writer = csv.DictWriter(file, rows[0], **dialect)
        writer.writeheader()
        writer.writerows(rows)
    return path


def filled(path):
    return [row | {"tags": TRUTH[row["id"]][0]} for row in rows_in(path)]


@pytest.fixture
def sheet(tagger, tmp_path):
    tagger.next(ROWS, random=True, n=60, output=tmp_path / "sheet.csv")
    return save(tmp_path / "sheet.csv", filled(tmp_path / "sheet.csv"))


def decide(log, drawn, action="tag"):
    log.add(
        Decision(action, d.id, text=d.text, tags=tuple(TRUTH[d.id]) * (action == "tag"),
                 origin="random", ticket=d.ticket)
        for d in drawn
    )  # fmt: skip


def ids(found):
    return [each.id for each in found]


def test_the_draw_is_uniform_also_among_copies_and_ignores_the_order(tagger):
    rows = [{"text": "w1 w2"}] * 300 + ROWS[:300]
    draws = [tagger.next(rows, random=True, n=100, seed=seed) for seed in range(10)]
    assert 450 < sum(each.row < 300 for found in draws for each in found) < 550
    assert len({each.row for found in draws for each in found}) > 470
    texts = [[each.text for each in tagger.next(own, random=True)] for own in (rows, rows[::-1])]
    assert texts[0] == texts[1]


def test_the_command_writes_a_sheet_that_shows_no_suggestion(run, tagger, tmp_path):
    tagger.save(model := tmp_path / "model.firth")
    file = save(tmp_path / "in.csv", [{"Ticket ID": r["id"], "Body": r["text"]} for r in ROWS])
    command = "tags", "next", model, file, "--random", "-n", 5
    assert "5 new rows" in run(*command, "-o", tmp_path / "s.csv").out
    rows = rows_in(tmp_path / "s.csv")
    assert list(rows[0]) == ["Ticket ID", "Body", "tags", "firth_drawn"]
    assert run(*command).out.splitlines() == [f"{r['Ticket ID']}  {r['Body']}" for r in rows]
    assert "Add --random" in run(*command[:4], "-o", tmp_path / "s.csv").err


def test_a_filled_sheet_is_never_written_over(tagger, sheet):
    before = sheet.read_bytes()
    with pytest.raises(FirthError, match="has been filled in"):
        tagger.next(ROWS, random=True, output=sheet)
    assert sheet.read_bytes() == before


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "jsonl", "parquet"])
def test_a_second_draw_goes_on_with_the_first(tagger, sheet, suffix):
    more = sheet.with_name(f"more.{suffix}")
    second = tagger.next(ROWS, random=True, n=20, checked=sheet, output=more)
    assert ids(second) == ids(tagger.next(ROWS, random=True, n=80))[60:]
    found, notes = sample_of(tagger, ROWS, more)
    assert (found.checked, found.unanswered) == (60, 0) and "last 20 rows" in notes


def test_a_sheet_is_read_as_people_save_it(tagger, sheet):
    clean, notes = sample_of(tagger, ROWS, sheet)
    assert not notes and clean.stands_for.all()
    assert clean.rows["tags"].to_list() == [TRUTH[id] for id in clean.rows["id"]]
    rows = [
        {"my note": "hm", **row, "text": row["text"][:5], "tags": f" {row['tags'].title()} "}
        for row in rows_in(sheet)
    ]
    rows = sorted(rows + rows[:3], key=lambda row: row["tags"])
    found, _ = sample_of(tagger, ROWS[::-1], save(sheet, rows, delimiter=";"))
    assert found.rows.drop("row").equals(clean.rows.drop("row"))
    no_text = [{name: row[name] for name in ("tags", "firth_drawn")} for row in rows]
    assert sample_of(tagger, ROWS, save(sheet, no_text))[0].rows.equals(clean.rows)


def test_no_tag_fits_and_slips_are_told_apart(tagger, sheet):
    rows = rows_in(sheet)
    for at, typed in enumerate(["none", "No tag fits", "(no tag)", "Rye_Bread", "beeer", "wine"]):
        rows[at]["tags"] = typed
    found, notes = sample_of(tagger, ROWS, save(sheet, rows))
    expected = [*["(no tag)"] * 3, "rye bread", "beeer", "wine"]
    assert found.rows["tags"].list.first().to_list()[:6] == expected
    assert "'beeer' (or 'beer'?), 'wine'" in notes
    with pytest.raises(FirthError, match="twice, with other tags"):
        sample_of(tagger, ROWS, save(sheet, [*rows, rows[0] | {"tags": "tea"}]))


def test_a_new_topic_is_one_tag_however_it_is_typed(tagger, sheet):
    rows = rows_in(sheet)
    for at, typed in enumerate(["red wine", "Red Wine", "red_wine"]):
        rows[at]["tags"] = typed
    found, _ = sample_of(tagger, ROWS, save(sheet, rows))
    [first, *others] = found.rows["tags"][:3].to_list()
    assert len(first) == 1 and others == [first, first]


def test_rows_that_were_left_blank_or_deleted_stay_in_the_sample(tagger, sheet):
    rows = rows_in(sheet)
    rows[5]["tags"] = ""
    found, notes = sample_of(tagger, ROWS, save(sheet, rows[:9] + rows[10:]))
    assert (found.checked, found.unanswered) == (58, 2) and "2 rows with no answer" in notes
    with pytest.raises(FirthError, match="can't stand for"):
        sample_of(tagger, ROWS, save(sheet, rows[::2]))
    with pytest.raises(FirthError, match="no row of the sample has a tag"):
        sample_of(tagger, ROWS, save(sheet, [row | {"tags": ""} for row in rows]))


def test_a_sample_stands_for_a_part_of_its_file_but_for_no_other_rows(tagger, sheet):
    found, notes = sample_of(tagger, ROWS[:300], sheet)
    assert 20 < found.checked < 40 and not found.unanswered and not notes
    others = [{"text": f"{row['text']} x"} for row in ROWS]
    with pytest.raises(FirthError, match="drawn from other rows"):
        sample_of(tagger, others, sheet)
    with pytest.raises(FirthError, match="never drawn"):
        sample_of(tagger, ROWS + others, sheet)
    more = tagger.next(ROWS + others, random=True, n=30, checked=sheet)
    assert all(each.text.endswith(" x") for each in more)


def test_tagged_rows_are_not_asked_for_but_count_where_the_draw_meets_them(tagger, tmp_path):
    mixed, path = TRUE[:300] + ROWS[300:], tmp_path / "sheet.csv"
    assert min(each.row for each in tagger.next(mixed, random=True, n=50, output=path)) >= 300
    found, _ = sample_of(tagger, mixed, save(path, filled(path)))
    assert found.checked == 50 and 80 < found.rows.height < 130 and found.stands_for.all()
    with pytest.raises(FirthError, match="never drawn"):
        sample_of(tagger, ROWS, path)


def test_any_tagged_file_of_the_inputs_rows_is_a_sample(tagger):
    checked = random.Random(0).sample(TRUE, 80)
    found, _ = sample_of(tagger, ROWS, [{"text": r["text"], "tags": r["tags"]} for r in checked])
    assert found.rows["text"].to_list() == [row["text"] for row in checked]
    found, _ = sample_of(tagger, TRUE[:100] + ROWS[100:], checked)
    assert found.rows["row"].min() >= 100 and found.stands_for.sum() == 500
    with pytest.raises(FirthError, match="or wholly apart"):
        sample_of(tagger, ROWS[:300], checked)
    hard = set(ids(tagger.next(ROWS, n=50)))
    with pytest.raises(FirthError, match="no random sample"):
        sample_of(tagger, ROWS, [row for row in TRUE if row["id"] in hard])


def test_a_sample_may_be_kept_apart_even_if_the_input_has_copies_of_some_rows(tagger):
    true = [*TRUE, *({**TRUE[0], "id": f"copy {at}"} for at in range(400))]
    random.Random(0).shuffle(true)
    rest = [{"text": row["text"]} for row in true[100:]]
    found, notes = sample_of(tagger, rest, true[:100])
    assert found.rows["row"].to_list() == list(range(900, 1000)) and not found.is_doubtful
    assert found.known[:900].count() == 0 and "only if it was split off" in notes
    with pytest.raises(FirthError, match="has learned from these rows"):
        sample_of(tagger, ROWS, TRAINING)
    others = [{"text": "z" * (at + 3), "tags": "tea"} for at in range(80)]
    with pytest.raises(FirthError, match="no random sample"):
        sample_of(tagger, ROWS, others)


def test_an_answer_goes_to_any_of_its_copies_and_not_to_the_first(tagger):
    checked = [{"text": r["text"], "tags": r["tags"]} for r in [TRUE[0]] * 60 + TRUE[5::10]]
    rows = [{"id": f"r{at}", "text": r["text"]} for at, r in enumerate([TRUE[0]] * 600 + TRUE[1:])]
    found, _ = sample_of(tagger, rows, checked)
    assert 20 < (found.rows["row"] < 300).sum() < 40


def test_the_first_rows_of_a_file_are_a_doubtful_sample(tagger):
    found, notes = sample_of(tagger, ROWS, TRUE[:100])
    assert found.is_doubtful and "lie bunched" in notes
    assert not sample_of(tagger, ROWS, TRUE[::6])[0].is_doubtful


def test_shares_rest_on_the_sample_alone_if_other_rows_were_learned_after_the_draw(tagger, sheet):
    def limits(own):
        return sorted((e.tag, e.low, e.high) for e in own.shares(ROWS, checked=sheet))

    drawn = {row["id"] for row in rows_in(sheet)}
    others = [row for row in TRUE if row["id"] not in drawn]
    with pytest.warns(UserWarning, match="sample alone"):
        some, many = (limits(tagger.update(others[:n])) for n in (20, 300))
    assert some == many
    with pytest.warns(UserWarning, match="sample alone"):
        rows = [row | {"shop": "North"} for row in ROWS]
        tagger.update(others[:20]).shares(rows, checked=sheet, by="shop")
    with collected_notes() as notes:
        assert some != limits(tagger.update(others[:3]))
        assert some != limits(tagger.update(documents(20, 3)))
    assert not notes


@pytest.mark.filterwarnings("ignore:.*have no tags")
def test_only_random_decisions_count(tagger, tmp_path):
    log = DecisionLog(path := tmp_path / "d.sqlite", create=True)
    log.add(
        Decision("tag", r["id"], text=r["text"], tags=tuple(r["tags"]), origin=origin)
        for origin, rows in {"picked": TRUE[:50], "bulk": TRUE[50:300]}.items()
        for r in rows
    )
    with pytest.raises(FirthError, match="prove nothing"):
        sample_of(tagger, ROWS, path)
    first = tagger.next(ROWS, random=True, n=30, checked=path)
    assert 50 <= min(each.row for each in first) < 300
    decide(log, first[:1], "skip")
    decide(log, first[1:])
    second = tagger.next(read(ROWS, decisions=path), random=True, n=30)
    assert not {*ids(first)} & {*ids(second)}
    decide(log, second)
    found, _ = sample_of(tagger, ROWS, path)
    assert (found.checked, found.unanswered, found.known.count()) == (59, 1, 109)

    every = Tagger.train(read(ROWS, decisions=path, without_sample=False), tagged_only=True)
    origins = every._model.held_out.origins.tolist()
    assert (origins.count(Origin.GIVEN), origins.count(Origin.PICKED)) == (59, 50)
    assert every._model.held_out.checked == 109 and Origin.BULK in origins
    assert Origin.BULK not in every._model.held_out.representative().origins
    with pytest.raises(FirthError, match="has learned from these rows"):
        sample_of(every, ROWS, path)
    with pytest.warns(UserWarning, match="random sample of 60 decisions"):
        rest = Tagger.train(read(ROWS, decisions=path))
    assert sample_of(rest, ROWS, path)[0].checked == 59


def test_an_update_learns_the_sample_only_if_told_to(run, tagger, tmp_path):
    tagger.save(model := tmp_path / "model.firth")
    log = DecisionLog(path := tmp_path / "d.sqlite", create=True)
    decide(log, tagger.next(ROWS, random=True, n=30))
    log.add(Decision("tag", text=r["text"], tags=tuple(r["tags"])) for r in documents(10, 2))
    for flags, learned in {(): 210, ("--with-sample",): 240}.items():
        run("tags", "update", model, "--decisions", path, *flags, "-o", tmp_path / "new.firth")
        assert Tagger.load(tmp_path / "new.firth")._model.tags.documents == learned


@pytest.mark.parametrize("how", [{}, {"forget_documents": True}, {"method": "pmi"}])
def test_a_tagger_that_has_learned_the_sample_needs_a_new_one(sheet, how):
    learned = Tagger.train(TRAINING, **how).update(sheet)
    plain = [{"text": row["text"], "tags": row["tags"]} for row in rows_in(sheet)]
    for checked in (sheet, plain):
        with pytest.raises(FirthError, match="has learned from these rows"):
            sample_of(learned, ROWS, checked)
    with pytest.warns(UserWarning, match="begin a new one"):
        learned.next(ROWS, random=True, n=40, checked=sheet, output=sheet.with_stem("new"))
    found, _ = sample_of(learned, ROWS, save(sheet, filled(sheet.with_stem("new"))))
    assert (found.checked, found.unanswered, found.known.count()) == (40, 0, 100)


def test_learning_only_a_few_of_its_rows_spends_a_sample_too(tagger, sheet):
    with pytest.raises(FirthError, match="has learned from these rows"):
        sample_of(tagger.update(rows_in(sheet)[:2]), ROWS, sheet)


def test_copies_of_training_documents_have_their_share_in_a_sample(tagger):
    rows = [{"text": row["text"]} for row in TRAINING] + ROWS
    assert sample_of(tagger, rows, random.Random(0).sample(TRAINING + TRUE, 99))[0].checked == 99


def test_a_decision_is_added_only_if_its_row_has_not_changed(tmp_path):
    one, other = (DecisionLog(tmp_path / "d.sqlite", create=True) for _ in range(2))
    tea, beer = (Decision("tag", text="steep", tags=(tag,)) for tag in ("tea", "beer"))
    [number] = one.add([tea], {tea.key: 0})
    with pytest.raises(Conflict) as refused:
        other.add([Decision("skip", text="knead"), beer], {tea.key: 0})
    assert refused.value.keys == [tea.key] and len(one.all()) == 1
    [undo] = other.add([Decision("undo", undoes=number)], {tea.key: number})
    assert one.newest() == {tea.key: undo}
    with pytest.raises(Conflict):
        one.add([beer], {tea.key: number})


def test_decisions_keep_to_their_tag_column(tmp_path):
    file = write_jsonl(tmp_path / "in.jsonl", [{"text": "steep", "area": "", "level": ""}])
    DecisionLog(path := tmp_path / "d.sqlite", create=True).add(
        Decision("tag", text="steep", tags=(tag,), tag_column=column)
        for column, tag in {"area": "tea", "level": "low"}.items()
    )
    for column, tag in {"Area": "tea", "level": "low"}.items():
        assert [each.tags for each in read(file, decisions=path, tag_field=column)] == [(tag,)]
    with pytest.raises(FirthError, match="Name one with"):
        list(read(file, decisions=path))


def test_easy_rows_do_not_seem_new_to_a_tagger_that_learned_picked_ones(tmp_path):
    draw, names = random.Random(0), [f"name{letter}" for letter in "abcdefghij"]

    def row(at, is_easy):
        tag, words = names[at % 10], [f"word{draw.randrange(150)}" for _ in range(5)]
        return {"text": " ".join([*words, *[tag] * is_easy]), "tags": (tag,)}

    picked = [Decision("tag", **row(at, is_easy=at < 60)) for at in range(240)]
    DecisionLog(log := tmp_path / "log", create=True).add(picked)
    tagger = Tagger.train(read([], decisions=log))
    with collected_notes():
        found = tagger.apply([row(at, is_easy=True)["text"] for at in range(600)])
    assert found["why"].str.starts_with("(unlike").mean() < 0.05


@pytest.mark.parametrize("more", [{}, {"text": ""}, {"firth_drawn": ""}], ids=str)
def test_a_sample_with_only_ids_is_told_what_it_lacks(tagger, tmp_path, more):
    rows = [{"id": id, "tags": tags[0]} | more for id, tags in list(TRUTH.items())[::6]]
    with pytest.raises(FirthError, match=r"an id is not enough.*firth_drawn.*each row's text"):
        sample_of(tagger, ROWS, save(tmp_path / "checked.csv", rows))
