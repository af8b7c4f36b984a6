"""The loop over trials."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from threadpoolctl import threadpool_limits

from trialtree.core.seeding import stream
from trialtree.core.trial import TrialStatus
from trialtree.launcher.recorder import StoreRecorder
from trialtree.launcher.run_folder import RunFolder
from trialtree.launcher.setup import Setup
from trialtree.learners.learner import Learner, Proposer
from trialtree.skills.context import Context
from trialtree.trees.tree import Tree

CHECKPOINT_SECONDS = 1.0
EVALUATION_STREAMS = 2**40
"""Added to an evaluation's trial numbers, so that it never meets the noise that it trained on."""


@dataclass(frozen=True)
class Progress:
    run: Path
    done: int
    total: int
    successes: int


OnProgress = Callable[[Progress], None]


def catch_up(learner: Learner, folder: RunFolder) -> int:
    """Give the learner all that a run has taught. Returns how many trials the run has."""
    done, state = folder.load_checkpoint()
    learner.restore(state)
    for record in folder.store.records(after=done):
        trial, done = record.trial, record.trial.number
        teaches = folder.spec.learning and trial.status is TrialStatus.COMPLETED
        if teaches and isinstance(learner, Proposer) and trial.parameters:
            learner.rng = stream(folder.spec.seed, trial.number, "learner")
            learner.update(trial)
    return done


def run_trials(setup: Setup, folder: RunFolder, done: int, on_progress: OnProgress) -> None:
    """Go on from `done` trials, which the learner must know of, to the run's number."""
    spec, rig = folder.spec, setup.built.rig
    successes = sum(record.success for record in islice(folder.store.records(), done))
    on_progress(Progress(folder.path, done, spec.trials, successes))
    if done >= spec.trials:
        return
    recorder = StoreRecorder(folder.store, setup.built.world)
    context = Context(rig, setup.learner, recorder, spec.learning)
    saved_at = time.monotonic()
    tree = None
    try:
        with (
            threadpool_limits(setup.settings.threads),
            rig.connected(),
            Tree(setup.tree, setup.catalogue.skills, context, setup.keys) as tree,
        ):
            while done < spec.trials:
                recorder.begin(done + 1, rig.lanes)
                key = done + 1 + EVALUATION_STREAMS * (not spec.learning)
                _seed_trial(setup, context, spec.seed, key)
                if (failure := tree.run_trial()) and failure.status:
                    recorder.lose(failure.status, str(failure))
                recorder.commit()
                folder.store.add_events(done + 1, tree.events)
                done += rig.lanes
                successes += sum(record.success for record in recorder.records)
                # A simulator can recompute what came after a checkpoint. A robot cannot.
                due = not spec.simulated or time.monotonic() - saved_at > CHECKPOINT_SECONDS
                if due or done >= spec.trials:
                    folder.save_checkpoint(done, setup.learner.state())
                    saved_at = time.monotonic()
                on_progress(Progress(folder.path, done, spec.trials, successes))
    except BaseException as error:
        # Only now, with every device stopped, is there time for the disk.
        if tree and recorder.trials and not recorder.records:
            recorder.interrupt(str(error) or type(error).__name__)
            folder.store.add_events(done + 1, tree.events)
        raise


def _seed_trial(setup: Setup, context: Context, seed: int, trial: int) -> None:
    if world := setup.built.world:
        world.begin_trial(stream(seed, trial, "world"))
    setup.built.rig.begin_trial(seed, trial)
    context.learner.rng = stream(seed, trial, "learner")
    context.rng = stream(seed, trial, "skills")
