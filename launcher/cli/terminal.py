"""A run as the terminal sees it: the progress bar, the viewer and the closing summary."""

import json
import shlex
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import asdict

from rich import progress as rich_progress
from rich.console import Console, Group, RenderableType
from rich.live import Live

from trialtree.core.errors import TrialtreeError
from trialtree.launcher.cli.errors import report_error
from trialtree.launcher.cli.interrupts import serve_until_interrupted, signals_interrupt
from trialtree.launcher.run.live import Watcher
from trialtree.launcher.run.notices import OnNotice, notifying
from trialtree.launcher.run.runner import OnProgress, Progress
from trialtree.launcher.run.summary import Result, summary_lines
from trialtree.launcher.storage.run_folder import RunFolder
from trialtree.launcher.viewer.terminal_tree import TerminalTree


@contextmanager
def progress_bar(
    unit: str, resume_hint: Callable[[Progress], str], above: RenderableType | None = None
) -> Iterator[OnProgress]:
    """Show a progress bar on standard error, during which signals interrupt.

    Args:
        unit: What is counted, such as "trials".
        resume_hint: Gives the command to print if the block is cut short.
        above: Something to draw above the bar.

    Yields:
        The function to call with each new `Progress`.
    """
    console = Console(stderr=True)
    bar = rich_progress.Progress(
        rich_progress.BarColumn(),
        rich_progress.MofNCompleteColumn(),
        rich_progress.TextColumn(unit + "{task.description}"),
        rich_progress.TimeRemainingColumn(),
        console=console,
    )
    shown = Group(above, bar) if above else bar
    display = Live(
        shown, console=console, transient=True, redirect_stdout=False, refresh_per_second=8
    )
    row = bar.add_task("", total=None, visible=False)
    latest: Progress | None = None

    def advance(now: Progress) -> None:
        nonlocal latest
        latest = now
        succeeded = "" if now.successes is None else f", {now.successes} succeeded"
        bar.update(row, description=succeeded, completed=now.done, total=now.total, visible=True)

    def advise() -> None:
        display.stop()
        if latest:
            advice = f"Stopped after {latest.done} {unit}. To go on: {resume_hint(latest)}"
            print(advice, file=sys.stderr, flush=True)

    try:
        with signals_interrupt(advise), display if console.is_terminal else nullcontext():
            yield advance
    except BaseException:
        advise()
        raise


def watch(
    start: Callable[[OnProgress, list[Watcher], OnNotice], Result],
    *,
    as_json: bool,
    view: bool,
    paused: bool,
    port: int,
    live: bool,
    notify: str | None,
) -> None:
    """Run with a progress bar, and print the result. `notify` hears of the end after that."""
    tree = TerminalTree() if live else None
    watchers: list[Watcher] = [tree] if tree else []
    with ExitStack() as stack:
        if view or paused:
            watchers.append(stack.enter_context(_viewing(port, paused, stays=not as_json)))
        with notifying(notify or None) as on_notice:
            with progress_bar("trials", _resume_hint, tree) as advance:
                result = start(advance, watchers, on_notice)
            if as_json:
                print(json.dumps(asdict(result), default=str), flush=True)
            else:
                _print_summary(result)


@contextmanager
def _viewing(port: int, paused: bool, stays: bool) -> Iterator[Watcher]:
    """Serve the viewer during a run, and if it `stays`, afterwards for whoever is looking."""
    from trialtree.launcher.viewer.debugger import STOPPED
    from trialtree.launcher.viewer.server import Viewer  # Its server is slow to import.

    def stay() -> None:
        if sys.stdin.isatty():
            serve_until_interrupted()
        else:  # Nobody can press Ctrl-C, and a script must go on.
            with suppress(KeyboardInterrupt), signals_interrupt():
                viewer.stay_open()

    hangup = signal.getsignal(signal.SIGHUP)
    with Viewer(port=port, paused=paused) as viewer:
        print(f"The viewer is at {viewer.url}", file=sys.stderr, flush=True)
        try:
            yield viewer
        except KeyboardInterrupt as interrupt:
            if stays and interrupt.args == (STOPPED,):  # A signal asks for the process to end.
                signal.signal(signal.SIGHUP, hangup)
                stay()
            raise
        except TrialtreeError as error:
            if not (stays and viewer.has_run):
                raise
            status = report_error(error)
            stay()
            sys.exit(status)
        if stays and sys.stdin.isatty():
            stay()


def _resume_hint(progress: Progress) -> str:
    run = shlex.quote(str(progress.run))
    return f"trialtree resume {run}\nTo see what happened: trialtree view {run}"


def _print_summary(result: Result) -> None:
    from trialtree.launcher.report import write_report  # Matplotlib is slow to import.

    print(*summary_lines(result), sep="\n", flush=True)
    with RunFolder.read(result.run) as folder:
        task = folder.spec.task_reference  # Its code has just run, so it may draw too.
    print(f"  Report         {write_report([result.run], task=task)}")
