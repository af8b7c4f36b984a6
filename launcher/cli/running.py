"""The commands that make trials: `run`, `resume` and `eval`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

import trialtree
from trialtree.launcher.cli.assignments import parse_assignments
from trialtree.launcher.cli.options import (
    Config,
    Json,
    Learner,
    Live,
    Notify,
    Out,
    OwnTask,
    Paused,
    Port,
    Preset,
    Rig,
    Run,
    Set,
    Task,
    Tree,
    Trials,
    View,
)

app = typer.Typer()


@app.command()
def run(
    task: Task,
    learner: Learner = None,
    preset: Preset = None,
    trials: Trials = None,
    seed: Annotated[int, Option(metavar="N", help="One seed gives one result.")] = 0,
    rig: Rig = None,
    config: Config = None,
    assignments: Set = None,
    tree: Tree = None,
    from_run: Annotated[
        Path | None,
        Option("--from", metavar="RUN|CSV", help="Start from a run, or a table of trials."),
    ] = None,
    out: Out = None,
    view: View = False,
    paused: Paused = False,
    port: Port = 0,
    live: Live = False,
    notify: Notify = None,
    as_json: Json = False,
) -> None:
    """Learn a task."""
    from trialtree.launcher.cli.terminal import watch

    watch(
        lambda on_progress, watchers, on_notice: trialtree.run(
            task,
            learner=learner,
            preset=preset,
            trials=trials,
            seed=seed,
            rig=rig,
            config=config,
            settings=parse_assignments(assignments or []),
            tree=tree,
            from_run=from_run,
            out=out,
            on_progress=on_progress,
            watchers=watchers,
            notify=on_notice,
        ),
        as_json=as_json,
        view=view,
        paused=paused,
        port=port,
        live=live,
        notify=notify,
    )


@app.command()
def resume(
    run: Run,
    trials: Trials = None,
    rig: Rig = None,
    assignments: Set = None,
    task: OwnTask = None,
    view: View = False,
    paused: Paused = False,
    port: Port = 0,
    live: Live = False,
    notify: Notify = None,
    as_json: Json = False,
) -> None:
    """Go on with a run that stopped, or make it longer. Corrections to its rig file apply."""
    from trialtree.launcher.cli.terminal import watch

    watch(
        lambda on_progress, watchers, on_notice: trialtree.resume(
            run,
            trials=trials,
            rig=rig,
            settings=parse_assignments(assignments or []),
            task=task,
            on_progress=on_progress,
            watchers=watchers,
            notify=on_notice,
        ),
        as_json=as_json,
        view=view,
        paused=paused,
        port=port,
        live=live,
        notify=notify,
    )


@app.command("eval")
def evaluate(
    run: Run,
    trials: Trials = None,
    seed: Annotated[int | None, Option(metavar="N", help="Instead of the run's.")] = None,
    rig: Rig = None,
    assignments: Set = None,
    task: OwnTask = None,
    out: Out = None,
    view: View = False,
    paused: Paused = False,
    port: Port = 0,
    live: Live = False,
    notify: Notify = None,
    as_json: Json = False,
) -> None:
    """Try what a run has learned, without learning."""
    from trialtree.launcher.cli.terminal import watch

    watch(
        lambda on_progress, watchers, on_notice: trialtree.evaluate(
            run,
            trials=trials,
            seed=seed,
            rig=rig,
            settings=parse_assignments(assignments or []),
            task=task,
            out=out,
            on_progress=on_progress,
            watchers=watchers,
            notify=on_notice,
        ),
        as_json=as_json,
        view=view,
        paused=paused,
        port=port,
        live=live,
        notify=notify,
    )
