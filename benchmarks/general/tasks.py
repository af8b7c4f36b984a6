"""Tasks in other people's simulators, called directly, on which learners are compared.

Hop and Swim are held out: no default of a learner was chosen on them.
"""

import subprocess
import sys
from dataclasses import dataclass, field
from pathlib import Path
from zipfile import ZipFile

import gymnasium
import mujoco
import numpy as np

from benchmarks.common import ROOT, register_fetch
from trialtree.core.spaces import Array

DOWNLOADS = ROOT / "results" / "downloads"


@dataclass(frozen=True)
class Outcome:
    reward: float
    success: bool
    measurements: Array = field(default_factory=lambda: np.empty(0))


class OutsideTask:
    """Parameters and context are given in the unit cube, and noise is added to the parameters.

    Args:
        errors: If given, it puts each physical constant 10 to 20% off, as in a poor simulator.
    """

    bounds: list[tuple[float, float]]
    context_bounds: list[tuple[float, float]] = []
    noise: float
    """The standard deviation on each parameter, as a share of its range."""
    tolerances: tuple[float, ...] = ()
    """One for each measurement. A miss is the measurement's error over its tolerance."""
    fixed_targets: tuple[float, ...] = ()
    """What the measurements should be, where the context does not say."""

    def __init__(self, errors: np.random.Generator | None = None) -> None:
        self._errors = errors

    def trial(self, point: Array, context: Array, rng: np.random.Generator) -> Outcome:
        """The reward is minus the summed squared misses, and a sum below 1 is a success."""
        measurements = self.measure(stretch(rng.normal(point, self.noise), self.bounds))
        cost = float(np.sum(self.misses(measurements, context) ** 2))
        return Outcome(-cost, cost < 1, measurements)

    def targets(self, context: Array) -> Array:
        if self.context_bounds:
            return stretch(context, self.context_bounds)
        return np.array(self.fixed_targets)

    def misses(self, measurements: Array, context: Array) -> Array:
        return (measurements - self.targets(context)) / self.tolerances

    def feasible(self, point: Array) -> bool:
        return True

    def measure(self, parameters: Array) -> Array:
        raise NotImplementedError

    def _error(self, count: int = 1) -> Array:
        """Factors for some constants."""
        if self._errors is None:
            return np.ones(count)
        return 1 + self._errors.choice([-1, 1], count) * self._errors.uniform(0.1, 0.2, count)


def stretch(point: Array, bounds: list[tuple[float, float]]) -> Array:
    low, high = np.reshape(bounds, (-1, 2)).T
    return low + point * (high - low)


class GymnasiumModel(OutsideTask):
    """Open-loop control of the MuJoCo model behind one of Gymnasium's environments."""

    environment: str

    def __init__(self, errors: np.random.Generator | None = None) -> None:
        super().__init__(errors)
        self.model = gymnasium.make(self.environment).unwrapped.model
        self.model.actuator_gear[:, 0] *= self._error(self.model.nu)
        self.model.dof_damping[:] *= self._error(self.model.nv)
        self.model.dof_armature[:] *= self._error(self.model.nv)
        self.data = mujoco.MjData(self.model)

    def play(self, controls: Array, steps: int) -> None:
        """From rest, hold each row of controls for some physics steps."""
        mujoco.mj_resetData(self.model, self.data)
        for row in controls:
            self.data.ctrl[:] = row
            mujoco.mj_step(self.model, self.data, steps)
        mujoco.mj_kinematics(self.model, self.data)


class Reacher(GymnasiumModel):
    """Four pairs of torques must leave the fingertip at rest at a mark."""

    environment = "Reacher-v5"
    bounds = [(-0.2, 0.2)] * 8
    noise = 0.002
    tolerances = (0.015, 0.015, 0.5, 0.5)
    fixed_targets = (-0.05, 0.13, 0, 0)

    def measure(self, parameters: Array) -> Array:
        self.play(parameters.reshape(4, 2), steps=20)
        return np.hstack([self.data.body("fingertip").xpos[:2], self.data.qvel[:2]])


class Hop(GymnasiumModel):
    """Two sets of torques, a crouch and a push, must launch a hopper at a given velocity."""

    environment = "Hopper-v5"
    bounds = [(-0.3, 0), (-0.3, 0), (0, 0.3), (0, 0.6), (0, 0.6), (-0.6, 0)]
    noise = 0.002
    tolerances = (0.1, 0.1, 0.05)
    fixed_targets = (0.2, 1.0, 0)

    def measure(self, parameters: Array) -> Array:
        """The forward and upward speeds of the centre of mass, and the torso's pitch."""
        self.play(parameters.reshape(2, 3), steps=100)
        mujoco.mj_forward(self.model, self.data)
        mujoco.mj_subtreeVel(self.model, self.data)
        return np.hstack([self.data.body("torso").subtree_linvel[::2], self.data.qpos[2]])


