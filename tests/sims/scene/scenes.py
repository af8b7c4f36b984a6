"""Building a scene from the text of a rig file, and driving it without a tree."""

import tomllib
from contextlib import ExitStack, contextmanager

import numpy as np

from trialtree.core.layers import Layer, Layers
from trialtree.drivers.robots.model import tool_down
from trialtree.launcher.catalogue import Catalogue
from trialtree.launcher.config.rigs import build_rig

DEVICES = """
world.name = "scene"
world.error = 0
operator.driver = "sim-operator"
gripper.driver = "scene-gripper"
arm = { driver = "scene-arm", model = "ur5e", base = "behind", pace = 0.5 }

[camera]
driver = "scene-camera"
focal_px = 400
centre_px = [159.5, 119.5]
position = [0.4, 0, 0.4]
look_at = [0, 0, 0]
"""


class Scene:
    def __init__(self, built):
        self.built, self.rig, self.world = built, built.rig, built.world
        self.__dict__.update(built.rig.devices)
        self.begin(1)

    def begin(self, trial):
        self.built.begin_trial(0, trial)

    def go(self, *position, yaw=0.0):
        self.rig.finish(self.arm.move_to_pose(tool_down(position, yaw)))

    def line(self, *position, speed=0.2, yaw=0.0):
        self.rig.finish(self.arm.move_along_line(tool_down(position, yaw), speed))

    def where(self, name):
        return np.array(self.world.simulation.objects[name].pose[:3, 3])

    def picture(self):
        self.rig.sleep(0.05)
        return self.camera.frames(0)[-1].image()

    @property
    def verdict(self):
        return self.world.referee()[0]


@contextmanager
def scene(text="", model="ur5e", devices=DEVICES):
    """A UR5e with a gripper and a camera, and then whatever `text` adds or changes."""
    texts = devices.replace("ur5e", model), text
    layers = Layers(Layer("rig.toml", tomllib.loads(each), ("rig",)) for each in texts)
    with ExitStack() as cleanup:
        yield Scene(build_rig({}, None, Catalogue.of({}), layers, cleanup))
