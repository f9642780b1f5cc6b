"""The review page's routes. They serve that page alone, and are no public interface."""

import tempfile
import unicodedata
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal
from urllib.parse import quote

import orjson
from fastapi import APIRouter, Query, Request, Response
from pydantic import AfterValidator, BaseModel, Field
from starlette.background import BackgroundTask
from starlette.concurrency import run_in_threadpool
from starlette.exceptions import HTTPException
from starlette.responses import FileResponse

from firth.corpus.decisions import UnusableLog
from firth.corpus.document import MAX_TAG_LENGTH
from firth.corpus.options import NO_TAG
from firth.errors import FirthError, collected_notes
from firth.web.fields import WHOLE, Text
from firth.web.review import table
from firth.web.review.background import cause_of
from firth.web.review.cards import card_of
from firth.web.review.queues import Queue
from firth.web.review.session import Session
from firth.web.review.sheet import preview
from firth.web.review.status import commands_of, status_of
from firth.web.review.themes import ThemeList
from firth.web.review.workspace import Workspace, changed_at

_MOST_TAGS = 1_000


def _as_tag(typed: str) -> str:
    if (
        not (tag := " ".join(unicodedata.normalize("NFC", typed).strip().splitlines()))
        or "\0" in tag
    ):
        raise ValueError("a tag must have a sign, and no NUL")
    return tag


Tag = Annotated[str, Field(max_length=MAX_TAG_LENGTH), WHOLE, AfterValidator(_as_tag)]
Row = Annotated[int, Field(ge=0)]


class Named(BaseModel):
    name: Text


class Columns(BaseModel):
    text_field: list[Text] | None = None
    title_field: Text | None = None
    tag_field: list[Text] | None = None
    id_field: Text | None = None
    sheet: Text | None = None
    skip_bad_rows: bool = False


class Stamped(BaseModel):
    stamp: str
    """Of the sheet that the tab shows."""


class FromTab(Stamped):
    tab: str = Field(max_length=64)
    queue: Queue | None = "useful"
    tag: Text = ""
    """The one that is sought."""


class Decided(FromTab):
    row: Row
    seen: int
    """The newest decision when the tab got the row."""
    tags: Annotated[list[Tag], Field(max_length=_MOST_TAGS)] | None
    """None skips the row."""


class Undone(FromTab):
    number: int


class Bulk(Stamped):
    rows: list[Row]
    seen: int
    tag: Tag
    how: Literal["set", "add", "remove"] = "set"


class Settings(Stamped):
    several: bool | None = None
    precision: float | None = Field(None, gt=0, le=1)
    sample: int | None = Field(None, ge=0, le=100_000)


class Renamed(Stamped):
    old: Text
    new: Tag | None
    """None takes the renaming back."""


class ThemeChange(Stamped):
    action: Literal["find", "rename", "split", "undo", "tag"]
    count: int | None = Field(None, ge=2, le=1_000)
    only_new: bool = False
    share: float = Field(0, ge=0, le=1)
    names: dict[Text, Tag | Literal[""]] = {}
    """The themes that it is about, for a renaming with their new names."""


def review_routes(workspace: Workspace) -> APIRouter:
    router = APIRouter(prefix="/api/review", include_in_schema=False)
    for add in (_opening, _deciding, _browsing, _reporting):
        add(router, workspace)
    return router


def _opening(api: APIRouter, workspace: Workspace) -> None:
    @api.get("/status")
    def status() -> Response:
        with _explained():
            session, job = workspace.current(), workspace.job
            reply: dict[str, Any] = {"name": job and job.name, "refusal": workspace.refusal}
            if session:
                with session.fresh():
                    reply |= status_of(session)
            return _json(reply)

    @api.get("/work")
    def work() -> Response:
        with _explained():
            session, job = workspace.current(), workspace.job
            earlier = [
                {"folder": each.folder.name, "name": each.name, "changed": changed_at(each)}
                for each in workspace.jobs()
            ]
            reply = {
                "folder": workspace.folder,
                "limit": workspace.options.max_body,
                "earlier": earlier,
            }
            if job and (session or workspace.refusal) and all(path.exists() for path in job.paths):
                with collected_notes():
                    reply |= preview(session.corpus if session else job.as_it_came())
            reply |= {"kept_in": job and job.folder, "decisions": job and job.log}
            return _json(reply | {"notes": session.shown_notes() if session else []})

    @api.post("/open")
    def reopen(asked: Named) -> Response:
        with _explained():
            workspace.open_named(asked.name)
        return status()

    @api.post("/upload")
    async def upload(name: Text, request: Request) -> Response:
        with _explained():
            workspace.folder.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(prefix=".upload-", dir=workspace.folder) as folder:
                with (path := Path(folder, "file")).open("wb") as file:
                    async for chunk in request.stream():
                        file.write(chunk)
                await run_in_threadpool(workspace.open_upload, name, path)
        return await run_in_threadpool(status)

    @api.post("/columns")
    def columns(asked: Columns) -> Response:
        with _explained():
            workspace.read_as(asked.model_dump(exclude_unset=True))
        return status()

    @api.post("/settings")
    def settings(asked: Settings) -> Response:
        with _session(workspace, asked) as session:
            changes = asked.model_dump(exclude={"stamp"}, exclude_none=True)
            session.change(replace(session.job, **changes))
        return status()

    @api.get("/commands")
    def commands(view: str, tag: Text = "", by: Text = "") -> Response:
        with _session(workspace) as session:
            return _json({"results": commands_of(session, view, tag, by)})


