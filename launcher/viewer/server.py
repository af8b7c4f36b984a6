"""The page's server. The page can move a robot, so it answers only its own address and token."""

import secrets
import socket
import sqlite3
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from threading import Thread
from typing import Any, Self

import uvicorn
from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import Message, Receive, Scope, Send

from trialtree.core.errors import InputError
from trialtree.launcher.run.live import LiveRun
from trialtree.launcher.viewer.debugger import DebugCommand, Debugger
from trialtree.launcher.viewer.run_view import RunView

HOST = "127.0.0.1"
ALLOWED_HOSTS = ("127.0.0.1", "localhost")
MAX_BODY_BYTES = 4096
HEADERS = [
    (b"content-security-policy", b"default-src 'self'; img-src data:; frame-ancestors 'none'"),
    (b"referrer-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-store"),
]


class Viewer:
    """A local web server for the debugger's page, which runs while its `with` block lasts.

    To watch and control a live run, pass it in `watchers`. It listens on 127.0.0.1 alone.

    Args:
        run: A run folder to replay, or None to wait for a live run.
        port: The TCP port. With 0, any free one is taken.
        paused: Whether a live run waits before its first leaf.

    Attributes:
        url: The page's address, with its secret token. It is set on entering the block.

    Raises:
        InputError: The folder is not a run, or the port is taken.
    """

    def __init__(self, run: str | Path | None = None, port: int = 0, paused: bool = False) -> None:
        self._view = None if run is None else RunView(Path(run))
        self._debugger: Debugger | None = None
        self._port, self._paused, self._token = port, paused, secrets.token_urlsafe(18)
        queries = {
            "run": self._overview,
            "curve": self._curve,
            "frame": self._frame,
            "live": self._live,
        }
        routes = [Route(f"/{name}", _json_endpoint(answer)) for name, answer in queries.items()]
        routes.append(Route("/command", self._command, methods=["POST"]))
        page = Mount("/", StaticFiles(directory=Path(__file__).with_name("page"), html=True))
        self._app = Starlette(routes=[Mount(f"/{self._token}", routes=[*routes, page])])

    def __enter__(self) -> Self:
        try:
            listener = socket.create_server((HOST, self._port))
        except (OSError, OverflowError) as error:
            raise InputError(f"port {self._port}: {getattr(error, 'strerror', error)}") from None
        self.url = f"http://{HOST}:{listener.getsockname()[1]}/{self._token}/"
        quiet: dict[str, Any] = {"log_config": None, "log_level": "critical", "lifespan": "off"}
        settings = uvicorn.Config(self._guarded, interface="asgi3", ws="none", **quiet)
        self._server = uvicorn.Server(settings)
        self._thread = Thread(target=self._server.run, args=([listener],), daemon=True)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.should_exit = self._server.force_exit = True
        self._thread.join()

    @contextmanager
    def watching(self, run: LiveRun) -> Iterator[None]:
        """Show and control a live run during the block. The run calls this itself."""
        self._debugger, self._view = Debugger(run, self._paused), RunView(run.folder)
        try:
            yield
        finally:
            self._debugger = None

    async def _guarded(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *HEADERS]
            await send(message)

        request = Request(scope)
        host, token = request.headers.get("host", ""), [*scope["path"].split("/"), ""][1]
        # Any port, so that it works through an SSH tunnel.
        allowed = host.partition(":")[0] in ALLOWED_HOSTS
        allowed &= request.headers.get("origin", f"http://{host}") == f"http://{host}"
        allowed &= secrets.compare_digest(token.encode(), self._token.encode())
        refusal = PlainTextResponse("Open the address that Trialtree printed.", 403)
        await (self._app if allowed else refusal)(scope, receive, send_with_headers)

    @property
    def _run_view(self) -> RunView:
        if self._view is None:
            raise InputError("The run has not begun.")
        return self._view

    def _overview(self, request: Request) -> object:
        return self._run_view.overview()

    def _curve(self, request: Request) -> object:
        return self._run_view.curve(int(request.query_params.get("after", 0)))

    def _frame(self, request: Request) -> object:
        query = request.query_params
        trial, at, move = int(query["trial"]), int(query["at"]), query.get("move", "")
        return self._run_view.frame(trial, at, move, _node(request))

    def _live(self, request: Request) -> object:
        return (debugger := self._debugger) and debugger.state(_node(request))

    async def _command(self, request: Request) -> Response:
        if int(request.headers.get("content-length", MAX_BODY_BYTES + 1)) > MAX_BODY_BYTES:
            return JSONResponse({"error": "That is too long for a command."}, 413)
        body = await request.body()

        def execute(request: Request) -> object:
            if (debugger := self._debugger) is None:
                raise InputError("The run is not under way here.")
            debugger.execute(DebugCommand.model_validate_json(body))
            return debugger.state(_node(request))

        return await _json_endpoint(execute)(request)


def _node(request: Request) -> int | None:
    """The one that is selected on the page."""
    return int(number) if (number := request.query_params.get("node")) else None


def _json_endpoint(answer: Callable[[Request], object]) -> Callable[[Request], Awaitable[Response]]:
    async def endpoint(request: Request) -> Response:
        try:
            return JSONResponse(await run_in_threadpool(answer, request))
        except InputError as error:
            return JSONResponse({"error": str(error)}, 409)
        except (ValidationError, ValueError, LookupError, OverflowError, sqlite3.Error) as error:
            return JSONResponse({"error": f"The request or the run is damaged: {error}"}, 400)

    return endpoint
