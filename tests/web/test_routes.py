from dataclasses import asdict

import numpy as np
import polars as pl
import pytest
import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import (
    content_type_conformance,
    response_schema_conformance,
    status_code_conformance,
)

from firth import Counts, Vectors
from firth.report.page import page
from firth.web.api.word_map import lay_out
from firth.web.models.summaries import summary_of
from web.served import problem_of


def results(client, path, **query):
    reply = client.get(f"/api/{path}", params=query).raise_for_status().json()
    assert reply["unknown"] is None
    return reply["results"]


def test_models_and_health(client):
    assert client.get("/health").json() == {"status": "ok", "token_required": False}
    listed = client.get("/api/models").json()["models"]
    assert [(model["id"], model["kind"], model["description"]) for model in listed[:3]] == [
        ("main", "tagger", "5 tags, from 150 documents"),
        ("plain", "tagger", "2 tags, from 61 documents"),
        ("words", "vectors", "8 words, 4 dimensions"),
    ]
    assert listed[3]["kind"] == "counts" and all(model["examples"] for model in listed)


def test_explanations_add_up_and_point_at_their_words(client, tagger):
    asked = {"title": "𝔸 Bread", "text": "😀😀 <b>yeast</b> comet", "k": 2}
    found = client.post("/api/taggers/main/explain", json=asked).json()["suggestions"]
    assert [(each["tag"], each["score"]) for each in found] == [
        (each.tag, each.score) for each in tagger.suggest(asked["text"], title=asked["title"], k=2)
    ]
    best = found[0]
    assert best["bias"] + sum(e["weight"] for e in best["evidence"]) == pytest.approx(best["logit"])
    places = {
        each["word"]: [asked[p["field"]][p["start"] : p["end"]] for p in each["places"]]
        for each in best["evidence"]
    }
    assert (places["bread"], places["yeast"]) == (["Bread"], ["yeast"])


def test_explanations_have_limits(client):
    for name, asked in {"text": {"text": "x" * 50_001}, "k": {"text": "x", "k": 21}}.items():
        assert name in problem_of(client.post("/api/taggers/main/explain", json=asked), 400)


def test_queries_agree_with_the_python_api(client, models, tagger):
    vectors, counts = Vectors.load(models / "words.firth"), Counts.load(models / "pairs")
    assert results(client, "taggers/main/tags", word="Yeast") == [
        {"tag": "baking", "share": 1.0, "pmi": tagger.table("yeast")["baking"]}
    ]
    near = results(client, "vectors/words/neighbours", word="king - man + woman", k=3)
    assert near == [each._asdict() for each in vectors.similar("king - man + woman", 3)]
    answers = results(client, "vectors/words/analogy", a="man", b="king", c="woman", k=1)
    assert [answer["word"] for answer in answers] == ["queen"]
    for probes in ([], ["oven", "moon"]):
        found = results(client, "counts/pairs/ratios", a="bread", b="comet", probe=probes, k=2)
        assert found == [asdict(each) for each in counts.ratios("bread", "comet", probes, k=2)]


def test_a_map_has_the_word_then_its_neighbours(client):
    points = results(client, "vectors/words/map", word="bread")
    near = results(client, "vectors/words/neighbours", word="bread")
    assert [point["word"] for point in points] == ["bread", *(each["word"] for each in near)]
    place = {point["word"]: complex(point["x"], point["y"]) for point in points}
    assert abs(place["bread"] - place["flour"]) < abs(place["bread"] - place["king"])


@pytest.mark.parametrize("cosines", [np.ones((1, 1)), np.eye(2), np.ones((5, 5)), np.zeros((4, 4))])
def test_any_words_fit_on_a_map(cosines):
    assert (np.abs(lay_out(cosines)) <= 1).all()


@pytest.mark.parametrize(
    "path",
    [
        "taggers/main/tags?word=breadd",
        "vectors/words/neighbours?word=breadd",
        "vectors/words/map?word=breadd",
        "vectors/words/analogy?a=man&b=king&c=breadd",
        "counts/pairs/ratios?a=breadd&b=moon",
    ],
)
def test_an_unknown_word_gets_its_nearest_spellings(client, path):
    reply = client.get(f"/api/{path}").json()
    assert reply["results"] == [] and "bread" in reply["unknown"].partition("spellings")[2]
    assert (reply["missing"]["word"], reply["missing"]["spellings"][0]) == ("breadd", "bread")


@pytest.mark.filterwarnings("ignore:These rows score unlike")
def test_acceptance_is_what_apply_decides(client, tagger):
    texts = ["bread flour yeast dough", "the question", "bread zz yy xx ww vv uu", "zzzz"]
    applied = tagger.apply(pl.DataFrame({"text": texts}), precision=0.8)
    reasons = set()
    for row in applied.to_dicts():
        asked = {"text": row["text"], "k": 1, "precision": 0.8}
        found = client.post("/api/taggers/main/explain", json=asked).json()["acceptance"]
        assert found["tags"] == row["suggested_tags"] * (row["decision"] == "accept")
        reasons.add(found["reason"])
    assert reasons == {"sure", "unsure", "unfamiliar"}


@pytest.mark.parametrize(
    "words, question",
    [
        ({"tea": [0, 0]}, []),
        (
            {"cat": [5, 0, 0], "dog": [0, 5, 0], "cats": [5, 0, 1], "dogs": [0, 5, 1]}
            | {"mouse": [5, 1, 0]},
            ["cat", "cats", "dog"],
        ),
    ],
)
def test_the_example_of_an_analogy(words, question):
    assert summary_of(Vectors(words, list(words.values()))).question == question


def test_every_parameter_and_field_is_described(client):
    def undescribed(value):
        if isinstance(value, dict) and value.get("title") != "ProblemDetails":
            fields = value.get("properties", {}).items()
            parameters = [(each["name"], each) for each in value.get("parameters", [])]
            yield from (name for name, each in [*fields, *parameters] if "description" not in each)
            for inner in value.values():
                yield from undescribed(inner)

    assert list(undescribed(client.get("/openapi.json").json())) == []


def test_the_colours_and_type_are_the_reports(client):
    assert client.get("/static/theme.css").text in page("", [])


def test_what_is_not_there(client):
    assert "words" in problem_of(client.get("/api/vectors/main/neighbours?word=king"), 404)
    problem_of(client.get("/static/app.py"), 404)
    problem_of(client.get("/static/..%2Fapp.py"), 404)


def test_schemathesis_finds_no_server_error_and_no_reply_outside_the_schema(client):
    description = client.get("/openapi.json").json()
    names = {"vectors": ["words"], "counts": ["pairs"]}
    for path, methods in description["paths"].items():
        for parameter in next(iter(methods.values())).get("parameters", []):
            if parameter["in"] == "path":  # or nearly every request would end at a 404
                parameter["schema"]["enum"] = names.get(path.split("/")[2], ["main", "plain"])
    schema = schemathesis.openapi.from_dict(description)
    checks = [
        not_a_server_error,
        status_code_conformance,
        content_type_conformance,
        response_schema_conformance,
    ]
    statuses = set()

    for operation in (each.ok() for each in schema.get_all_operations()):
        for mode in schemathesis.GenerationMode:
            if mode.is_negative and not (operation.query or operation.body):
                continue

            @settings(max_examples=8, phases=[Phase.generate], suppress_health_check=HealthCheck)
            @given(case=operation.as_strategy(generation_mode=mode))
            def check(case):
                statuses.add(case.call_and_validate(client.url, checks=checks).status_code)

            check()
    assert {200, 400, 403} <= statuses
