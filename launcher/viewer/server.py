"""The debugger's server."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from starlette.requests import Request

from trialtree.core.errors import InputError
from trialtree.launcher.run.live import LiveRun
from trialtree.launcher.run.real_time import wait_for_slack
from trialtree.launcher.viewer.debugger import DebugCommand, Debugger
from trialtree.launcher.viewer.film import trial_film
from trialtree.launcher.viewer.local_server import LocalServer, command, query
from trialtree.launcher.viewer.run_view import RunView

PAGE = Path(__file__).with_name("page")
MAX_BODY_BYTES = 4096


class Viewer(LocalServer):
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
        self._paused = paused
        queries = {
            "run": self._overview,
            "curve": self._curve,
            "frame": self._frame,
            "live": self._live,
            "film": self._film,
            "live-film": self._live_film,
        }
        routes = [
            query(name, partial(self._between_ticks, answer)) for name, answer in queries.items()
        ]
        routes.append(command("command", self._command, MAX_BODY_BYTES))
        super().__init__(routes, PAGE, port)

    @contextmanager
    def watching(self, run: LiveRun) -> Iterator[None]:
        """Show and control a live run during the block. The run calls this itself."""
        self._debugger, self._view = Debugger(run, self._paused), RunView(run.folder)
        try:
            yield
        finally:
            self._debugger = None

    @property
    def _run_view(self) -> RunView:
        if self._view is None:
            raise InputError("The run has not begun.")
        return self._view

    def _between_ticks(self, answer: Callable[[Request], object], request: Request) -> object:
        """Answer a query so as not to take the GIL from a control loop. Commands never wait."""
        if debugger := self._debugger:
            wait_for_slack(debugger.clock)
        return answer(request)

    def _overview(self, request: Request) -> object:
        return self._run_view.overview()

    def _curve(self, request: Request) -> object:
        return self._run_view.curve(int(request.query_params.get("after", 0)))

    def _frame(self, request: Request) -> object:
        asked = request.query_params
        trial, at, move = int(asked["trial"]), int(asked["at"]), asked.get("move", "")
        return self._run_view.frame(trial, at, move, _node(request))

    def _live(self, request: Request) -> object:
        return (debugger := self._debugger) and debugger.state(_node(request))

    def _film(self, request: Request) -> object:
        return trial_film(self._run_view.path, int(request.query_params["trial"]))

    def _live_film(self, request: Request) -> object:
        known = int(request.query_params.get("known", 0))
        return (debugger := self._debugger) and debugger.film.answer(known)

    def _command(self, request: Request, body: bytes) -> object:
        if (debugger := self._debugger) is None:
            raise InputError("The run is not under way here.")
        debugger.execute(DebugCommand.model_validate_json(body))
        return debugger.state(_node(request))


def _node(request: Request) -> int | None:
    """The one that is selected on the page."""
    return int(number) if (number := request.query_params.get("node")) else None
