"""Teaching a learner a run's stored trials."""

from trialtree.core.seeding import stream
from trialtree.core.trial import TrialStatus
from trialtree.launcher.storage.run_folder import START, RunFolder
from trialtree.learners.learner import Learner, Proposer, teach


def catch_up(learner: Learner, folder: RunFolder, from_scratch: bool = False) -> int:
    """Restore a run's learner, teach it the trials after its checkpoint, and return their total.

    Where it can, it starts from the run's beginning instead: with `from_scratch`, or if the
    checkpoint was taught a trial that has since been corrected. The learner must then be newly
    made.
    """
    if (from_scratch or folder.checkpoint_is_stale()) and not why_not_retrainable(learner, folder):
        done = folder.restore(learner, START) if folder.spec.parent else 0
    else:
        done = folder.restore(learner)
    for record in folder.store.records(after=done):
        trial, done = record.trial, record.trial.number
        if folder.spec.learning and isinstance(learner, Proposer):
            learner.begin_trial(stream(folder.spec.seed, trial.number, "learner"))
            teach(learner, trial)
    return done


def can_recompute(folder: RunFolder) -> bool:
    """Whether a simulator, if nothing else differs, repeats the trials after the checkpoint."""
    if not folder.spec.simulated or folder.checkpoint_is_stale():
        return False
    corrected, (done, _) = folder.store.originals(), folder.load_checkpoint()
    return not any(
        record.trial.number in corrected or record.trial.status is TrialStatus.INTERFERED
        for record in folder.store.records(after=done)
    )


def why_not_retrainable(learner: Learner, folder: RunFolder) -> str | None:
    """Why a run's learner cannot be taught all its trials again, or None if it can."""
    if not folder.spec.learning:
        return "an evaluation teaches nothing"
    if not isinstance(learner, Proposer):
        return f"{folder.spec.learner} learns from each step, and the rows do not keep the steps"
    if folder.spec.parent and not (folder.path / START).exists():
        return "the run did not keep the learner that it started from"
    return None
