"""What a real run does while its robot moves, and what it leaves until the robot is at rest."""

import gc
import sys
from contextlib import contextmanager

import pytest

import trialtree
from tests.support import ROOT, slow, write_tree
from trialtree.core.clock import VirtualClock, WallClock
from trialtree.launcher.run import runner
from trialtree.launcher.storage.run_folder import RunFolder

FLYWHEEL = ROOT / "tests/tasks/flywheel"
SHORT = {"rig.environment.steps": 12, "rig.environment.period": 0.001}


class Watcher:
    @contextmanager
    def watching(self, run):
        self.learner, self.rig = run.context.learner, run.context.rig
        self.flywheel = self.rig.devices["environment"]
        self.begin()
        yield

    def begin(self):
        pass


@pytest.mark.parametrize(
    ("learner", "settings", "gradient_step"),
    [
        ("ddpg", {"learner.warm_up": 4}, "update"),
        ("ppo", {"learner.rollout": 8}, "gradients"),
        slow("sac", {"learner.warm_up": 4}, "update"),
    ],
)
def test_updates_and_checkpoints_wait_until_the_robot_is_at_rest(
    learner, settings, gradient_step, monkeypatch
):
    calls = set()

    class Spy(Watcher):
        def begin(self):
            self.note_calls(self.learner, gradient_step)
            self.note_calls(RunFolder, "save_checkpoint")

        def note_calls(self, owner, name):
            def noted(*arguments):
                calls.add((name, len(self.flywheel.commanded), self.flywheel.moving))
                return method(*arguments)

            method = getattr(owner, name)
            monkeypatch.setattr(owner, name, noted)

    settings = SHORT | settings | {"rig.environment.coasting": 0.05}
    trialtree.run(FLYWHEEL, learner=learner, trials=2, settings=settings, watchers=[Spy()])
    names = (gradient_step, "save_checkpoint")
    assert calls == {(name, trial, False) for name in names for trial in (1, 2)}


def test_threads_and_the_collector_give_way_only_during_a_real_pass():
    def policy():
        return sys.getswitchinterval(), gc.get_threshold()

    class Spy(Watcher):
        def begin(self):
            self.rig.on_poll.append(lambda: during.add(policy()))

    before, during = policy(), set()
    trialtree.run(FLYWHEEL, learner="random", trials=1, settings=SHORT, watchers=[Spy()])
    [(interval, thresholds)] = during
    assert interval < 0.001
    assert thresholds[2] > 10**9
    assert policy() == before


def test_the_wall_clock_sleeps_no_longer_than_its_next_alarm_and_not_between_rounds(monkeypatch):
    clock, naps = WallClock(), []
    monkeypatch.setattr("time.sleep", naps.append)
    monkeypatch.setattr(clock, "now", lambda: 1.0)
    clock.call_at(1.0003, lambda: None)
    clock.wait()
    clock.go_round()
    assert naps == [pytest.approx(0.0003)]
    clock.go_round()  # This round never waited, and must not spin.
    assert len(naps) == 2


def test_there_is_no_slack_while_the_tree_answers_an_alarm(monkeypatch):
    clock = WallClock()
    monkeypatch.setattr(clock, "now", lambda: 1.0)
    clock.call_at(1.0, lambda: clock.call_at(1.005, lambda: None))
    clock.wait()
    clock.go_round()
    assert clock.slack == 0
    clock.wait()
    assert clock.slack == pytest.approx(0.005)


def test_beats_neither_drift_nor_repeat_and_a_late_loop_skips_them():
    clock = VirtualClock()
    for beat in range(1, 1000):
        clock.call_at(clock.next_beat(0.005), lambda: None)
        clock.wait()
        assert clock.now() == pytest.approx(beat * 0.005)
    for _ in range(7):
        clock.pause()
    assert clock.next_beat(0.005) == pytest.approx(1001 * 0.005)


def test_keep_rate_takes_a_loops_own_work_out_of_its_period():
    class Spy:
        @contextmanager
        def watching(self, run):
            yield
            times.append(run.context.rig.clock.now())

    times = []
    loop = '<Sequence><Sleep msec="7"/><KeepRate hz="50"/></Sequence>'
    tree = write_tree(f'<Repeat num_cycles="10">{loop}</Repeat>')
    trialtree.run("gymnasium", learner="random", trials=1, tree=tree, watchers=[Spy()])
    assert times == [pytest.approx(0.2)]


def test_only_a_simulators_rows_wait_for_a_batch_and_no_checkpoint_is_ahead_of_them(monkeypatch):
    def stored_at_each_pass(task, **options):
        def look(progress):
            with RunFolder.read(progress.run) as folder:
                counts.append(folder.store.count())
                assert folder.load_checkpoint()[0] <= counts[-1]

        counts = []
        trialtree.run(task, learner="random", trials=4, on_progress=look, **options)
        return counts

    monkeypatch.setattr(runner, "BATCH_SECONDS", 1000)
    monkeypatch.setattr(runner, "CHECKPOINT_SECONDS", 1000)
    assert stored_at_each_pass("gymnasium") == [0, 1, 1, 1, 4]
    assert stored_at_each_pass(FLYWHEEL, settings=SHORT) == [0, 1, 2, 3, 4]
