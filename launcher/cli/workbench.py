"""The commands of the person at the rig."""

import math
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

app = typer.Typer()

Rig = Annotated[Path, Option(metavar="FILE", help="The rig file.")]
Task = Annotated[str | None, Option(metavar="TASK", help="Yours, to use its own code.")]
PROCEDURE_HELP = (
    "camera-to-robot, colours, lens, hand-eye or a task's own. Without it, the only one that fits "
    "the rig is run, or else those that fit are listed."
)


@app.command()
def doctor(
    rig: Annotated[Path | None, Option(metavar="FILE", help="A rig whose devices to try.")] = None,
    contract: Annotated[
        bool, Option("--contract", help="Also check each driver's promises. This moves the robot.")
    ] = False,
    task: Task = None,
) -> None:
    """List ports and cameras, and try a rig's devices without moving them."""
    from trialtree.launcher.cli.interrupts import signals_interrupt
    from trialtree.launcher.workbench.doctor import list_hardware, run_contract, try_devices
    from trialtree.launcher.workbench.rig import open_rig

    list_hardware(print)
    if rig is None:
        return
    with signals_interrupt(), open_rig(rig, task) as opened:
        if not try_devices(opened, print):
            raise typer.Exit(1)
        if contract and not run_contract(opened, print):
            raise typer.Exit(1)


@app.command()
def calibrate(
    rig: Rig,
    what: Annotated[str | None, Argument(metavar="NAME", help=PROCEDURE_HELP)] = None,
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
        Path | None, Option(metavar="FOLDER", help="Store the pictures here, as of your face.")
    ] = None,
    task: Task = None,
) -> None:
    """Measure a rig step by step, and write the result into its file."""
    from trialtree.launcher.cli.interrupts import signals_interrupt
    from trialtree.launcher.workbench.calibrate import calibrate

    with signals_interrupt():
        written = calibrate(what, rig, size, task, keep)
    print(f"Written into {rig}." if written else "Nothing was written.")


@app.command()
def teach(
    folder: Annotated[Path, Argument(metavar="FOLDER", help="The new task's.")],
    rig: Rig,
    recording: Annotated[
        Path | None, Option(metavar="CSV", help="Fit this instead. No device is connected.")
    ] = None,
    start: Annotated[float | None, Option(metavar="S", help="Leave out what is earlier.")] = None,
    end: Annotated[float | None, Option(metavar="S", help="Leave out what is later.")] = None,
    tolerance: Annotated[
        float, Option(metavar="DEGREES", min=0, max=90, help="Each joint's rms error.")
    ] = 1.5,
    points: Annotated[int, Option(metavar="N", min=2, max=30, help="Via points at most.")] = 8,
    arm: Annotated[str, Option(metavar="ROLE", help="The arm to teach.")] = "arm",
    task: Task = None,
) -> None:
    """Record a motion from the limp arm or a leader arm, and write a task that starts from it."""
    from trialtree.launcher.cli.interrupts import signals_interrupt
    from trialtree.launcher.workbench.teach import teach

    with signals_interrupt():
        teach(
            folder,
            rig,
            recording=recording,
            start=-math.inf if start is None else start,
            end=math.inf if end is None else end,
            tolerance_deg=tolerance,
            max_points=points,
            arm_role=arm,
            task=task,
        )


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
    series: Annotated[
        str | None, Option(metavar="NAME", help="A task's guided series. This may move the robot.")
    ] = None,
    tilts: Annotated[bool, Option("--tilts", help="Short for --series tilts.")] = False,
    task: Task = None,
) -> None:
    """Save pictures or clips through a rig's own camera."""
    from trialtree.launcher.cli.interrupts import signals_interrupt
    from trialtree.launcher.workbench.capture import capture, capture_series
    from trialtree.launcher.workbench.lookup import rig_file
    from trialtree.launcher.workbench.rig import open_rig

    if (rig := rig_file(rig, task)) is None:
        raise typer.BadParameter("give --rig FILE or --task TASK")
    series = "tilts" if tilts else series
    if series and clip:
        raise typer.BadParameter("a series is of pictures, so leave out --clip")
    with signals_interrupt(), ExitStack() as cleanup:
        if series:
            paths = capture_series(series, rig, task, out, count, every)
        else:
            opened = cleanup.enter_context(open_rig(rig, task))
            paths = capture(opened, role, out, count, every, clip)
        # Closed here, so that an interruption between two pictures stops the devices at once.
        for path in cleanup.enter_context(closing(paths)):
            print(path)
