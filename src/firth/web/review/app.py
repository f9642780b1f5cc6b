"""The review page's routes. They serve that page alone, and are no public interface."""

import tempfile
import unicodedata
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import quote

from fastapi import APIRouter, FastAPI, Query, Response
from pydantic import AfterValidator, BaseModel, Field
from starlette.background import BackgroundTask
from starlette.exceptions import HTTPException
from starlette.responses import FileResponse

from firth.corpus.document import MAX_TAG_LENGTH
from firth.corpus.writing import TABLE_SUFFIXES
from firth.errors import FirthError
from firth.web.app import application
from firth.web.fields import WHOLE
from firth.web.options import ServerOptions
from firth.web.review.background import cause_of
from firth.web.review.session import Queue, Session

_MOST_TAGS = 1_000


def _as_tag(typed: str) -> str:
    if not (tag := unicodedata.normalize("NFC", typed).strip()) or "\0" in tag:
        raise ValueError("a tag must have a sign, and no NUL")
    return tag


Tag = Annotated[str, Field(max_length=MAX_TAG_LENGTH), WHOLE, AfterValidator(_as_tag)]


class FromTab(BaseModel):
    tab: str = Field(max_length=64)
    queue: Queue = "untagged"


class Decided(FromTab):
    token: str
    tags: Annotated[list[Tag], Field(max_length=_MOST_TAGS)] | None
    """None skips the document."""


class Undone(FromTab):
    number: int


def create_review_app(session: Session, options: ServerOptions) -> FastAPI:
    api = APIRouter()

    @api.get("/api/status")
    def status() -> Any:
        return session.status()

    @api.post("/api/next")
    def next_card(asked: FromTab) -> Any:
        # In this order, so that no card and no work under way means that the queue is done.
        return {"status": session.status(), "card": session.next_card(asked.queue, asked.tab)}

    @api.get("/api/card")
    def card(token: str) -> Any:
        return session.shown(token)

    @api.post("/api/decide")
    def decide(asked: Decided) -> Any:
        return {"number": session.decide(asked.token, asked.tags), **next_card(asked)}

    @api.post("/api/undo")
    def undo(asked: Undone) -> Any:
        return {"card": session.undo(asked.number, asked.tab), "status": session.status()}

    @api.get("/api/tags")
    def search(typed: Annotated[str, Query(max_length=MAX_TAG_LENGTH)]) -> Any:
        return {"results": session.search(typed)}

    @api.get("/api/download/{kind}")
    def download(kind: Literal["tagged", "model"]) -> Response:
        name = _file_name(session, kind)
        with ExitStack() as stack:
            try:
                folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="firth-"))
                session.write(kind, Path(folder, name))
            except FirthError as error:
                raise HTTPException(409, str(error)) from error
            except OSError as error:
                raise HTTPException(507, cause_of(error)) from error
            removal = BackgroundTask(stack.pop_all().close)
        headers = {"Content-Disposition": f"attachment; filename*=utf-8''{quote(name)}"}
        return FileResponse(Path(folder, name), 200, headers, "application/octet-stream", removal)

    return application([api], {"/": "review/index.html"}, options, openapi_url=None)


def _file_name(session: Session, kind: str) -> str:
    source = Path(session.job.inputs[0].encode(errors="replace").decode())
    if kind == "model":
        return f"{source.stem[:50]}.firth"
    suffix = source.suffix if source.suffix.lower() in TABLE_SUFFIXES else ".csv"
    return f"{source.stem[:50]}-tagged{suffix}"
