"""`firth report` and `write_report`: what goes into the file, and what is refused."""

import base64
import html
import json
import re
import shutil
import zlib

import numpy as np
import pytest

import firth
from firth.report import write_report
from samples import topic_documents, topic_lines, write_lines


@pytest.fixture(scope="module")
def models(tmp_path_factory, tagger, counts, vectors, test_documents):
    folder = tmp_path_factory.mktemp("models")
    tagger.save(folder / "tagger")
    counts.save(folder / "counts")
    counts.export(folder / "stanford")
    vectors.save(folder / "vectors")
    vectors.export(folder / "glove.txt", format="glove")
    write_lines(folder / "test.jsonl", map(json.dumps, test_documents))
    rows = (f"{document['text']};{document['tags'][0]}" for document in test_documents)
    write_lines(folder / "test.csv", ["one;two", *rows])
    return folder


@pytest.fixture
def report(run, models, tmp_path, monkeypatch):
    """Run the command among the models; `.page` is the page without its scripts."""
    monkeypatch.chdir(models)

    def report(*arguments):
        path = tmp_path / "report.html"
        done = run("report", *arguments, "-o", path)
        done.page = body_of(path) if path.exists() else None
        return done

    return report


def body_of(path):
    return path.read_text("utf-8").partition("<main")[2].partition("</main>")[0]


def sections_of(page):
    return re.findall(r"<h2>(\w+)", page)


def figures_of(page, title):
    card = page.partition(f"<h3>{title}")[2]
    return json.loads(re.search('class="figures">(.*?)</script>', card)[1])


def lookup_of(page):
    packed = re.search('class="packed">(.*?)</script>', page)[1]
    return json.loads(zlib.decompress(base64.b64decode(packed)))


def test_the_same_inputs_give_the_same_bytes_anywhere(run, models, tmp_path):
    copy = shutil.copytree(models, tmp_path / "elsewhere")
    for threads, folder in enumerate((models, copy), 1):
        paths = [folder / name for name in ("tagger", "counts", "vectors")]
        options = ["--test", folder / "test.jsonl", "--threads", threads]
        assert run("report", *paths, *options, "-o", tmp_path / f"{threads}.html").code == 0
    assert (tmp_path / "1.html").read_bytes() == (tmp_path / "2.html").read_bytes()
    sections = sections_of(body_of(tmp_path / "1.html"))
    assert sections == ["Accuracy", "Tagger", "Counts", "Vectors", "Timeline"]


def test_other_programs_files_serve(report):
    page = report("glove.txt", "stanford").page
    assert sections_of(page) == ["Vectors", "Counts"]
    assert "Training loss" not in page


def test_the_test_is_read_with_the_reading_flags(report, evaluation):
    fields = ["--text-field", "one", "--tag-field", "two"]
    page = report("tagger", "--test", "test.csv", *fields, "--threshold", "0.3").page
    assert f"First suggestion right</dt><dd>{evaluation['precision_at_1']:.1%}" in html.unescape(
        page
    )
    tags = lookup_of(page)
    assert tags["gotInstead"][tags["name"].index("stars")] == [[tags["name"].index("bread"), 4]]
    assert "At threshold 0.3" in page


def test_chosen_words_reach_every_model_that_has_them(report):
    done = report("tagger", "counts", "glove.txt", "--words", "Moon, yeast", "--words", "the")
    assert "glove.txt: These words are left out, as it lacks them: the." in done.err
    assert done.page.count("as it lacks them: the.") == 1
    (heatmap,) = figures_of(done.page, "Words × tags")
    assert heatmap["layout"]["yaxis"]["ticktext"] == ["Moon", "yeast", "the"]
    assert "moon / yeast" in done.page
    traces = figures_of(done.page, "Words and their nearest")[0]["data"]
    assert [trace["name"] for trace in traces if "name" in trace] == ["moon", "yeast"]


def test_figures_that_chosen_words_leave_alone_say_so(report):
    page = html.unescape(report("tagger", "vectors", "--words", "moon").page)
    assert "not a tag's own words" in page and "--words doesn't change the timeline" in page
    assert "before blending" not in page


def test_probes_are_the_rows_of_the_ratios(report, tmp_path):
    firth.Counts.build(["tea bread kettle"], min_count=1).save(tmp_path / "few")
    done = report("counts", tmp_path / "few", "--words", "tea,bread", "--probe", "Yeast,kettle")
    (ratios,) = figures_of(done.page, "Which of two")
    assert [row.split()[0] for row in ratios["layout"]["yaxis"]["ticktext"]] == ["yeast", "kettle"]
    assert "few: These probes are left out, as it lacks them: Yeast." in done.err


