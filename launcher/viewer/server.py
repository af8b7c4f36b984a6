"""The debugger's server."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path

from starlette.requests import Request

from trialtree.core.errors import InputError
from trialtree.drivers.safety.calls import wait_for
from trialtree.launcher.run.live import LiveRun
from trialtree.launcher.run.real_time import wait_for_slack
from trialtree.launcher.viewer.debugger import DebugCommand, Debugger
from trialtree.launcher.viewer.film import trial_film
from trialtree.launcher.viewer.local_server import PAGE, LocalServer, command, query
from trialtree.launcher.viewer.run_view import RunView
from trialtree.launcher.viewer.saved_trial import saved_page

MAX_BODY_BYTES = 4096
PAGE_SILENCE_SECONDS = 5.0
"""A page that has not polled for so long counts as closed."""
HANDOVER_SECONDS, FOLLOW_UP_SECONDS = 5.0, 1.0
"""The maximum wait for a page to ask how the run ended, and its time to fetch the place."""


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
        self._polled_at = self._told_at = -math.inf
        self._owes_ending = False
        queries = {
            "run": self._overview,
            "curve": self._curve,
            "frame": self._frame,
            "live": self._live,
            "live-why": self._live_why,
            "ending": self._ending,
            "film": self._film,
            "saved": self._saved,
            "live-film": self._live_film,
        }
        routes = [
            query(name, partial(self._between_ticks, answer)) for name, answer in queries.items()
        ]
        routes.append(command("command", self._command, MAX_BODY_BYTES))
        super().__init__(routes, PAGE, port)

    def __exit__(self, *error: object) -> None:
        """An open page first gets a moment to fetch how the run ended, which it then keeps."""
        with suppress(KeyboardInterrupt):
            wait_for(lambda: not (self._owes_ending and self._page_is_open), HANDOVER_SECONDS)
            time.sleep(max(self._told_at + FOLLOW_UP_SECONDS - time.monotonic(), 0))
        super().__exit__(*error)

    @property
    def has_run(self) -> bool:
        """Whether it has a run to show."""
        return self._view is not None

    def stay_open(self, max_seconds: float = 300) -> None:
        """Go on serving for as long as a page is open. With none open, return at once."""
        wait_for(lambda: not self._page_is_open, max_seconds)

    @contextmanager
    def watching(self, run: LiveRun) -> Iterator[None]:
        """Show and control a live run during the block. The run calls this itself."""
        self._debugger, self._view = Debugger(run, self._paused), RunView(run.folder)
        try:
            yield
        finally:
            self._debugger, self._owes_ending = None, True

    @property
    def _page_is_open(self) -> bool:
        return time.monotonic() < self._polled_at + PAGE_SILENCE_SECONDS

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

    @property
    def _live_debugger(self) -> Debugger:
        if (debugger := self._debugger) is None:
            raise InputError("The run is not under way here.")
        return debugger

    def _overview(self, request: Request) -> object:
        return self._run_view.overview()

    def _curve(self, request: Request) -> object:
        return self._run_view.curve(request.query_params.get("cursor", ""))

    def _frame(self, request: Request) -> object:
        asked = request.query_params
        trial, at, move = int(asked["trial"]), int(asked.get("at", -1)), asked.get("move", "")
        tick = int(asked["tick"]) if "tick" in asked else None
        seconds = float(asked["time"]) if "time" in asked else None
        return self._run_view.frame(trial, at, move, _node(request), tick=tick, time=seconds)

    def _ending(self, request: Request) -> object:
        ending = self._run_view.ending()
        if self._owes_ending and ending["state"] != "running":
            self._told_at, self._owes_ending = time.monotonic(), False
        return ending

    def _live_why(self, request: Request) -> object:
        return self._live_debugger.why(_node(request))

    def _live(self, request: Request) -> object:
        self._polled_at = time.monotonic()
        return (debugger := self._debugger) and debugger.state(_node(request))

    def _film(self, request: Request) -> object:
        return trial_film(self._run_view.path, int(request.query_params["trial"]))

    def _saved(self, request: Request) -> object:
        view, trial = RunView(self._run_view.path), int(request.query_params["trial"])
        name = f"{view.path.resolve().name}-trial-{trial}.html"
        return {"name": name, "page": saved_page(view, trial)}

    def _live_film(self, request: Request) -> object:
        known = int(request.query_params.get("known", 0))
        return (debugger := self._debugger) and debugger.film.answer(known)

    def _command(self, request: Request, body: bytes) -> object:
        debugger = self._live_debugger
        debugger.execute(DebugCommand.model_validate_json(body))
        return debugger.state(_node(request))


def _node(request: Request) -> int | None:
    """The one that is selected on the page."""
    return int(number) if (number := request.query_params.get("node")) else None
