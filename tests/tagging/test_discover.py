"""Themes as a user meets them: names, the tagger, what it promises, and new topics."""

import csv
import json
import random
import shlex
from collections import Counter
from dataclasses import replace

import numpy as np
import polars as pl
import pytest

import firth
from browser import PHONE
from encoders import bag_of_embeddings
from firth import FirthError, FirthWarning, Tagger, storage
from firth.features.passages import Texts
from firth.report import write_report
from firth.tagging.method import Setup
from firth.tagging.themes.naming import Phrases
from firth.tagging.training.warm_start import warm_start
from web.served import serving

pytestmark = pytest.mark.filterwarnings("ignore::firth.FirthWarning")

# Most of a topic's answers hold its phrase.
TOPICS = {
    "green tea": "steep leaves kettle oolong teapot infusion sencha matcha brew cup",
    "rye bread": "knead dough yeast crust flour loaf oven starter crumb slice",
    "pale ale": "hops malt ferment lager barley keg cask pint wort foam",
    "smoked fish": "salmon fillet scales trout cod bones brine herring net eel",
    "night sky": "orbit comet planet nebula lens moon galaxy dust eclipse star",
    "bike repair": "chain spoke pedal saddle brake tyre gear pump valve rim",
    "piano lesson": "chord tempo octave sonata melody keys rhythm minor duet tune",
    "garden shed": "rake spade compost seeds mower hose bulbs weeds fork soil",
    "train ticket": "platform fare carriage delay rail seat station guard route pass",
}
FOUR = list(TOPICS)[:4]
FILLER = "the of and today really my was quite very thing".split()


def answers(count, topics=FOUR, seed=0):
    draw, rows = random.Random(seed), []
    for number, topic in zip(range(count), topics * count, strict=False):
        words = draw.sample(TOPICS[topic].split(), 4) + draw.sample(FILLER, 3)
        words += [topic] * (draw.random() < 0.8)
        draw.shuffle(words)
        rows.append({"id": f"row-{seed}-{number}", "text": " ".join(words), "tags": [topic]})
    return rows


def untagged(rows):
    return [{"id": row["id"], "text": row["text"]} for row in rows]


def saved(path, rows):
    pl.DataFrame(rows).write_csv(path)
    return path


ROWS = answers(400)


@pytest.fixture(scope="module")
def tagger():
    return Tagger.discover(untagged(ROWS), themes=4)


@pytest.fixture
def model(tagger, tmp_path):
    tagger.save(tmp_path / "themes.firth")
    return tmp_path / "themes.firth"


@pytest.fixture
def sheet(tmp_path):
    return saved(tmp_path / "answers.csv", untagged(ROWS))


@pytest.fixture(scope="module")
def many():
    rows = untagged(answers(450, list(TOPICS)))
    rows = [row | {"text": f"</script><b>%{{x}} {row['text']}"} for row in rows]
    return Tagger.discover(rows, themes=9, quote_documents=True)


def names(*themes, taken=()):
    texts = [text for theme in themes for text in theme]
    numbers = np.repeat(np.arange(len(themes)), list(map(len, themes)))
    phrases = Phrases(Texts([""] * len(texts), texts), numbers)
    return phrases.names([[at] for at in range(len(themes))], taken)


def test_a_theme_is_described_from_its_own_documents(tagger):
    assert sorted(theme.name for theme in tagger.themes) == sorted(tagger.tags) == sorted(FOUR)
    for theme in tagger.themes:
        own = {row["id"]: row["text"] for row in ROWS if row["tags"] == [theme.name]}
        assert set(theme.ids) == set(own) and theme.size == 100
        assert list(theme.typical) == [own[id] for id in theme.ids[:3]]
        assert set(theme.words) < {*TOPICS[theme.name].split(), *theme.name.split()}
        assert len(theme.words) == 8 and theme.steadiness > 0.9 and not theme.group


def test_a_greeting_or_signature_gives_no_telling_word():
    rows = [{"text": f"Hi all,\n{row['text']}"} for row in answers(120)]
    for row in rows[::4]:  # those of one topic
        row["text"] += "\nSent from my slate"
    words = {word for theme in Tagger.discover(rows, themes=4).themes for word in theme.words}
    assert "tea" in words and not words & {"hi", "sent", "slate"}


