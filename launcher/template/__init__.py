"""`trialtree new`: a small task that already learns."""

import re
from pathlib import Path

from jinja2 import Template

from trialtree.core.errors import InputError
from trialtree.core.files import claim_folder
from trialtree.launcher.catalogue import TASKS

NAME = re.compile(r"\w[\w .-]{0,99}")


def new_task(folder: Path) -> list[Path]:
    """Write a small task into a new folder, named after it, and return the files' paths."""
    name = folder.resolve().name
    if not NAME.fullmatch(name):
        raise InputError(f"{name!r}: a task's name has letters, digits, spaces, - and _")
    if name in TASKS:
        raise InputError(f"{name!r} is already a task's name. Choose another")
    claim_folder(folder, "Choose another name")
    written = []
    for template in sorted(Path(__file__).parent.glob("*.jinja")):
        # The test is named after the task, since pytest cannot tell two of one name apart.
        written.append(folder / template.stem.replace("NAME", re.sub(r"\W", "_", name)))
        text = Template(template.read_text("utf-8"), keep_trailing_newline=True).render(name=name)
        written[-1].write_text(text, "utf-8")
    return written
