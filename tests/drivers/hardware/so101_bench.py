"""A putting bench in MuJoCo, whose arm is the maker's own model of the SO-101.

    with rehearsal() as bench:
        trialtree.run(TASK, rig=RIG, settings=bench.settings())

The real driver reaches the model's actuators through rustypot, a pty and feetech-cli's servos.
Pictures are drawn from MuJoCo's poses by the scene's renderer, which needs no OpenGL.
"""

import math
import tomllib
from contextlib import contextmanager
from functools import partial

import mujoco
import numpy as np

from tests.drivers.hardware.so101_stand_in import JAW_CLOSED, so101
from tests.support import ROOT
from trialtree.core.frame import Frame
from trialtree.core.trial import Verdict
from trialtree.drivers.camera import Camera
from trialtree.drivers.command import Command
from trialtree.drivers.operator import Operator
from trialtree.drivers.robots.model import load_model
from trialtree.drivers.robots.shapes import directions
from trialtree.launcher.catalogue import TASKS
from trialtree.perception.bench import CameraCalibration
from trialtree.sims.scene.renderer import Canvas, Piece, Polyhedron
from trialtree.sims.scene.shapes import Solid
from trialtree.sims.world import SimulatedDevice, World

MODEL = ROOT.parent / "shared/data/so101/so101_new_calib.xml"
TASK = ROOT / "tests/drivers/hardware/rehearsal"
RIG = TASK / "rig.toml"
SIM = tomllib.loads((TASKS["putt"].folder / "sim.toml").read_text())
BALL, HOLE = SIM["world"]["objects"]["ball"], SIM["world"]["objects"]["hole"]
"""Their sizes, places and variation are the simulated putt's."""
CALIBRATED = SIM["calibration"]["cameras"]["camera"]
CAMERA_ERRORS = {"focal_px": 2, "position": (0.002, -0.002, 0.001), "look_at": (0.001, -0.001, 0)}
CAMERA = CameraCalibration(
    **CALIBRATED | {key: np.add(CALIBRATED[key], by).tolist() for key, by in CAMERA_ERRORS.items()}
)
STEP = 0.002
LAG = 0.08
"""A real servo's, in seconds. The maker's actuators have none, and would jerk at every goal."""
ON_FELT, ON_PLASTIC = 0.6, 0.3
"""The ball's coefficients of friction."""
GRASP = (0.015, 0, -0.095)
"""Where a held ball is, in the frame of the maker's body `gripper`."""
RED, GREEN, BLUE = (0.9, 0.1, 0.1), (0.2, 0.45, 0.25), (0.1, 0.3, 0.9)


class MakersArm:
    """A plant for `EmulatedSo101`: the maker's arm, a ball, and a disc on a mat.

    Args:
        felt: The ball's rolling resistance, as a multiple of the simulated putt's.
        zeros: The model's angles when the servos are in the middle of their ranges.
    """

    def __init__(self, felt=1.0, zeros=(0, 0, 0, 0, 0)):
        ours = load_model("so101", base="behind")
        spec = mujoco.MjSpec.from_file(str(MODEL))
        spec.option.timestep, spec.option.cone = STEP, mujoco.mjtCone.mjCONE_ELLIPTIC
        spec.body("base").pos = ours.base[:3, 3]
        plane = partial(spec.worldbody.add_geom, type=mujoco.mjtGeom.mjGEOM_PLANE, size=(1, 1, 1))
        plane()  # For the arm. The ball has its own, so that the friction can differ.
        plane(contype=0, conaffinity=2, priority=2, friction=(ON_FELT, 0, 0))
        for geom in spec.geoms:
            if geom.type == mujoco.mjtGeom.mjGEOM_MESH and geom.contype:
                geom.conaffinity = 3
        ball = spec.worldbody.add_body(name="ball", pos=(*BALL["position"], BALL["radius"]))
        ball.add_freejoint()
        contact = {"contype": 2, "conaffinity": 0, "priority": 1, "friction": (ON_PLASTIC, 0, 0)}
        ball.add_geom(size=(BALL["radius"], 0, 0), mass=BALL["mass"], **contact)
        # The convex hull of the maker's fixed jaw is a wedge, out of which a ball would slide.
        spec.body("gripper").add_site(name="grasp", pos=GRASP)
        ball.add_site(name="ball")
        tape = {"type": mujoco.mjtEq.mjEQ_CONNECT, "objtype": mujoco.mjtObj.mjOBJ_SITE}
        spec.add_equality(name1="grasp", name2="ball", active=False, solref=(0.004, 1), **tape)
        self.model = spec.compile()
        self.data = mujoco.MjData(self.model)
        self._max_torques = self.model.actuator_forcerange.copy()
        self._zeros = np.append(zeros, self.model.joint("gripper").range[0] - JAW_CLOSED)
        self._felt = self._resistance = felt * BALL["rolling_resistance"]
        self.data.qpos[:5] = ours.home
        self.data.ctrl = self.data.qpos[:6]
        self._owed, self.hole = 0.0, np.array([*HOLE["position"], 0.0])
        mujoco.mj_forward(self.model, self.data)
        self._shapes = {
            geom: self._shape(geom)
            for geom in np.flatnonzero(self.model.geom_type == mujoco.mjtGeom.mjGEOM_MESH)
            if self.model.geom_group[geom] == 2
        }

    @property
    def angles(self):
        return self.data.qpos[:6] - self._zeros

    @property
    def speeds(self):
        return self.data.qvel[:6]

    @property
    def duties(self):
        return self.data.actuator_force / self._max_torques[:, 1]

    @property
    def ball(self):
        return self.data.qpos[6:9]

    def advance(self, seconds, goals, torque_limits):
        data, radius = self.data, BALL["radius"]
        self.model.actuator_forcerange = (
            self._max_torques * np.maximum(torque_limits, 1e-6)[:, None]
        )
        # Felt slows a rolling ball evenly. Inertia makes it roll as if it had 7/5 of its mass.
        velocity = data.qvel[6:8]
        speed = math.hypot(*velocity) + 1e-12
        braking = min(9.81 * self._resistance, speed / seconds) * (self.ball[2] < radius + 1e-3)
        data.qfrc_applied[6:8] = -1.4 * BALL["mass"] * braking * velocity / speed
        steps, self._owed = divmod(self._owed + seconds + 1e-9, STEP)
        goals = goals + self._zeros
        kept = np.exp(-STEP / LAG * np.arange(1, steps + 1))
        for controls in goals + np.outer(kept, data.ctrl - goals):
            data.ctrl = controls
            mujoco.mj_step(self.model, data)

    def put_ball(self, position):
        self.data.qpos[6:], self.data.qvel[6:] = (*position, 1, 0, 0, 0), 0

    def tape_ball_to_finger(self):
        self.put_ball(self.data.site("grasp").xpos)
        self.data.eq_active[0] = True

    def tee_up(self, rng):
        self.data.eq_active[0] = False
        self.put_ball((*_varied(BALL, rng), BALL["radius"]))
        self._resistance = self._felt * (
            1 + BALL["vary"]["rolling_resistance"] * rng.uniform(-1, 1)
        )

    def pieces(self):
        """What a camera sees now, for the scene's renderer."""
        size = np.array([2 * HOLE["radius"], 2 * HOLE["radius"], 0.001])
        pieces = [
            Piece.of(Solid("cylinder", size, _pose(self.hole), BLUE)),
            Piece.of(Solid("sphere", np.full(3, 2 * BALL["radius"]), _pose(self.ball), RED)),
        ]
        for geom, (shape, colour) in self._shapes.items():
            pose = _pose(self.data.geom_xpos[geom], self.data.geom_xmat[geom].reshape(3, 3))
            pieces.append(Piece(shape, pose, colour))
        return pieces

    def _shape(self, geom):
        model, mesh = self.model, self.model.geom_dataid[geom]
        vertices = model.mesh_vert[model.mesh_vertadr[mesh] :][: model.mesh_vertnum[mesh]]
        outermost = vertices[np.unique((vertices @ directions(40).T).argmax(axis=0))]
        colour = tuple(model.mat_rgba[model.geom_matid[geom], :3])
        return Polyhedron.around(outermost.astype(float)), colour


