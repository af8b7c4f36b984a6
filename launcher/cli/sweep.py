"""`trialtree sweep`."""

import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import trialtree
from trialtree.launcher.cli.options import Config, Json, Preset, Rig, Set, Tree, Trials

app = typer.Typer()


@app.command()
def sweep(
    task: Annotated[str, Argument(metavar="TASK|FILE", help="A task, or a sweep's TOML file.")],
    learner: Annotated[str | None, Option(metavar="A,B", help="The learners to compare.")] = None,
    seeds: Annotated[str | None, Option(metavar="0-19", help="Or else 0-4.")] = None,
    grid: Annotated[
        list[str] | None, Option(metavar="KEY=V1,V2", help="A setting's values to compare.")
    ] = None,
    trials: Trials = None,
    eval_trials: Annotated[int | None, Option(metavar="N", help="Evaluate each run too.")] = None,
    preset: Preset = None,
    rig: Rig = None,
    config: Config = None,
    assignments: Set = None,
    tree: Tree = None,
    out: Annotated[Path | None, Option(metavar="DIR", help="The same one again resumes.")] = None,
    workers: Annotated[int | None, Option(metavar="N", help="Or else as the cores allow.")] = None,
    cluster: Annotated[str | None, Option(metavar="ADDRESS", help="A Dask scheduler's.")] = None,
    as_json: Json = False,
) -> None:
    """Run many seeds of several learners or settings, and compare them."""
    from trialtree.launcher.cli.assignments import parse_assignments, parse_grid
    from trialtree.launcher.cli.terminal import progress_bar

    with progress_bar("runs", lambda now: f"run the same command with --out {now.run}") as advance:
        result = trialtree.sweep(
            task,
            learner=learner,
            seeds=seeds,
            grid=parse_grid(grid or []),
            trials=trials,
            preset=preset,
            rig=rig,
            config=config,
            settings=parse_assignments(assignments or []),
            tree=tree,
            eval_trials=eval_trials,
            out=out,
            workers=workers,
            cluster=cluster,
            on_progress=advance,
        )
    for which, why in result.failures.items():
        print(f"failed: {which}: {why}", file=sys.stderr)
    if as_json:
        print(json.dumps(asdict(result), default=str))
    else:
        from trialtree.launcher.sweep.report import SweepReport

        report = SweepReport(result.folder)
        print(report.as_text())
        print(f"\n{result.runs} runs in {result.seconds:.0f} s. Report: {report.write()}")
    raise typer.Exit(1 if result.failures else 0)
