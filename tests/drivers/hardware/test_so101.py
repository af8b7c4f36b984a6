"""The SO-101's drivers, through rustypot and a pty, against feetech-cli's servos."""

import json
import time
from contextlib import contextmanager
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from tests.drivers.hardware.rigs import ready_rig, unready_rig
from tests.support import require
from trialtree.core.errors import DeviceError, InputError, LimitError, LinkError
from trialtree.drivers.arm import Arm
from trialtree.drivers.robots.planning import plan_joint_move
from trialtree.launcher.workbench.doctor import run_contract, try_devices
from trialtree.launcher.workbench.rig import only, open_rig

TURN = np.array([0.9, 0, 0, 0, 0])
FOLDED = (0.0, -1.80, 1.69, 1.25, 0.0, -1.0)
"""How a real one lies when it is off: beyond the model's limits, and touching itself."""


@pytest.fixture
def stand_in():
    require(find_spec("rustypot") and find_spec("feetech_cli"), "the extra stand-ins")
    from tests.drivers.hardware import so101_stand_in

    return so101_stand_in


@pytest.fixture
def robot(stand_in):
    with stand_in.so101() as robot:
        yield robot


def rig_of(robot, opening=ready_rig, roles=("arm", "gripper"), **settings):
    plugged = {key.removeprefix("rig."): value for key, value in robot.settings().items()}
    return opening("so101", list(roles), plugged | settings)


@contextmanager
def devices(robot, **settings):
    with rig_of(robot, **settings) as rig:
        yield rig, rig.devices["arm"], rig.devices["gripper"]


def doctor(robot, **settings):
    lines = []
    with rig_of(robot, unready_rig, **settings) as rig:
        try_devices(rig, lines.append)
    return lines


def goals_written(robot):
    return sum(len(servo.goals_written) for servo in robot.servos.values())


@pytest.mark.parametrize("realtime", [False, pytest.param(True, marks=pytest.mark.realtime)])
def test_it_keeps_the_contract(stand_in, realtime):
    lines = []
    with stand_in.so101(realtime=realtime) as robot, rig_of(robot, unready_rig) as rig:
        assert run_contract(rig, lines.append), lines
    assert sum("the arm " in line for line in lines) > 5 < len(lines) - 2


def test_doctor_describes_it_and_writes_nothing(robot):
    before = [bytes(servo.memory[:56]) for servo in robot.servos.values()]
    arm, gripper, _ = doctor(robot)
    assert arm.endswith("my_arm.json; 12.1 V, up to 35 °C, torque off, at 0°, -17°, 17°, 69°, 0°")
    assert gripper == "ok    the gripper (So101Gripper): 14% open"
    assert [bytes(servo.memory[:56]) for servo in robot.servos.values()] == before


def test_angles_are_lerobots_degrees_plus_the_zero_offsets(robot):
    with devices(robot, **{"arm.zero_offsets.elbow_flex": 0.1}) as (rig, arm, _):
        ticks = robot.register("present_position")[:5]
        degrees = (ticks - [2030, 2060, 2010, 2035, 2047.5]) * 360 / 4095
        assert arm.angles == pytest.approx(np.radians(degrees) + [0, 0, 0.1, 0, 0])  # noqa: RUF005
        rig.finish(arm.move_to([0.2, -0.2, 0.2, 1.0, 0.3]))
        assert robot.plant.angles[:5] == pytest.approx([0.2, -0.2, 0.1, 1.0, 0.3], abs=0.008)


@pytest.mark.parametrize("variable", ["HF_LEROBOT_CALIBRATION", "HF_LEROBOT_HOME", "HF_HOME"])
def test_the_calibration_is_found_by_its_id(robot, monkeypatch, variable):
    inside = {"HF_LEROBOT_HOME": "calibration", "HF_HOME": "lerobot/calibration"}.get(variable, "")
    folder = Path("cache", inside, "robots/so101_follower")
    folder.mkdir(parents=True)
    text = Path(robot.calibration).read_text().replace("\n", "\r\n")
    (folder / "blue.json").write_text(text, encoding="utf-8-sig")
    monkeypatch.setenv(variable, "cache")
    assert doctor(robot, **{"arm.calibration": "blue"})[0].startswith("ok")
    assert "the id 'bleu'" in (line := doctor(robot, **{"arm.calibration": "bleu"})[0])
    assert "(found: blue)" in line


