from dataclasses import replace

import numpy as np
import pytest

from tests.support import STANDING_THROW, bench
from trialtree.core.errors import LimitError
from trialtree.drivers.command import timer


def test_the_fingers_open_one_delay_after_the_valve():
    with bench(settings={"rig.gripper.delay": 0.045}) as flip:
        flip.load()
        began, swing = flip.clock.now(), flip.swing(STANDING_THROW)
        flip.finish(flip.arm.follow(swing))
        assert flip.gripper.opened_at == pytest.approx(began + swing.open_at + 0.045)
        assert not flip.gripper.holding


def test_a_swing_stopped_before_its_release_brakes_and_keeps_the_bottle(flip):
    flip.load()
    swing = flip.swing(STANDING_THROW)
    command = flip.arm.follow(swing)
    flip.finish(timer(flip.clock, flip.clock.now() + swing.open_at - 0.01))
    flip.arm.stop()
    flip.arm.stop()
    flip.finish(timer(flip.clock, flip.clock.now() + 0.11))
    assert command.error == "cancelled"
    assert not flip.arm.moving
    assert flip.gripper.holding


def test_cancelling_an_old_command_leaves_a_new_one_alone(flip):
    flip.load()
    home = flip.arm.model.home
    flip.finish(old := flip.arm.move_to(home + 0.1))
    new = flip.arm.move_to(home)
    old.cancel()
    flip.finish(new)
    np.testing.assert_allclose(flip.arm.angles, home)


def test_the_arm_itself_refuses_what_the_planner_did_not_check(flip):
    flip.load()
    swing = flip.swing(STANDING_THROW)
    with pytest.raises(LimitError, match="would need"):
        flip.arm.follow(replace(swing, accelerations=1.1 * swing.accelerations))
    with pytest.raises(LimitError, match=r"begins 0\.100 rad from where"):
        flip.arm.follow(replace(swing, start=swing.start + 0.1))
    assert not flip.arm.moving
    flip.arm.follow(swing)
    with pytest.raises(LimitError, match="still moving"):
        flip.arm.follow(swing)


def test_the_camera_gives_noisy_colour_frames_of_a_zed_at_100_fps(flip):
    flip.throw(STANDING_THROW)
    frames = flip.film()
    np.testing.assert_allclose(np.diff([frame.time for frame in frames]), 0.01)
    before, after = (frame.image().astype(float) for frame in frames[-2:])
    assert after.shape == (376, 672, 3)
    assert np.std(after - before) / np.sqrt(2) == pytest.approx(4, abs=0.2)
    np.testing.assert_array_equal(flip.film()[-1].image(), after)
