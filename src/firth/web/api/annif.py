"""Annif's REST API, with each tagger as a project."""

from importlib.metadata import version
from string import ascii_letters, digits
from typing import Annotated, Any
from urllib.parse import quote

import orjson
from fastapi import APIRouter, Depends, Path, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.routing import APIRoute
from pydantic import ValidationError
from pydantic_core import Url
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.types import Receive, Scope, Send

from firth.corpus.decisions import Decision, DecisionLog
from firth.features.passages import split_fields
from firth.web.api.annif_schemas import (
    MOST_FIELDS,
    ApiInfo,
    Backend,
    DocumentResults,
    LearnDocument,
    Project,
    Projects,
    Results,
    SuggestBatch,
    SuggestForm,
    SuggestParameters,
    Vocab,
    Vocabs,
)
from firth.web.app import operation_id
from firth.web.models.catalogue import Catalogue, Served
from firth.web.models.suggester import Suggester, TextToTag, tag_of
from firth.web.problems import BAD_REQUEST, NO_SUCH_MODEL, TOO_LARGE, documented

_METADATA = "metadata_"
_FORM = "application/x-www-form-urlencoded"
_ENCODED = f"{ascii_letters}{digits}_.-~%&=+*".encode()
_LONG_FORM = 100_000  # bytes; decoding more on the event loop would hold up other requests

ProjectId = Annotated[str, Path(description="A tagger's name.")]


class _SelfCheckedRoute(APIRoute):
    """For a function that reads its own request. Injection would cost half as much as the model."""

    def __init__(self, *arguments: Any, **keywords: Any) -> None:
        super().__init__(*arguments, **keywords)
        self.app = self._answer

    async def _answer(self, scope: Scope, receive: Receive, send: Send) -> None:
        response = await self.endpoint(request=Request(scope, receive), **scope["path_params"])
        await response(scope, receive, send)


def annif_routes(
    catalogue: Catalogue, language: str | None, feedback: DecisionLog | None
) -> APIRouter:
    router = APIRouter(prefix="/v1", tags=["Annif"], generate_unique_id_function=operation_id)
    suggest_errors = documented(BAD_REQUEST | NO_SUCH_MODEL | TOO_LARGE)

    def language_of(model: Suggester, options: SuggestParameters) -> str | None:
        asked = options.language
        if asked and asked != _language(model, language) and not model.has_language(asked):
            known = ", ".join(_languages(model, language))
            raise HTTPException(400, f"The project's labels are only in the language {known}.")
        return asked or language

    async def suggest(project_id: ProjectId, request: Request) -> Response:
        """Suggest tags for one text."""
        served = catalogue.find("tagger", project_id)
        form, metadata = await _form_of(request)
        asked = form.limit, form.threshold, language_of(served.model, form)
        question = _question(served.model, form.text, metadata, asked)
        return _json({"results": await served.model.ask(question)})

    form = {"required": True, "content": {_FORM: {"schema": SuggestForm.model_json_schema()}}}
    router.add_api_route(
        "/projects/{project_id}/suggest",
        suggest,
        methods=["POST"],
        response_model=Results,
        responses=suggest_errors,
        openapi_extra={"requestBody": form},
        route_class_override=_SelfCheckedRoute,
    )

    @router.post(
        "/projects/{project_id}/suggest-batch",
        response_model=list[DocumentResults],
        responses=suggest_errors,
    )
    async def suggest_batch(
        project_id: ProjectId, batch: SuggestBatch, options: Annotated[SuggestParameters, Query()]
    ) -> Response:
        """Suggest tags for up to 32 texts. The replies keep their order."""
        served = catalogue.find("tagger", project_id)
        asked = options.limit, options.threshold, language_of(served.model, options)
        questions = [
            _question(served.model, d.text, d.metadata or {}, asked) for d in batch.documents
        ]
        answers = zip(await served.model.ask_many(questions), batch.documents, strict=True)
        return _json([{"results": found, "document_id": d.document_id} for found, d in answers])

    @router.get("/")
    async def show_info() -> ApiInfo:
        """The server's name and version."""
        return ApiInfo(title="firth", version=version("firth"))

    @router.get("/vocabs")
    async def list_vocabs() -> Vocabs:
        """Each tagger's tags are a vocabulary of their own, under the tagger's name."""
        return Vocabs(vocabs=[_vocab(s, language) for s in catalogue if s.kind == "tagger"])

    @router.get("/projects")
    async def list_projects() -> Projects:
        """Every tagger."""
        return Projects(projects=[_project(s, language) for s in catalogue if s.kind == "tagger"])

    @router.get("/projects/{project_id}", responses=documented(NO_SUCH_MODEL))
    async def show_project(project_id: ProjectId) -> Project:
        """One tagger."""
        return _project(catalogue.find("tagger", project_id), language)

    def stores_feedback(project_id: ProjectId) -> DecisionLog:
        catalogue.find("tagger", project_id)
        if feedback is None:
            raise HTTPException(
                403,
                "This server doesn't learn. With --feedback it stores what it is sent. "
                "Run firth tags update, and it reloads the model.",
            )
        return feedback

    @router.post(
        "/projects/{project_id}/learn",
        status_code=204,
        response_description="The documents are stored.",
        response_class=Response,
        responses=suggest_errors | documented({403: "The server has no --feedback."}),
    )
    def learn(
        project_id: ProjectId,
        log: Annotated[DecisionLog, Depends(stores_feedback)],
        documents: list[LearnDocument],
    ) -> None:
        """Store tagged documents for a later `--decisions`. The served model doesn't change."""
        model = catalogue.find("tagger", project_id).model
        log.add(_decision(model, each) for each in documents if each.text and each.subjects)

    return router


