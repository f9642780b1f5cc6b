"""`firth tags`, end to end."""

import json
import subprocess
import sys

import pytest

import firth
from tagging.samples import TOPICS, labelled, make_documents, write_jsonl


def lines(finished):
    assert finished.code == 0, finished.err
    return [json.loads(line) for line in finished.out.splitlines()]


def test_train_evaluate_and_update_in_place(run, method, corpus, tmp_path):
    path = tmp_path / "model"
    trained = run("tags", "train", corpus, "-o", path, "--method", method, "--json").json
    assert (trained["documents"], trained["tags"]) == (120, 4)
    result = run("tags", "evaluate", path, corpus, "--per-tag", "--examples", 2, "--json").json
    for key in ("precision_at_1", "hit_at_3", "recall_at_5", "ndcg_at_5", "micro_f1"):
        assert result[key] >= result["baseline"][key] and result[key] > 0.8
    assert (len(result["per_tag"]), len(result["examples"])) == (4, 2)
    more = write_jsonl(tmp_path / "more.jsonl", make_documents(120, seed=2))
    assert run("tags", "update", path, more, "-o", path, "--json").json["documents"] == 240


def test_holdout_is_printed_at_once(run, corpus, tmp_path):
    command = ("tags", "train", corpus, "-o", tmp_path / "m", "--method", "pmi", "--holdout", 0.1)
    assert "On 12 held-out documents" in run(*command).out
    assert run(*command, "--json").json["holdout"]["documents"] == 12


def test_suggest_prints_the_documented_keys(run, model):
    found = run("tags", "suggest", model, "hops", "--title", "malt", "-k", 2, "--json").json
    assert [list(each) for each in found["suggestions"]] == [["tag", "score"]] * 2
    assert run("tags", "suggest", model, "hops", "--title", "malt", "-k", 2).out.count("\n") == 4
    piped = run("tags", "suggest", model, "-", "--explain", "--json", stdin="hops\n\nmalt").json
    best = piped["suggestions"][0]
    assert best["tag"] == "beer" and {"hops", "malt"} <= {e["word"] for e in best["evidence"]}
    total = best["bias"] + sum(part["weight"] for part in best["evidence"])
    assert total == pytest.approx(best["logit"], abs=1e-4)


def test_the_terminal_shows_words_for_and_against(run, model):
    out = run("tags", "suggest", model, "hops malt lager dough", "--explain", "-k", 1).out
    heading, supporting, opposing, *others = out.splitlines()
    assert heading.startswith("beer") and "hops +" in supporting and "dough -" in opposing
    assert all(line.split()[0] == "also" for line in others)


def test_no_suggestions_is_no_error(run, model):
    for arguments in ([""], ["-"], ["zzqx"], ["kitchen", "--threshold", 0.999]):
        found = run("tags", "suggest", model, *arguments, "--json", stdin="").json
        assert found == {"suggestions": []}
    assert "knows none" in run("tags", "suggest", model, "zzqx").out
    assert "The best is" in run("tags", "suggest", model, "kitchen", "--threshold", 0.999).out


def test_each_input_line_gets_one_result(run, model, tmp_path):
    (tmp_path / "in.txt").write_text("knead dough\n\nzzqx\nhops </s> malt\nsalmon")
    results = lines(run("tags", "suggest", model, "--input", tmp_path / "in.txt", "--json"))
    assert [result["id"] for result in results] == ["1", "2", "3", "4", "5"]
    firsts = [[each["tag"] for each in result["suggestions"][:1]] for result in results]
    assert firsts == [["bread"], [], [], ["beer"], ["fish"]]
    assert run("tags", "suggest", model, "--input", tmp_path / "in.txt").out.count("\n") == 5


def test_words_and_table(run, model):
    words = run("tags", "words", model, "tea", "fish", "-k", 3, "--json").json
    assert {tag: [list(row) for row in rows] for tag, rows in words.items()} == {
        "tea": [["word", "pmi", "documents"]] * 3,
        "fish": [["word", "pmi", "documents"]] * 3,
    }
    lowest = run("tags", "words", model, "tea", "--negative", "--json").json["tea"][0]
    table = run("tags", "table", model, lowest["word"], "hops", "--json").json
    assert table[lowest["word"]]["tea"] == lowest["pmi"] < 0
    assert set(table["hops"]) == set(TOPICS)
    assert run("tags", "table", model, "hops", "dough").out.splitlines()[2].startswith("beer")


def test_audit_prints_json_lines(run, tmp_path):
    documents = make_documents(200)
    documents[5].update(title="", text=" ".join(TOPICS["fish"]), tags=["tea"])
    path = write_jsonl(tmp_path / "posts.jsonl", documents)
    (first,) = lines(run("tags", "audit", path, "--method", "pmi", "--limit", 1, "--json"))
    assert (first["id"], first["missing"], first["doubtful"]) == ("0-5", ["fish"], ["tea"])
    assert "doubtful  tea" in run("tags", "audit", path, "--method", "pmi").out


