"""The command that teaches perception by example."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

app = typer.Typer()


@app.command()
def label(
    folder: Annotated[Path, Argument(metavar="FOLDER", help="The lesson. It is made if need be.")],
    rig: Annotated[Path | None, Option(metavar="FILE", help="Whose camera to use.")] = None,
    task: Annotated[
        str | None, Option("--task", metavar="TASK", help="For its rig, or its own drivers.")
    ] = None,
    role: Annotated[str, Option(metavar="NAME", help="The camera's role.")] = "camera",
    port: Annotated[int, Option(metavar="N", help="The page's port; else any free one.")] = 0,
    score: Annotated[
        bool, Option("--score", help="Print the success judge's accuracy, and do no more.")
    ] = False,
) -> None:
    """Teach objects by clicking on them, and success by labelling pictures, in the browser."""
    from trialtree.launcher.cli.interrupts import serve_until_interrupted
    from trialtree.launcher.labelling.server import LabelServer
    from trialtree.launcher.workbench.capture import open_camera
    from trialtree.launcher.workbench.lookup import rig_file
    from trialtree.perception.taught.lesson import Lesson

    if score:
        print(Lesson(folder).judge().accuracy())
        return
    rig = rig_file(rig, task)
    with ExitStack() as cleanup:
        take_picture = cleanup.enter_context(open_camera(rig, task, role)) if rig else None
        server = cleanup.enter_context(LabelServer(Lesson.create(folder), port, take_picture))
        print(server.url, flush=True)
        server.load_model()
        serve_until_interrupted()
