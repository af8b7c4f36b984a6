"""The commands on stored runs: `runs`, `void`, `relabel`, `export`, `report`, `view`, `share`."""

import json
import sys
from dataclasses import asdict
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import trialtree
from trialtree.core.errors import InputError
from trialtree.launcher.cli.options import (
    Numbers,
    OwnTask,
    Port,
    Reason,
    Run,
)

app = typer.Typer()

ExportFormat = StrEnum("ExportFormat", ["csv", "jsonl", "onnx"])


@app.command("runs")
def list_runs(
    folder: Annotated[Path, Argument(metavar="[FOLDER]", help="Where to look.")] = Path("runs"),
    as_json: Annotated[bool, Option("--json", help="Print one JSON list.")] = False,
) -> None:
    """List the runs in a folder, and how they stand."""
    from trialtree.launcher.run.listing import table_lines

    runs = trialtree.list_runs(folder)
    if as_json:
        print(json.dumps([asdict(run) for run in runs], default=str))
    else:
        print(*table_lines(runs) if runs else [f"{folder}: holds no runs"], sep="\n")


@app.command()
def void(run: Run, trials: Numbers, reason: Reason = "", task: OwnTask = None) -> None:
    """Strike out recorded trials, and teach the learner again without them."""
    print(trialtree.void(run, trials, reason=reason, task=task))


@app.command()
def relabel(
    run: Run,
    trials: Numbers,
    success: Annotated[bool | None, Option("--success/--failure", help="What they were.")] = None,
    reward: Annotated[float | None, Option(metavar="X", help="Their right reward.")] = None,
    learner: Annotated[
        str | None, Option(metavar="NAME", help="Only this learner's decision in them.")
    ] = None,
    reason: Reason = "",
    task: OwnTask = None,
) -> None:
    """Correct the outcome of recorded trials, and teach the learner again."""
    print(
        trialtree.relabel(
            run, trials, success=success, reward=reward, learner=learner, reason=reason, task=task
        )
    )


@app.command()
def export(
    run: Run,
    format: ExportFormat = ExportFormat.csv,
    rescore: Annotated[bool, Option("--rescore", help="Measure a real run's clips again.")] = False,
    rig: Annotated[
        Path | None, Option(metavar="FILE", help="Rescore with its calibration.")
    ] = None,
    times: Annotated[bool, Option("--times", help="Add each trial's start and duration.")] = False,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="For onnx; else policy.onnx in the run.")
    ] = None,
    task: OwnTask = None,
) -> None:
    """Print a row for each trial, or with --format onnx write the run's policy."""
    from trialtree.launcher.storage.export import rows, write_csv, write_jsonl

    if format is ExportFormat.onnx:
        print(trialtree.export_onnx(run, out or run / "policy.onnx", task=task))
        return
    if out:
        raise InputError("--out: is for --format onnx. Rows are printed, so redirect them")
    if rescore or rig:
        from trialtree.launcher.storage.rescore import rescored_rows  # It imports OpenCV.

        table = rescored_rows(run, rig, task)
    else:
        table = rows(run, times=times)
    write = write_csv if format is ExportFormat.csv else write_jsonl
    write(table, sys.stdout)


@app.command()
def report(
    runs: Annotated[list[Path], Argument(metavar="RUN...", help="Run folders, or a sweep's.")],
    out: Annotated[Path | None, Option(metavar="FILE", help="Where to write the page.")] = None,
    task: OwnTask = None,
) -> None:
    """Write one self-contained HTML page, and print its path."""
    from trialtree.launcher.report import write_report

    print(write_report(runs, out, task))


@app.command()
def view(run: Run, port: Port = 0) -> None:
    """Replay a finished, running or killed run in the browser."""
    from trialtree.launcher.cli.interrupts import serve_until_interrupted
    from trialtree.launcher.viewer.server import Viewer

    with Viewer(run, port) as viewer:
        print(viewer.url, flush=True)
        serve_until_interrupted()


@app.command()
def share(
    run: Run,
    trial: Annotated[int, Argument(metavar="TRIAL", help="Its number.")],
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Else trial-N.html in the run.")
    ] = None,
) -> None:
    """Save one trial as an HTML file that replays by itself, and print its path."""
    print(trialtree.save_trial(run, trial, out))
