"""The server of `trialtree label`. It saves each change before it answers, and holds no others."""

import base64
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Lock
from typing import Literal

import cv2
import numpy as np
from starlette.requests import Request
from starlette.routing import BaseRoute, Mount
from starlette.staticfiles import StaticFiles

from trialtree.core.config import Config
from trialtree.core.errors import InputError
from trialtree.core.frame import Image
from trialtree.core.images import read_picture
from trialtree.launcher.viewer.local_server import PAGE as VIEWER_PAGE
from trialtree.launcher.viewer.local_server import LocalServer, command, query
from trialtree.perception import pretrained
from trialtree.perception.masks import Mask
from trialtree.perception.taught.clicks import Click
from trialtree.perception.taught.features import shrunk
from trialtree.perception.taught.judge import WHOLE, Region
from trialtree.perception.taught.lesson import Lesson

MAX_EDIT_BYTES = 4096
MAX_UPLOAD_BYTES = 50_000_000
SIDES = {"large": 1600, "small": 200}
"""The maximum sides of the pictures that are sent, in pixels."""


class Edit(Config):
    """One change to a lesson. Each kind reads only some of the fields."""

    do: Literal["click", "undo", "rename", "unmark", "label", "region", "remove", "take"]
    picture: int = 0
    mark: int | None = None
    """The index of a mark in the picture. A click without one begins a new mark."""
    click: Click = Click(0, 0)
    name: str = ""
    success: bool | None = None
    region: Region = WHOLE


class LabelServer(LocalServer):
    """Serves the page that edits a lesson.

    Args:
        lesson: What it edits.
        port: The TCP port, or 0 for any free one.
        take_picture: Returns a new BGR picture from a camera, if there is one.
    """

    def __init__(
        self, lesson: Lesson, port: int = 0, take_picture: Callable[[], Image] | None = None
    ) -> None:
        self._lesson, self._take_picture = lesson, take_picture
        # Also for reading, so that a page that is reloaded during a click waits for its mask.
        self._lock = Lock()
        # transformers cannot be imported by two threads at once. Take this before the other lock.
        self._models = Lock()
        routes: list[BaseRoute] = [
            query("lesson", self._overview),
            query("pixels", self._pixels),
            query("marks", self._marks),
            query("find", self._find),
            query("judge", self._judge),
            command("edit", self._edit, MAX_EDIT_BYTES),
            command("upload", self._upload, MAX_UPLOAD_BYTES),
            Mount("/viewer", StaticFiles(directory=VIEWER_PAGE)),
        ]
        super().__init__(routes, Path(__file__).with_name("page"), port)

    def load_model(self) -> None:
        """Load the model that every lesson needs. Meanwhile pictures can be added and labelled.

        Raises:
            InputError: The extra `vision` or the model is missing.
        """
        with self._models:
            pretrained.shared_model(pretrained.DINOV2, "Dinov2Model")

    def _overview(self, request: Request) -> object:
        with self._lock:
            labelled = {number: self._lesson.labels(number) for number in self._lesson.numbers}
        pictures = [
            {
                "number": number,
                "source": labels.source,
                "success": labels.success,
                "names": [each.name for each in labels.objects],
            }
            for number, labels in labelled.items()
        ]
        return {
            "folder": str(self._lesson.folder),
            "camera": self._take_picture is not None,
            "region": self._lesson.region,
            "pictures": pictures,
        }

    def _pixels(self, request: Request) -> object:
        picture = self._lesson.picture(_number(request))
        _, jpeg = cv2.imencode(".jpg", shrunk(picture, SIDES[request.query_params["size"]]))
        url = f"data:image/jpeg;base64,{base64.b64encode(jpeg.tobytes()).decode()}"
        return {"url": url, "width": picture.shape[1], "height": picture.shape[0]}

    def _marks(self, request: Request) -> object:
        with self._lock:
            objects = self._lesson.labels(_number(request)).objects
        return [{"name": o.name, "clicks": o.clicks, "outline": _outline(o.mask)} for o in objects]

    def _find(self, request: Request) -> object:
        with self._models, self._lock:
            finder, picture = self._lesson.finder(), self._lesson.picture(_number(request))
            masks = {name: finder.find(picture, name) for name in finder.names}
        return [
            {"name": name, "outline": None if mask is None else _outline(mask > 0)}
            for name, mask in masks.items()
        ]

    def _judge(self, request: Request) -> object:
        with self._models, self._lock:
            judge = self._lesson.judge()
            judgement = judge.judge(self._lesson.picture(_number(request)))
        return {"judgement": str(judgement), "accuracy": str(judge.accuracy())}

    def _upload(self, request: Request, body: bytes) -> object:
        name = request.query_params["name"]
        with TemporaryDirectory() as folder:
            file = Path(folder, "picture")
            file.write_bytes(body)
            try:
                picture = read_picture(file)
            except InputError as error:
                raise InputError(str(error).replace(str(file), name)) from None
        with self._lock:
            return {"picture": self._lesson.add_picture(picture, source=name)}

    def _edit(self, request: Request, body: bytes) -> object:
        edit, lesson = Edit.model_validate_json(body), self._lesson
        with self._models if edit.do in ("click", "undo") else nullcontext(), self._lock:
            match edit.do:
                case "take":
                    if self._take_picture is None:
                        raise InputError("There is no camera. Start again with --rig FILE.")
                    return {"picture": lesson.add_picture(self._take_picture(), source="camera")}
                case "remove":
                    lesson.remove_picture(edit.picture)
                case "label":
                    lesson.label(edit.picture, edit.success)
                case "region":
                    lesson.set_region(*edit.region)
                case "click" if edit.mark is None:
                    lesson.mark(edit.picture, edit.name, [edit.click])
                case _:
                    self._edit_mark(edit)
        return {}

    def _edit_mark(self, edit: Edit) -> None:
        lesson, number, index = self._lesson, edit.picture, edit.mark
        objects = lesson.labels(number).objects
        if index is None or not 0 <= index < len(objects):
            raise InputError("That object is no longer there.")
        name, clicks = objects[index].name, objects[index].clicks
        if edit.do == "rename":
            lesson.rename(number, index, edit.name)
        elif edit.do == "click":
            lesson.mark(number, name, [*clicks, edit.click], replace=index)
        elif edit.do == "undo" and len(clicks) > 1:
            lesson.mark(number, name, clicks[:-1], replace=index)
        else:
            lesson.unmark(number, index)


def _number(request: Request) -> int:
    return int(request.query_params["picture"])


def _outline(mask: Mask) -> str:
    """A mask's edges as an SVG path, through the centres of its outermost pixels."""
    contours, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)
    return "".join(f"M{' '.join(map(str, contour.ravel() + 0.5))}Z" for contour in contours)