def _question(
    model: Suggester, text: str, metadata: dict[str, str], asked: tuple[int, float, str | None]
) -> TextToTag:
    return TextToTag(metadata.get("title", ""), text, *asked, model.fields_in(metadata))


def _decision(model: Suggester, document: LearnDocument) -> Decision:
    metadata = document.metadata or {}
    tags = (tag_of(each.uri).replace("\0", "").strip() for each in document.subjects or ())
    return Decision(
        "tag",
        document.document_id or None,
        metadata.get("title", ""),
        document.text or "",
        tuple(split_fields(model.fields_in(metadata))),
        tuple(dict.fromkeys(filter(None, tags))),
    )


async def _form_of(request: Request) -> tuple[SuggestForm, dict[str, str]]:
    """The form, and its metadata."""
    if not request.headers.get("content-type", "").lower().startswith(_FORM):
        raise HTTPException(400, f"The body must be a form with a text field, sent as {_FORM}.")
    body = await request.body()
    is_long = len(body) > _LONG_FORM
    fields = await run_in_threadpool(parse_form, body) if is_long else parse_form(body)
    metadata = {k.removeprefix(_METADATA): v for k, v in fields.items() if k.startswith(_METADATA)}
    try:
        return SuggestForm.model_validate(fields), metadata
    except ValidationError as error:
        raise RequestValidationError(error.errors()) from error


def parse_form(body: bytes) -> dict[str, str]:
    """A form is a URL's query, which pydantic decodes several times faster than urllib does."""
    if body.count(b"&") >= MOST_FIELDS:
        raise HTTPException(400, f"The form has over {MOST_FIELDS} fields. Is the text encoded?")
    is_encoded = not body.translate(None, _ENCODED)  # as most are, and `quote` is slow to see
    query = body.decode() if is_encoded else quote(body, safe=_ENCODED)
    return dict(Url("form:?" + query).query_params())


def _json(value: Any) -> Response:
    return Response(orjson.dumps(value), media_type="application/json")


def _language(model: Suggester, chosen: str | None) -> str:
    labels = model.tagger.labels
    return chosen or (labels and labels.language) or "en"


def _languages(model: Suggester, chosen: str | None) -> list[str]:
    labels = model.tagger.labels
    return sorted(labels.languages if labels else ()) or [_language(model, chosen)]


def _vocab(served: Served, language: str | None) -> Vocab:
    languages, size = _languages(served.model, language), served.model.vocabulary_size
    return Vocab(vocab_id=served.id, languages=languages, size=size, loaded=True)


def _project(served: Served, chosen: str | None) -> Project:
    tagger, language = served.model.tagger_in(chosen), _language(served.model, chosen)
    return Project(
        project_id=served.id,
        name=served.id,
        language=language,
        backend=Backend(backend_id=f"firth-{tagger.method}"),
        vocab=_vocab(served, chosen),
        vocab_language=(tagger.labels and tagger.labels.language) or language,
        is_trained=True,
        modification_time=served.modified,
    )
