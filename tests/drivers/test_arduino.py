"""The real serial drivers, against the firmware."""

import numpy as np
import pytest
import serial

from tests.drivers.board import MOTORS
from tests.drivers.firmware_trials import noisy_commands
from tests.drivers.rigs import arm_rig, flip_through, goal_rig, unready_rig
from trialtree.core.errors import DeviceError, InputError
from trialtree.drivers.swing import plan_move
from trialtree.launcher.export import rows
from trialtree.launcher.rescore import rescored_rows
from trialtree.trees.throwing import NAMES

pytestmark = pytest.mark.realtime


def test_the_unchanged_flip_learns_through_the_firmwares_logic(programs):
    result = flip_through(programs("native"), trials=12)
    table = list(rows(result.run))
    assert result.statuses == {"completed": 12}
    assert not table[0]["true_success"]
    assert sum(row["true_success"] for row in table[-5:]) >= 3


def test_under_simavr_it_releases_within_1_percent_and_its_clips_score_the_same(programs):
    result = flip_through(programs("simavr"), trials=2, seed=1)
    table = list(rows(result.run))
    for row, rescored in zip(table, rescored_rows(result.run), strict=True):
        thrown = [row[f"true_{name}"] for name in NAMES]
        assert thrown == pytest.approx([row[name] for name in NAMES], rel=0.01)
        assert rescored["landing_angle"] == pytest.approx(row["landing_angle"], abs=1)


def test_a_line_that_spoils_1_byte_in_100_gives_no_wrong_or_doubled_motion(native):
    assert noisy_commands(native, 150) == (0, 0, 0)


def test_a_brief_hit_is_latched_even_through_lost_replies(mega):
    with goal_rig(mega) as rig:
        goal = rig.devices["goal"]
        rig.sleep(0.3)
        since = rig.clock.now()
        mega.tell("spoil-replies 1")
        mega.tell("knock 5")
        rig.sleep(0.1)
        mega.tell("spoil-replies 0")
        rig.sleep(0.1)
        assert goal.jolt(since) == pytest.approx(5 * 9.81, rel=0.02)
        later = rig.clock.now()
        rig.sleep(0.1)
        assert (goal.hit(since), goal.hit(later)) == (True, False)


def test_a_silent_sensor_is_an_error_and_not_a_run_of_failures(mega):
    with goal_rig(mega) as rig:
        mega.tell("sensor 0")
        with pytest.raises(DeviceError, match=r"the goal: .*MPU6050 is silent"):
            rig.sleep(1)


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("unplug", "the link was lost"),
        ("reset", "the board was reset"),
        ("alarm", "a drive reports an alarm"),
        ("spoil-replies 0.5", "garbled or cut short"),
        ("spoil-requests 1", "does not answer"),
    ],
)
def test_a_fault_in_mid_motion_is_named_and_the_arm_stops(mega, fault, cause):
    with arm_rig(mega) as rig:
        arm = rig.devices["arm"]
        command = arm.follow(plan_move(arm.settings, arm.angles, np.radians([89, 90, 0])))
        rig.sleep(0.2)
        mega.unplug() if fault == "unplug" else mega.tell(fault)
        with pytest.raises(DeviceError, match=f"the arm: .*{cause}"):
            rig.finish(command)
        rig.clock.call_at(until := rig.clock.now() + 0.4, lambda: None)
        while rig.clock.now() < until:
            rig.clock.pause()
        stopped_at = mega.steps()
    assert 0 < stopped_at[0] < 4000
    assert (mega.steps() == stopped_at).all()


def test_it_is_homed_again_after_an_alarm_and_not_after_a_clean_end(native):
    def questions():
        with arm_rig(native, unready_rig) as rig, rig.connected():
            return len(list(rig.devices["arm"].prepare()))

    assert [questions(), questions()] == [1, 0]
    native.tell("alarm")
    with pytest.raises(DeviceError, match="alarm"):
        questions()
    native.tell("alarm 0")
    assert questions() == 2
    assert native.events(MOTORS)[:, 0].tolist() == [1, 0, 1]


def test_a_busy_or_missing_port_is_named(native):
    with (
        serial.Serial(native.port, exclusive=True),
        pytest.raises(DeviceError, match=r"the arm: .*the port is busy"),
        arm_rig(native),
    ):
        pass
    native.unplug()
    with pytest.raises(DeviceError, match="no such port"), arm_rig(native):
        pass


@pytest.mark.parametrize(
    ("settings", "error", "message"),
    [
        ({"arm.steps_per_turn": [32000, 16000, 60000]}, DeviceError, "wrist needs 183333 pulses"),
        ({"arm.wrist.max_acceleration_deg_s2": 3000}, InputError, "wrist must be able to brake"),
        ({"arm.home_deg": [0, 170, 0]}, InputError, "home of the elbow"),
        ({"goal.port": "same"}, InputError, "a board of their own"),
    ],
)
def test_settings_that_a_board_cannot_keep_are_refused(native, settings, error, message):
    settings = {key: native.port if v == "same" else v for key, v in settings.items()}
    with pytest.raises(error, match=message), arm_rig(native, **settings):
        pass
    assert not len(native.events(MOTORS))
