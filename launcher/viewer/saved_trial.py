"""One trial as a single HTML file: the viewer's page, with the answers to its queries inside."""

import json
import re
from base64 import b64encode
from pathlib import Path, PurePath

import numpy as np

from trialtree.core.files import write_output
from trialtree.launcher.viewer.film import trial_film
from trialtree.launcher.viewer.local_server import PAGE
from trialtree.launcher.viewer.run_view import Json, RunView

FIRST_EVENTS, SPACED_EVENTS, MAX_EVENTS = 100, 400, 700
"""How many of a long trial's events are kept: from its start, from the rest, and with failures."""
POLICY = (
    "default-src 'none'; script-src data: 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:"
)
"""The file can reach nothing outside itself."""


def save_trial(run: str | Path, trial: int, out: str | Path | None = None) -> Path:
    """Write one trial as an HTML file that replays in a browser, without Trialtree or a network.

    It holds the trial's tree, ports, scenes, film and plots, why it failed, and the run's curve.
    It holds no token, and no picture of a real person's face.

    Args:
        run: The run's folder.
        trial: The trial's number, from 1.
        out: The file to write. By default trial-N.html, in the run's folder.

    Returns:
        The absolute path of the file.

    Raises:
        InputError: There is no such run or trial, or the file cannot be written.
    """
    page = saved_page(RunView(Path(run)), trial)
    return write_output(Path(out or Path(run, f"trial-{trial}.html")), page)


def saved_page(view: RunView, trial: int) -> str:
    """Return the text of the file that `save_trial` writes."""
    modules = {file.name: _module_url(file) for file in sorted(PAGE.glob("*.js"))}
    scripts = (
        f'<script type="importmap">{_json_in_html({"imports": modules})}</script>\n'
        f'<script type="application/json" id="answers">{_json_in_html(_answers(view, trial))}'
        '</script>\n<script type="module">import "saved.js";</script>'
    )
    page = re.sub(
        r'<link rel="stylesheet" href="(.+?)">',
        lambda link: f"<style>\n{(PAGE / link[1]).read_text('utf-8')}</style>",
        (PAGE / "index.html").read_text("utf-8"),
    )
    policy = f'<meta http-equiv="Content-Security-Policy" content="{POLICY}">\n'
    page = page.replace("<title>", f"{policy}<title>", 1)
    return page.replace('<script type="module" src="app.js"></script>', scripts)


def _module_url(file: Path) -> str:
    """A module in a data URL has no folder, so it imports the others by their names in the map."""
    code = re.sub(r'(from |import\()"\./', r'\1"', file.read_text("utf-8"))
    return f"data:text/javascript;base64,{b64encode(code.encode()).decode()}"


def _json_in_html(value: object) -> str:
    """Without a literal <, no name or message can end the script that holds it."""
    return json.dumps(value, separators=(",", ":")).replace("<", r"\u003c")


def _answers(view: RunView, trial: int) -> Json:
    explained = view.frame(trial, move="why")
    overview: Json = view.overview() | {"saved": trial, "replay": None}
    for node in overview["nodes"]:  # The rest of the path says where its author keeps things.
        node["file"] = "/".join(PurePath(node["file"]).parts[-2:])
    frames = [explained | {"why": None}] if "missing" in explained else _frames(view, explained)
    parts = _Parts()
    return {
        "run": overview,
        "curve": view.curve(),
        "film": trial_film(view.path, trial),
        "why": explained["why"],
        "frames": [parts.pack(_without_faces(frame)) for frame in frames],
        "parts": parts.values,
    }


def _frames(view: RunView, explained: Json) -> list[Json]:
    """All of a short trial's. Of a long one the first, some at even steps, and failures."""
    trial, last = explained["row"]["trial"], int(explained["last"])
    first = range(min(FIRST_EVENTS, last))
    spaced = np.linspace(len(first), last, SPACED_EVENTS).round()
    pending, frames = sorted({*first, *map(int, spaced), explained["at"]}), dict[int, Json]()
    for at in pending:  # It grows by the events that these lead to.
        if at not in frames and len(frames) < MAX_EVENTS:
            reasons = view.reasons(trial, at)
            frames[at] = view.frame(trial, at) | {"reasons": reasons}
            pending += (why["at"] for why in reasons.values() if why)
    return [frames[at] for at in sorted(frames)]


def _without_faces(frame: Json) -> Json:
    """The recorder stores none, but a file that is passed on should not depend on that."""
    sights = frame.get("sights", ())
    return frame | {"sights": [s | {"jpeg": ""} if s.get("private") else s for s in sights]}


class _Parts:
    """Frames mostly repeat one another's pictures and ports, so each of those is kept once."""

    def __init__(self) -> None:
        self.values: list[object] = []
        self._indices: dict[str, int] = {}

    def pack(self, frame: Json) -> Json:
        """Replace each item of a frame's lists and tables with its index in `values`."""
        packed = dict(frame)
        for name, value in frame.items():
            if isinstance(value, list):
                packed[name] = list(map(self._index, value))
            elif isinstance(value, dict):
                packed[name] = {key: self._index(item) for key, item in value.items()}
        return packed

    def _index(self, value: object) -> int:
        index = self._indices.setdefault(json.dumps(value), len(self.values))
        if index == len(self.values):
            self.values.append(value)
        return index
