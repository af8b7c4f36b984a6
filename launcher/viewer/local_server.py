"""Serving a page on this computer. A page can move a robot, so only its own address is answered."""

import secrets
import socket
import sqlite3
from collections.abc import Callable, Sequence
from pathlib import Path
from threading import Thread
from typing import Any, Self

import uvicorn
from pydantic import ValidationError
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import JSONResponse, PlainTextResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import Message, Receive, Scope, Send

from trialtree.core.errors import InputError, TrialtreeError

PAGE = Path(__file__).with_name("page")
"""The viewer's files. The labelling page uses some of them too."""
HOST = "127.0.0.1"
ALLOWED_HOSTS = ("127.0.0.1", "localhost")
HEADERS = [
    (b"content-security-policy", b"default-src 'self'; img-src data:; frame-ancestors 'none'"),
    (b"referrer-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
    (b"cache-control", b"no-store"),
]


class LocalServer:
    """A web server on 127.0.0.1, behind a secret token, which runs while its `with` block lasts.

    Args:
        routes: What the page may ask for, from `query` and `command`.
        page: The folder of its static files.
        port: The TCP port. With 0, any free one is taken.

    Attributes:
        url: The page's address, with its token. It is set on entering the block.
    """

    def __init__(self, routes: Sequence[BaseRoute], page: Path, port: int) -> None:
        self._port, self._token = port, secrets.token_urlsafe(18)
        files = Mount("/", StaticFiles(directory=page, html=True))
        self._app = Starlette(routes=[Mount(f"/{self._token}", routes=[*routes, files])])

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


def query(name: str, answer: Callable[[Request], object]) -> Route:
    """A route for GET requests. `answer` runs in a thread, and returns what is sent as JSON."""

    async def endpoint(request: Request) -> Response:
        return await _respond(lambda: answer(request))

    return Route(f"/{name}", endpoint)


def command(name: str, answer: Callable[[Request, bytes], object], max_bytes: int) -> Route:
    """Like `query`, for POST requests. `answer` also gets the body, which is limited in size."""

    async def endpoint(request: Request) -> Response:
        if int(request.headers.get("content-length", max_bytes + 1)) > max_bytes:
            return JSONResponse({"error": f"That is over the limit of {max_bytes:,} bytes."}, 413)
        body = await request.body()
        return await _respond(lambda: answer(request, body))

    return Route(f"/{name}", endpoint, methods=["POST"])


async def _respond(answer: Callable[[], object]) -> Response:
    try:
        return JSONResponse(await run_in_threadpool(answer))
    except TrialtreeError as error:
        return JSONResponse({"error": str(error)}, 409)
    except (ValidationError, ValueError, LookupError, OverflowError, sqlite3.Error) as error:
        return JSONResponse({"error": f"The request or the run is damaged: {error}"}, 400)