def _deciding(api: APIRouter, workspace: Workspace) -> None:
    def following(session: Session, asked: FromTab) -> dict[str, Any]:
        if asked.queue is None:
            return {"status": status_of(session)}
        # In this order, so that no card and no work under way means that the queue is done.
        progress = session.prepare(asked.queue, asked.tag)
        row = session.queues.next(session.annotations, asked.queue, asked.tag, asked.tab)
        card = None if row is None else card_of(session, row, asked.queue, asked.tag)
        return {"status": status_of(session), "progress": progress, "card": card}

    @api.post("/next")
    def next_card(asked: FromTab) -> Response:
        with _session(workspace, asked) as session:
            return _json(following(session, asked))

    @api.get("/progress")
    def progress(queue: Queue, tag: Text = "") -> Response:
        with _session(workspace) as session:
            return _json(session.prepare(queue, tag))

    @api.get("/card")
    def card(row: Row, queue: Queue | None = None, tag: Text = "") -> Response:
        with _session(workspace) as session:
            return _json(card_of(session, _within(session, [row])[0], queue, tag))

    @api.post("/decide")
    def decide(asked: Decided) -> Response:
        with _session(workspace, asked) as session:
            [row] = _within(session, [asked.row])
            tags = asked.tags and [session.spelled(tag) for tag in asked.tags]
            is_drawn = asked.queue == "check" and session.ticket_for(row)
            number = session.save({row: tags}, asked.seen, "random" if is_drawn else "picked")
            if number is None:
                return _json({"conflict": card_of(session, row, None)})
            if asked.queue == "doubts" and tags is not None:
                session.queues.settled.add(row)
            return _json({"number": number} | following(session, asked))

    @api.post("/undo")
    def undo(asked: Undone) -> Response:
        with _session(workspace, asked) as session:
            rows = session.undo(asked.number)
            session.queues.settled.difference_update(rows)
            is_shown = rows and asked.queue
            card = card_of(session, rows[0], asked.queue, asked.tag) if is_shown else None
            return _json({"card": card, "status": status_of(session)})

    @api.post("/bulk")
    def bulk(asked: Bulk) -> Response:
        with _session(workspace, asked) as session:
            annotations, tag, tags = session.annotations, session.spelled(asked.tag), {}
            rows = _within(session, asked.rows)
            unseen = {row for row in rows if annotations.versions[row] > asked.seen}
            for row in {*rows} - unseen - annotations.drawn:
                others = [each for each in annotations.tags[row] if each not in (tag, NO_TAG)]
                own = {"set": [tag], "add": [*others, tag], "remove": others}[asked.how]
                if {*own} != {*annotations.tags[row]} and (
                    asked.how != "remove" or tag in annotations.tags[row]
                ):
                    tags[row] = own
            number = session.save(dict(sorted(tags.items())), asked.seen, "bulk") if tags else 0
            if number is None:
                raise FirthError("Some of these rows have just been decided elsewhere. Try again.")
            left = {
                "unseen": len(unseen),
                "checked": len(annotations.drawn.intersection(rows) - unseen),
            }
            return _json({"number": number, "changed": len(tags), **left})

    @api.post("/rename")
    def rename(asked: Renamed) -> Response:
        with _session(workspace, asked) as session:
            session.rename(asked.old, asked.new)
            return _json({})

    @api.get("/themes")
    def themes() -> Response:
        with _session(workspace) as session:
            return _json(ThemeList(session).shown() if session.is_whole else {"is_working": True})

    @api.post("/themes")
    def change_themes(asked: ThemeChange) -> Response:
        with _session(workspace, asked, is_whole=True) as session:
            listed, tagged = ThemeList(session), 0
            match asked.action:
                case "find":
                    listed.find(asked.count, asked.only_new)
                case "rename":
                    listed.rename(dict(asked.names))
                case "split":
                    listed.split(next(iter(asked.names), ""))
                case "undo":
                    listed.undo()
                case "tag":
                    tagged = listed.make_tags(list(asked.names), asked.share)
            return _json(listed.shown() | {"tagged": tagged})