class Swim(GymnasiumModel):
    """A gait must bring a swimmer's nose to a goal that moves, in two seconds."""

    environment = "Swimmer-v5"
    bounds = [(0.2, 1), (0.2, 1), (0.5, 1.5), (-2.5, 0), (-0.3, 0.3), (-0.3, 0.3)]
    context_bounds = [(-0.15, 0.1), (0.2, 0.6)]
    noise = 0.002
    tolerances = (0.04, 0.04)

    def measure(self, parameters: Array) -> Array:
        amplitudes, (frequency, lag), biases = parameters.reshape(3, 2)
        phases = 2 * np.pi * frequency * np.arange(0, 2, 0.04)[:, None] + [0, lag]
        self.play(amplitudes * np.cos(phases) + biases, steps=4)
        return self.data.qpos[:2].copy()


class Pong(OutsideTask):
    """A Barrett WAM, from fancy_gym, throws a ball at a cup that moves."""

    bounds = [(-0.6, 0.6), (0, 0.8), (-0.5, 0.5), (0, 1.2), (-0.5, 1), (0.4, 0.8), (0.3, 0.6)]
    context_bounds = [(-0.5, 0.5), (-2.6, -1.7)]
    noise = 0.001
    tolerances = (0.05, 0.05)

    START = np.array([0, -0.8, 0, -0.4, 0, -0.786, -1.59])
    MOVED_JOINTS = [0, 1, 2, 3, 5]
    STIFFNESS = np.array([1.5, 5, 2.55, 3, 2, 2, 1.25])
    DAMPING = np.array([0.02333333, 0.1, 0.0625, 0.08, 0.03, 0.03, 0.0125])
    CUP_HEIGHT = 0.95

    def __init__(self, errors: np.random.Generator | None = None) -> None:
        super().__init__(errors)
        self.model = mujoco.MjModel.from_xml_path(str(_pong_model()))
        self.model.opt.disableflags |= mujoco.mjtDisableBit.mjDSBL_CONTACT
        self.model.body_mass[:] *= self._error(self.model.nbody)
        self.data = mujoco.MjData(self.model)
        self._stiffness = self.STIFFNESS * self._error(7)
        self._damping = self.DAMPING * self._error(7)
        self._gravity = 9.81 * self._error().item()

    def measure(self, parameters: Array) -> Array:
        """Where the ball comes down to the cup's height."""
        position, velocity = self._release(parameters).reshape(2, 3)
        drop = max(velocity[2] ** 2 + 2 * self._gravity * (position[2] - self.CUP_HEIGHT), 0)
        return position[:2] + velocity[:2] * (velocity[2] + np.sqrt(drop)) / self._gravity

    def _release(self, parameters: Array) -> Array:
        model, data, (duration, share) = self.model, self.data, parameters[5:]
        swing = np.zeros(7)
        swing[self.MOVED_JOINTS] = parameters[:5] - self.START[self.MOVED_JOINTS]
        mujoco.mj_resetData(model, data)
        data.qpos[:7] = self.START
        steps, fraction = divmod(share * duration / model.opt.timestep, 1)
        site, sensor, states = data.site("init_ball_pos"), data.sensor("init_ball_vel"), []
        for step in range(int(steps) + 2):
            mujoco.mj_step1(model, data)
            states.append([*site.xpos, *sensor.data])
            t = step * model.opt.timestep / duration
            angles = self.START + swing * (3 * t**2 - 2 * t**3)
            speeds = swing * 6 * (t - t**2) / duration
            data.ctrl[:] = (
                self._stiffness * (angles - data.qpos[:7])
                + self._damping * (speeds - data.qvel[:7])
                + data.qfrc_bias[:7] / model.actuator_gear[:, 0]
            )
            mujoco.mj_step2(model, data)
        return np.array([1 - fraction, fraction]) @ states[-2:]


class PongFixed(Pong):
    """The same throw, at a cup that stays."""

    context_bounds = []
    fixed_targets = (0.4, -2.4)