def test_a_calibrations_path_is_from_its_rig_file(robot):
    Path("lab").mkdir()
    Path("lab/arm.json").write_text(Path(robot.calibration).read_text())
    arm = f'arm = {{ driver = "so101", port = "{robot.port}", calibration = "arm.json" }}'
    Path("lab/rig.toml").write_text(f'operator.driver = "terminal"\n{arm}')
    with open_rig(Path("lab/rig.toml")) as rig, only(rig, {"arm": Arm}).connected():
        assert "match arm.json" in rig.devices["arm"].self_test()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (
            lambda file: file["wrist_flex"].update(homing_offset=-1980),
            "wrist_flex (servo 4) stores homing_offset -1985, but",
        ),
        (lambda file: file["gripper"].update(range_max=3000), "stores range_max 3480"),
        (lambda file: file.pop("elbow_flex"), "has no entry for elbow_flex"),
        (lambda file: file["gripper"].pop("id"), "gripper.id: Field required"),
        (lambda file: file["gripper"].update(id=1), "the same id"),
        (lambda file: file["gripper"].update(range_max=2030), "gripper has no range"),
    ],
)
def test_a_wrong_calibration_is_named(robot, change, message):
    file = json.loads(Path(robot.calibration).read_text())
    change(file)
    Path(robot.calibration).write_text(json.dumps(file))
    assert message in doctor(robot)[0]
    assert goals_written(robot) == 0


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"arm.zero_offsets.elbow": 0.1}, "did you mean 'elbow_flex'"),
        ({"arm.zero_offsets.elbow_flex": 3}, "in degrees"),
        ({"arm.model": "ur5e"}, "an SO-101's joints are"),
    ],
)
def test_wrong_settings_are_refused(robot, settings, message):
    with pytest.raises(InputError, match=message):
        doctor(robot, **settings)


def test_it_connects_without_a_jump_and_holds_after_disconnecting(robot):
    robot.plant.torques = lambda angles: np.array([0, 0.3, 0.3, 0, 0, 0])
    start = robot.plant.angles.copy()
    with devices(robot) as (rig, _, _):
        rig.sleep(1)
    sagged = robot.plant.angles.copy()
    assert np.abs(sagged - start).max() == pytest.approx(0.3 / 2.94 / 2.6, abs=0.003)
    assert robot.register("torque_enable")[:5].all()
    with rig_of(robot, unready_rig) as rig, rig.connected():
        assert list(rig.devices["arm"].prepare()) == []  # It is on already, and sags no further.
        rig.sleep(1)
    assert robot.plant.angles == pytest.approx(sagged, abs=1e-3)


def test_it_asks_to_be_lifted_out_of_the_bench_and_unfolds_by_itself(stand_in):
    with (
        stand_in.so101(stand_in.Motors(np.add(FOLDED, (0, 0.4, 0, 0.2, 0, 0)))) as robot,
        rig_of(robot, unready_rig) as rig,
        rig.connected(),
    ):
        arm = rig.devices["arm"]
        requests = arm.prepare()
        assert "will switch on" in next(requests)
        assert "Unfold it by hand" in next(requests)
        robot.plant.hand = lambda seconds: np.array(FOLDED)
        rig.sleep(0.1)
        assert list(requests) == []
        rig.finish(arm.move_to(arm.model.home))
        assert arm.angles == pytest.approx(arm.model.home, abs=0.01)