def test_an_answer_that_holds_a_themes_name_is_no_tag(tmp_path):
    names = tmp_path / "names.csv"
    names.write_text("green tea,tea\n")
    liking = ["I would say that tea is what we like", "We have never had any tea in this house"]
    rows = [row | {"liking": liking[at % 2]} for at, row in enumerate(untagged(ROWS))]
    sheet = saved(tmp_path / "survey.csv", rows)
    found = Tagger.discover(firth.read(sheet, tag_map=names), themes=4)
    assert set(found.apply(sheet)["decision"]) == {"accept"}


def test_names_keep_their_spelling_and_stop_at_signs():
    pin = ["Why is my PIN blocked?", "my PIN blocked, again", "<b>PIN</b>", "the PIN blocked 1234"]
    money = ["Can I top up?", "I would like to top up", "top up, please", "How do I top up"]
    signs = ["late; cold, 2024", "late, cold; 2024", "late. cold 2024"]
    assert names(pin, money, signs) == ["PIN blocked", "top up", "cold"]
    assert names(["绿茶很好", "绿茶太贵", "要绿茶"], ["面包很好", "面包太贵", "要面包"]) == [
        "绿茶",
        "面包",
    ]
    assert names(["傘を持った", "傘を買う", "傘を見た"], ["馬に乗った", "馬に乗って", "馬に"]) == [
        "傘",
        "馬",
    ]


def test_no_two_names_are_the_same_and_none_quotes_one_document():
    assert names(["lost card"] * 3, ["red fox"] * 3, taken=["Card_Lost"])[0] == "lost card 2"
    assert names(["Ada Quill", "the"], ["Bo Finch", "of"]) == ["theme", "theme 2"]


def test_many_themes_are_listed_by_group(many):
    groups = [theme.group for theme in many.themes]
    assert len(groups) == 9 and all(groups) and 2 <= len(set(groups)) <= 3
    assert groups == sorted(groups, key=groups.index)


def test_apply_gives_each_row_its_theme_and_promises_nothing(tagger, sheet, tmp_path):
    with pytest.warns(FirthWarning, match="no person has checked"):
        result = tagger.apply(sheet, output=tmp_path / "out.csv")
    assert (result.accept, result.promised, result.expected_precision) == (400, False, None)
    assert result.per_tag == {theme.name: theme.size for theme in tagger.themes}
    given = pl.read_csv(tmp_path / "out.csv")["suggested_tags"].to_list()
    assert given == [row["tags"][0] for row in ROWS]
    assert not tagger.evaluate(answers(100, seed=1)).acceptance


def test_only_peoples_tags_bring_a_promise(tagger, model):
    new = untagged(answers(200, seed=1))

    def outcome(own):
        result = own.apply(new, output=model.with_name("out.csv"), precision=0.85)
        return result.promised, result.expected_precision is not None, result.accept > 150

    few = Tagger.load(model).update(ROWS[:20])
    with pytest.warns(FirthWarning, match="checked only 20"):
        assert outcome(few) == (False, False, True)
    few.update(ROWS[20:240]).save(model)  # Confirming a row counts as much as correcting it.
    assert outcome(Tagger.load(model)) == (True, True, True)
    assert Tagger.load(model).themes == [replace(t, typical=(), ids=()) for t in tagger.themes]

    draw = random.Random(0)
    disputed = [row | {"tags": [draw.choice(FOUR)]} for row in ROWS[:240]]
    assert outcome(tagger.update(disputed)) == (False, False, False)


def test_an_update_starts_from_weights_that_know_the_checked_rows_like_the_others(tagger):
    start, _ = warm_start(tagger._model, Setup(tagger.tokenizer))
    assert start.weights is tagger._model.first_stage.weights


def test_filled_themes_are_no_check_until_confirmed(run, model, tmp_path):
    sheet = saved(tmp_path / "a.csv", [row | {"tag": ""} for row in untagged(ROWS)])
    assert run("tags", "apply", model, sheet, "-o", tmp_path / "b.csv", "--fill").code == 0
    rows = list(csv.DictReader((tmp_path / "b.csv").read_text("utf-8-sig").splitlines()))
    assert [[row["tag"]] for row in rows] == [row["tags"] for row in ROWS]
    for learn in (Tagger.train, Tagger.load(model).update):
        with pytest.raises(FirthError, match="firth filled in all its tags"):
            learn(tmp_path / "b.csv")
    confirmed = [row | {"decision": "kept"} for row in rows[:30]] + rows[30:]
    updated = Tagger.load(model).update(saved(tmp_path / "c.csv", confirmed))
    assert updated._model.held_out.checked == 30 and set(updated.tags) == set(FOUR)


