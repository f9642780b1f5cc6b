import pytest

TABLE = "My posts\nBody;Labels\n<b>Green</b> tea;tea|Tea\n\none;two;three\nblack tea \x1b[2J;tea\n"


def test_what_was_understood(run, write):
    done = run("corpus", "info", write("a.csv", TABLE), "--skip-bad-rows", "--json")
    summary = done.json
    assert [summary[key] for key in ("documents", "tokens", "tags")] == [2, 5, 2]
    assert summary["top_tags"] == {"tea": 2, "Tea": 1}
    assert summary["skipped_reasons"] == {
        "above the header": 1,
        "empty row": 1,
        "it has more or fewer cells than the header": 1,
    }
    (found,) = summary["inputs"]
    assert found["fields"] == {"text": "Body", "tags": "Labels"}
    assert (found["delimiter"], found["tag_separator"]) == ("semicolon", "bar")
    assert "line 5" in done.err and "'Tea' and 'tea'" in done.err


def test_the_table_keeps_users_text_inert(run):
    done = run("corpus", "info", "-", stdin="__label__\x1b[2J tea \x1b[0m\n")
    assert "fasttext" in done.out and "\\x1b[2J" in done.out and "\x1b" not in done.out


@pytest.mark.parametrize("suffix", ["txt", "jsonl", "json", "csv", "tsv", "xml"])
def test_an_empty_file_holds_no_documents(run, write, suffix):
    done = run("corpus", "info", write(f"a.{suffix}", ""))
    assert (done.code, "holds no documents" in done.err) == (2, True)


def test_a_missing_file_is_named(run):
    done = run("corpus", "info", "missing.csv")
    assert (done.code, "missing.csv: there is no such file" in done.err) == (2, True)
