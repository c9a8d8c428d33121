"""Each address and what it answers. Only `act` and `ask` take a POST, and nothing else changes the record."""

import os
import posixpath
import threading
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any
from urllib.parse import unquote_to_bytes, urlencode

from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect, Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from kess import extras
from kess.deliberation import protocols
from kess.errors import KessError, file_faults
from kess.record import conversation
from kess.record.folder import Folder
from kess.serve import forms, inbox, items, logs
from kess.serve.actions import Actions, Report
from kess.serve.drawing import Drawing
from kess.serve.forms import Form
from kess.serve.pages import Pages
from kess.serve.questions import Question, Uploads
from kess.serve.runs import Runs
from kess.site.links import as_url, page_of

_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".xml": "application/xml"}


class Routes:
    def __init__(self, folder: Folder, runs: Runs) -> None:
        self._folder, self._runs = folder, runs
        self._drawing = Drawing(folder)
        self._pages = Pages(folder, self._drawing)
        self._actions, self._uploads = Actions(folder), Uploads()
        self._reader = inbox.Reader(folder)
        self._asking = threading.Lock()

    def application(self) -> Starlette:
        routes = [
            Route("/inbox", self._inbox),
            Route("/act", _taking_form(self._act), methods=["POST"]),
            Route("/ask", self._new_question),
            Route("/ask", _taking_form(self._ask), methods=["POST"]),
            Route("/watch", self._watch),
            Route("/progress", self._progress),
            *(
                Route(f"/{name}", partial(self._asset, name))
                for name in ("kess.css", "serve.css", "watch.js")
            ),
            Route("/{path:path}", self._site),
        ]
        application = Starlette(routes=routes)
        for fault in (KessError, OSError):
            application.add_exception_handler(fault, self._fault)
        return application

    def _inbox(self, request: Request) -> Response:
        query, lines = request.query_params, list[str]()
        with logs.gathered(lines):
            found = self._reader.read(_number(query.get("page")), _number(query.get("disputed")))
        report = self._actions.done.get(query.get("done", ""))
        return self._page("inbox.html", inbox=found, report=report, lines=lines, run=self._runs.latest)

    def _act(self, form: Form) -> Response:
        report, item = self._actions.take(form), None
        if report.failed or form.text("back") == "page":
            with suppress(KessError, OSError):
                item = items.read(self._folder, form.text("kind"), form.text("id"))
        if report.failed:
            return self._page("again.html", 409 if report.stale else 422, report=report, item=item, form=form)
        if item and item.path:
            return _redirect(f"./{as_url(page_of(item.path))}", done=form.key)
        places = {name: form.text(name) for name in ("page", "disputed") if form.text(name)}
        return _redirect("inbox", done=form.key, **places)

    def _new_question(self, request: Request) -> Response:
        query = request.query_params
        run = self._runs.find(query.get("again", ""))
        return self._ask_page(
            run.question if run and not run.is_retracted else Question(after=query.get("after", ""))
        )

    def _ask(self, form: Form) -> Response:
        """A question starts only if its page showed what it can cost as it is now."""
        files, faults = self._uploads.of(form)
        question, lines = replace(Question.typed_in(form), files=files), list[str]()
        with self._asking:
            if self._runs.find(form.key):
                return _redirect("watch", run=form.key)
            try:
                form.require_whole()
                if faults:
                    raise KessError(" ".join(faults))
                with logs.gathered(lines), file_faults():
                    if form.text("offer"):
                        self._runs.require_free()
                    estimate = question.estimate(self._folder)
            except KessError as error:
                return self._ask_page(question, 422, report=Report(str(error), failed=True))
            if form.text("offer") == question.offer(estimate):
                self._runs.start(form.key, question)
                return _redirect("watch", run=form.key)
        return self._ask_page(question, estimate=estimate, lines=lines, has_changed=bool(form.text("offer")))

    def _ask_page(self, question: Question, status: int = 200, **values: Any) -> Response:
        followed = None
        if question.after:
            with suppress(KessError):
                path = conversation.find(self._folder, question.after)
                followed = conversation.read(self._folder, path).conversation
        return self._page(
            "ask.html",
            status,
            question=question,
            followed=followed,
            protocols=[*protocols.PROTOCOLS, *protocols.installed.names()],
            has_local=extras.has("local"),
            run=self._runs.under_way,
            **{"report": None, "estimate": None} | values,
        )

    def _watch(self, request: Request) -> Response:
        key = request.query_params.get("run")
        run = self._runs.find(key) if key else self._runs.latest
        return self._page("watch.html", run=run) if run else _redirect("ask")

    def _progress(self, request: Request) -> Response:
        run = self._runs.find(request.query_params.get("run", ""))
        if run is None:
            return self._missing(request)
        return _response(self._drawing.piece("progress.html", run=run), "text/html")

    def _asset(self, name: str, request: Request) -> Response:
        return _response(self._drawing.piece(name), _TYPES[posixpath.splitext(name)[1]])

    def _site(self, request: Request) -> Response:
        # From the bytes, since a file's name need not be UTF-8.
        path = os.fsdecode(unquote_to_bytes(request.scope["raw_path"]))[1:].partition("/")[2] or "index.html"
        # The scripts and passages that a search loads belong to the page that is open.
        is_opened = request.headers.get("sec-fetch-mode", "navigate") == "navigate"
        report = self._actions.done.get(request.query_params.get("done", ""))
        made = self._pages.get(path, refresh=is_opened, report=report)
        if made is None:
            return self._missing(request)
        if isinstance(made, bytes):
            return Response(made, media_type="text/plain")
        return _response(made, _TYPES.get(posixpath.splitext(path)[1], "text/plain"))

    def _missing(self, request: Request) -> Response:
        words = "This record has no page at that address."
        return self._page("fault.html", 404, root=_root(request), title="No such page", words=words)

    def _fault(self, request: Request, error: Exception) -> Response:
        title = "The record cannot be read"
        return self._page("fault.html", 500, root=_root(request), title=title, words=str(error))

    def _page(self, template: str, status: int = 200, **values: Any) -> Response:
        return _response(self._drawing.page(template, **values), "text/html", status)


def _taking_form(answer: Callable[[Form], Response]) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        try:
            form = await forms.read(request)
        except (ClientDisconnect, ValueError):
            return _response("That form did not arrive whole.\n", "text/plain", 400)
        return await run_in_threadpool(answer, form)

    return endpoint


def _response(text: str, media_type: str, status: int = 200) -> Response:
    return Response(text.encode(errors="replace"), status, media_type=media_type)


def _redirect(place: str, **query: str) -> Response:
    """It is relative, and so holds behind a tunnel or a proxy."""
    return RedirectResponse(f"{place}?{urlencode(query)}".removesuffix("?"), 303)


def _root(request: Request) -> str:
    return f"{request.scope['root_path']}/"


def _number(typed: str | None) -> int:
    return int(typed) if typed and typed.isdecimal() and len(typed) < 10 else 1