def test_a_model_quotes_its_documents_only_if_asked(tagger, model, many, tmp_path):
    def held(path):
        return b"".join(each.tobytes() for each in storage.load(path, "tagger").tensors.values())

    assert b"row-0" not in held(model)
    assert not any(row["text"].encode() in held(model) for row in ROWS)
    many.save(tmp_path / "quoting.firth")
    loaded = Tagger.load(tmp_path / "quoting.firth")
    assert loaded.themes == [replace(theme, ids=()) for theme in many.themes]
    loaded.update(ROWS[:5]).save(model)
    assert many.themes[0].typical[0].encode() not in held(model)
    forgetting = Tagger.discover(untagged(ROWS), themes=4, forget_documents=True)._model
    assert forgetting.forgets_documents and not forgetting.tags.themes.sample.vectors.size


def test_the_command_lists_the_themes_and_repeats_its_bytes(run, tagger, model, sheet):
    command = "tags", "discover", sheet, "--themes", 4, "-o"
    listed = run(*command, sheet.with_name("a.firth"), "--threads", 1).out
    assert "green tea  (100 documents" in listed and tagger.themes[0].typical[0] in listed
    found = json.loads(run(*command, sheet.with_name("b.firth"), "--threads", 2, "--json").out)
    assert (found["documents"], found["unplaced"], len(found["themes"][0]["ids"])) == (400, 0, 100)
    assert sheet.with_name("a.firth").read_bytes() == sheet.with_name("b.firth").read_bytes()