def test_goals_stay_nearby_and_a_blocked_joint_is_named_and_relieved(robot):
    robot.plant.high[0] = 0.2
    with devices(robot, **{"arm.pace": 0.1}) as (rig, arm, _):
        with pytest.raises(DeviceError, match=r"shoulder_pan \(servo 1\) is 1.° from its goal"):
            rig.finish(arm.move_to(arm.commanded + TURN))
        leads = np.diff(robot.servos["shoulder_pan"].goals_written)
        assert np.abs(leads).max() < 230  # 20°
        assert abs(robot.plant.duties[0]) < 0.02
        rig.finish(arm.move_to(arm.commanded - TURN))


def test_a_goal_beyond_the_calibrated_range_is_refused(robot):
    with devices(robot, **{"arm.zero_offsets.shoulder_pan": -0.3}) as (_, arm, _):
        goal = np.append(1.8, arm.commanded[1:])
        with pytest.raises(LimitError, match="shoulder_pan would leave its calibrated range"):
            arm.move_to(goal)


@pytest.mark.realtime
def test_it_moves_on_while_the_tree_is_busy_and_does_not_leap_after_a_stall(stand_in):
    with stand_in.so101(realtime=True) as robot, devices(robot) as (rig, arm, _):
        command = arm.move_to(goal := arm.commanded + TURN)
        while arm.angles[0] < 0.1:  # Nothing is polled meanwhile.
            time.sleep(0.01)
        with arm.loop.lock:
            time.sleep(0.5)
        rig.finish(command)
        assert arm.angles == pytest.approx(goal, abs=0.03)
        steps = np.diff([goal for goal, _ in robot.servos["shoulder_pan"].goals_written])
        assert steps.max() * stand_in.TICK < 0.065 * 0.3 * arm.model.max_speeds[0]


def test_a_limp_arm_gets_no_goal_and_then_holds_where_it_was_put(robot):
    with devices(robot) as (rig, arm, _):
        arm.go_limp()
        written, put = goals_written(robot), robot.plant.angles + 0.4
        robot.plant.hand = lambda seconds: put
        rig.sleep(0.3)
        arm.stop()
        with pytest.raises(LimitError, match="limp"):
            arm.move_to(arm.model.home)
        assert goals_written(robot) == written
        assert not robot.register("torque_enable").any()
        arm.hold()
        for _ in range(10):
            rig.sleep(0.02)
            assert robot.plant.angles[:5] == pytest.approx(put[:5], abs=0.002)
        assert robot.register("torque_enable")[:5].all()


def test_the_gripper_backs_off_on_contact_and_notices_a_loss(robot, stand_in):
    with devices(robot) as (rig, _, gripper):
        rig.finish(gripper.open())
        robot.plant.low[5] = stand_in.JAW_CLOSED + 0.5
        rig.finish(gripper.close())
        rig.sleep(0.1)
        assert gripper.holding
        assert 0.15 < -robot.plant.duties[5] < 0.25  # Over 0.25, it would trip after 2 s.
    with devices(robot) as (rig, _, gripper):
        rig.sleep(0.3)
        assert gripper.holding
        robot.plant.low[5] = stand_in.JAW_CLOSED
        rig.sleep(0.4)
        assert not gripper.holding
        robot.plant.high[5] = stand_in.JAW_CLOSED + 0.6
        with pytest.raises(DeviceError, match="stopped the jaw from opening"):
            rig.finish(gripper.open())


@pytest.mark.parametrize("open_at", [0, 0.305, 0.315])
def test_it_lets_go_at_the_moment_that_a_motion_says(robot, open_at):
    with devices(robot) as (rig, arm, gripper):
        rig.finish(gripper.close())
        rig.sleep(0.1)
        swing = plan_joint_move(arm.model, arm.commanded, arm.commanded + TURN, 0.5)
        command = arm.follow(replace(swing, open_at=open_at))
        first_goal, before = {}, {n: len(s.goals_written) for n, s in robot.servos.items()}
        while "gripper" not in first_goal:
            rig.wait()
            arm.loop.refresh()  # Its reply shows that the servos have heard all before it.
            for name, servo in robot.servos.items():
                if len(servo.goals_written) > before[name]:
                    first_goal.setdefault(name, rig.clock.now())
        assert first_goal["gripper"] - first_goal["shoulder_pan"] == pytest.approx(open_at)
        rig.finish(command)
        rig.finish(gripper.confirm_open())


