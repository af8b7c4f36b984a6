"""Random requests to an arm, and PyBullet as an independent judge of those that are accepted."""

from collections import Counter
from contextlib import contextmanager

import numpy as np

from trialtree.core.bullet import BulletClient, pybullet
from trialtree.core.errors import LimitError
from trialtree.core.geometry import transform
from trialtree.drivers.robots.model import load_model
from trialtree.drivers.robots.planning import plan_joint_move, plan_line, plan_spline

STEP = 0.015  # The most radians that any joint turns between two of the judge's samples.
MESH_MARGIN = 0.001  # PyBullet pads each mesh by this.
ROUNDING = 5e-5


class BulletArm:
    """A URDF in PyBullet, whose joints and links are found by name."""

    def __init__(self, bullet, urdf, position=(0, 0, 0), flags=0):
        flags |= pybullet.URDF_IGNORE_VISUAL_SHAPES | pybullet.URDF_USE_INERTIA_FROM_FILE
        self.bullet = bullet
        self.body = bullet.loadURDF(str(urdf), position, useFixedBase=True, flags=flags)
        self.infos = [
            bullet.getJointInfo(self.body, i) for i in range(bullet.getNumJoints(self.body))
        ]
        self.joints = {info[1].decode(): info[0] for info in self.infos}
        self.links = {info[12].decode(): info[0] for info in self.infos}

    def set(self, names, positions):
        indices = [self.joints[name] for name in names]
        self.bullet.resetJointStatesMultiDof(self.body, indices, np.c_[positions].tolist())

    def pose(self, link):
        state = self.bullet.getLinkState(self.body, self.links[link], computeForwardKinematics=True)
        pose = transform(state[4])
        pose[:3, :3] = np.reshape(self.bullet.getMatrixFromQuaternion(state[5]), (3, 3))
        return pose


@contextmanager
def in_bullet(urdf, *arguments):
    bullet = BulletClient()
    try:
        yield BulletArm(bullet, urdf, *arguments)
    finally:
        bullet.disconnect()


class Judge:
    """Samples a motion densely, and names the first rule that it breaks."""

    def __init__(self, model, arm):
        self.model, self.arm, bullet = model, arm, arm.bullet
        self.names = {arm.body: "itself"}
        boxes = {"bench": ((0, 0, -1), (6, 6, 2))}
        boxes |= {name: (box.position, box.size) for name, box in model.settings.obstacles.items()}
        for name, (centre, size) in boxes.items():
            shape = bullet.createCollisionShape(pybullet.GEOM_BOX, halfExtents=np.divide(size, 2))
            self.names[bullet.createMultiBody(0, shape, basePosition=centre)] = name
        self.depth = {-1: 0}  # How many of the arm's joints move each link.
        for info in arm.infos:
            self.depth[info[0]] = self.depth[info[16]] + (info[1].decode() in model.joint_names)
        self.margins = {
            link: MESH_MARGIN * any(shape[2] == pybullet.GEOM_MESH for shape in shapes)
            for link in self.depth
            for shapes in [bullet.getCollisionShapeData(arm.body, link)]
        }
        for a in self.depth:
            for b in self.depth:
                if a < b and abs(self.depth[a] - self.depth[b]) < 2:
                    bullet.setCollisionFilterPair(arm.body, arm.body, a, b, False)

    def fault(self, trajectory, opening):
        model, arm = self.model, self.arm
        count = int(np.abs(trajectory.speeds).max() * trajectory.duration / STEP) + 20
        times, step = np.linspace(0, trajectory.duration + 1e-3, 4 * count, retstep=True)
        angles = trajectory.at(times)[0]
        infos = [arm.infos[arm.joints[name]] for name in model.joint_names]
        low, high, _, top_speeds = np.array([info[8:12] for info in infos]).T
        if (angles < low - ROUNDING).any() or (angles > high + ROUNDING).any():
            return "position"
        if (np.abs(np.diff(angles, axis=0)) / step > top_speeds * 1.0001).any():
            return "speed"
        if (np.abs(np.diff(angles, 2, axis=0)) / step**2 > model.max_accelerations * 1.001).any():
            return "acceleration"
        arm.set(model.fingers.joint_names, model.fingers.positions(opening))
        box = model.settings.workspace
        for row in [*angles[::4], angles[-1]]:
            arm.set(model.joint_names, row)
            tool = arm.bullet.getLinkState(arm.body, arm.links[model.tip_link], 0, 1)[4]
            if not all(
                a - ROUNDING < x < b + ROUNDING
                for a, x, b in zip(box.min, tool, box.max, strict=True)
            ):
                return "workspace"
            arm.bullet.performCollisionDetection()
            for _, _, other, link, other_link, _, _, _, gap, *_ in arm.bullet.getContactPoints(
                arm.body
            ):
                itself = other == arm.body
                gap += self.margins[link] + (self.margins[other_link] if itself else 0)
                if gap < -ROUNDING and (itself or self.depth[link]):
                    return self.names[other]
        return None


def random_request(model, start, rng):
    """A joint move, a spline or a line. Many end near the bench, or are too fast or too far."""
    spread = 10 ** rng.uniform(-1.3, 0.2)
    kind = rng.random()
    if kind < 0.5:
        return plan_joint_move(model, start, rng.normal(start, spread), rng.uniform(0.1, 1.1))
    if kind < 0.75:
        via = [start, *rng.normal(start, spread / 2, (2, len(start)))]
        return plan_spline(model, np.cumsum(rng.uniform(0.2, 1.2, 3)), via)
    target = model.forward(start)
    target[:3, 3] += rng.normal(0, 0.08 * model.reach, 3)
    if rng.random() < 0.5:
        target[2, 3] = rng.uniform(0, 0.04)
    return plan_line(model, start, target, rng.uniform(0.05, 1))


def trial_by_random_requests(name, count, seed, judge_refused=0):
    """Each request starts where the last accepted one ended, or now and then from home.

    Returns:
        Counts of ("accepted" or "refused", the judge's fault or None). Only the first
        `judge_refused` plans that are refused are judged, and the rest have the fault "unjudged".
    """
    reach, rng, counts = load_model(name).reach, np.random.default_rng(seed), Counter()
    model = load_model(
        name,
        base="behind",
        workspace={
            "min": (-reach, -0.6 * reach, -1),
            "max": (0.4 * reach, 0.6 * reach, 0.8 * reach),
        },
        obstacles={
            "plate": {"position": (0, 0.3 * reach, 0), "size": (reach / 2, 0.004, reach / 2)}
        },
    )
    flags = pybullet.URDF_USE_SELF_COLLISION | pybullet.URDF_USE_IMPLICIT_CYLINDER
    with in_bullet(model.urdf, model.base[:3, 3], flags) as arm:
        judge, start = Judge(model, arm), model.home
        for _ in range(count):
            trajectory, opening = None, rng.choice([0, 1, rng.random()])
            try:
                model.check(trajectory := random_request(model, start, rng))
            except LimitError:
                judged = trajectory is not None and (judge_refused := judge_refused - 1) >= 0
                counts["refused", judge.fault(trajectory, opening) if judged else "unjudged"] += 1
            else:
                counts["accepted", judge.fault(trajectory, opening)] += 1
                start = trajectory.angles[-1] if rng.random() > 0.05 else model.home
    return counts
