"""One self-contained HTML page about one run or several."""

from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from trialtree.core.errors import InputError
from trialtree.core.trial import TrialStatus
from trialtree.launcher.catalogue import TASKS
from trialtree.launcher.config.plan import Plan, stored_plan
from trialtree.launcher.config.task_folders import TaskSource, needs_no_code
from trialtree.launcher.report.animation import SLOWDOWN, animate
from trialtree.launcher.report.charts import learning_curve, success_rates
from trialtree.launcher.report.forecasts import forecast_exhibits
from trialtree.launcher.report.losses import loss_exhibits
from trialtree.launcher.report.maps import predicted_success, success_by_place
from trialtree.launcher.report.page import write_page
from trialtree.launcher.report.updates import update_exhibits
from trialtree.launcher.run.changes import require_same_spaces
from trialtree.launcher.run.decision_summary import decision_records
from trialtree.launcher.run.summary import interval_text, number, summarise
from trialtree.launcher.run.teaching import catch_up
from trialtree.launcher.storage.outcome import RECENT_TRIALS
from trialtree.launcher.storage.run_folder import RunFolder
from trialtree.launcher.storage.run_names import SWEEP, run_names
from trialtree.launcher.storage.store import ClipKind, Record
from trialtree.learners.forecast import Forecaster
from trialtree.learners.learner import Predictor, State
from trialtree.learners.team import members_of
from trialtree.trees.engine.drawing import as_svg
from trialtree.trees.exhibit import Exhibit
from trialtree.trees.task import Task

CLIPS: tuple[ClipKind, ...] = ("first", "best")


def write_report(
    runs: str | Path | Sequence[str | Path],
    out: str | Path | None = None,
    task: TaskSource | None = None,
) -> Path:
    """Write one self-contained HTML page about runs, or about a sweep.

    It runs no code that a run names by path, so a user's task draws its pictures only if it is
    given.

    Args:
        runs: One run folder or several, or a sweep's folder.
        out: The file to write. By default report.html, in the folder of a single run or a sweep, or
            else in the working folder.
        task: The runs' task, if it is a user's.

    Returns:
        The absolute path of the page.
    """
    runs = [runs] if isinstance(runs, str | Path) else runs
    if not runs:
        raise InputError("a report needs at least one run")
    if sweeps := [Path(run) for run in runs if Path(run, SWEEP).exists()]:
        if len(runs) > 1:
            raise InputError(f"{sweeps[0]}: a sweep is reported by itself")
        from trialtree.launcher.sweep.report import SweepReport  # It imports this package.

        return SweepReport(sweeps[0]).write(Path(out) if out else None)
    paths = list(map(Path, runs))
    named = zip(paths, run_names(paths), strict=True)
    sections = [_section(path, name, task) for path, name in named]
    rates = success_rates([(section["name"], section["records"]) for section in sections])
    path = Path(out or Path(runs[0] if len(runs) == 1 else ".", "report.html"))
    return write_page(
        "runs.html.jinja",
        path,
        runs=sections,
        rates=rates,
        recent=RECENT_TRIALS,
        slowdown=SLOWDOWN,
        number=number,
        interval_text=interval_text,
    )


def _section(path: Path, name: str, given: TaskSource | None) -> dict[str, Any]:
    with RunFolder.read(path) as folder:
        spec = folder.spec
        trusted = given is not None or spec.task_reference in TASKS or needs_no_code(spec)
        plan = stored_plan(folder, given) if trusted else None
        records = list(folder.store.records())
        checkpoint: State = {}
        with suppress(InputError):  # A run whose checkpoint is damaged keeps its other charts.
            checkpoint = folder.load_checkpoint()[1] if spec.learning else {}
        return {
            "name": name,
            "spec": folder.spec,
            "result": summarise(folder, records=records),
            "records": records,
            "parts": _parts(plan, folder, records),
            "exhibits": [
                *loss_exhibits(checkpoint),
                *update_exhibits(checkpoint),
                *(_exhibits(plan.task, folder, records) if plan else []),
            ],
            "tree": as_svg(folder.spec.tree).encode(),
            "clips": [
                {"kind": kind, "record": record, "animation": animate(clip)}
                for kind in CLIPS
                if (clip := folder.store.clip(kind))
                and (record := folder.store.record(clip.trial)).trial.status is not TrialStatus.VOID
            ],
        }


def _parts(plan: Plan | None, folder: RunFolder, records: list[Record]) -> list[dict[str, Any]]:
    """The pictures of the whole trials under the name "", then of each learner's decisions."""
    changed_at = [change.trial for change in folder.spec.changes]
    by_name = {"": records} | decision_records(records)
    parts: dict[str, dict[str, Any]] = {
        name: {"name": name, "curve": learning_curve(own, changed_at), "maps": {}, "exhibits": []}
        for name, own in by_name.items()
    }
    # A run whose checkpoint is damaged, or whose driver is not installed, keeps its other charts.
    with suppress(InputError), ExitStack() as stack:
        if plan is not None:
            learner = stack.enter_context(plan.set_up(with_tree=False)).learner
            require_same_spaces(folder, learner)
            members = {n: member for n, member in members_of(learner).items() if n in parts}
            for name, member in members.items():
                places, own = member.problem.context, by_name[name]
                if len(places) == 2 and any(record.judged for record in own):
                    parts[name]["maps"]["places"] = success_by_place(places, own)
            if any(isinstance(member, Predictor | Forecaster) for member in members.values()):
                catch_up(learner, folder)
            for name, member in members.items():
                if isinstance(member, Predictor) and len(member.problem.space) > 1:
                    parts[name]["maps"]["predicted"] = predicted_success(member, by_name[name])
                if isinstance(member, Forecaster):
                    parts[name]["exhibits"] = forecast_exhibits(member)
    return list(parts.values())


def _exhibits(task: Task, folder: RunFolder, records: Sequence[Record]) -> list[Exhibit]:
    """The task's own pictures. Its trials' `success` is what they count as, as on every chart."""
    trials = [replace(r.trial, success=r.success if r.judged else None) for r in records]
    return list(task.exhibits(trials, folder.store.traces())) if task.exhibits else []
