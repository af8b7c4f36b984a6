"""A puck on a table in PyBullet, a paddle that shoves it, and a camera above."""

from pathlib import Path

import numpy as np

from trialtree import Camera, Device, Frame, SimulatedDevice, Verdict, World, timer
from trialtree.sims.bullet import STEP, Bullet, pybullet

TARGET, NEAR = np.array([0.3, 0.1]), 0.03
PIXELS, PIXELS_A_METRE, CAMERA_HEIGHT = 128, 128, 2.0


class Paddle(Device):
    def shove(self, heading, speed):
        raise NotImplementedError


class PushWorld(World):
    def __init__(self, settings, lanes, calibration):
        super().__init__(settings, lanes, calibration)
        self.bullet = None
        self.cleanup.callback(lambda: self.bullet and self.bullet.disconnect())

    def begin_trial(self, rng):
        """From nothing, so that a trial does not depend on those before it."""
        if self.bullet:
            self.bullet.disconnect()
        self.bullet = bullet = Bullet.with_gravity()
        bullet.createMultiBody(0, bullet.createCollisionShape(pybullet.GEOM_PLANE))
        self.puck = bullet.loadURDF(str(Path(__file__).with_name("puck.urdf")), (0, 0, 0.01))
        box = bullet.createCollisionShape(pybullet.GEOM_BOX, halfExtents=(0.005, 0.05, 0.008))
        self.paddle = bullet.createMultiBody(10, box, -1, (-1, 0, 0.01))
        bullet.changeDynamics(self.puck, -1, lateralFriction=rng.normal(0.3, 0.003))

    def referee(self):
        place = self.bullet.getBasePositionAndOrientation(self.puck)[0][:2]
        return [Verdict(np.linalg.norm(place - TARGET) < NEAR, dict(zip("xy", place, strict=True)))]


class SimPaddle(SimulatedDevice, Paddle):
    def shove(self, heading, speed):
        bullet, paddle = self.world.bullet, self.world.paddle
        way = np.array([np.cos(heading), np.sin(heading), 0])
        turn = bullet.getQuaternionFromEuler((0, 0, heading))
        bullet.resetBasePositionAndOrientation(paddle, (0, 0, 0.01) - 0.036 * way, turn)
        for step in range(round(1.5 / STEP)):
            bullet.resetBaseVelocity(paddle, way * speed * (step * STEP < 0.04), (0, 0, 0))
            bullet.stepSimulation()
        return timer(self.clock, self.clock.now() + 1.5)

    def stop(self):
        """A shove is simulated whole, so there is nothing to brake."""


class TopCamera(SimulatedDevice, Camera):
    def frames(self, since):
        return [Frame(self.clock.now(), self.render)]

    def render(self):
        view = pybullet.computeViewMatrix((0, 0, CAMERA_HEIGHT), (0, 0, 0), (0, 1, 0))
        field = 2 * np.degrees(np.arctan(PIXELS / PIXELS_A_METRE / 2 / CAMERA_HEIGHT))
        lens = pybullet.computeProjectionMatrixFOV(field, 1, 0.1, 3)
        rgba = self.world.bullet.getCameraImage(PIXELS, PIXELS, view, lens)[2]
        return np.reshape(rgba, (PIXELS, PIXELS, 4))[..., 2::-1].astype(np.uint8)
