"""`apply` with a checked sample: the bound, and what the file gets."""

import random
from itertools import combinations

import numpy as np
import polars as pl
import pytest

from firth import Tagger, read
from firth.corpus.decisions import Decision, DecisionLog
from firth.tagging.checking.proof import RISK, chance_of_more, most_missed, prove
from samples import topic_documents
from tagging.samples import overlapping, write_jsonl

pytestmark = pytest.mark.filterwarnings("ignore::firth.errors.FirthWarning")


def numbered(documents):
    return [each | {"id": str(at)} for at, each in enumerate(documents)]


def bare(documents):
    return [{"id": each["id"], "text": each["text"]} for each in documents]


def applied(tagger, true, checked, tmp_path, **options):
    """The result, the rows, and the share of the accepted ones that have no wrong tag."""
    output = tmp_path / "out.jsonl"
    result = tagger.apply(bare(true), checked=checked, output=output, **options)
    rows = pl.read_ndjson(output, infer_schema_length=None).to_dicts()
    right = [
        {*row["suggested_tags"]} <= {*own["tags"]}
        for row, own in zip(rows, true, strict=True)
        if row["decision"] == "accept"
    ]
    return result, rows, sum(right) / max(len(right), 1)


@pytest.fixture(scope="module")
def tagger():
    return Tagger.train(topic_documents(150))


TRUE = topic_documents(900, 1)


@pytest.mark.parametrize("limits", [[2, 4, 5], [0, 0, 1], [6, 9, 10], [3]])
def test_the_chance_that_a_limit_fails_is_exact(limits):
    samples = list(combinations(range(14), 4))
    failed = [any(own[k] > k + most for k, most in enumerate(limits)) for own in samples]
    assert chance_of_more(np.array(limits), 14, 4) == pytest.approx(np.mean(failed))


def test_the_limits_use_the_risk_and_no_more():
    for size, drawn, count in [(3000, 300, 8), (10**6, 63, 1), (400, 300, 8), (10**5, 5000, 220)]:
        limits = most_missed(size, drawn, count)
        assert RISK / 3 < chance_of_more(limits, size, drawn) <= RISK
    assert most_missed(10**6, 63, 1)[0] < 50_000 < most_missed(10**6, 62, 1)[0]
    assert not most_missed(40, 40, 2).any()


@pytest.mark.parametrize("where", ["evenly", "first", "last"])
def test_the_bound_holds_wherever_the_errors_are(where):
    sure, draw, too_high = np.linspace(1, 0.5, 2000), np.random.default_rng(0), 0
    places = {"evenly": slice(0, None, 18), "first": slice(105), "last": slice(-600, None, 2)}
    wrong = np.zeros(2000)
    wrong[places[where]] = sure[places[where]]
    for _ in range(1000):
        drawn = draw.permutation(2000) < 300
        proof = prove(sure[drawn], wrong[drawn], sure[~drawn], 2000, 0.95)
        too_high += (wrong[~drawn] >= proof.threshold).sum() > proof.missed
    assert too_high <= 0.05 * 1000


@pytest.mark.parametrize("precision", [0.01, 0.95, 1])
def test_an_error_in_the_surest_row_proves_nothing(precision):
    assert prove(np.ones(1), np.ones(1), np.ones(50), 51, precision).threshold == np.inf


def test_the_command_states_the_bound_and_keeps_the_checked_tags(run, tagger, tmp_path):
    tagger.save(model := tmp_path / "model.firth")
    file = write_jsonl(tmp_path / "in.jsonl", bare(TRUE))
    checked = random.Random(0).sample(TRUE, 150)
    checked[0] = checked[0] | {"tags": ["none"]}
    command = "tags", "apply", model, file, "--checked", write_jsonl(tmp_path / "c.jsonl", checked)
    result = run(*command, "-o", tmp_path / "out.jsonl", "--json").json
    assert result["promised"] and result["checked"] == result["kept"] == 150
    assert 0.95 <= result["precision_bound"] < 1 and result["accept"] > 700
    rows = {row["id"]: row for row in pl.read_ndjson(tmp_path / "out.jsonl").to_dicts()}
    own = [(rows[each["id"]]["suggested_tags"], rows[each["id"]]["score"]) for each in checked[:2]]
    assert own == [([], None), (checked[1]["tags"], None)]
    bound = int(1000 * result["precision_bound"]) / 10
    assert f"at least {bound}% of the accepted" in run(*command, "-o", tmp_path / "out.csv").out
    assert run(*command, "-o", tmp_path / "c.jsonl").code == 2


