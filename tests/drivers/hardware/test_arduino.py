"""The real serial drivers, against the firmware."""

from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

import numpy as np
import pytest
import serial

from tests.drivers.hardware.board import MOTORS, STEP, VALVE
from tests.drivers.hardware.firmware_trials import noisy_commands
from tests.drivers.hardware.rigs import arm_rig, flip_through, goal_rig, unready_rig
from tests.support import wait_until
from trialtree.core.errors import DeviceError, InputError
from trialtree.launcher.storage.export import rows
from trialtree.launcher.storage.rescore import rescored_rows
from trialtree.launcher.viewer.film import trial_film
from trialtree.trees.throwing import NAMES

pytestmark = pytest.mark.realtime


def test_the_unchanged_flip_learns_through_the_firmwares_logic(programs):
    result = flip_through(programs("native"), trials=12)
    table = list(rows(result.run))
    assert result.statuses == {"completed": 12}
    assert not table[0]["true_success"]
    assert sum(row["true_success"] for row in table[-5:]) >= 3
    # A real arm is filmed from its model, and its measured joints follow their commands.
    film = trial_film(result.run, 12)
    measured, commanded = (each for each in film["signals"] if each["group"] == "arm")
    assert (measured["commanded"], commanded["commanded"]) == (False, True)
    for ours, wanted in zip(measured["values"], commanded["values"], strict=True):
        assert (ours[-1], np.ptp(ours)) == pytest.approx((wanted[-1], np.ptp(wanted)), abs=0.1)
    assert sum(len(body["shapes"]) for body in film["bodies"] if "arm/" in body["name"]) == 7


def test_the_flip_throws_through_a_mega_behind_its_bootloader_within_1_percent(programs):
    result = flip_through(programs("simavr"), trials=2, seed=1)
    assert result.statuses == {"completed": 2}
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
        mega.run_for(0.3)
        since = rig.clock.now()
        mega.tell("spoil-replies 1", "knock 5", "mark 0.05", "spoil-replies 0")
        wait_until(lambda: goal.hit(since))
        mega.run_for(0.1)
        assert goal.peak_acceleration(since) == pytest.approx(5 * 9.81, rel=0.02)
        later = rig.clock.now()
        mega.run_for(0.1)
        assert (goal.hit(since), goal.hit(later)) == (True, False)


def test_a_silent_sensor_is_an_error_and_not_a_run_of_failures(mega):
    with goal_rig(mega) as rig:
        mega.tell("sensor 0")
        with pytest.raises(DeviceError, match=r"the goal: .*MPU6050 is silent"):
            rig.sleep(30)


@pytest.mark.parametrize("identity", [0x70, 0x98])
def test_the_modules_that_are_sold_as_an_mpu6050_feel_a_hit(native, identity):
    native.tell(f"identity {identity}")
    with goal_rig(native) as rig:
        native.run_for(0.15)
        native.tell("knock 5")
        wait_until(lambda: rig.devices["goal"].hit(since=0))


def test_another_sensor_is_named_by_its_identity(mega):
    mega.tell(f"identity {0x12}")
    with pytest.raises(DeviceError, match="WHO_AM_I as 0x12"), goal_rig(mega):
        pass


def test_another_thread_stops_it_while_the_trees_thread_is_stuck(native):
    with arm_rig(native) as rig, ThreadPoolExecutor() as supervisor:
        arm, rung = rig.devices["arm"], []
        command = arm.move_to(np.radians([89, 90, 0]))
        while not len(native.events(STEP)):
            rig.wait()
        rig.clock.call_at(0, lambda: rung.append("in the wrong thread"))
        supervisor.submit(arm.stop).result()
        stopped_at = native.steps()
        native.run_for(0.1)
        assert (command.error, arm.moving, rung) == ("stopped", False, [])
        assert native.steps()[0] == stopped_at[0] < 7000


def test_no_order_that_was_waiting_to_be_sent_follows_a_stop(native):
    with arm_rig(native) as rig:
        gripper, link, free, held = (
            rig.devices["gripper"],
            rig.devices["arm"].link,
            Event(),
            Event(),
        )
        exchange = link._exchange
        link._exchange = lambda order: (held.set(), free.wait(), exchange(order))[-1]
        held.wait()
        command = gripper.open()
        gripper.stop()
        free.set()
        link.send(None).result()
        assert (command.error, len(native.events(VALVE))) == ("stopped", 0)


def test_two_paths_to_one_board_share_its_link(native):
    Path("by-id").symlink_to(native.port)
    with arm_rig(native, **{"gripper.port": "by-id"}) as rig:
        assert rig.devices["arm"].link is rig.devices["gripper"].link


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
        command = arm.move_to(np.radians([89, 90, 0]))
        while not len(mega.events(STEP)):
            rig.wait()
        mega.unplug() if fault == "unplug" else mega.tell(fault)
        with pytest.raises(DeviceError, match=f"the arm: .*{cause}"):
            rig.finish(command)
    if fault != "unplug":
        mega.run_for(0.25)
        stopped_at = mega.steps()
        mega.run_for(0.1)
        assert mega.steps()[0] == stopped_at[0] < 7000  # Its goal is at 7,911.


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
