"""No command, flag, documented name, keyword, JSON key or route of a release may disappear.

`interface.txt` is what `listing` gave for that release, less the members that only firth itself
uses. Never make it again: add a file for each new release.
"""

import inspect
import json
import operator
from pathlib import Path

import pytest
import typer

import firth
import firth.report
import firth.sklearn
import firth.tagging
import firth.vectors
from firth.cli import command_line
from samples import topic_documents, write_lines
from web.served import serving

RELEASED = Path(__file__).parent / "fixtures" / "version-1" / "interface.txt"
STORED = RELEASED.parent

COMMANDS = [
    "corpus info posts.jsonl",
    "corpus split posts.jsonl -o parts",
    "tags train posts.jsonl -o tagger --holdout 0.2",
    "tags suggest tagger tea --explain",
    "tags suggest tagger --input posts.jsonl",
    "tags evaluate tagger posts.jsonl --per-tag --examples 1",
    "tags words tagger tea",
    "tags table tagger kettle",
    "tags update tagger posts.jsonl -o updated",
    "tags audit posts.jsonl",
    "counts build posts.jsonl -o counts",
    "counts merge counts counts -o merged",
    "counts ratios counts tea bread",
    "counts export counts -o stanford",
    "vectors train posts.jsonl -o vectors --dim 8",
    "vectors similar vectors tea",
    "vectors analogy vectors tea kettle bread",
    "vectors cosines vectors tea bread",
    "vectors embed vectors tea",
    "vectors evaluate vectors --analogies analogies.txt --pairs pairs.txt",
    "info tagger",
    "info counts",
    "info vectors",
]
REQUESTS = {
    "GET /health": {},
    "GET /v1/": {},
    "GET /v1/projects": {},
    "GET /v1/projects/tagger": {},
    "POST /v1/projects/tagger/suggest": {"data": {"text": "tea"}},
    "POST /v1/projects/tagger/suggest-batch": {"json": {"documents": [{"text": "tea"}]}},
    "GET /api/models": {},
    "POST /api/taggers/tagger/explain": {"json": {"text": "tea"}},
    "GET /api/taggers/tagger/tags?word=tea": {},
    "GET /api/vectors/vectors/neighbours?word=tea": {},
    "GET /api/vectors/vectors/map?word=tea": {},
    "GET /api/vectors/vectors/analogy?a=tea&b=kettle&c=bread": {},
    "GET /api/counts/counts/ratios?a=tea&b=bread": {},
    "GET /api/counts/missing/ratios?a=tea&b=bread": {},
}


def flags(command, name):
    yield name
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    yield from (f"{name}: argument {place}" for place, _ in enumerate(arguments, 1))
    for each in command.params:
        yield from (f"{name}: {flag}" for flag in each.opts + each.secondary_opts if flag[0] == "-")
    for word, inner in getattr(command, "commands", {}).items():
        yield from flags(inner, f"{name} {word}")


def parameters(function, name):
    for place, each in enumerate(inspect.signature(function).parameters.values()):
        if each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD):
            yield f"{name}: {each.name} is parameter {place}"
        if each.kind in (each.KEYWORD_ONLY, each.POSITIONAL_OR_KEYWORD):
            yield f"{name}: {each.name}="


def python_names():
    names = [f"sklearn.{name}" for name in ("TagClassifier", "TextVectorizer")]
    for module in ("", "report.", "tagging.", "vectors."):
        home = getattr(firth, module[:-1]) if module else firth
        names += [module + name for name in home.__all__]
    for name in names:
        yield f"firth.{name}"
        value = operator.attrgetter(name)(firth)
        if inspect.isfunction(value) or name.endswith(("Tokenizer", "Document", "ifier", "izer")):
            yield from parameters(value, f"firth.{name}")


def members():
    """Of objects that users get back. What an instance sets for itself is not on its class."""
    documents, epochs = topic_documents(), []
    tagger = firth.Tagger.load(STORED / "linear.firth")
    counts, tokenizer = firth.Counts.load(STORED / "counts"), firth.Tokenizer()
    vectors = firth.Vectors.train(documents, dim=8, epochs=1, callback=epochs.append)
    suggestion = tagger.suggest("green tea", explain=True)[0]
    texts, tags = [each["text"] for each in documents], [each["tags"][0] for each in documents]
    objects = {
        "corpus": firth.read(documents),
        "document": next(iter(firth.read(documents))),
        "tokenizer": tokenizer,
        "span": tokenizer.spans("tea")[0],
        "tagger": tagger,
        "suggestion": suggestion,
        "evidence": suggestion.evidence[0],
        "place": suggestion.evidence[0].places[0],
        "word_pmi": tagger.words("tea")[0],
        "evaluation": tagger.evaluate(documents),
        "counts": counts,
        "ratio": counts.ratios("tea", "bread")[0],
        "vectors": vectors,
        "neighbour": vectors.similar("tea")[0],
        "epoch": epochs[0],
        "classifier": firth.sklearn.TagClassifier().fit(texts, tags),
        "vectorizer": firth.sklearn.TextVectorizer(dim=8).fit(texts),
    }
    for kind, value in objects.items():
        for name in (name for name in dir(value) if not name.startswith("_")):
            yield f"{kind}.{name}"
            if inspect.ismethod(member := getattr(value, name, None)):
                yield from parameters(member, f"{kind}.{name}")


def keys(value, name):
    if isinstance(value, list):
        for item in value:
            yield from keys(item, name + "[]")
    elif isinstance(value, dict):
        for key, item in value.items():
            yield f"{name}.{key}"
            yield from keys(item, f"{name}.{key}")


def printed_keys(run):
    mistagged = {"text": "tea kettle oolong sencha teapot brew steep", "tags": ["stars"]}
    write_lines(Path("posts.jsonl"), map(json.dumps, [*topic_documents(), mistagged]))
    write_lines(Path("analogies.txt"), [": kitchen", "tea kettle bread oven"])
    write_lines(Path("pairs.txt"), ["tea kettle 9", "tea moon 1", "bread oven 8"])
    for command in COMMANDS:
        result = run(*command.split(), "--json")
        assert result.code == 0, result.err
        for line in result.out.splitlines():
            yield from keys(json.loads(line), f"{command} --json: ")


def routes():
    with serving(*map(Path, ("tagger", "vectors", "counts"))) as client:
        for path, operations in client.get("/openapi.json").json()["paths"].items():
            for method, operation in operations.items():
                yield (route := f"{method.upper()} {path}")
                yield from (f"{route}: {each['name']}" for each in operation.get("parameters", ()))
        for request in ("GET /", "GET /docs", "HEAD /", "HEAD /health"):
            yield f"{request}: {client.request(*request.split()).status_code}"
        for request, body in REQUESTS.items():
            yield from keys(client.request(*request.split(), **body).json(), f"{request}: ")


def listing(run):
    commands = flags(typer.main.get_command(command_line()), "firth")
    return {*commands, *python_names(), *members(), *printed_keys(run), *routes()}


@pytest.mark.filterwarnings("ignore::firth.FirthWarning")
def test_nothing_that_was_released_has_disappeared(run, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert sorted(set(RELEASED.read_text().splitlines()) - listing(run)) == []
