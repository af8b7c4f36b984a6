"""Running a tree's body on a scene, and then looking at what really happened."""

import tomllib
from contextlib import ExitStack, contextmanager

from tests.sims.scene.scenes import DEVICES, Scene
from tests.support import write_tree
from trialtree.core.layers import Layer, Layers
from trialtree.core.trial import Trial
from trialtree.launcher.catalogue import SKILLS, Catalogue
from trialtree.launcher.config.rigs import build_rig
from trialtree.perception.bench import BenchCalibration
from trialtree.skills.context import Context
from trialtree.trees.engine.checker import Checker
from trialtree.trees.engine.reader import read_tree
from trialtree.trees.engine.tree import Tree

CALIBRATION = """
[calibration.cameras.camera]
focal_px = 400
centre_px = [159.5, 119.5]
position = [0.4, 0, 0.4]
look_at = [0, 0, 0]

[calibration.objects]
thing = { colour.hue_deg = 0, height = 0.015 }
"""


class NoRecorder:
    def __init__(self):
        self.trials = [Trial(1)]


class TreeScene(Scene):
    def run(self, body):
        """Returns the failure by which the trial was lost, if any. `keys` then has the outputs."""
        source = read_tree(write_tree(f"<Sequence>{body}</Sequence>"))
        drivers = {role: type(device) for role, device in self.rig.devices.items()}
        Checker(SKILLS, drivers, None, {"calibration": BenchCalibration}).check(source)
        with Tree(source, SKILLS, Context(self.rig, None, NoRecorder(), True), {}) as tree:
            failure = tree.run_trial()
            self.keys = dict(tree._keys)
        return failure

    @property
    def tool(self):
        """Where the tool was told to go, which sag does not shift."""
        return self.arm.model.forward(self.arm.commanded)


@contextmanager
def bench(text="", model="ur5e"):
    texts = DEVICES.replace("ur5e", model), CALIBRATION, text
    layers = Layers(Layer("rig.toml", tomllib.loads(each), ("rig",)) for each in texts)
    with ExitStack() as cleanup:
        yield TreeScene(build_rig({}, BenchCalibration, Catalogue.of({}), layers, cleanup))


def block(x=0.0, y=0.05, size=(0.05, 0.025, 0.03), yaw=0, more=""):
    """A red box called `thing`."""
    return f"""[world.objects.thing]
shape = "box"
colour = "red"
size = {list(size)}
position = [{x}, {y}]
rpy_deg = [0, 0, {yaw}]
{more}
"""
