"""firth's own routes: explanations, a word's tags, neighbours, maps, analogies and ratios."""

from collections.abc import Callable, Iterable
from dataclasses import asdict
from typing import Annotated, Any

import numpy as np
import orjson
from fastapi import APIRouter, Path, Query, Response
from pydantic import StringConstraints

from firth.counts.counts import table_of
from firth.errors import FirthError, collected_notes
from firth.features.passages import Texts, split_fields
from firth.labels import display_names
from firth.tagging.suggestions import Suggestion
from firth.text import nearest_spellings
from firth.text.lookup import WordIndex
from firth.vectors import Neighbour, Vectors
from firth.vectors.search import terms_of
from firth.web.api import schemas
from firth.web.api.schemas import WordResults
from firth.web.api.word_map import lay_out
from firth.web.app import operation_id
from firth.web.models.catalogue import Catalogue, Served
from firth.web.models.suggester import Suggester
from firth.web.problems import BAD_REQUEST, NO_SUCH_MODEL, TOO_LARGE, documented

MOST_RESULTS = 1_000
MOST_ON_MAP = 100
MOST_PROBES = 100

Name = Annotated[str, Path(description="The model's id.")]
AnyWord = Annotated[str, StringConstraints(min_length=1, max_length=200)]
Word = Annotated[AnyWord, Query(description="The word to look up.")]
First = Annotated[AnyWord, Query(description="The first word.")]
Second = Annotated[AnyWord, Query(description="The second word.")]
Third = Annotated[AnyWord, Query(description="The third word.")]
Probes = Annotated[
    list[AnyWord],
    Query(max_length=MOST_PROBES, default_factory=list, description="A word to test. Repeat it."),
]
CountOnMap = Annotated[int, Query(ge=1, le=MOST_ON_MAP, description="How many neighbours.")]
Fold = Annotated[bool, Query(description="Give a word's forms, such as its plural, one place.")]
Count = Annotated[int, Query(ge=1, le=MOST_RESULTS, description="How many results.")]


def own_routes(catalogue: Catalogue, usual_language: str | None) -> APIRouter:
    """All are plain functions, which FastAPI runs on threads."""
    router = APIRouter(prefix="/api", tags=["firth"], generate_unique_id_function=operation_id)
    errors = documented(BAD_REQUEST | NO_SUCH_MODEL)

    @router.get("/models")
    def list_models() -> schemas.Models:
        """Every tagger, set of vectors and table of counts."""
        models = [_described(served, usual_language) for served in catalogue]
        return schemas.Models.model_validate({"models": models})

    @router.post(
        "/taggers/{id}/explain",
        response_model=schemas.Explanations,
        responses=errors | documented(TOO_LARGE),
    )
    def explain(id: Name, asked: schemas.ToExplain) -> Response:
        """Suggest tags, each with the words that decided and where they stand."""
        suggester = catalogue.find("tagger", id).model
        tagger = suggester.tagger_in(asked.language or usual_language)
        fields = suggester.fields_in(asked.fields)
        found = tagger.suggest(
            asked.text,
            title=asked.title,
            fields=split_fields(fields),
            k=asked.k,
            threshold=asked.threshold,
            explain=True,
        )
        reply: dict[str, Any] = {"suggestions": list(map(_with_places, found))}
        if asked.precision:
            text = Texts([asked.title], [asked.text], [fields])
            reply["acceptance"] = suggester.acceptance(text, asked.precision)
        content = orjson.dumps(reply, option=orjson.OPT_SERIALIZE_NUMPY)  # a weight may be NumPy's
        return Response(content, media_type="application/json")

    @router.get(
        "/taggers/{id}/tags",
        response_model=WordResults[schemas.WordTag],
        response_model_exclude_unset=True,
        responses=errors,
    )
    def word_tags(id: Name, word: Word, k: Count = 10, language: schemas.Language = "") -> Any:
        """The tags that a word goes with more often than by chance, commonest first."""
        suggester, language = catalogue.find("tagger", id).model, language or usual_language or ""
        return _found(lambda: _tags_of(suggester, word, k, language), suggester.words, [word])

    @router.get(
        "/vectors/{id}/neighbours",
        response_model=WordResults[schemas.Neighbour],
        response_model_exclude_unset=True,
        responses=errors,
    )
    def neighbours(id: Name, word: Word, k: Count = 10, fold: Fold = False) -> Any:
        """The words nearest to a word, or to a sum such as `king - man + woman`."""
        vectors: Vectors = catalogue.find("vectors", id).model
        terms = _words_of_sum(word, vectors)
        return _found(lambda: _neighbours(vectors, word, k, fold), vectors.index, terms)

    @router.get(
        "/vectors/{id}/map",
        response_model=WordResults[schemas.Point],
        response_model_exclude_unset=True,
        responses=errors,
    )
    def word_map(id: Name, word: Word, k: CountOnMap = 30, fold: Fold = False) -> Any:
        """A word, then its `k` neighbours, each with a place from -1 to 1 in a plane."""
        vectors: Vectors = catalogue.find("vectors", id).model
        return _found(lambda: _points(vectors, word, k, fold), vectors.index, [word])

    @router.get(
        "/vectors/{id}/analogy",
        response_model=WordResults[schemas.Neighbour],
        response_model_exclude_unset=True,
        responses=errors,
    )
    def analogy(id: Name, a: First, b: Second, c: Third, k: Count = 10) -> Any:
        """`a` is to `b` as `c` is to what?"""
        vectors: Vectors = catalogue.find("vectors", id).model
        return _found(
            lambda: map(Neighbour._asdict, vectors.analogy(a, b, c, k)), vectors.index, [a, b, c]
        )

    @router.get("/counts/{id}/ratios", response_model=WordResults[schemas.Ratio], responses=errors)
    def ratios(id: Name, a: First, b: Second, probe: Probes, k: Count = 10) -> Any:
        """Whether each probe goes with `a` or `b`; with none, the `k` most telling for each."""
        counts = catalogue.find("counts", id).model
        return _found(
            lambda: map(asdict, counts.ratios(a, b, probe, k=k)),
            table_of(counts).index,
            [a, b, *probe],
        )

    return router


