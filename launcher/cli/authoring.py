"""The commands for whoever writes a task: `show`, `check`, `list` and `new`."""

import shlex
import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import trialtree
from trialtree.launcher.cli.options import (
    Config,
    Learner,
    OwnTask,
    Preset,
    Rig,
    Set,
    Task,
    Tree,
)

app = typer.Typer()

TreeFormat = StrEnum("TreeFormat", ["text", "svg", "dot"])
Kind = StrEnum("Kind", ["tasks", "skills", "learners", "drivers", "worlds"])
ListFormat = StrEnum("ListFormat", ["text", "markdown", "groot"])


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
    preset: Preset = None,
    tree: Tree = None,
    rig: Rig = None,
    config: Config = None,
    assignments: Set = None,
    contract: Annotated[
        bool, Option("--contract", help="Also check the learner's promises, on made-up outcomes.")
    ] = False,
) -> None:
    """Find mistakes in a tree, a rig and settings, touching no device."""
    from trialtree.launcher.cli.assignments import parse_assignments

    settings = parse_assignments(assignments or [])
    checked = trialtree.check(
        task, learner=learner, preset=preset, tree=tree, rig=rig, config=config, settings=settings
    )
    print(f"No mistakes in the settings, the rig or the tree's {len([*checked.walk()])} nodes.")
    if contract:
        from trialtree.launcher.config.plan import new_plan
        from trialtree.learners.contract import checks_for, run_checks
        from trialtree.learners.team import members_of

        with new_plan(task, learner, rig, config, settings, tree, preset).set_up() as setup:
            members, lanes = members_of(setup.learner).values(), setup.built.rig.lanes
            checks = (checks_for(type(m), m.settings, m.problem, lanes) for m in members)
            if not run_checks(check for each in checks for check in each):
                raise typer.Exit(1)


@app.command("list")
def list_names(kind: Kind, format: ListFormat = ListFormat.text, task: OwnTask = None) -> None:
    """List what can be named. Skills in the format groot are Groot2's node model."""
    from trialtree.launcher.catalogue import Catalogue
    from trialtree.launcher.cli import listing

    catalogue = Catalogue.of({})
    if task:
        from trialtree.launcher.config.task_folders import load_task

        catalogue = Catalogue.of(load_task(task).provides)
    if format is ListFormat.text:
        print(listing.as_text(kind, catalogue))
    elif format is ListFormat.markdown:
        print(listing.as_markdown(kind, catalogue))
    elif kind is Kind.skills:
        print(listing.as_groot_model(catalogue.skills))
    else:
        raise typer.BadParameter("only skills have the format groot")


@app.command()
def new(
    name: Annotated[Path, Argument(metavar="NAME", help="A new folder.")],
    arm: Annotated[
        str | None,
        Option(metavar="MODEL", help="Write it without Python, for so101, ur5e, a URDF's path..."),
    ] = None,
) -> None:
    """Write a small task that already learns, to turn into your own."""
    from trialtree.launcher.template import new_task

    print(*new_task(name, arm), f"Next: trialtree run {shlex.quote(str(name))}", sep="\n")
