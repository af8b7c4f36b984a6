"""`trialtree tool`, which runs a task's own commands, and the short spellings of some."""

import pkgutil
import shlex
from typing import Annotated

import typer
from typer import Argument

from trialtree.core.errors import InputError
from trialtree.launcher.cli.options import APP_STYLE, Task

SHORTCUTS = {
    "segmenter": ("tidy-up", "Train, score or fine-tune the tidy-up's segmenter."),
    "faces": ("table-balance", "Train or score a model that reads faces."),
}
"""For each `trialtree NAME` that means `trialtree tool TASK NAME`: the task, and a line of help.

The help is written here so that `trialtree --help` need import no task.
"""
PASS_THROUGH = {"ignore_unknown_options": True, "allow_interspersed_args": False}

app = typer.Typer()
Arguments = Annotated[list[str] | None, Argument(metavar="COMMAND...", help="With its options.")]


@app.command(context_settings=PASS_THROUGH)
def tool(task: Task, arguments: Arguments = None) -> None:
    """Run one of a task's own commands, or list them."""
    task_app(task)(arguments or ["--help"], prog_name=f"trialtree tool {shlex.quote(task)}")


@app.command(context_settings=PASS_THROUGH)
def measure(task: Task, arguments: Arguments = None) -> None:
    """Measure a clip of a bottle flip or a ball throw, from one click and no calibration."""
    task_app(task)(["measure", *(arguments or ["--help"])], prog_name=f"trialtree tool {task}")


def task_app(task: str) -> typer.Typer:
    """Return a task's commands as a program of their own.

    Raises:
        InputError: The task has no commands, or one of them cannot be imported.
    """
    from trialtree.launcher.config.task_folders import load_task

    loaded = load_task(task)
    if not loaded.commands:
        raise InputError(f"{task}: this task has no commands of its own")
    # The callback keeps a lone command's name in the command line.
    program = typer.Typer(help=loaded.summary, callback=lambda: None, **APP_STYLE)
    for name, given in loaded.commands.items():
        try:
            command = pkgutil.resolve_name(given) if isinstance(given, str) else given
        except (ImportError, AttributeError, ValueError) as error:
            raise InputError(f"{task}: commands: {name}: {error}") from None
        if isinstance(command, typer.Typer):
            program.add_typer(command, name=name)
        else:
            program.command(name)(command)
    return program


def _add_shortcut(name: str, task: str, summary: str) -> None:
    @app.command(name, help=summary, context_settings=PASS_THROUGH, add_help_option=False)
    def shortcut(arguments: Arguments = None) -> None:
        task_app(task)([name, *(arguments or [])], prog_name="trialtree")


for _name, (_task, _summary) in SHORTCUTS.items():
    _add_shortcut(_name, _task, _summary)