def test_a_new_topic_in_a_known_tags_words_is_caught(tagger, tmp_path):
    true = [each | {"tags": ["moon"]} if at % 6 == 2 else each for at, each in enumerate(TRUE)]
    result, _, right = applied(tagger, true, None, tmp_path)
    assert result.accept > 600 and right < 0.85
    result, _, right = applied(tagger, true, random.Random(0).sample(true, 300), tmp_path)
    assert not result.accept or result.precision_bound <= right
    assert right >= 0.95 or not result.promised


def test_a_small_sample_gives_its_bound_but_no_promise(tagger, tmp_path):
    with pytest.warns(UserWarning, match="can't be promised: the sample of 20 rows shows only 8"):
        result, *_ = applied(tagger, TRUE, random.Random(0).sample(TRUE, 20), tmp_path)
    assert not result.promised and 0.8 < result.precision_bound < 0.9


def test_the_first_rows_of_a_file_promise_nothing(tagger, tmp_path):
    result, *_ = applied(tagger, TRUE, TRUE[:200], tmp_path)
    assert result.accept and not result.promised


def test_skipped_rows_count_as_wrong_and_go_to_review(tagger, tmp_path):
    drawn = tagger.next(bare(TRUE), random=True, n=250)
    DecisionLog(path := tmp_path / "d.sqlite", create=True).add(
        Decision("skip" if at in (3, 9) else "tag", d.id, text=d.text, origin="random",
                 tags=tuple(TRUE[d.row]["tags"]), ticket=d.ticket)
        for at, d in enumerate(drawn)
    )  # fmt: skip
    result, rows, _ = applied(tagger, TRUE, path, tmp_path)
    assert (result.checked, result.kept, result.checked_wrong) == (248, 248, 2)
    assert [rows[drawn[at].row]["decision"] for at in (3, 9)] == ["review"] * 2


def test_a_row_with_several_tags_is_right_only_if_all_are(tmp_path):
    tagger, true = Tagger.train(overlapping(800, 0, True)), numbered(overlapping(1500, 1, True))
    checked = random.Random(0).sample(true, 600)
    result, rows, right = applied(tagger, true, checked, tmp_path, precision=0.7)
    assert result.promised and 0.7 <= result.precision_bound <= right < 0.9
    assert any(len(row["suggested_tags"]) > 1 for row in rows if row["decision"] == "accept")


def test_each_column_has_its_own_bound_from_one_sheet(tmp_path):
    def with_columns(documents):
        return [
            {"id": d["id"], "text": d["text"], "area": d["tags"][0], "coin": draw.choice("ht")}
            for d in documents
        ]

    draw = random.Random(0)
    tagger = Tagger.train(read(with_columns(topic_documents(90)), tag_field=["area", "coin"]))
    true, sheet = pl.DataFrame(with_columns(TRUE)), tmp_path / "sheet.csv"
    tagger.next(bare(TRUE), random=True, output=sheet)
    blank = pl.read_csv(sheet, infer_schema=False)
    assert blank.columns == ["id", "text", "area", "coin", "firth_drawn"]
    blank.drop("area", "coin").join(true.drop("text"), on="id").write_csv(sheet)
    result = tagger.apply(bare(TRUE), checked=sheet, output=tmp_path / "out.csv")
    assert result.columns["area"].promised and not result.columns["coin"].promised
    assert result.checked == 100 and not (result.promised or result.columns["coin"].accept)


def test_a_sample_proves_themes_under_the_names_of_a_tag_map(tmp_path):
    themes = Tagger.discover(bare(TRUE), themes=3)
    firsts = {found[0].tag: TRUE[int(id)]["tags"][0] for id, found in themes.suggest_many(TRUE)}
    (names := tmp_path / "names.tsv").write_text("".join(f"{a}\t{b}\n" for a, b in firsts.items()))
    corpus, checked = read(bare(TRUE), tag_map=names), random.Random(0).sample(TRUE, 100)
    assert not themes.apply(corpus, output=tmp_path / "out.csv").promised
    result = themes.apply(corpus, checked=checked, output=tmp_path / "out.csv")
    assert result.promised and set(result.per_tag) == {"tea", "bread", "stars"}


def test_a_sample_that_was_split_off_proves_the_same_as_one_that_was_left_in(tagger, tmp_path):
    true = numbered(TRUE)
    inside, rows, _ = applied(tagger, true, true[::4], tmp_path)
    rest = [row for at, row in enumerate(true) if at % 4]
    apart, own, right = applied(tagger, rest, true[::4], tmp_path)
    assert (apart.checked, apart.kept, len(own)) == (225, 0, 675) and apart.accept
    assert (apart.accept, apart.precision_bound) == (inside.accept, inside.precision_bound)
    assert [r["decision"] for r in own] == [r["decision"] for r in rows if r["decision"] != "kept"]
    assert right >= apart.precision_bound
