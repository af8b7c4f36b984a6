"""The compiled sketch under simavr, spoken to byte by byte and watched at its pins."""

import pytest
import serial

from tests.drivers.hardware.board import MOTORS, STEP, VALVE, Board
from tests.drivers.hardware.firmware_trials import kill_host
from trialtree.drivers.hardware.arduino.link import BOOTLOADER_SECONDS
from trialtree.drivers.hardware.arduino.protocol import (
    END,
    ONE_STEP,
    Ending,
    Flag,
    Opcode,
    Result,
    Status,
    frame,
    request,
    unframe,
)

pytestmark = pytest.mark.realtime
PUSH = ONE_STEP // 10_000
"""For 500 ticks up and 500 down, this makes 25 steps."""


class Host:
    def __init__(self, line):
        self.line, self.sequence = line, 0

    def say(self, *order, again=False):
        self.sequence = (self.sequence + (not again)) % 256
        self.line.write(frame(bytes([self.sequence]) + request(*order)))
        self.line.read_until(END)
        return Status.unpack(unframe(self.line.read_until(END)[:-1]))

    def begin(self, home=True):
        self.say(Opcode.HELLO)
        assert self.say(Opcode.LIMIT, 0, -100, 100, 1000 * PUSH, PUSH).result is Result.OK
        if home:
            self.say(Opcode.HOME)

    def play(self, segments=((500, PUSH), (500, -PUSH)), valve_tick=0):
        for index, (ticks, acceleration) in enumerate(segments):
            self.say(Opcode.LOAD, index, ticks, acceleration, 0, 0)
        return self.say(Opcode.PLAY, len(segments), valve_tick).result

    def rest(self):
        while Flag.MOVING in (status := self.say(Opcode.POLL)).flags:
            pass
        return status


@pytest.fixture
def host(mega):
    with serial.Serial(mega.port, timeout=30) as line:
        mega.run_for(0.05)
        yield Host(line)


def test_it_boots_with_the_motors_off_and_will_not_move_until_it_is_homed(mega, host):
    assert host.say(Opcode.HOME).result is Result.NO_SESSION
    host.begin(home=False)
    assert host.play() is Result.NOT_HOMED
    assert not host.rest().flags & (Flag.MOTORS_ON | Flag.HOMED)
    assert len(mega.events(MOTORS)) == len(mega.events(STEP)) == 0


@pytest.mark.parametrize(("silence", "answers"), [(0.1, False), (BOOTLOADER_SECONDS / 2, True)])
def test_the_bootloader_starts_it_only_after_a_silence(programs, silence, answers):
    with Board(programs("simavr")) as board, serial.Serial(board.port) as line:
        board.run_for(silence)
        for sequence in range(10):
            line.write(frame(bytes([sequence]) + request(Opcode.HELLO)))
            board.run_for(0.11)
        assert bool(line.in_waiting) == answers


def test_it_opens_the_valve_on_its_own_clock(mega, host):
    host.begin()
    assert host.play(valve_tick=500) is Result.OK
    assert host.rest().steps == (25, 0, 0)
    pulses, [(_, _, opened, _)] = mega.events(STEP)[:, 2], mega.events(VALVE)
    assert len(pulses) == 25
    assert opened == pytest.approx(pulses[12], abs=2e-4)


def test_a_repeated_command_never_throws_twice(mega, host):
    host.begin()
    host.play()
    mega.run_for(0.15)
    assert host.say(Opcode.PLAY, 2, 0, again=True).result is Result.OK
    host.rest()
    assert host.say(Opcode.PLAY, 2, 0).result is Result.BAD_REQUEST
    assert host.rest().steps == (25, 0, 0)
    assert len(mega.events(STEP)) == 25


@pytest.mark.parametrize(
    "segments",
    [
        [(100, 2 * PUSH), (100, -2 * PUSH)],
        [(1001, PUSH), (1001, -PUSH)],
        [(500, PUSH), (2000, 0), (500, -PUSH)],
        [(500, -PUSH), (2000, 0), (500, PUSH)],
        [(500, PUSH)],
        [(1000, PUSH), (100, 0), (2000, -PUSH), (1000, PUSH)],
        [(2**32 - 1, PUSH), (2**32 - 1, -PUSH)],
    ],
    ids=["acceleration", "speed", "high", "low", "no rest", "turning point", "overflow"],
)
def test_it_checks_limits_itself(mega, host, segments):
    host.begin()
    assert host.play(segments) is Result.OVER_LIMIT
    assert len(mega.events(STEP)) == 0


def test_it_refuses_limits_from_which_it_could_not_brake_in_time(host):
    host.begin()
    assert host.say(Opcode.LIMIT, 0, -100, 100, 4000 * PUSH, PUSH).result is Result.OVER_LIMIT


def test_an_alarm_brakes_it_is_reported_and_needs_homing_again(mega, host):
    host.begin()
    host.play([(50, PUSH), (15_000, 0), (50, -PUSH)], valve_tick=15_000)
    mega.tell("alarm")
    status = host.rest()
    assert (status.ending, Flag.DRIVE_ALARM in status.flags) == (Ending.ALARM, True)
    assert status.steps[0] < 20
    assert host.say(Opcode.HOME).result is Result.ALARM
    mega.tell("alarm 0")
    assert host.play() is Result.NOT_HOMED
    assert len(mega.events(VALVE)) == 0


@pytest.mark.parametrize("swinging", [True, False])
def test_with_the_host_killed_the_pulses_stop_within_250_ms(mega, swinging):
    assert 0 < kill_host(mega, swinging, degrees=20) <= 0.25
    assert len(mega.events(VALVE)) == 0
