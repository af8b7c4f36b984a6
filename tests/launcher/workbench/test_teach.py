"""`trialtree teach`: from a limp arm, a leader arm and real recordings, to a task that runs."""

import tomllib
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

import trialtree
from tests.support import ROOT, require
from trialtree.core.errors import InputError
from trialtree.drivers.command import Command, timer
from trialtree.drivers.hardware.terminal import TerminalOperator
from trialtree.drivers.robots.demonstration import Demonstration, fit_spline, within_limits
from trialtree.drivers.robots.model import load_model
from trialtree.drivers.robots.planning import plan_spline
from trialtree.launcher.workbench.teach import teach
from trialtree.launcher.workbench.teach.recording import (
    MAX_SECONDS,
    PERIOD,
    load_recording,
    save_recording,
)
from trialtree.sims.scene.arm import SceneArm

RECORDINGS = ROOT.parent / "shared/data/so101-recordings"
SCENE = """
world.name = "scene"
operator.driver = "sim-operator"
gripper.driver = "scene-gripper"
arm = { driver = "scene-arm", model = "so101", bench = -0.2, pace = 1 }
"""
START = np.array([0.0, -0.3, 0.3, 1.2, 0.0])


def wave(seconds):
    """A motion of 2 s, with a wait before and after. It ends elsewhere than it starts."""
    share = np.clip((np.asarray(seconds)[..., None] - 1) / 2, 0, 1)
    there, and_back = (1 - np.cos(np.pi * share)) / 2, np.sin(np.pi * share) ** 2
    return START + there * (0.8, 0, 0, -0.3, 0) + and_back * (0, -0.3, -0.2, 0, 0)


@pytest.fixture
def stand_in():
    require(find_spec("rustypot") and find_spec("feetech_cli"), "the extra stand-ins")
    from tests.drivers.hardware import so101_stand_in

    return so101_stand_in


def person(monkeypatch, robot, keys, jaw):
    """Someone who moves `robot` in a wave while it records, and presses `keys` at set seconds."""
    began = []

    def hand(seconds):
        seconds = seconds - began[0] if began else 0
        return np.append(wave(seconds), jaw(seconds))

    def choose(self, question, choices):
        if question != "Recording.":
            return Command.finished(next(iter(choices)))
        began.append(robot.plant.seconds)
        at, key = keys.pop(0)
        answer = Command()
        timer(self.clock, self.clock.now() + at - began[-1] + began[0], lambda: answer.finish(key))
        return answer

    robot.plant.hand = hand
    for method in ("connect", "poll", "disconnect"):
        monkeypatch.setattr(TerminalOperator, method, lambda self: None)
    monkeypatch.setattr(TerminalOperator, "choose", choose)


def real_rig(**robots):
    lines = ['operator.driver = "terminal"', 'gripper.driver = "so101-gripper"']
    for (role, robot), driver in zip(robots.items(), ("so101", "so101-leader"), strict=False):
        lines.append(f'{role}.driver = "{driver}"')
        lines += [f"{key[4:]} = {value!r}" for key, value in robot.settings(role).items()]
    Path("rig.toml").write_text("\n".join(lines))
    return Path("rig.toml")


def first_motion(monkeypatch, folder):
    """The spline that the task's first trial plays, in its own simulated rig."""
    played, follow = [], SceneArm._follow
    monkeypatch.setattr(SceneArm, "_follow", lambda arm, t: played.append(t) or follow(arm, t))
    [row] = trialtree.rows(trialtree.run(folder, trials=1, learner="bayes-opt", out="runs").run)
    assert (row["status"], row["success"]) == ("completed", True)
    return played[-1]


def assert_is_the_wave(motion, lets_go_at):
    times = np.linspace(0, motion.duration, 50)
    misses = [
        (np.abs(motion.at(times)[0] - wave(times + shift)).max(), shift)
        for shift in np.arange(0.7, 1.3, 0.01)
    ]
    miss, shift = min(misses)
    assert miss < np.radians(3)
    assert motion.open_at + shift == pytest.approx(lets_go_at, abs=0.07)


@pytest.mark.slow
def test_a_limp_arm_teaches_the_first_trial(stand_in, monkeypatch):
    with stand_in.so101() as robot:
        person(monkeypatch, robot, [(2.2, "o"), (4, "\n")], lambda seconds: -1)
        teach(Path("wave"), real_rig(arm=robot))
        assert robot.register("torque_enable")[:5].all()
        assert robot.plant.angles[:5] == pytest.approx(wave(4), abs=0.01)
    parameters = tomllib.loads(Path("wave/task.toml").read_text())["parameters"]
    assert not any("wrist_roll" in name for name in parameters)  # It never moved.
    assert_is_the_wave(first_motion(monkeypatch, "wave"), lets_go_at=2.2)
    assert (
        len(load_recording(Path("wave/recording.csv"), load_model("so101").joint_names).times) > 190
    )


