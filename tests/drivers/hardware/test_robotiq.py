from concurrent.futures import ThreadPoolExecutor
from itertools import groupby

import pytest

from tests.drivers.hardware.rigs import ready_rig
from tests.drivers.hardware.robotiq_stand_in import robotiq
from tests.support import wait_until
from trialtree.core.errors import DeviceError
from trialtree.drivers.hardware.robotiq import RobotiqStatus

# As the manual prints them.
CLEAR = bytes.fromhex("09 10 03 E8 00 03 06 00 00 00 00 00 00 73 30")
ACTIVATE = bytes.fromhex("09 10 03 E8 00 03 06 01 00 00 00 00 00 72 E1")
CLOSE = bytes.fromhex("09 10 03 E8 00 03 06 09 00 00 FF FF FF 42 29")
OPEN = bytes.fromhex("09 10 03 E8 00 03 06 09 00 00 00 FF FF 72 19")
READ = bytes.fromhex("09 04 07 D0 00 03 B1 CE")


@pytest.fixture
def fingers():
    with robotiq() as stand_in:
        yield stand_in


def rig_of(fingers):
    full = {"gripper.speed": 255, "gripper.force": 255}
    return ready_rig("tidy-up", ["gripper"], {"gripper.port": fingers.port} | full)


@pytest.mark.realtime
def test_it_sends_the_manuals_frames_and_activates_only_once(fingers):
    for _ in range(2):
        with rig_of(fingers) as rig:
            rig.finish(rig.devices["gripper"].close())
            rig.finish(rig.devices["gripper"].open())
        fingers.fault = 0x09  # A second of silence, which must not make it sweep and drop its load.
    writes = fingers.requests.replace(READ, b"")
    frames = [writes[start : start + len(OPEN)] for start in range(0, len(writes), len(OPEN))]
    # A frame is repeated if its answer is late.
    assert [frame for frame, _ in groupby(frames)] == [CLEAR, ACTIVATE, *2 * [CLOSE, OPEN]]


def test_it_reads_the_manuals_replies():
    assert RobotiqStatus.unpack([0xB900, 0x00FF, 0xBD00]) == RobotiqStatus(
        True, True, 2, 0, 255, 189
    )
    assert RobotiqStatus.unpack([0xF900, 0x0000, 0x0D00]).arrived(0)
    assert not RobotiqStatus.unpack([0x3900, 0x00FF, 0x0E0A]).arrived(255)
    assert not RobotiqStatus.unpack([0x1100, 0, 0]).ready


@pytest.mark.realtime
def test_it_waits_for_this_move_and_keeps_its_grip_when_stopped(fingers):
    fingers.item_inside = True
    with rig_of(fingers) as rig:
        gripper = rig.devices["gripper"]
        rig.finish(gripper.close())
        gripper.stop()
        assert gripper.holding
    assert fingers.command[0] == 0x0900


@pytest.mark.realtime
@pytest.mark.parametrize("thin_item", [True, False])
def test_it_holds_a_thin_item_that_the_contact_flag_misses(fingers, thin_item):
    fingers.thin_item_inside = thin_item
    with rig_of(fingers) as rig:
        rig.finish(rig.devices["gripper"].close())
        assert (fingers.contact, rig.devices["gripper"].holding) == (3, thin_item)


@pytest.mark.realtime
def test_another_thread_stops_it_while_the_trees_thread_is_stuck(fingers):
    with rig_of(fingers) as rig, ThreadPoolExecutor() as supervisor:
        command = rig.devices["gripper"].close()
        wait_until(lambda: fingers.command[0] == 0x0900)
        supervisor.submit(rig.devices["gripper"].stop).result()
        assert (command.error, fingers.command[0]) == ("stopped", 0x0100)


@pytest.mark.realtime
def test_a_halt_clears_go_to_but_stays_active(fingers):
    with rig_of(fingers) as rig:
        rig.devices["gripper"].close()
    assert fingers.command[0] == 0x0100


@pytest.mark.realtime
def test_it_keeps_talking_while_the_tree_does_nothing(fingers):
    with rig_of(fingers):
        before = fingers.requests.count(READ)
        wait_until(lambda: fingers.requests.count(READ) > before + 5)


@pytest.mark.realtime
@pytest.mark.parametrize(
    ("fault", "value", "cause"),
    [
        ("fault", 0x0E, "too much current"),
        ("command", [0, 0, 0], "lost its activation"),
        ("spoil", lambda reply: b"", "does not answer"),
        ("spoil", lambda reply: reply[:-3], "garbled or cut short"),
        ("spoil", lambda reply: reply[::-1], "garbled or cut short"),
    ],
)
def test_a_fault_is_named(fingers, fault, value, cause):
    with rig_of(fingers) as rig:
        setattr(fingers, fault, value)
        with pytest.raises(DeviceError, match=f"the gripper: .*{cause}"):
            rig.sleep(30)