def _pong_model() -> Path:
    """fancy_gym pins an old MuJoCo, so its wheel is unpacked and not installed."""
    assets = "fancy_gym/envs/mujoco/beerpong/assets/"
    if not (DOWNLOADS / assets).exists():
        download = ["pip", "download", "--no-deps", "--dest", DOWNLOADS, "fancy_gym==0.3.0"]
        subprocess.run([sys.executable, "-m", *download], check=True)
        with ZipFile(next(DOWNLOADS.glob("fancy_gym-*.whl"))) as wheel:
            wheel.extractall(DOWNLOADS, [n for n in wheel.namelist() if n.startswith(assets)])
    return DOWNLOADS / assets / "beerpong_wo_cup_big_table.xml"


class Slide(OutsideTask):
    """A Fetch arm, from Gymnasium-Robotics, strikes a puck towards a goal that moves."""

    bounds = [(-0.02, 0.02), (-0.5, 0.5), (0.3, 1), (0.1, 0.25), (-0.5, 0.5)]
    context_bounds = [(0.3, 0.5), (-0.12, 0.12)]
    noise = 0.003
    tolerances = (0.05, 0.05)

    def __init__(self, errors: np.random.Generator | None = None) -> None:
        from gymnasium_robotics.envs.fetch.slide import MujocoFetchSlideEnv

        super().__init__(errors)
        register_fetch()
        self.env = MujocoFetchSlideEnv()
        self.env.model.geom_friction[:] *= self._error()
        self.env.model.body("object0").mass[:] *= self._error()
        self.env.model.eq_solref[:, 0] *= self._error()

    def measure(self, parameters: Array) -> Array:
        """Where the puck stops, from the gripper's start."""
        side, heading, speed, length, swerve = parameters
        self.env.reset(seed=0)
        gripper, puck = self.env.data.site("robot0:grip").xpos, self.env.data.joint("object0:joint")
        start = gripper.copy()
        puck.qpos[:2] = place = start[:2] + np.array([0.07, 0])
        behind = place - 0.07 * _towards(heading) + side * _towards(heading + np.pi / 2)

        def act(move: Array) -> None:
            self.env._set_action(np.clip([*move, (start[2] - gripper[2]) / 0.05, 0], -1, 1))
            self.env._mujoco_step(None)
            self.env._step_callback()

        for _ in range(3):
            act((behind - gripper[:2]) / 0.05)
        for k in range(5):
            act(speed * np.clip(20 * length - k, 0, 1) * _towards(heading + swerve * k / 5))
        act(np.zeros(2))
        for _ in range(41):
            if np.linalg.norm(puck.qvel[:2]) < 0.01 or puck.qpos[2] < start[2] - 0.1:
                break
            self.env._mujoco_step(None)
        return puck.qpos[:2] - start[:2]


def _towards(heading: float) -> Array:
    return np.array([np.cos(heading), np.sin(heading)])


class Lander(OutsideTask):
    """The twelve weights of a lunar lander's controller, as in TuRBO. It gives only a reward."""

    bounds = [(0, 2)] * 12

    def __init__(self, errors: np.random.Generator | None = None) -> None:
        super().__init__(errors)
        self.env = gymnasium.make("LunarLander-v3").unwrapped

    def trial(self, point: Array, context: Array, rng: np.random.Generator) -> Outcome:
        self._rng = rng
        [reward] = self.measure(stretch(point, self.bounds))
        return Outcome(reward, reward >= 200)

    def measure(self, parameters: Array) -> Array:
        state, _ = self.env.reset(seed=1)
        self.env.np_random = self._rng  # The terrain stays, and the engines vary.
        total, weights = 0.0, parameters.tolist()
        for _ in range(500):
            state, reward, ended, _, _ = self.env.step(self._action(state.tolist(), weights))
            total += reward
            if ended:
                break
        return np.array([total])

    @staticmethod
    def _action(state: list[float], w: list[float]) -> int:
        x, y, x_speed, y_speed, angle, spin, *legs = state
        wanted_angle = min(max(x * w[0] + x_speed * w[1], -w[2]), w[2])
        turn = (wanted_angle - angle) * w[4] - spin * w[5]
        lift = (w[3] * abs(x) - y) * w[6] - y_speed * w[7]
        if any(legs):
            turn, lift = w[8], -y_speed * w[9]
        if lift > max(abs(turn), w[10]):
            return 2
        return 3 if turn < -w[11] else 1 if turn > w[11] else 0


TASKS: dict[str, type[OutsideTask]] = {
    "pong-fixed": PongFixed,
    "reacher": Reacher,
    "hop": Hop,
    "pong": Pong,
    "slide": Slide,
    "swim": Swim,
    "lander": Lander,
}