@pytest.mark.slow
def test_a_leader_teaches_it_while_the_arm_follows(stand_in, monkeypatch):
    with stand_in.so101() as follower:
        leader, closed = stand_in.EmulatedSo101(now=follower.now), stand_in.JAW_CLOSED
        try:
            person(monkeypatch, leader, [(4, "\n")], lambda seconds: closed + (seconds > 2.5))
            teach(Path("wave"), real_rig(arm=follower, leader=leader))
        finally:
            leader.close()
        assert not any(servo.goals_written for servo in leader.servos.values())
        assert not leader.register("torque_enable").any()
        assert follower.plant.angles[:5] == pytest.approx(wave(4), abs=0.01)
        assert follower.plant.angles[5] == pytest.approx(0, abs=0.05)  # Half open.
    assert_is_the_wave(first_motion(monkeypatch, "wave"), lets_go_at=2.5)


def test_an_arm_that_follows_a_leader_stops_above_the_bench(stand_in, monkeypatch):
    with stand_in.so101() as follower:
        leader = stand_in.EmulatedSo101(now=follower.now)
        try:
            person(monkeypatch, leader, [(3, "\n")], lambda seconds: 0)
            down = np.array([0, 0.6, 0, 0, 0, 0])
            leader.plant.hand = lambda seconds: stand_in.UPRIGHT + down * max(seconds - 1, 0)
            lines = []
            teach(Path("dive"), real_rig(arm=follower, leader=leader), output=lines.append)
        finally:
            leader.close()
        model = load_model("so101")
        assert model.forward(leader.plant.angles[:5])[2, 3] < -0.03
        assert 0.003 < model.forward(follower.plant.angles[:5])[2, 3] < 0.03
    assert "would hit the bench" in "".join(lines)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "start", "end", "points", "degrees"),
    [("pick_place", 12, 25, 8, 1.5), ("random_waypoints", 0, 8, 8, 1.6)],
)
def test_real_recordings_are_fitted(name, start, end, points, degrees, monkeypatch):
    require(RECORDINGS.is_dir(), "the SO-101's recordings in ../shared/data")
    Path("rig.toml").write_text(SCENE)
    file = RECORDINGS / f"{name}.csv"
    fit = teach(Path("real"), Path("rig.toml"), recording=file, start=start, end=end)
    assert len(fit.via) <= points
    motion, table = first_motion(monkeypatch, "real"), np.loadtxt(file, delimiter=",", skiprows=1)
    played = motion.at(np.arange(0, motion.duration, 0.02))[0]
    errors = [
        np.sqrt(np.mean((table[row : row + len(played), 7:12] - played) ** 2, axis=0)).max()
        for row in range(50 * start, 50 * end - len(played) + 9)
    ]
    assert np.degrees(min(errors)) < degrees + 0.1


def test_a_motion_beyond_the_limits_is_brought_within_them():
    model, times = load_model("so101", bench=-1), np.linspace(0, 0.3, 50)
    angles = START + np.sin(times / 0.3 * np.pi)[:, None] ** 2 * (2.2, 0, 0, 0, 0)
    fit = within_limits(fit_spline(Demonstration(times, angles), 0.02, 8), model, pace=0.5)
    motion = plan_spline(model, fit.shares * fit.duration, fit.via)
    model.check(motion, pace=0.5)
    assert motion.extremes[1][0] > 1.85
    assert fit.slowing > 5


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda text: text.replace("elbow_flex", "elbow"), "lacks elbow_flex"),
        (lambda text: text.replace(",1.20000", ",68.8"), "must be radians"),
        (lambda text: text.replace("\n0.10000", "\n0.00000"), "must rise"),
        (lambda text: text.replace("1.20000", "", 1), "wave.csv:2: wrist_flex"),
        (lambda text: "\n".join(text.splitlines()[:9]), "did not move"),
        (lambda text: text.splitlines()[0], "has nothing between"),
    ],
)
def test_a_wrong_recording_is_refused(change, message):
    times, file = np.arange(0, 4, 0.1), Path("wave.csv")
    save_recording(file, Demonstration(times, wave(times)), load_model("so101").joint_names)
    file.write_text(change(file.read_text()))
    Path("rig.toml").write_text(SCENE)
    with pytest.raises(InputError, match=message):
        teach(Path("wave"), Path("rig.toml"), recording=file)


def test_the_longest_recording_can_be_read_again():
    times, joints = np.arange(0, MAX_SECONDS, PERIOD), load_model("so101").joint_names
    save_recording(Path("long.csv"), Demonstration(times, wave(times / 150)), joints)
    read = load_recording(Path("long.csv"), joints)
    assert np.diff([0, *read.times, MAX_SECONDS]).max() < 0.1
    assert read.angles == pytest.approx(wave(read.times / 150), abs=1e-5)


def test_nothing_is_replaced():
    Path("rig.toml").write_text(SCENE)
    with pytest.raises(InputError, match="not empty"):
        teach(Path(), Path("rig.toml"))