def test_the_suggested_command_reads_the_same_rows(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    saved(tmp_path / "a.csv", [row | {"year": at // 80} for at, row in enumerate(untagged(ROWS))])
    flags = "--where", "year=1", "--skip-bad-rows", "--delimiter", "comma"
    listed = run("tags", "discover", "a.csv", *flags, "-o", "a.firth").out
    assert "80 rows" in run(*shlex.split(listed.partition("Try: firth ")[2])).out


def test_a_tag_map_renames_merges_and_drops(run, model, sheet, tmp_path):
    (names := tmp_path / "names.csv").write_text("green tea,drink\npale ale,drink\nsmoked fish,\n")
    flags = "--tag-map", names, "-o"
    applied = run("tags", "apply", model, sheet, *flags, tmp_path / "out.csv", "--json")
    assert json.loads(applied.out)["per_tag"] == {"drink": 200, "rye bread": 100}
    assert "no document has" not in applied.err

    result = run("tags", "discover", sheet, "--themes", 4, *flags, model)
    assert "100 fit no theme" in result.out and "Note" not in result.err
    mapped = Tagger.load(model)
    assert [(each.name, each.size) for each in mapped.themes] == [
        ("drink", 200),
        ("rye bread", 100),
    ]
    assert Counter(mapped.apply(sheet)["why"])["(no tag fits)"] == 100

    names.write_text("black tea,drink\n")
    with pytest.warns(FirthWarning, match="No theme has 1 of the names.*'black tea'"):
        Tagger.discover(firth.read(sheet, tag_map=names), themes=4)
    names.write_text("green tea,drink\ngreen tea,leaf\n")
    with pytest.raises(FirthError, match="several names"):
        Tagger.discover(firth.read(sheet, tag_map=names), themes=4)


def test_noise_has_no_clear_themes(run, tmp_path):
    draw = random.Random(0)
    words = ["".join(draw.choices("abcdefghijklmnop", k=6)) for _ in range(500)]
    rows = [{"text": " ".join(draw.choices(words, k=10))} for _ in range(400)]
    sheet, model = saved(tmp_path / "noise.csv", rows), tmp_path / "none.firth"
    result = run("tags", "discover", sheet, "-o", model)
    assert result.code == 0 and "no clear themes" in result.out
    empty = Tagger.load(model)
    assert not (empty.tags or empty.themes or empty.suggest(rows[0]["text"]))
    assert not empty.apply(sheet)["suggested_tags"].list.len().sum()
    write_report(tmp_path / "report.html", model)
    assert "no clear themes" in (tmp_path / "report.html").read_text("utf-8")
    with serving(model) as client:
        found = client.post("/v1/projects/none/suggest", data={"text": rows[0]["text"]})
        assert found.json()["results"] == []


def test_only_new_topics_are_listed(run, tmp_path):
    known, model = answers(400, seed=1), tmp_path / "known.firth"
    Tagger.train(known).save(model)
    rows = untagged(answers(360, list(TOPICS)[:6]))
    sheet = saved(tmp_path / "week.csv", rows)
    advice = run("tags", "apply", model, sheet, "-o", tmp_path / "out.csv").err
    assert "firth tags discover" in advice and "--known" in advice
    for found in Tagger.discover(sheet, known=model), Tagger.discover(known + rows):
        assert sorted(found.tags) == ["bike repair", "night sky"]
        assert all(55 <= theme.size <= 62 for theme in found.themes)
        assert found.apply(rows[:1])["why"][0] == "(no tag fits)"

    alone = Tagger.discover(untagged(answers(300, list(TOPICS)[:5])), known=model)
    assert {int(id[6:]) % 5 for theme in alone.themes for id in theme.ids} == {4}

    saved(sheet, untagged(ROWS))
    assert "discover" not in run("tags", "apply", model, sheet, "-o", tmp_path / "out.csv").err
    result = run("tags", "discover", sheet, "--known", model, "-o", tmp_path / "new.firth")
    assert "no clear themes that the known tags don't cover" in result.out


def test_an_encoder_is_kept_and_lent(tmp_path):
    noise = np.random.default_rng(0)
    vectors = {word: 0.2 * noise.normal(size=16) for word in FILLER}
    for axis, (topic, words) in zip(np.eye(16), TOPICS.items(), strict=False):
        vectors |= {w: axis + 0.1 * noise.normal(size=16) for w in f"{topic} {words}".split()}
    encoder = bag_of_embeddings(tmp_path / "encoder", vectors)
    known = Tagger.discover(untagged(ROWS[:200]), themes=4, encoder=encoder)
    assert sorted(known.tags) == sorted(FOUR) and known._model.encoder.remembered is None
    found = Tagger.discover(untagged(answers(300, list(TOPICS)[:6], 1)), known=known)
    assert sorted(found.tags) == ["bike repair", "night sky"] and found._model.encoder


@pytest.mark.parametrize(
    ("rows", "options", "message"),
    [
        (ROWS, {}, "every document has tags"),
        (["", "?!"], {}, "no document has any words"),
        (["tea"], {"themes": 0}, "themes"),
        (["tea"], {"known": 3}, "path"),
        (firth.read([{"text": "tea", "shop": "a"}], feature_field="shop"), {}, "text alone"),
    ],
)
def test_what_is_refused(rows, options, message):
    with pytest.raises(FirthError, match=message):
        Tagger.discover(rows, **options)


def test_a_known_tagger_needs_held_out_documents():
    with pytest.raises(FirthError, match="linear method"):
        Tagger.discover(untagged(ROWS), known=Tagger.train(ROWS, method="pmi"))


@pytest.mark.parametrize("texts", [["tea"], ["tea", "rye"], ["green tea"] * 50])
def test_too_little_has_no_themes(texts):
    assert Tagger.discover(texts).themes == []


def test_it_is_served_as_any_tagger(model):
    with serving(model) as client:
        found = client.post("/v1/projects/themes/suggest", data={"text": "steep the oolong"})
        assert found.json()["results"][0]["label"] == "green tea"


def test_the_report_maps_the_documents(many, visit, tmp_path):
    many.save(tmp_path / "many.firth")
    write_report(tmp_path / "report.html", tmp_path / "many.firth")
    page = visit((tmp_path / "report.html").as_uri(), viewport=PHONE)
    page.wait_for_selector("main[aria-busy=false]")
    assert "yet to check" in page.locator(".verdict").inner_text()
    section = page.locator("section").first
    assert section.locator(".scatterlayer .point").count() == 450 + 9
    assert set(section.locator(".textpoint").all_text_contents()) == set(many.tags)
    assert many.themes[0].typical[0] in section.inner_text()
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
