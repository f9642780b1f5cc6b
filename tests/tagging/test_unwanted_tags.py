"""Tags that are never suggested: those that are deprecated, and those that are excluded."""

import pytest

from encoders import bag_of_embeddings
from firth import FirthError, FirthWarning, Labels, Tagger
from tagging.samples import labelled, write_jsonl

pytestmark = pytest.mark.filterwarnings("ignore::firth.FirthWarning")

LABELS = {
    "drink": {"label": "Drinks", "scheme": "menu"},
    "hot": {"label": "Hot drinks", "broader": "drink"},
    "tea": {"label": "Tea", "broader": "hot"},
    "bread": {"label": "Bread", "scheme": "menu"},
    "fish": {"label": "Fish", "scheme": "market"},
    "chai": {"label": "Spiced leaves", "replaced_by": "infusion"},
    "infusion": {"replaced_by": "tea"},
    "meal": {"replaced_by": ["bread", "fish"]},
    "misc": {"label": "Other", "deprecated": "true"},
}
ROWS = [("steep oolong", "tea"), ("knead dough", "bread"), ("cod fillet", "fish")]


def learned(tagger):
    return {tag: count for tag, count in tagger.tags.items() if count}


def stored(tagger, folder):
    tagger.save(folder / "tagger")
    return Tagger.load(folder / "tagger")


def test_a_deprecated_tag_is_learned_updated_and_tested_as_its_successor(method, tmp_path):
    rows = [("steep oolong", "chai"), ("kettle", "chai tea"), ("dough cod", "meal")]
    rows += [("sundry", "misc"), ("knead dough", "bread misc")]
    with pytest.warns(FirthWarning) as notes:
        tagger = stored(Tagger.train(labelled(*rows), labels=LABELS, method=method), tmp_path)
    assert learned(tagger) == {"tea": 2, "bread": 2, "fish": 1}
    assert set(tagger.tags) <= set(tagger.labels.ids)
    for note in ("their successors: 'chai', 'meal'.", "no successor: 'misc'."):
        assert sum(note in str(each.message) for each in notes) == 1
    updated = tagger.update([{"text": "steep leaves", "tags": ["spiced leaves", "Other"]}])
    assert learned(updated) == {"tea": 3, "bread": 2, "fish": 1}
    result = updated.evaluate(labelled(("oolong steep kettle", "infusion misc")))
    assert (result["precision_at_1"], result["recall_at_1"], result.unseen_tags) == (1, 1, {})


def test_an_update_refuses_labels_that_deprecate_a_tag_of_the_model():
    tagger = Tagger.train(labelled(*ROWS))
    with pytest.raises(FirthError, match=r"such as 'fish'.*Train again"):
        tagger.update(labelled(*ROWS), labels={"tea": "Tea", "fish": {"replaced_by": "tea"}})


@pytest.mark.parametrize(
    ("rules", "left"),
    [
        ("hot", {"drink", "tea", "bread", "fish"}),
        (["TEA", "<fish>"], {"drink", "hot", "bread"}),
        ("branch:Drinks", {"bread", "fish"}),
        ("menu", {"hot", "tea", "fish"}),
        ([], {"drink", "hot", "tea", "bread", "fish"}),
    ],
)
def test_tags_are_excluded_by_id_name_branch_or_scheme(tmp_path, rules, left):
    tagger = Tagger.train(labelled(*ROWS), labels=LABELS, exclude_tags=rules)
    again = labelled(("steep kettle", "chai"), ("rye dough", "Bread"), ("cod", "fish hot drink"))
    assert set(tagger.tags) == set(stored(tagger, tmp_path).update(again).tags) == left


def test_an_update_keeps_to_a_branch_as_the_labels_change():
    tagger = Tagger.train(labelled(*ROWS), labels=LABELS, exclude_tags="branch:drink")
    grown = LABELS | {"tea": "Tea", "beer": {"broader": "drink"}, "jam": "Jam"}
    updated = tagger.update(labelled(("hops", "beer"), ("rye", "bread tea")), labels=grown)
    assert set(updated.tags) == {"bread", "fish", "jam"}


def test_the_commands_exclude_tags_with_no_labels(run, method, tmp_path):
    rows = [(f"{text} {n}", tags) for n in range(4) for text, tags in [*ROWS, ("rye", "bread tea")]]
    posts, model = write_jsonl(tmp_path / "posts.jsonl", labelled(*rows)), tmp_path / "model"
    flags = ["--exclude-tags", "tea", "--method", method]
    run("tags", "train", posts, "-o", model, "--top-tags", 2, *flags)
    assert Tagger.load(model).tags == {"bread": 8, "fish": 4}
    more = write_jsonl(tmp_path / "more.jsonl", labelled(("steep", "tea"), ("cod", "fish tea")))
    run("tags", "update", model, more, "-o", model)
    assert Tagger.load(model).tags == {"bread": 8, "fish": 5}
    assert Tagger.load(model).evaluate(more)["recall_at_1"] == 1
    findings = Tagger.audit(posts, exclude_tags="tea", method=method, folds=2, threshold=0.01)
    assert not any("tea" in finding.missing for finding in findings)


def test_a_tagger_made_from_names_excludes_too(tmp_path):
    encoder = bag_of_embeddings(tmp_path, {"bread": [1, 0], "fish": [0, 1]})
    tagger = Tagger.train(labels=Labels(LABELS), encoder=encoder, exclude_tags="branch:drink")
    assert set(tagger.update(labelled(*ROWS)).tags) == set(tagger.tags) == {"bread", "fish"}


@pytest.mark.parametrize(
    ("rules", "labels", "message"),
    [
        ("braed", None, "no tag and no scheme. The nearest spellings: 'bread'"),
        ("markt", LABELS, "nearest spellings: 'market'"),
        ("branch:tea", None, "needs `labels`"),
        ("Food", {"bread": "Food", "fish": "Food"}, "names 2 tags"),
        (["tea", "bread", "fish"], None, "each of its tags is excluded"),
        (5, None, "exclude_tags is 5"),
    ],
)
def test_a_rule_that_cannot_be_meant_is_refused(rules, labels, message):
    with pytest.raises(FirthError, match=message):
        Tagger.train(labelled(*ROWS), labels=labels, exclude_tags=rules)