def _found(
    look_up: Callable[[], Iterable[dict[str, Any]]], index: WordIndex, asked: list[str]
) -> dict[str, Any]:
    """A word that the model lacks is a search with no results, not a faulty request."""
    try:
        with collected_notes() as notes:
            results = list(look_up())
        return {"results": results, "unknown": None, "missing": None, "notes": notes}
    except FirthError as error:
        missing = (
            {"word": word, "spellings": nearest_spellings(word.lower(), index.words)}
            for word in asked
            if index.find(word) < 0
        )
        return {"results": [], "unknown": str(error), "missing": next(missing, None), "notes": []}


def _words_of_sum(query: str, vectors: Vectors) -> list[str]:
    try:
        return [word for word, _ in terms_of(query, vectors)]
    except FirthError:  # the look-up will say what is wrong with it
        return []


def _described(served: Served, language: str | None) -> dict[str, Any]:
    shown = {name: getattr(served, name) for name in ("id", "kind", "modified", "stale")}
    if served.kind == "tagger":
        suggester = served.model
        shown["fields"] = suggester.model.fields
        if labels := suggester.tagger_in(language).labels:
            shown["languages"] = sorted(labels.languages, key=lambda code: code != labels.language)
    return shown | served.summary._asdict()


def _with_places(suggestion: Suggestion) -> dict[str, Any]:
    reply = suggestion.to_json()
    for entry, evidence in zip(reply["evidence"], suggestion.evidence, strict=True):
        entry["places"] = [place._asdict() for place in evidence.places]
    return reply


def _tags_of(suggester: Suggester, word: str, k: int, language: str | None) -> list[dict[str, Any]]:
    """By share, since the highest PMI always goes to the rarest tags."""
    pmi, together, documents = suggester.words.tags_of(word)
    columns = np.setdiff1d(np.flatnonzero(pmi > 0), suggester.model.tags.none)
    best = columns[np.argsort(-together[columns], kind="stable")[:k]]
    tags = [suggester.model.tags.names[column] for column in best]
    shares = (together[best] / documents).tolist()
    rows = [
        {"tag": tag, "share": share, "pmi": value}
        for tag, share, value in zip(tags, shares, pmi[best].tolist(), strict=True)
    ]
    if labels := suggester.tagger_in(language).labels:
        shown = display_names(labels, tags)
        return [row | {"label": shown[row["tag"]]} for row in rows]
    return rows


def _neighbours(
    vectors: Vectors, query: str | list[str], k: int, fold: bool
) -> list[dict[str, Any]]:
    return [
        near._asdict() | ({"forms": vectors.forms(near.word)} if fold else {})
        for near in vectors.similar(query, k, fold=fold)
    ]


def _points(vectors: Vectors, word: str, k: int, fold: bool) -> list[dict[str, Any]]:
    points = [{"word": word, "cosine": 1.0}, *_neighbours(vectors, [word], k, fold)]
    places = lay_out(vectors.cosines([point["word"] for point in points])).tolist()
    return [point | {"x": x, "y": y} for point, (x, y) in zip(points, places, strict=True)]
