"""The command line. Each command imports what it needs, so that --help is quick."""

import shlex
import sys
import traceback
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import trialtree
from trialtree.core.errors import InputError, TrialtreeError
from trialtree.launcher.cli import sweep as sweep_cli
from trialtree.launcher.cli import task_commands, workbench
from trialtree.launcher.cli.options import (
    Config,
    Json,
    Learner,
    Live,
    Numbers,
    Out,
    Own,
    Paused,
    Port,
    Preset,
    Reason,
    Rig,
    Run,
    Set,
    Task,
    Tree,
    Trials,
    View,
)

app = typer.Typer(
    help="Robots learn by trial and error, and a behaviour tree runs every trial.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

ExportFormat = StrEnum("ExportFormat", ["csv", "jsonl"])
TreeFormat = StrEnum("TreeFormat", ["text", "svg", "dot"])
Kind = StrEnum("Kind", ["tasks", "skills", "learners", "drivers", "worlds"])
ListFormat = StrEnum("ListFormat", ["text", "markdown", "groot"])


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
    as_json: Json = False,
) -> None:
    """Learn a task."""
    from trialtree.launcher.cli.terminal import watch
    from trialtree.launcher.config.layers import parse_assignments

    watch(
        lambda on_progress, watchers: trialtree.run(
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
        ),
        as_json,
        view,
        paused,
        port,
        live,
    )


@app.command()
def resume(
    run: Run,
    trials: Trials = None,
    rig: Rig = None,
    assignments: Set = None,
    task: Own = None,
    view: View = False,
    paused: Paused = False,
    port: Port = 0,
    live: Live = False,
    as_json: Json = False,
) -> None:
    """Go on with a run that stopped, or make it longer. Corrections to its rig file apply."""
    from trialtree.launcher.cli.terminal import watch
    from trialtree.launcher.config.layers import parse_assignments

    watch(
        lambda report, watchers: trialtree.resume(
            run,
            trials=trials,
            rig=rig,
            settings=parse_assignments(assignments or []),
            task=task,
            on_progress=report,
            watchers=watchers,
        ),
        as_json,
        view,
        paused,
        port,
        live,
    )


@app.command("eval")
def evaluate(
    run: Run,
    trials: Trials = None,
    seed: Annotated[int | None, Option(metavar="N", help="Instead of the run's.")] = None,
    rig: Rig = None,
    assignments: Set = None,
    task: Own = None,
    out: Out = None,
    view: View = False,
    paused: Paused = False,
    port: Port = 0,
    live: Live = False,
    as_json: Json = False,
) -> None:
    """Try what a run has learned, without learning."""
    from trialtree.launcher.cli.terminal import watch
    from trialtree.launcher.config.layers import parse_assignments

    watch(
        lambda on_progress, watchers: trialtree.evaluate(
            run,
            trials=trials,
            seed=seed,
            rig=rig,
            settings=parse_assignments(assignments or []),
            task=task,
            out=out,
            on_progress=on_progress,
            watchers=watchers,
        ),
        as_json,
        view,
        paused,
        port,
        live,
    )


@app.command()
def void(run: Run, trials: Numbers, reason: Reason = "", task: Own = None) -> None:
    """Strike out recorded trials, and teach the learner again without them."""
    print(trialtree.void(run, trials, reason=reason, task=task))


@app.command()
def relabel(
    run: Run,
    trials: Numbers,
    success: Annotated[bool | None, Option("--success/--failure", help="What they were.")] = None,
    reward: Annotated[float | None, Option(metavar="X", help="Their right reward.")] = None,
    reason: Reason = "",
    task: Own = None,
) -> None:
    """Correct the outcome of recorded trials, and teach the learner again."""
    print(trialtree.relabel(run, trials, success=success, reward=reward, reason=reason, task=task))


