"""The arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

APP_STYLE: dict[str, Any] = {
    "no_args_is_help": True,
    "add_completion": False,
    "pretty_exceptions_enable": False,
    "rich_markup_mode": None,
}
"""Plain text, for the program and for a task's commands."""

Task = Annotated[str, Argument(metavar="TASK", help="A task's name, or the folder of your own.")]
Run = Annotated[Path, Argument(metavar="RUN", help="A run folder.")]
Numbers = Annotated[list[int], Argument(metavar="TRIAL...", help="Trials' numbers, from 1.")]
Reason = Annotated[str, Option(metavar="TEXT", help="Why, for the row's message.")]
Learner = Annotated[
    str | None,
    Option(metavar="NAME", help="Instead of the task's best learner. With several: grasp=cma-es."),
]
Trials = Annotated[int | None, Option(metavar="N", help="How many trials in all.")]
Rig = Annotated[Path | None, Option(metavar="FILE", help="Another rig file.")]
Config = Annotated[Path | None, Option(metavar="FILE", help="A TOML file of settings.")]
Tree = Annotated[Path | None, Option(metavar="FILE", help="Instead of the task's tree.")]
Set = Annotated[
    list[str] | None,
    Option("--set", metavar="KEY=VALUE", help="One setting, such as rig.gripper.delay=0.03."),
]
Out = Annotated[Path | None, Option(metavar="RUN", help="The new run's folder; else under runs/.")]
OwnTask = Annotated[
    str | None,
    Option("--task", metavar="TASK", help="The folder of your own task, to use its code."),
]
Json = Annotated[bool, Option("--json", help="Print one JSON object, and do no more.")]
Preset = Annotated[str | None, Option(metavar="paper", help="The paper's method.")]
View = Annotated[bool, Option("--view", help="Serve the debugger, and print its address.")]
Paused = Annotated[bool, Option("--paused", help="With the debugger, and held at the start.")]
Port = Annotated[int, Option(metavar="N", help="The debugger's port; else any free one.")]
Live = Annotated[bool, Option("--live", help="Draw the running tree in the terminal.")]
Notify = Annotated[
    str | None,
    Option(
        metavar="COMMAND",
        envvar="TRIALTREE_NOTIFY",
        help="Run this, with no shell, when the run ends or needs a person.",
    ),
]
