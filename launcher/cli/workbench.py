"""The commands of the person at the rig."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

app = typer.Typer()

Rig = Annotated[Path, Option(metavar="FILE", help="The rig file.")]
Task = Annotated[str | None, Option(metavar="TASK", help="Yours, if the rig uses its drivers.")]
What = Literal[
    "joints", "ramp", "net", "bottle", "ball", "lens", "hand-eye", "desk", "goal", "face"
]


@app.command()
def doctor(
    rig: Annotated[Path | None, Option(metavar="FILE", help="A rig whose devices to try.")] = None,
    contract: Annotated[
        bool, Option("--contract", help="Also check each driver's promises. This moves the robot.")
    ] = False,
    task: Task = None,
) -> None:
    """List ports and cameras, and try a rig's devices without moving them."""
    from trialtree.launcher.cli.terminal import signals_interrupt
    from trialtree.launcher.workbench.doctor import list_hardware, run_contract, try_devices
    from trialtree.launcher.workbench.rig import open_rig

    list_hardware(print)
    if rig is None:
        return
    with signals_interrupt(), open_rig(rig, task) as opened:
        if not (try_devices(opened, print) and (not contract or run_contract(opened, print))):
            raise typer.Exit(1)


@app.command()
def calibrate(
    rig: Rig,
    what: Annotated[What, Argument(help="What to measure.")] = "face",
    size: Annotated[
        float | None,
        Option(
            metavar="METRES",
            min=0.001,
            max=10,
            help="Between the marks, of a square, or the tool's.",
        ),
    ] = None,
    keep: Annotated[
        Path | None, Option(metavar="FOLDER", help="Store the pictures of your face here.")
    ] = None,
    task: Task = None,
) -> None:
    """Measure a rig step by step, and write the result into its file."""
    from trialtree.launcher.cli.terminal import signals_interrupt
    from trialtree.launcher.workbench.calibrate import calibrate

    with signals_interrupt():
        written = calibrate(what, rig, size, task, keep)
    print(f"Written into {rig}." if written else "Nothing was written.")


@app.command()
def capture(
    rig: Annotated[Path | None, Option(metavar="FILE", help="Or else that of --task.")] = None,
    out: Annotated[Path, Option(metavar="FOLDER", help="Nothing in it is replaced.")] = Path(
        "captures"
    ),
    role: Annotated[str, Option(metavar="NAME", help="The camera's role.")] = "camera",
    count: Annotated[int, Option(metavar="N", min=1, help="How many to save.")] = 1,
    every: Annotated[float, Option(metavar="S", min=0, max=3600, help="Seconds between.")] = 1.0,
    clip: Annotated[
        float | None, Option(metavar="S", min=0.1, max=600, help="Save clips this long instead.")
    ] = None,
    tilts: Annotated[
        bool, Option("--tilts", help="Of the table at each tilt. This moves the robot.")
    ] = False,
    task: Task = None,
) -> None:
    """Save pictures or clips through a rig's own camera."""
    from trialtree.launcher.cli.terminal import signals_interrupt
    from trialtree.launcher.config.task_folders import load_task
    from trialtree.launcher.workbench.capture import capture, capture_tilts
    from trialtree.launcher.workbench.rig import open_built_rig
    from trialtree.skills.tasks.table_balance import TableCalibration

    if rig is None and task:
        rig = (loaded := load_task(task)).folder / loaded.rig
    if rig is None:
        raise typer.BadParameter("give --rig FILE or --task TASK")
    calibration = TableCalibration if tilts else None
    with signals_interrupt(), open_built_rig(rig, task, calibration=calibration) as built:
        if tilts:
            paths = capture_tilts(built, out, count, every)
        else:
            paths = capture(built.rig, role, out, count, every, clip)
        for path in paths:
            print(path)
