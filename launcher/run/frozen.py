"""What a stored run has learned, taken out of it with no device connected."""

import logging
import weakref
from collections.abc import Iterable
from contextlib import ExitStack

from trialtree.core.errors import InputError
from trialtree.core.layers import Layers
from trialtree.core.trial import TrialStatus
from trialtree.launcher.catalogue import Catalogue
from trialtree.launcher.config.absent_rig import AbsentRig
from trialtree.launcher.config.learners import build_learner, learner_recipes
from trialtree.launcher.config.plan import Plan
from trialtree.launcher.run.changes import file_changes, require_same_spaces
from trialtree.launcher.run.decision_summary import decision_records
from trialtree.launcher.run.provenance import file_digests
from trialtree.launcher.run.teaching import catch_up
from trialtree.launcher.storage.run_folder import RunFolder
from trialtree.launcher.storage.store import Record
from trialtree.learners.learner import Learner, Proposer
from trialtree.learners.random import Random
from trialtree.learners.team import Team, members_of

log = logging.getLogger("trialtree")


def require_learned(folder: RunFolder, learner: Learner, member: str = "") -> None:
    """Raise InputError if a run's learner is still as it was made, so that using it misleads.

    Of several learners, `member` must have learned something, or without that any of them.
    """
    if folder.spec.parent is not None or not (members := members_of(learner)):
        return
    records: Iterable[Record] = folder.store.records()
    if isinstance(learner, Team):
        decided = decision_records(records)
        names = [member] if member else members
        records = (record for name in names for record in decided.get(name, ()))
    if not any(record.trial.status is TrialStatus.COMPLETED for record in records):
        count = folder.store.count()
        why = f"{member or 'it'} completed none of {count} trials" if count else "it has no trials"
    elif not isinstance(learner, Proposer) and folder.load_checkpoint()[0] == 0:
        why = "it ended before its first checkpoint"
    else:
        return
    raise InputError(
        f"{folder.path}: it has learned nothing, since {why}. Go on with `trialtree resume` first"
    )


def require_trained(folder: RunFolder, learner: Learner) -> None:
    """Raise InputError if a learner, restored from this run, has not yet changed its policy."""
    if learner.trained:
        return
    why = "its learner has not made its first update. Go on with `trialtree resume --trials N`"
    if all(type(member) is Random for member in members_of(learner).values()):
        why = "it chose at random. To learn from its trials, use --from with another --learner"
    raise InputError(f"{folder.path}: it has learned nothing, since {why}")


def frozen_learner(folder: RunFolder, plan: Plan) -> Learner:
    """Return a run's learner as an evaluation would have it.

    Of the rig it needs only what the task's `problem` reads, and no real driver's library.

    Args:
        folder: The run.
        plan: Its `stored_plan`.

    Raises:
        InputError: The run has learned nothing, or no longer fits its task.
    """
    task, layers = plan.task, Layers(plan.layers)
    for change in file_changes(folder.spec, file_digests(layers.table(())), trial=1):
        log.warning("%s: since its last trial, %s.", folder.path, change)
    catalogue = Catalogue.of(task.provides)
    settings = layers.validate(task.settings, (), without=["learner", "rig"])
    recipes = learner_recipes(task, plan.learner, catalogue, layers)
    with ExitStack() as cleanup:
        rig = AbsentRig(task.calibration, catalogue, layers, cleanup)
        learner = build_learner(task, recipes, settings, rig, plan.seed)
        require_learned(folder, learner)
        require_same_spaces(folder, learner)
        catch_up(learner, folder)
        require_trained(folder, learner)
        # The problem's `feasible` may ask a simulated world, so that lives as long as the learner.
        weakref.finalize(learner, cleanup.pop_all().close)
    return learner
