import cv2
import numpy as np
import pytest

from trialtree.core.spaces import Choice, Pictures
from trialtree.learners.learner import Transitions
from trialtree.learners.problem import Problem
from trialtree.learners.rl.dqn import Dqn, DqnSettings
from trialtree.sims.bullet import Bullet, pybullet
from trialtree.sims.table import renderer
from trialtree.sims.table.noise import add_noise
from trialtree.sims.table.room import Room
from trialtree.sims.table.world import TableSettings

SHRUNK = (56, 42)


def pictures(count, variation):
    """Shrunk pictures of the tilts 0 to 4 in turn."""
    rng = np.random.default_rng(0)
    tilts = np.radians(8 * (np.arange(count) % 5 - 2) + rng.uniform(-2.5, 2.5, count))
    whole = (renderer.render(Room.draw(rng, variation), 0.04, tilt) for tilt in tilts)
    return np.array([cv2.resize(each, SHRUNK, interpolation=cv2.INTER_AREA) for each in whole])


def scenes(monkeypatch, count):
    """The arguments of `paint` in rooms of the default world, with each one's tilt in steps."""
    monkeypatch.setattr(renderer, "paint", lambda *arguments: arguments)
    rng = np.random.default_rng(0)
    for number in range(count):
        steps = number % 5 - 2
        tilt = np.radians(8 * steps + rng.uniform(-2.5, 2.5))
        yield steps, renderer.render(Room.draw(rng, TableSettings().variation), 0.04, tilt)


def test_the_painter_agrees_with_pybullets_renderer(monkeypatch):
    paint = renderer.paint
    for _, (boxes, camera, light, _) in scenes(monkeypatch, 5):
        bullet = Bullet()
        for size, colour, pose in boxes:
            shape = bullet.createVisualShape(
                pybullet.GEOM_BOX, halfExtents=np.divide(size, 2), rgbaColor=[*colour, 1]
            )
            vector = cv2.Rodrigues(pose[:3, :3])[0].ravel()
            angle = np.linalg.norm(vector)
            turn = [*vector / 2 * np.sinc(angle / 2 / np.pi), np.cos(angle / 2)]
            bullet.createMultiBody(0, -1, shape, pose[:3, 3].tolist(), turn)
        eye, (_, down, forward) = camera.pose[:3, 3], camera.pose[:3, :3].T
        view = pybullet.computeViewMatrix(eye, eye + forward, -down)
        lens = pybullet.computeProjectionMatrixFOV(43.7, 170 / 128, 0.02, 8)
        options = {"lightDirection": light.tolist(), "lightSpecularCoeff": 0}
        pixels = np.reshape(
            bullet.getCameraImage(170, 128, view, lens, **options)[2], (128, 170, 4)
        )
        bullet.disconnect()
        errors = np.abs(paint(boxes, camera, light, np.ones(3)).astype(int) - pixels[..., 2::-1])
        assert np.mean(errors.max(axis=2) > 3) < 0.03


def test_the_varied_world_still_shows_the_tilt(monkeypatch):
    """The row at which the table's far edge crosses the picture's middle tells it."""
    rows = {steps: [] for steps in range(-2, 3)}
    for steps, (boxes, camera, *_) in scenes(monkeypatch, 300):
        size, _, pose = next(box for box in boxes if box.size[0] == renderer.TABLE_LENGTH)
        corners = np.multiply([(1, 1, 1), (1, -1, 1)], size) / 2 @ pose[:3, :3].T + pose[:3, 3]
        rows[steps].append(np.interp(85, *camera.project(corners).T))
    assert all(min(rows[steps]) > max(rows[steps + 1]) for steps in range(-2, 2))


def test_noise_is_uniform_and_saturates():
    rng, image = np.random.default_rng(0), np.full((100, 100, 3), (0, 100, 255), np.uint8)
    first, second = add_noise(image, 6, rng), add_noise(image, 6, rng)
    assert (*first.min(axis=(0, 1)), *first.max(axis=(0, 1))) == (0, 94, 249, 6, 106, 255)
    assert np.mean(first[..., 1] == second[..., 1]) == pytest.approx(1 / 13, abs=0.02)


@pytest.mark.slow
def test_a_dqn_without_feedback_is_near_the_papers_baseline_of_78_percent():
    """Seeds spread by 8 points. With a fixed table it scores over 95%."""
    seen, rng = pictures(1500, TableSettings().variation), np.random.default_rng(0)
    problem = Problem(Choice.of("move", tuple("abcde")), observations=Pictures(seen.shape[1:]))
    learner = Dqn(problem, DqnSettings(), rng)
    for step in range(1000):
        action = learner.act(before := seen[[step]], explore=True)
        off = step % 5 - int(action.item())
        after = seen[[5 * rng.integers(250) + np.clip(off, -2, 2) + 2]]
        reward = np.array([0.5 if off == 0 else -0.3 if abs(off) <= 2 else -0.5])
        ended = reward != -0.3
        learner.observe(Transitions(np.zeros(1, int), before, action, reward, after, ended, ~ended))
    right = learner.act(seen[1250:], explore=False)[:, 0] == np.arange(250) % 5
    assert right.mean() == pytest.approx(0.78, abs=0.15)