@app.command()
def export(
    run: Run,
    format: ExportFormat = ExportFormat.csv,
    rescore: Annotated[bool, Option("--rescore", help="Measure a real run's clips again.")] = False,
    rig: Annotated[
        Path | None, Option(metavar="FILE", help="Rescore with its calibration.")
    ] = None,
) -> None:
    """Print a row for each trial."""
    from trialtree.launcher.storage.export import rows, write_csv, write_jsonl
    from trialtree.launcher.storage.rescore import rescored_rows

    table = rescored_rows(run, rig) if rescore or rig else rows(run)
    (write_csv if format is ExportFormat.csv else write_jsonl)(table, sys.stdout)


@app.command()
def report(
    runs: Annotated[list[Path], Argument(metavar="RUN...", help="Run folders, or a sweep's.")],
    out: Annotated[Path | None, Option(metavar="FILE", help="Where to write the page.")] = None,
    task: Own = None,
) -> None:
    """Write one self-contained HTML page, and print its path."""
    from trialtree.launcher.report import write_report

    print(write_report(runs, out, task))


@app.command()
def view(run: Run, port: Port = 0) -> None:
    """Replay a finished, running or killed run in the browser."""
    from trialtree.launcher.cli.terminal import serve_on
    from trialtree.launcher.viewer.server import Viewer

    with Viewer(run, port) as viewer:
        print(viewer.url, flush=True)
        serve_on()


@app.command()
def show(
    source: Annotated[str, Argument(metavar="TASK|FILE", help="A task, or an .xml or .btproj.")],
    format: TreeFormat = TreeFormat.text,
) -> None:
    """Draw a tree."""
    from trialtree.launcher.config.task_folders import load_task
    from trialtree.trees.engine.drawing import as_dot, as_svg, as_text, missing_subtrees
    from trialtree.trees.engine.reader import read_tree

    is_file = Path(source).is_file() or source.lower().endswith((".xml", ".btproj"))
    tree = read_tree(source if is_file else load_task(source).tree_source)
    print({"text": as_text, "svg": as_svg, "dot": as_dot}[format](tree))
    for note in missing_subtrees(tree):
        print(f"warning: {note}", file=sys.stderr)


@app.command()
def check(
    task: Task,
    learner: Learner = None,
    tree: Tree = None,
    rig: Rig = None,
    config: Config = None,
    assignments: Set = None,
) -> None:
    """Find mistakes in a tree, a rig and settings, touching no device."""
    from trialtree.launcher.config.layers import parse_assignments

    settings = parse_assignments(assignments or [])
    checked = trialtree.check(
        task, learner=learner, tree=tree, rig=rig, config=config, settings=settings
    )
    print(f"No mistakes in the settings, the rig or the tree's {len([*checked.walk()])} nodes.")


@app.command("list")
def list_names(kind: Kind, format: ListFormat = ListFormat.text, task: Own = None) -> None:
    """List what can be named. Skills in the format groot are Groot2's node model."""
    from trialtree.launcher.catalogue import Catalogue
    from trialtree.launcher.cli import listing
    from trialtree.launcher.config.task_folders import load_task

    catalogue = Catalogue.of(load_task(task).provides if task else {})
    if format is not ListFormat.groot:
        print(
            (listing.as_text if format is ListFormat.text else listing.as_markdown)(kind, catalogue)
        )
    elif kind is Kind.skills:
        print(listing.as_groot_model(catalogue.skills))
    else:
        raise typer.BadParameter("only skills have the format groot")


@app.command()
def new(name: Annotated[Path, Argument(metavar="NAME", help="A new folder.")]) -> None:
    """Write a small task that already learns, to turn into your own."""
    from trialtree.launcher.template import new_task

    print(*new_task(name), f"Next: trialtree run {shlex.quote(str(name))}", sep="\n")


app.add_typer(sweep_cli.app)
app.add_typer(workbench.app)
app.add_typer(task_commands.app)


def main() -> None:
    try:
        app()
    except TrialtreeError as error:
        _explain(error)
        sys.exit(2 if isinstance(error, InputError) else 1)


def _explain(error: TrialtreeError) -> None:
    if error.__cause__ and not isinstance(error.__cause__, TrialtreeError | OSError):
        traceback.print_exception(error.__cause__)  # A bug in a skill or a driver.
    for line in [*str(error).splitlines(), *getattr(error, "__notes__", [])]:
        print(f"error: {line}", file=sys.stderr)
