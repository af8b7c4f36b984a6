"""The loop over trials."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import dataclass, replace
from functools import partial
from itertools import islice
from pathlib import Path

from trialtree.core.errors import StorageError, TreeError
from trialtree.core.seeding import stream
from trialtree.core.trial import TrialStatus
from trialtree.launcher.config.setup import Setup
from trialtree.launcher.run.cell import Cell
from trialtree.launcher.run.filming import Filmer
from trialtree.launcher.run.live import LiveRun, Watcher
from trialtree.launcher.run.logs import Logs
from trialtree.launcher.run.notices import Standing
from trialtree.launcher.run.real_time import import_ahead, in_motion
from trialtree.launcher.run.recorder import StoreRecorder
from trialtree.launcher.run.review import review
from trialtree.launcher.run.stopping_rules import StoppingRules
from trialtree.launcher.run.teaching import catch_up
from trialtree.launcher.storage.run_folder import RunFolder
from trialtree.launcher.storage.run_spec import Change, RunSpec
from trialtree.launcher.storage.store import Record
from trialtree.learners.learner import Learner, teach
from trialtree.skills.context import Context
from trialtree.skills.learning import end_pass
from trialtree.trees.engine.tree import Tree

CHECKPOINT_SECONDS = 1.0
"""The minimum time between a simulated run's checkpoints."""
CHECKPOINT_SHARE = 0.02
"""The maximum share of a simulated run's time that goes into checkpoints."""
BATCH_SECONDS = 0.2
"""The minimum time between an unwatched simulated run's commits, each of which takes about 1 ms."""


@dataclass(frozen=True)
class Progress:
    """How far a run has come. For a sweep it counts runs, and successes are those that finished."""

    run: Path
    """The folder of the run or the sweep."""
    done: int
    """How many trials have ended. In simulation, those of the last 0.2 s may not be on disk yet."""
    total: int
    successes: int | None
    """None while no trial has been judged."""


OnProgress = Callable[[Progress], None]


def run_trials(
    setup: Setup,
    folder: RunFolder,
    done: int,
    standing: Standing,
    on_progress: OnProgress,
    watchers: Sequence[Watcher] = (),
) -> None:
    """Connect the rig, and make trials until the run has them all or a stopping rule is met.

    Args:
        setup: The rig, tree and learner.
        folder: The run, open for writing.
        done: How many trials the learner knows of. Stored trials after these are recomputed.
        standing: Is told when a person is needed, and of the rule that ends the run.
        on_progress: Called at the start, and after each pass.
        watchers: Observers of the live run.
    """
    spec, rig = folder.spec, setup.built.rig
    recorded = folder.store.count()
    successes = _count_successes(islice(folder.store.records(), done))
    folder.save_checkpoint(done, setup.learner.state())
    on_progress(Progress(folder.path, done, spec.trials, successes))
    if done >= spec.trials:
        return
    rules = StoppingRules(setup.settings.stop_when, rig.lanes, spec.learning)
    rules.replay(islice(folder.store.records(), done))
    if not spec.simulated:
        import_ahead()
    if setup.built.world:
        setup.built.world.evaluating = not spec.learning
    # A simulator can recompute the rows that a kill loses. A person may stop to read the latest.
    batch_seconds = BATCH_SECONDS if spec.simulated and not (watchers or setup.built.person) else 0
    recorder = StoreRecorder(folder, setup.built.world, batch_seconds)
    hidden = () if spec.learning else setup.task.training_roles
    visible = {role: device for role, device in rig.devices.items() if role not in hidden}
    context = Context(replace(rig, devices=visible), setup.learner, recorder, spec.learning)
    due_at = time.monotonic() + CHECKPOINT_SECONDS
    tree = Tree(setup.tree, setup.catalogue.skills, context, setup.keys)
    tree.journal.filmer = Filmer(tree, context, setup.built.world)
    with ExitStack() as stack:
        stack.enter_context(tree)
        logs = stack.enter_context(
            Logs(folder.path, setup.settings, tree.journal, done, batch_seconds)
        )
        for watcher in watchers:
            run = LiveRun(folder.path, spec.simulated, tree, context, recorder)
            stack.enter_context(watcher.watching(run))
        stack.enter_context(_storing_interrupted_trials(folder, recorder, logs))
        rig.supervisor.before_exit.append(recorder.interrupt)
        cell = stack.enter_context(Cell(setup.built, tree.halt, standing, rules))
        # A simulator first recomputes its stored trials, or its learner would lag behind them.
        while done < spec.trials and (done < recorded or not rules.met()) and cell.get_ready():
            folder.require_room()
            recorder.begin(done + 1, rig.lanes)
            _seed_trial(setup, context, spec, done + 1)
            with (
                cell.surviving_faults(then=partial(_interrupt, context, recorder)),
                nullcontext() if spec.simulated else in_motion(rig, setup.learner),
            ):
                _run_pass(tree, context, recorder)
            cell.count(recorder.records)
            if done < recorded and not recorder.matches_store():
                done = _keep_stored_trials(setup.learner, folder, done + 1)
                successes = _count_successes(folder.store.records())
                rules.replay(folder.store.records())
                irreproducible = True
            else:
                logs.record_pass(recorder.trials)
                _review_with_operator(setup, folder, recorder)
                logs.record_scalars(recorder.records)
                done += rig.lanes
                rules.add(recorder.records)
                successes = _count_successes(recorder.records, successes)
                # A simulator can recompute what came after a checkpoint, unless it was forced.
                irreproducible = not spec.simulated or bool(recorder.interference)
            if irreproducible or time.monotonic() > due_at or done >= spec.trials:
                due_at = _checkpoint(folder, recorder, logs, done, setup.learner)
            on_progress(Progress(folder.path, done, spec.trials, successes))
        if done < spec.trials:
            _checkpoint(folder, recorder, logs, done, setup.learner)
            standing.ending = rules.met() or standing.ending