def test_a_word_that_was_never_near_another_is_left_out(report, tmp_path):
    firth.Counts.build(["tea cup pot", "hermit"], min_count=1).save(tmp_path / "lone")
    firth.Vectors(["tea", "cup", "hermit"], [[1, 0], [1, 1], [0, 0]]).save(tmp_path / "zeros")
    firth.Vectors(["tea", "cup", "hermit"], np.eye(3)).save(tmp_path / "whole")
    words = ["--words", "Tea,hermit,cup"]
    assert "never stands near" in report(tmp_path / "lone", *words).err
    assert "all zeros" in report(tmp_path / "zeros", *words).err
    page = report(*(tmp_path / name for name in ("lone", "zeros", "whole")), *words).page
    assert page.count("as it lacks them: hermit.") == 2 and "tea / cup" in page


def test_a_chosen_tag_may_hold_a_comma(report, tmp_path):
    documents = [{"text": "salt cod", "tags": ["fish, dried"]}, {"text": "rye", "tags": ["bread"]}]
    firth.Tagger.train(documents, method="pmi").save(tmp_path / "commas")
    page = report(tmp_path / "commas", "--tags", r"fish\, dried,bread").page
    (heatmap,) = figures_of(page, "Words × tags")
    assert heatmap["layout"]["xaxis"]["ticktext"] == ["fish, dried", "bread"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["missing"], "missing: no such file"),
        (["test.jsonl"], "is not a tagger, counts or vectors"),
        (["tagger", "vectors", "--words", "ketle"], "kettle"),
        (["tagger", "--words", ""], "--words is empty. List some with commas"),
        (["tagger", "--tags", " , "], "--tags is empty"),
        (["counts", "--probe", ""], "--probe is empty"),
        (["counts", "--probe", "ketle"], "kettle"),
        (["tagger", "--probe", "tea"], "--probe needs counts"),
        (["tagger", "--words", ",".join(map(str, range(101)))], "Give fewer"),
        (["tagger", "--tags", "bred"], "'bread'"),
        (["vectors", "--tags", "tea"], "--tags needs a tagger"),
        (["vectors", "--test", "test.jsonl"], "--test needs a tagger"),
        (["tagger", "--test", "test.jsonl", "--threshold", "2"], "threshold is 2"),
        (["tagger", "--known-tags"], "Give --test"),
        (["tagger", "--text-field", "one"], "apply to --test"),
    ],
)
def test_bad_usage_is_named_and_writes_nothing(report, arguments, message):
    done = report(*arguments)
    assert (done.code, done.page) == (2, None)
    assert message in done.err


def test_the_output_is_checked_before_any_model_is_read(run, models, tmp_path):
    assert "is a folder" in run("report", models / "missing", "-o", tmp_path).err
    for kept in (models / "tagger", models / "test.jsonl"):
        done = run("report", models / "tagger", "--test", models / "test.jsonl", "-o", kept)
        assert "overlaps the input" in done.err


def test_a_failure_keeps_the_earlier_report(report, tmp_path):
    earlier = report("tagger").page
    done = report("tagger", "--test", write_lines(tmp_path / "empty.jsonl", []))
    assert (done.code, done.page) == (2, earlier)
    assert "no documents" in done.err


def test_models_in_memory_with_names_a_holdout_and_real_training(tmp_path):
    tagger = firth.Tagger.train(topic_documents(), method="pmi", holdout=0.2)
    vectors = firth.Vectors.train(
        topic_lines(), dim=4, epochs=3, watch=["moon", "tea"], method="blend"
    )
    write_report(tmp_path / "report.html", {"Topics": tagger, "Words": vectors})
    page = body_of(tmp_path / "report.html")
    assert sections_of(page) == ["Accuracy", "Tagger", "Vectors", "Timeline"]
    assert "<small>Topics</small>" in page
    assert f"At threshold {tagger.holdout['best_threshold']:g}" in page
    assert "This is the stage before blending" in page
    (cosines,) = figures_of(page, "Cosines taking shape")
    assert [frame["name"] for frame in cosines["frames"]] == ["1", "2", "3"]


def test_python_refuses_what_is_no_model_and_a_shared_evaluation(tagger, evaluation, tmp_path):
    for models in ([], None, [tagger, 3]):
        with pytest.raises(firth.FirthError, match="one or more taggers"):
            write_report(tmp_path / "report.html", models)
    with pytest.raises(firth.FirthError, match="belongs to one tagger"):
        write_report(tmp_path / "report.html", [tagger, tagger], test=evaluation)


def test_tags_are_shown_and_chosen_by_name(tmp_path, test_documents):
    names = {tag: {"label_en": "Same", "label_de": "Gleich"} for tag in ("bread", "stars")}
    names["tea"] = {"label_en": "Drinks", "label_de": "<b>Tee</b>"}
    options = {"method": "pmi", "labels": names, "label_language": "en"}
    tagger, file = firth.Tagger.train(topic_documents(), **options), tmp_path / "report.html"
    chosen = ["Drinks", "bread", "stars"]
    write_report(file, tagger, test=test_documents, tags=chosen, label_language="de")
    page = file.read_text("utf-8").partition("<footer>")[0]
    assert "<b>Tee" not in page and "Drinks" not in page
    tags = lookup_of(page)
    assert tags["name"] == ["<b>Tee</b>", "Gleich (bread)", "Gleich (stars)"]
    assert tags["aliases"][0] == ["Drinks", "tea"]
