"""Taggers with labels, from Python and from the commands."""

import json
from dataclasses import replace

import pytest

from firth import FirthError, FirthWarning, Tagger
from firth.cli.tags import listings
from firth.tagging import Evidence, Suggestion
from tagging.samples import labelled, make_documents, write_jsonl

VOCABULARY = """uri,notation,label_en,label_de,alt_label_en
tea,663,Hot drinks,Aufgüsse,
bread,664,Baking,Backen,Loaves
beer,,Brewing,Brauen,
fish,,Brewing,,
"""


@pytest.fixture(scope="module")
def named(tmp_path_factory, method):
    folder = tmp_path_factory.mktemp("named")
    (folder / "labels.csv").write_text(VOCABULARY)
    options = {"labels": folder / "labels.csv", "label_language": "de", "method": method}
    Tagger.train(make_documents(200), **options).save(folder / "tagger")
    return folder / "tagger"


def test_suggestions_have_the_name_in_the_language_asked_for(named):
    tagger = Tagger.load(named)
    best = tagger.suggest("steep the oolong leaves")[0]
    assert (best.tag, best.label, best.notation) == ("tea", "Aufgüsse", "663")
    english = tagger.in_language("en").suggest("steep the oolong leaves")[0]
    assert english == replace(best, label="Hot drinks")
    assert tagger.suggest("salmon fillet")[0].label == "Brewing"
    with pytest.raises(FirthError, match="Choose one of en, de"):
        tagger.in_language("fi")


def test_commands_show_names(run, named, corpus):
    found = run("tags", "suggest", named, "steep oolong", "--json").json["suggestions"][0]
    assert found | {"score": 1} == {
        "tag": "tea",
        "label": "Aufgüsse",
        "notation": "663",
        "score": 1,
    }
    lines = run("tags", "suggest", named, "steep oolong", "--label-language", "en").out.splitlines()
    assert lines[0].split() == ["label", "score", "notation", "tag"]
    assert lines[2].startswith("Hot drinks") and lines[2].endswith("tea")
    assert "Aufgüsse (tea)" in run("tags", "suggest", named, "steep", "--explain").out
    assert "Aufgüsse" in run("tags", "table", named, "steep").out
    many = run("tags", "suggest", named, "--input", corpus, "--json").out
    assert many.isascii() and '"label":"Aufg\\u00fcsse"' in many
    shown = run("tags", "evaluate", named, corpus, "--per-tag", "--label-language", "en").out
    assert all(name in shown for name in ("Hot drinks", "Brewing (beer)", "Brewing (fish)"))
    rows = run("tags", "evaluate", named, corpus, "--per-tag", "--json").json["per_tag"]
    assert (rows[0]["tag"], rows[0]["label"]) == ("tea", "Aufgüsse")


def test_a_tag_is_taken_by_id_or_by_name(run, named):
    found = run("tags", "words", named, "bread", "backen", "Baking", "Loaves", "--json").json
    assert found["bread"] and all(words == found["bread"] for words in found.values())
    assert (
        "names 2 tags. Give one of the ids: beer, fish"
        in run("tags", "words", named, "Brewing").err
    )
    assert "nearest spellings: 'Backen'" in run("tags", "words", named, "Bakken").err


def test_training_tags_may_be_names(run, tmp_path, method):
    rows = [("steep oolong", "Tea"), ("kettle", "t1 tea"), ("hops", "Brew"), ("cod", "fish")] * 3
    posts = write_jsonl(tmp_path / "posts.jsonl", labelled(*rows))
    (labels := tmp_path / "labels.tsv").write_text("t1\tTea\nt2\tBrew\nt3\tBrew\n")
    options = ["--labels", labels, "--method", method]
    notes = run("tags", "train", posts, "-o", tmp_path / "m", "--top-tags", 3, *options).err
    for note in ("lack them: 'fish'.", "their ids: 'Tea', 'tea'.", "several labels: 'Brew'."):
        assert notes.count(note) == 1
    tagger = Tagger.load(tmp_path / "m")
    assert tagger.tags == {"t1": 6, "Brew": 3, "fish": 3}
    assert tagger.evaluate(posts).unseen_tags == {}
    assert tagger.suggest("cod")[0].label == "fish"
    assert "the input" in run("tags", "train", posts, "-o", labels, *options).err


def test_an_update_keeps_the_labels_or_brings_new_ones(named):
    tagger = Tagger.load(named)
    with pytest.warns(FirthWarning, match="replaced by their ids: 'Backen'"):
        kept = tagger.update(labelled(("knead dough", "Backen")))
    assert kept.tags["bread"] == tagger.tags["bread"] + 1
    assert kept.suggest("steep oolong")[0].label == "Aufgüsse"
    renamed = tagger.update(labelled(("steep", "tea")), labels={"tea": "Tee"})
    assert (renamed.suggest("steep oolong")[0].label, renamed.labels.language) == ("Tee", "de")


def test_an_audit_shows_names(run, tmp_path):
    posts = write_jsonl(
        tmp_path / "p.jsonl", [*make_documents(100), {"text": "steep oolong leaves"}]
    )
    (labels := tmp_path / "labels.csv").write_text(VOCABULARY)
    command = ["tags", "audit", posts, "--labels", labels, "--folds", 2, "--limit", 200]
    assert "missing   Hot drinks" in run(*command).out
    last = [
        each
        for each in map(json.loads, run(*command, "--json").out.splitlines())
        if not each["tags"]
    ]
    assert (last[0]["missing"], last[0]["labels"]) == (["tea"], {"tea": "Hot drinks"})


def test_a_language_needs_labels(run, model, corpus, tmp_path):
    assert "Give --labels" in run("tags", "audit", corpus, "--label-language", "de").err
    assert "with --labels" in run("tags", "suggest", model, "tea", "--label-language", "de").err


def test_parts_that_are_not_words_get_their_own_lines(capsys):
    parts = (Evidence("its\x1b name", 2, kind="name"), Evidence("steep", 1), Evidence("cod", -1))
    found = Suggestion("tea", 0.9, 2, 0, parts)
    listings.suggestions([found], None)
    assert capsys.readouterr().out.splitlines()[1:] == [
        "  for      steep +1.00",
        "  against  cod -1.00",
        "  also     its\\x1b name +2.00",
    ]
    assert [part["kind"] for part in found.to_json()["evidence"]] == ["name", "word", "word"]


def test_a_whole_file_is_one_text(run, model, tmp_path):
    text = 'text,tags\n\n"steep the oolong"\nleaves in a café kettle'
    (file := tmp_path / "paper.csv").write_bytes(text.replace("\n", "\r\n").encode("utf-16"))
    command = ["tags", "suggest", model, "--title", "hops", "--explain", "--json"]
    assert run(*command, "--file", file).json == run(*command, text).json
    assert "Give either" in run(*command, "tea", "--file", file).err
    assert "is a folder" in run(*command, "--file", tmp_path).err
    assert "no such file" in run(*command, "--file", tmp_path / "none.txt").err
