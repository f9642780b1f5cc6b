import numpy as np
import pytest
from playwright.sync_api import expect

from firth import Tagger
from firth.tagging import Evidence, Place
from web.pages import lit
from web.served import MARKUP, TOPICS, URI, documents, problem_of, serving

NAMES = {tag: {"label_en": tag} for tag in TOPICS} | {
    URI: {"label_en": "Rivers", "label_de": f"Flüsse {MARKUP}", "notation": "551"}
}


@pytest.fixture(scope="module")
def named(tmp_path_factory):
    path = tmp_path_factory.mktemp("named") / "named.firth"
    Tagger.train(documents(), labels=NAMES, label_language="de").save(path)
    return path


def best(client, **form):
    reply = client.post("/v1/projects/named/suggest", data={"text": "river delta", **form})
    return reply.json()["results"][0]


def test_annif_gets_names_in_the_language_asked_for(named):
    vocab = {"vocab_id": "named", "languages": ["de", "en"], "size": 5, "loaded": True}
    with serving(named) as client:
        assert client.get("/v1/vocabs").json() == {"vocabs": [vocab]}
        project = client.get("/v1/projects/named").json()
        assert (project["vocab"], project["vocab_language"]) == (vocab, "de")
        found = best(client)
        assert (found["uri"], found["label"], found["notation"]) == (URI, f"Flüsse {MARKUP}", "551")
        assert best(client, language="en") == found | {"label": "Rivers"}
        batch = {"documents": [{"text": "river delta"}]}
        reply = client.post("/v1/projects/named/suggest-batch?language=en", json=batch).json()
        assert reply[0]["results"][0]["label"] == "Rivers"
        for language in ("fi", "en-", "<"):
            form = {"text": "river", "language": language}
            assert "de, en" in problem_of(client.post("/v1/projects/named/suggest", data=form), 400)
    with serving(named, language="en") as client:
        assert best(client)["label"] == "Rivers"
        assert client.get("/api/models").json()["models"][0]["languages"] == ["en", "de"]


def test_the_explorer_shows_names_and_parts_that_are_not_words(named, visit, monkeypatch):
    with serving(named) as client:
        kind = type(client.catalogue.find("tagger", "named").model.model)
        part = Evidence(f"its name {MARKUP}", 9, (Place("text", 0, 7),), "name")
        placeless = [Evidence(f"reason {n}", 9 - n / 10, kind=f"kind {n}") for n in range(1, 9)]
        placeless.append(Evidence("its meaning", np.float64(-1), kind="encoder"))

        def explain(model, title, text, columns, fields, explain=kind.explain):
            found = explain(model, title, text, columns, fields)
            return [each._replace(evidence=[*each.evidence, part, *placeless]) for each in found]

        monkeypatch.setattr(kind, "explain", explain)
        page = visit(f"{client.url}/#text=zzz+zzz+river+delta&word=river".replace("//#", "/#"))
        for place in ("#tags .name", "#legend-tag", "#word-tags .name"):
            expect(page.locator(place).first).to_contain_text(f"Flüsse {MARKUP}")
        expect(page.locator("#tags .name small").first).to_have_text("551")
        expect(page.locator("#evidence .reason").first).to_have_text(f"Name {part.word}")
        expect(page.locator("#evidence .reason").nth(1)).to_have_text("kind 1 reason 1")
        expect(page.locator("#evidence")).to_contain_text("Encoder its meaning")
        expect(page.locator("#evidence li").first.locator(".words")).to_be_visible()
        assert "zzz zzz" in lit(page, "for")
        page.select_option("#language", "en")
        for place in ("#tags .name", "#legend-tag", "#word-tags .name"):
            expect(page.locator(place).first).to_contain_text("Rivers")
        page.goto("about:blank")