def _count_successes(records: Iterable[Record], so_far: int | None = None) -> int | None:
    for record in records:
        if record.judged:
            so_far = (so_far or 0) + record.success
    return so_far


def _keep_stored_trials(learner: Learner, folder: RunFolder, trial: int) -> int:
    """A recomputed trial differs from its row: go by the rows. Returns how many there are."""
    done = catch_up(learner, folder)
    change = Change(trial=done + 1, kind="result", name=f"trial {trial}")
    folder.save_spec(folder.spec.model_copy(update={"changes": [*folder.spec.changes, change]}))
    return done


def _run_pass(tree: Tree, context: Context, recorder: StoreRecorder) -> None:
    try:
        if (failure := tree.run_trial()) and failure.status:
            recorder.lose(failure.status, str(failure))
    except TreeError:
        if not recorder.interference:  # After a forced result, a failing tree is no surprise.
            raise
        tree.halt()
    end_pass(context)


def _interrupt(context: Context, recorder: StoreRecorder, message: str) -> None:
    """Store a pass that a fault cut short, and teach what it completed, as a resume would."""
    if not recorder.records:
        recorder.interrupt(message)
        for record in recorder.records if context.learning else ():
            teach(context.learner, record.trial)


@contextmanager
def _storing_interrupted_trials(
    folder: RunFolder, recorder: StoreRecorder, logs: Logs
) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        # Only now, with every device stopped, is there time for the disk.
        with suppress(StorageError):  # It must not hide why the run ended.
            if recorder.trials:
                recorder.interrupt(str(error) or type(error).__name__)
        with suppress(StorageError):
            recorder.flush()
        if recorder.records and _is_stored(folder, recorder.records[-1]):
            logs.record_pass(recorder.trials)
        raise


def _is_stored(folder: RunFolder, record: Record) -> bool:
    """False if it was only being recomputed, and its whole recording must stay."""
    if (number := record.trial.number) > folder.store.count():
        return False
    stored = folder.store.record(number)
    return stored.started == record.started or stored.trial.status is TrialStatus.INTERRUPTED


def _checkpoint(
    folder: RunFolder, recorder: StoreRecorder, logs: Logs, done: int, learner: Learner
) -> float:
    """Returns when the next is due, which is later for a learner that is slow to save."""
    # A resume recomputes only what follows the checkpoint, so all before it must be on disk.
    recorder.flush()
    logs.flush()
    began = time.monotonic()
    folder.save_checkpoint(done, learner.state())
    return began + max(CHECKPOINT_SECONDS, (time.monotonic() - began) / CHECKPOINT_SHARE)


def _seed_trial(setup: Setup, context: Context, spec: RunSpec, trial: int) -> None:
    """Give the world, devices, faults, learner and skills their own streams for a trial."""
    key = spec.stream_key(trial)
    setup.built.begin_trial(spec.seed, key)
    for role, device in setup.built.faults.items():
        device.roll(trial, stream(spec.seed, key, f"fault:{role}"))
    context.learner.begin_trial(stream(spec.seed, key, "learner"))
    context.last_failure, context.learning = "", spec.learning
    context.rng = stream(spec.seed, key, "skills")


def _review_with_operator(setup: Setup, folder: RunFolder, recorder: StoreRecorder) -> None:
    """Let a real operator confirm, void or relabel the trial that has just ended."""
    if (person := setup.built.person) is None or setup.built.unattended:
        return
    [trial] = recorder.trials
    if corrected := review(setup.built.rig, person, trial, setup.task):
        recorder.correct(corrected)
        # The checkpoint is still from before this trial, so this teaches it anew or not at all.
        catch_up(setup.learner, folder)