def test_vocabulary_and_tokeniser_flags(run, corpus, model, tmp_path):
    (tmp_path / "words").write_text("dough\nhops\n")
    path = tmp_path / "model"
    train = ("tags", "train", corpus, "-o", path, "--method", "pmi")
    assert run(*train, "--vocab", tmp_path / "words").code == 0
    assert [run("tags", "table", path, word).code for word in ("hops", "malt")] == [0, 2]
    assert run(*train, "--vocab", model).code == run("tags", "table", path, "malt").code == 0
    assert run(*train, "--stop-words", tmp_path / "words").code == 0
    assert [run("tags", "table", path, word).code for word in ("hops", "the")] == [2, 0]


@pytest.mark.parametrize(
    ("content", "message"), [("", "no documents"), ("bread knead dough\n", "no labelled document")]
)
def test_files_with_nothing_to_use_are_refused(run, model, tmp_path, content, message):
    path, output = tmp_path / "test.txt", tmp_path / "out"
    path.write_text(content)
    for command in (
        ["evaluate", model, path],
        ["train", path, "-o", output],
        ["train", path, "-o", output, "--top-tags", 2, "--holdout", 0.1],
        ["update", model, path, "-o", output],
        ["audit", path],
    ):
        finished = run("tags", *command, "--json")
        assert (finished.code, finished.out) == (2, "")
        assert message in finished.err and "test.txt" in finished.err
    assert not output.exists()


def test_bad_usage_exits_2(run, model, corpus):
    before = corpus.read_bytes()
    for command, message in (
        (["suggest", model], "either TEXT"),
        (["suggest", model, "tea", "--input", corpus], "either TEXT"),
        (["suggest", corpus, "tea"], "not a tagger"),
        (["suggest", model, "tea", "--threshold", "nan"], "threshold"),
        (["train", corpus, "-o", corpus], "overlaps"),
        (["update", model, corpus, "-o", corpus], "overlaps"),
        (["audit", corpus, "--folds", 1], "folds"),
    ):
        finished = run("tags", *command)
        assert finished.code == 2 and message in finished.err
    assert corpus.read_bytes() == before


def test_a_byte_order_mark_is_not_part_of_the_first_tag(run, model, tmp_path):
    (tmp_path / "test.txt").write_text("\ufeff__label__tea steep leaves\n", "utf-8")
    result = run("tags", "evaluate", model, tmp_path / "test.txt", "--json").json
    assert (result["precision_at_1"], result["unseen_tags"]) == (1, {})


def test_tags_cannot_act_on_the_terminal(run, tmp_path):
    documents = labelled(("apple", "\x1b[2Jred"), ("berry", "[bold]blue"))
    corpus, path = write_jsonl(tmp_path / "odd.jsonl", documents), tmp_path / "model"
    run("tags", "train", corpus, "-o", path, "--method", "pmi")
    for command in (
        ["suggest", path, "apple", "--explain"],
        ["suggest", path, "--input", corpus],
        ["evaluate", path, corpus, "--per-tag", "--examples", 2],
        ["table", path, "apple", "berry"],
    ):
        out = run("tags", *command).out
        assert "\x1b" not in out and "\\x1b[2Jred" in out and "[bold]blue" in out


def test_suggesting_imports_no_heavy_library(model):
    script = (
        "import sys; from firth.cli import run;"
        f"assert run(['tags', 'suggest', {str(model)!r}, 'hops', '--explain']) == 0;"
        "print({'numba', 'scipy', 'sklearn', 'plotly'} & set(sys.modules))"
    )
    out = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout
    assert out.startswith("beer") and out.endswith("set()\n")


@pytest.mark.parametrize("options", [{}, {"k": 2, "threshold": 0.3}, {"k": 1, "explain": True}])
def test_the_lines_of_json_are_those_of_suggest_many(run, model, tmp_path, options):
    texts = ["knead dough", "zzqx", "hops malt " * 400, "kitchen"]
    rows = [{"id": f"é\x7f😀{at}", "text": text} for at, text in enumerate(texts)]
    path = write_jsonl(tmp_path / "in.jsonl", rows)
    named = {"k": ["-k", options.get("k")], "threshold": ["--threshold", 0.3]}
    flags = [flag for name in options for flag in named.get(name, ["--explain"])]
    found = run("tags", "suggest", model, "--input", path, "--json", *flags)
    expected = firth.Tagger.load(model).suggest_many(path, **options)
    assert lines(found) == [each.to_json() for each in expected]
    assert found.out.isascii() and "\x7f" not in found.out
