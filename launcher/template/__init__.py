"""`trialtree new`: a small task that already learns."""

import json
import os
import re
from pathlib import Path

from jinja2 import Template

from trialtree.core.errors import InputError
from trialtree.core.files import claim_folder
from trialtree.drivers.robots.model import load_model
from trialtree.launcher.catalogue import TASKS

NAME = re.compile(r"\w[\w .-]{0,99}")
GUESSED_LIMITS: tuple[dict[str, float], ...] = (
    {},
    {"max_speed": 1.0},
    {"max_speed": 1.0, "max_torque": 100.0},
)
"""What to add to a URDF whose limits are missing or placeholders. The first that works is used."""


def new_task(folder: Path, arm: str | None = None) -> list[Path]:
    """Write a small task into a new folder, named after it, and return the files' paths.

    Args:
        folder: It must be new or empty.
        arm: A built-in arm's name or a URDF's path, for a task without Python on that arm.
            Without one, the task is in Python, with its own skill, device and world.
    """
    name = folder.resolve().name
    if not NAME.fullmatch(name):
        raise InputError(f"{name!r}: a task's name has letters, digits, spaces, - and _")
    if name in TASKS:
        raise InputError(f"{name!r} is already a task's name. Choose another")
    values = {} if arm is None else _arm_values(arm, folder)
    claim_folder(folder, "Choose another name")
    written = []
    for template in sorted(Path(__file__).parent.glob(f"{'arm' if values else 'python'}/*.jinja")):
        # The test is named after the task, since pytest cannot tell two of one name apart.
        written.append(folder / template.stem.replace("NAME", re.sub(r"\W", "_", name)))
        text = Template(template.read_text("utf-8"), keep_trailing_newline=True)
        written[-1].write_text(text.render(values, name=name), "utf-8")
    return written


def _arm_values(arm: str, folder: Path) -> dict[str, object]:
    for limits in GUESSED_LIMITS:
        try:
            model = load_model(arm, limits={"all": limits})
            break
        except InputError:
            if limits is GUESSED_LIMITS[-1]:
                raise
    if Path(arm).suffix:  # A rig file names files from its own folder.
        arm = Path(os.path.relpath(Path(arm).resolve(), folder.resolve())).as_posix()
    return {
        "model": json.dumps(arm, ensure_ascii=False),
        "needs_gripper": model.fingers is None,
        "limits": limits,
    }
