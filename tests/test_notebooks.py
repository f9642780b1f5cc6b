"""Every result shows as a table, and turns into a data frame with all its fields."""

import dataclasses
import inspect
import pickle
import re

import lxml.html
import pandas as pd
import polars as pl
import pytest

import firth
from firth.results import Result, Table, is_record, tabled
from manual.test_reference import LISTED
from samples import topic_documents

# Models and settings, which are no answers.
NO_RESULTS = {"Tokenizer", "Labels"}
MODULES = firth, firth.counts, firth.tagging, firth.vectors
PUBLIC = {*LISTED, *(getattr(module, name) for module in MODULES for name in module.__all__)}
RECORDS = [kind for kind in PUBLIC if inspect.isclass(kind) and is_record(kind)]
WRAPPER = tabled(topic_documents).__code__


def public_calls():
    for owner in PUBLIC:
        calls = [getattr(owner, name, None) for name in dir(owner) if not name.startswith("_")]
        for call in [*calls, owner]:
            if inspect.isfunction(call := getattr(call, "fget", getattr(call, "__func__", call))):
                yield call


def is_tabled(call):
    return inspect.unwrap(call, stop=lambda each: each.__code__ is WRAPPER).__code__ is WRAPPER


def test_every_public_call_returns_its_records_as_a_table_or_a_result():
    records = [kind for kind in RECORDS if kind.__name__ not in NO_RESULTS]
    checked = []
    for call in public_calls():
        hint = call.__annotations__.get("return")
        hint = hint if isinstance(hint, str) else inspect.formatannotation(hint)
        hint = re.sub(r"(?:\w+\.)+|'", "", hint)
        for kind in records:
            if hint == kind.__name__:
                assert issubclass(kind, Result), f"{hint} must be a Result"
            elif f"list[{kind.__name__}]" in hint and call != firth.Tokenizer.spans:
                assert is_tabled(call), f"{call.__qualname__} must be @tabled"
            else:
                continue
            checked.append(call.__name__)
    assert {"similar", "concordance", "themes", "shares", "audit", "screen"} <= set(checked)


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    documents = [row | {"year": 2000 + at % 3} for at, row in enumerate(topic_documents())]
    documents.append({"text": "tea kettle oolong sencha teapot", "tags": ["stars"], "year": 2000})
    texts = [row["text"] for row in documents]
    mixed = documents[:60] + [row | {"tags": []} for row in documents[60:]]
    tagger, counts = firth.Tagger.train(documents), firth.Counts.build(texts)
    vectors = firth.Vectors.train(texts, dim=8, method="svd", bootstrap=10)
    (folder / "analogies").write_text(": kitchen\ntea kettle bread oven\n")
    (folder / "pairs").write_text("tea kettle 9\ntea moon 1\nbread oven 8\n")
    return {
        "concordance": firth.concordance(texts, "tea", near="kettle"),
        "suggest": tagger.suggest("green tea", explain=True),
        "suggest_many": Table(tagger.suggest_many(texts[:3])),
        "evaluate": tagger.evaluate(documents, examples=1),
        "apply": tagger.apply(mixed, precision=0.6, output=folder / "applied.jsonl"),
        "next": tagger.next(mixed),
        "find": tagger.next(mixed, find="tea"),
        "shares": tagger.shares(documents, by="year"),
        "words": tagger.words("tea"),
        "tags_of": tagger.tags_of("kettle"),
        "audit": firth.Tagger.audit(documents),
        "ratios": counts.ratios("tea", "bread"),
        "collocates": counts.collocates("tea"),
        "similar": vectors.similar("tea"),
        "intervals": vectors.similar_intervals("tea"),
        "axis": vectors.axis("tea", "bread"),
        "analogies": vectors.evaluate_analogies(folder / "analogies"),
        "pairs": vectors.evaluate_pairs(folder / "pairs"),
        "compare": firth.vectors.compare(vectors, vectors),
        "trend": firth.vectors.trend(documents, "tea", by="year"),
        "search": firth.Search(documents, vector_weight=0).find("tea"),
    }


def fields_of(row):
    if dataclasses.is_dataclass(row):
        return {field.name for field in dataclasses.fields(row)}
    return set(getattr(row, "_fields", row))


def tables_of(result):
    """Its own rows, and every list of records that it has as an attribute."""
    yield result, result._rows()
    for value in vars(result).values():
        if isinstance(value, list) and value and is_record(type(value[0])):
            yield value, value


def test_frames_have_every_row_and_field(results):
    for name, result in results.items():
        for table, rows in tables_of(result):
            frames = [table.to_pandas(), table.to_polars()]
            if isinstance(table, list):
                frames.append(pd.DataFrame(table))
            for frame in frames:
                assert len(frame) == len(rows) > 0, name
                assert fields_of(rows[0]) <= set(frame.columns), name
            assert pl.Object not in frames[1].dtypes, name


def test_every_result_shows_its_rows(results):
    for name, result in results.items():
        table = lxml.html.fromstring(result._repr_html_()).find("table")
        assert len(table.findall("tbody/tr")) >= min(len(result._rows()), 50), name
    page = lxml.html.fromstring(results["evaluate"]._repr_html_())
    assert {"per_tag", "thresholds"} <= {each.text for each in page.iter("summary")}


def test_frames_hold_the_values(results):
    ratio, row = results["ratios"][0], results["ratios"].to_polars().row(0, named=True)
    assert row == dataclasses.asdict(ratio) | {"side": ratio.side}
    measures = results["evaluate"].to_pandas().set_index("measure")
    assert measures["value"].to_dict() == results["evaluate"].metrics
    assert results["analogies"].to_polars()["coverage"].to_list() == [1]
    [finding] = results["audit"]
    assert results["audit"].to_pandas()["scores"][0] == finding.scores
    assert dict(map(dict.values, results["audit"].to_polars()["scores"][0])) == finding.scores


def test_a_table_is_a_list_whose_parts_keep_their_columns(results):
    table = results["words"]
    assert table == list(table) == pickle.loads(pickle.dumps(table))
    assert repr(table) == repr(list(table))
    assert table[:0].to_polars().columns == [*table[:0].to_pandas()] == table.to_polars().columns


def test_many_queries_make_one_frame():
    vectors = firth.Vectors(["a", "b", "c"], [[1, 0], [1, 1], [0, 1]])
    frame = vectors.similar_many(["a", "c"], k=1).to_polars()
    assert frame.select("query", "word").rows() == [(0, "b"), (1, "b")]


def test_text_stays_text_and_a_long_table_is_cut():
    text = "tea &lt;img src=x&gt; costs $5"
    page = lxml.html.fromstring(firth.concordance([text] * 60, "tea", limit=None)._repr_html_())
    assert page.find(".//img") is None and "mathjax_ignore" in page.classes
    assert page.text_content().count("tea <img src=x> costs $5") == 50
    assert "The first 50 of 60." in page.text_content()
