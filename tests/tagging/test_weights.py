"""Documents that count for more or less: by a field, by `sample_weight`, or by `balance`."""

import random

import pytest

from firth import FirthError, Tagger, read
from firth.sklearn import TagClassifier
from samples import topic_documents


def disputed(weight):
    """Equally many documents give one word to each of two tags."""
    sides = {"tea": weight, "bread": 1}
    rows = [(f"mug n{n}", tag, own) for tag, own in sides.items() for n in range(20)]
    return [{"text": text, "tags": [tag], "w": own} for text, tag, own in rows]


@pytest.mark.parametrize(("weight", "winner"), [(10, "tea"), (0.1, "bread"), ("2,5", "tea")])
def test_the_heavier_side_wins(weight, winner):
    assert Tagger.train(read(disputed(weight), weight_field="w")).suggest("mug")[0].tag == winner


@pytest.mark.parametrize(("weight", "winner"), [(10, "tea"), (0.1, "bread"), (0, "bread")])
def test_sample_weight_does_the_same(weight, winner):
    texts, tags, weights = zip(*(row.values() for row in disputed(weight)), strict=True)
    fitted = TagClassifier().fit(list(texts), [tag for [tag] in tags], list(weights))
    assert fitted.predict(["mug"]).tolist() == [winner]


def test_the_weights_unit_changes_nothing():
    rows = [row | {"w": 8} for row in topic_documents()]
    weighted, plain = Tagger.train(read(rows, weight_field="w")), Tagger.train(rows)
    assert weighted.suggest("steep the dough") == plain.suggest("steep the dough")


@pytest.mark.parametrize("weight", [-1, "heavy", float("nan"), True])
def test_a_bad_weight_is_refused_with_its_row(weight):
    with pytest.raises(FirthError, match="item 1: its weight must be a number"):
        Tagger.train(read(disputed(weight), weight_field="w"))


def overlapping(sizes, seed):
    draw = random.Random(seed)
    return [
        {"text": " ".join(f"w{3 * tag + draw.randrange(15)}" for _ in range(5)), "tags": [str(tag)]}
        for tag, size in enumerate(sizes)
        for _ in range(size)
    ]


@pytest.mark.filterwarnings("ignore")
def test_balance_finds_more_of_a_rare_tag_also_after_an_update(tmp_path):
    rare, recalls = overlapping([0, 200], 1), {}
    for balance in (False, True):
        Tagger.train(overlapping([300, 12, 300], 0), balance=balance).save(tmp_path / "tagger")
        tagger = Tagger.load(tmp_path / "tagger")
        both = tagger, tagger.update(overlapping([100, 0, 100], 2))
        recalls[balance] = [each.evaluate(rare)["precision_at_1"] for each in both]
    assert min(recalls[True]) > max(recalls[False]) + 0.15


def test_only_the_linear_method_balances():
    with pytest.raises(FirthError, match="Only the linear method uses balance"):
        Tagger.train(topic_documents(), method="pmi", balance=True)
