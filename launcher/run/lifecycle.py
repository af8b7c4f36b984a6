"""Starting a run from a plan, and continuing a stored one."""

import logging
import math
import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from trialtree.core.errors import InputError
from trialtree.core.threads import thread_limit
from trialtree.launcher.config.plan import File, Plan
from trialtree.launcher.config.setup import Setup
from trialtree.launcher.run import changes
from trialtree.launcher.run.criteria import criteria_of
from trialtree.launcher.run.earlier_trials import learn_from_trials
from trialtree.launcher.run.frozen import require_learned, require_trained
from trialtree.launcher.run.learned_steps import keep_copies
from trialtree.launcher.run.live import Watcher
from trialtree.launcher.run.notices import OnNotice, Standing
from trialtree.launcher.run.provenance import code_digests, file_digests, library_versions
from trialtree.launcher.run.runner import OnProgress, run_trials
from trialtree.launcher.run.summary import Result, summarise
from trialtree.launcher.run.teaching import can_recompute, catch_up
from trialtree.launcher.storage.run_folder import RunFolder
from trialtree.launcher.storage.run_spec import Change, RunSpec, Spaces, describe_changes
from trialtree.learners.learner import Proposer
from trialtree.trees.stop_when import StopWhen

log = logging.getLogger("trialtree")


def start_run(
    plan: Plan,
    out: File | None,
    on_progress: OnProgress = lambda _: None,
    watchers: Sequence[Watcher] = (),
    on_notice: OnNotice = lambda _: None,
) -> Result:
    """Create a run folder at `out`, or else under runs/, and make the plan's trials in it."""
    began = time.perf_counter()
    with plan.set_up() as setup, thread_limit(setup.settings.threads):
        spec, learner = _spec(plan, setup), setup.learner
        if plan.parent is not None and plan.learning and not _has_learner(plan.parent, spec, setup):
            learn_from_trials(setup, Path(plan.parent))
        elif plan.parent is not None:
            with RunFolder.read(Path(plan.parent)) as parent:
                require_learned(parent, learner)
                changes.require_same_spaces(parent, learner)
                catch_up(learner, parent)
                if not spec.simulated:
                    require_trained(parent, learner)
                elif not learner.trained:  # In simulation it is a baseline, which sweeps need.
                    log.warning("%s: it has learned nothing, so this is a baseline.", parent.path)
            found = changes.setting_changes(parent.spec, spec, plan.revised, trial=1)
            found += changes.bounds_changes(parent.spec, spec, trial=1)
            found += changes.file_changes(parent.spec, spec.files, trial=1)
            spec = spec.model_copy(update={"changes": found})
            _announce(found)
            if plan.learning:
                learner.transfer(learner.state())
        path, fill = None if out is None else Path(out), partial(keep_copies, setup.steps)
        with RunFolder.create(path, spec, learner.state(), fill) as folder:
            with Standing(folder, on_notice) as standing:
                run_trials(setup, folder, 0, standing, on_progress, watchers)
            return summarise(folder, time.perf_counter() - began)


def continue_run(
    folder: RunFolder,
    plan: Plan,
    on_progress: OnProgress = lambda _: None,
    watchers: Sequence[Watcher] = (),
    on_notice: OnNotice = lambda _: None,
) -> Result:
    """Continue a run that is open for writing, with a plan made from it."""
    began = time.perf_counter()
    with plan.set_up() as setup, thread_limit(setup.settings.threads):
        if (done := _restore_for_resume(folder, plan, setup)) is not None:
            with Standing(folder, on_notice) as standing:
                run_trials(setup, folder, done, standing, on_progress, watchers)
    return summarise(folder, time.perf_counter() - began)


def planned_spec(plan: Plan) -> RunSpec:
    """Check a plan, and return the spec that `start_run` would store for it in a sweep."""
    with plan.set_up() as setup:
        if (rules := setup.settings.stop_when) != StopWhen(steps=rules.steps):
            raise InputError(
                "stop_when: a sweep compares runs of one length, so its only rule is `steps`"
            )
        return _spec(plan, setup)