def _browsing(api: APIRouter, workspace: Workspace) -> None:
    @api.get("/rows")
    def rows(wanted: Annotated[table.Filter, Query()]) -> Response:
        with _session(workspace) as session:
            return _json(table.page_of(session, wanted))

    @api.get("/matching")
    def matching(wanted: Annotated[table.Filter, Query()]) -> Response:
        with _session(workspace) as session:
            return _json({"rows": table.matching(session, wanted)})

    @api.get("/values")
    def values(column: Text) -> Response:
        with _session(workspace) as session:
            return _json({"results": table.values_of(session, column)})

    @api.get("/history")
    def history(start: Row = 0) -> Response:
        with _session(workspace) as session:
            return _json(table.history_of(session, start))

    @api.get("/tags")
    def search(typed: Annotated[Text, Query(max_length=MAX_TAG_LENGTH)] = "") -> Response:
        with _session(workspace) as session:
            renamed = session.annotations.renamed([typed])
            typed = renamed[0] if typed in session.job.renames and renamed else typed
            return _json(session.vocabulary.search(typed, session.annotations.counts))

    @api.get("/tree")
    def tree(under: Text = "") -> Response:
        with _session(workspace) as session:
            return _json({"results": session.vocabulary.under(under)})

    @api.get("/used")
    def used() -> Response:
        with _session(workspace) as session:
            counts = [
                pair for pair in (+session.annotations.counts).most_common() if pair[0] != NO_TAG
            ]
            tags = [session.vocabulary.described(t) | {"rows": n} for t, n in counts[:_MOST_TAGS]]
            return _json({"results": tags, "total": len(counts), "renames": session.job.renames})


def _reporting(api: APIRouter, workspace: Workspace) -> None:
    @api.get("/figures/{kind}")
    def figures(kind: Literal["tagged", "table"], by: Text = "") -> Response:
        """Those of a file that could be downloaded."""
        with _session(workspace, is_whole=True) as session:
            job, asked = session.job, {"by": by} if by else {}

            def work() -> Any:
                with tempfile.TemporaryDirectory(prefix="firth-") as folder:
                    return session.write(kind, Path(folder, "figures.csv"), asked)

            key = by, session.annotations.newest, job.precision, job.renames
            return _json(session.tasks[kind].answer(key, work))

    @api.get("/download/{kind}")
    def download(
        kind: Literal["tagged", "table", "report", "model"], by: Text = "", fill: bool = False
    ) -> Response:
        with _session(workspace, is_whole=True) as session:
            name = session.job.output_name(kind)
        asked: dict[str, Any] = {"fill": fill} if kind == "tagged" else {"by": by or None}
        with _explained(), ExitStack() as stack:
            folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="firth-"))
            session.write(kind, Path(folder, name), asked)
            removal = BackgroundTask(stack.pop_all().close)
        headers = {"Content-Disposition": f"attachment; filename*=utf-8''{quote(name)}"}
        return FileResponse(Path(folder, name), 200, headers, "application/octet-stream", removal)


@contextmanager
def _session(
    workspace: Workspace, asked: Stamped | None = None, is_whole: bool = False
) -> Iterator[Session]:
    """The open one, locked and up to date."""
    with _explained():
        if not (session := workspace.current()):
            raise FirthError(workspace.refusal or "Open a file first.")
        if asked and asked.stamp != session.stamp:
            raise FirthError("The file has changed, or another was opened. Look at it again.")
        if is_whole and not session.is_whole:
            raise FirthError(session.trouble or "The file is still being read. Try again soon.")
        with session.fresh():
            yield session


@contextmanager
def _explained() -> Iterator[None]:
    try:
        yield
    except UnusableLog:
        raise
    except FirthError as error:
        raise HTTPException(409, str(error)) from error
    except OSError as error:
        raise HTTPException(507, cause_of(error)) from error


def _within(session: Session, rows: list[int]) -> list[int]:
    if max(rows, default=0) >= len(session.sheet):
        raise FirthError("The file has no such row, or is still being read.")
    return rows


def _json(reply: object) -> Response:
    def plain(value: object) -> str:
        return str(value).encode(errors="replace").decode()

    content = orjson.dumps(reply, plain, orjson.OPT_SERIALIZE_NUMPY)
    return Response(content, media_type="application/json")