def _varied(table, rng):
    return table["position"] + rng.uniform(-1, 1, 2) * (table["vary"]["x"], table["vary"]["y"])


def _pose(position, rotation=None):
    pose = np.eye(4)
    pose[:3, :3], pose[:3, 3] = np.eye(3) if rotation is None else rotation, position
    return pose


class Bench(World):
    """Moves the hole for each trial, and tees the ball up unless `leaves_the_ball`."""

    robot = None
    leaves_the_ball = False

    @classmethod
    def settings(cls):
        """What rig.toml lacks: the arm's port, and where the camera is said to be."""
        return cls.robot.settings() | {"rig.calibration.cameras.camera": CALIBRATED}

    def begin_trial(self, rng):
        plant = self.robot.plant
        with self.robot.lock:
            plant.hole[:2] = _varied(HOLE, rng)
            if not self.leaves_the_ball:
                plant.tee_up(rng)

    def referee(self):
        plant = self.robot.plant
        return [Verdict(math.dist(plant.ball[:2], plant.hole[:2]) < HOLE["radius"])]


class BenchCamera(SimulatedDevice, Camera):
    """Takes a frame whenever the servos are read, and remembers only the latest."""

    mat = Solid("box", np.array([2, 2, 0.01]), _pose((0, 0, -0.005)), GREEN)
    background = Canvas(CAMERA.pinhole()).draw([Piece.of(mat)])

    def frames(self, since):
        with Bench.robot.lock:
            taken = Bench.robot.read_at
            if not since <= taken <= self.clock.now():
                return []
            return [Frame(taken, partial(self._expose, Bench.robot.plant.pieces()))]

    def _expose(self, pieces):
        image = self.background.copy().draw(pieces).image
        noise = self.rng.integers(-3, 4, image.shape, np.int16)
        return (image + noise).clip(0, 255).astype(np.uint8)


class Person(Operator):
    """Counts as a real person, since a real arm will not run without one."""

    requests = []

    def choose(self, question, choices):
        self.requests.append(question)
        return Command.finished(next(iter(choices)))

    def load(self, item):
        with Bench.robot.lock:
            Bench.robot.plant.tape_ball_to_finger()
        return super().load(item)

    def put_back(self, item):
        with Bench.robot.lock:
            Bench.robot.plant.tee_up(np.random.default_rng(len(self.requests)))
        return super().put_back(item)


@contextmanager
def rehearsal(realtime=False, leaves_the_ball=False, **plant):
    """Set the bench up. Yields `Bench`, whose `robot` is an `EmulatedSo101`."""
    with so101(MakersArm(**plant), realtime) as Bench.robot:
        Bench.leaves_the_ball, Person.requests = leaves_the_ball, []
        yield Bench