def test_force_is_estimated_at_rest_and_in_motion(robot):
    with devices(robot, **{"arm.pace": 0.05}) as (rig, arm, _):
        model, push = arm.model, np.zeros(3)

        def torques(angles):
            nudged = model.forward(angles[:5] + 1e-6 * np.eye(5)) - model.forward(angles[:5])
            return np.append(nudged[:, :3, 3] @ push / 1e-6 - model.gravity(angles[:5]), 0)

        robot.plant.torques = torques
        rig.sleep(0.5)
        command = arm.move_to(arm.commanded + TURN / 4)
        rig.sleep(0.5)
        assert command.pending
        assert np.linalg.norm(arm.force) < 0.5
        rig.finish(command)
        push[:] = -1, 2, 3
        rig.sleep(0.6)
        assert arm.force == pytest.approx(push, abs=0.3)


FAULTS = {
    "hot": (lambda r: r.heat("elbow_flex"), r"elbow_flex \(servo 3\) is too hot, at 68 °C", False),
    "overloaded": (lambda r: r.overload("gripper"), r"gripper \(servo 6\) is overloaded", False),
    "restarted": (lambda r: r.brown_out("elbow_flex"), r"\(servo 3\) has lost its torque", False),
    "missing": (lambda r: r.cut_off("wrist_roll"), r"from wrist_roll \(servo 5\), gripper", True),
    "silent": (lambda r: r.go_silent(), "no servo answers", True),
    "garbled": (lambda r: r.garble(9), "garbled", True),
    "unplugged": (lambda r: r.unplug(), "the port is gone", True),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_in_a_motion_is_named_and_the_arm_holds_until_it_is_mended(robot, fault):
    inject, message, of_the_link = FAULTS[fault]
    timeout = {"arm.timeout": 0.1} if fault in ("silent", "missing") else {}
    with devices(robot, **timeout) as (rig, arm, gripper):
        robot.after(0.4, lambda: inject(robot))
        with pytest.raises(DeviceError, match=message):
            rig.finish(arm.move_to(goal := arm.commanded + TURN))
        with pytest.raises(DeviceError) as raised:
            arm.poll()
        assert isinstance(raised.value, LinkError) == of_the_link
        for device in (gripper, arm):
            device.stop()
            device.disconnect()
        assert robot.register("torque_enable")[:5].sum() == (4 if fault == "restarted" else 5)
        assert robot.register("goal_position")[0] < 2030 + 0.6 * 4096 / 6.28

        robot.mend()
        arm.connect()
        gripper.connect()
        assert bool(list(arm.prepare())) == (fault == "restarted")
        rig.finish(arm.move_to(goal))
        assert arm.angles == pytest.approx(goal, abs=0.01)


def test_glitches_are_ridden_out(robot):
    with devices(robot, **{"arm.timeout": 0.1}) as (rig, arm, _):
        robot.after(0.1, lambda: (robot.garble(), robot.drop()))
        robot.after(0.3, lambda: robot.heat("wrist_roll", 150))
        robot.after(0.32, lambda: robot.heat("wrist_roll", 35))
        rig.finish(arm.move_to(goal := arm.commanded + TURN))
        assert arm.angles == pytest.approx(goal, abs=0.01)


def test_doctor_names_a_hot_servo_a_busy_port_and_a_missing_one(robot):
    with rig_of(robot):
        assert "Is another program" in doctor(robot)[0]
    robot.heat("shoulder_lift")
    assert "shoulder_lift (servo 2) is too hot" in doctor(robot)[0]
    robot.unplug()
    assert "there is no such port" in doctor(robot)[0]