def _has_learner(source: File, spec: RunSpec, setup: Setup) -> bool:
    """Whether a new run can take over the learner of `source`, and need not learn its trials."""
    if Path(source).is_file():
        return False
    with RunFolder.read(Path(source)) as parent:
        if (parent.spec.task, parent.spec.learner) != (spec.task, spec.learner):
            return False
        try:
            changes.require_same_spaces(parent, setup.learner)
        except InputError:
            if isinstance(setup.learner, Proposer):
                return False
            raise
    return True


def _restore_for_resume(folder: RunFolder, plan: Plan, setup: Setup) -> int | None:
    """Record what differs, and restore the learner.

    Returns how many trials the learner knows of, or None if the run is to stay as it is.
    """
    old, new, learner = folder.spec, _spec(plan, setup), setup.learner
    if new.trials < (count := folder.store.count()):
        raise InputError(f"{folder.path}: it has {count} trials, over {new.trials}")
    changes.require_same_spaces(folder, learner)
    found = changes.setting_changes(old, new, plan.revised, count + 1)
    changes.require_resumable(folder, new, learner, found)
    moved = changes.bounds_changes(old, new, count + 1)
    found += moved
    found += changes.code_changes(old, new, count + 1)
    found += changes.file_changes(old, new.files, count + 1)
    if found and count == new.trials:  # No trial will be made with what differs.
        log.warning("%s: it has all its %d trials, so nothing is changed.", folder.path, count)
        return None
    if not found and can_recompute(folder):
        done = folder.restore(learner)
    else:
        # A learner may keep its numbers relative to the bounds, so new ones teach it from scratch.
        done = catch_up(learner, folder, from_scratch=bool(moved))
    folder.save_checkpoint(done, learner.state())
    history = changes.merged(old.changes, found)
    criteria = dict(old.criteria)
    if old.criteria_at(count + 1) != new.criteria_at(1):
        criteria[count + 1] = new.criteria_at(1)
    kept = {"parent": old.parent, "changes": history, "criteria": criteria}
    folder.save_spec(new.model_copy(update=kept))
    _announce(found)
    return done


def _announce(found: Sequence[Change]) -> None:
    """Tell the user of changes, before anything moves."""
    for sentence in describe_changes(found):
        log.warning("%s", sentence)


def _whole_passes(plan: Plan, setup: Setup) -> int:
    """Return the plan's number of trials, rounded up to a multiple of the lanes."""
    lanes = setup.built.rig.lanes
    return math.ceil(plan.trials / lanes) * lanes


def _spec(plan: Plan, setup: Setup) -> RunSpec:
    for role, interface in plan.task.training_roles.items() if plan.learning else ():
        if not isinstance(setup.built.rig.devices.get(role), interface):
            raise InputError(
                f"learning {plan.task.name} needs a {interface.__name__} in the role {role!r}. "
                "Learn on the default rig, then use this one in `trialtree eval --rig`"
            )
    return RunSpec(
        task=plan.task.name,
        task_reference=plan.reference,
        learner=plan.learner,
        seed=plan.seed,
        trials=_whole_passes(plan, setup),
        learning=plan.learning,
        simulated=setup.built.simulated,
        parent=None if plan.parent is None else str(Path(plan.parent).resolve()),
        versions=library_versions(),
        code=code_digests(setup),
        files=file_digests(setup.resolved, setup.steps),
        settings=setup.resolved,
        spaces=Spaces.of(setup.learner),
        rig_source=plan.rig_source,
        success_hint=setup.built.world.success_hint if setup.built.world else "",
        learned={step.node.attributes["run"]: step.run for step in setup.steps},
        criteria={1: criteria_of(setup)},
        real_roles=setup.built.real_roles,
        tree=plan.tree,
    )
