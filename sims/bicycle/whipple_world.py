"""The world `whipple`: the benchmark bicycle, with limits on its actuators' rates, and a delay."""

import math
from collections import deque
from typing import Annotated

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, PositiveFloat

from trialtree.core.constants import GRAVITY
from trialtree.core.errors import InputError
from trialtree.core.geometry import wrapped
from trialtree.core.spaces import Array
from trialtree.drivers.tasks.bicycle import BicycleSettings
from trialtree.sims.bicycle import whipple
from trialtree.sims.bicycle.model import RIDER_MASS, BicycleState
from trialtree.sims.bicycle.world import BicycleWorld, FieldSettings

MAX_STEER = math.pi / 4
"""Where the handlebar meets its stop, in radians. The linear equations mean little beyond it."""


class WhippleSettings(FieldSettings):
    """The settings of the world `bicycle`, and those of a real one's actuators and sensors."""

    max_steer_rate: PositiveFloat = 4.0
    """How fast the handlebar can turn, in rad/s."""
    max_shift_rate: PositiveFloat = 0.5
    """How fast the rider can move sideways, in m/s."""
    sensor_delay: Annotated[float, Field(ge=0, le=1)] = 0.05
    """How old the readings are, in seconds. It is rounded up to whole control periods."""


class WhippleWorld(BicycleWorld):
    """Whipple's benchmark bicycle, at a constant speed, with rate limits and a sensor delay."""

    Settings = WhippleSettings
    settings: WhippleSettings
    wheelbase = whipple.WHEELBASE

    def check_controls(self, bicycle: BicycleSettings) -> None:
        if bicycle.max_pedal:
            raise InputError("the world whipple rides at a constant speed: set max_pedal to 0")

    def begin_trial(self, rng: np.random.Generator) -> None:
        self._shift, self._shift_rate = np.zeros((2, self.lanes))
        self._earlier_states: deque[Array] = deque()
        super().begin_trial(rng)

    def reset(self, lanes: NDArray[np.intp]) -> None:
        super().reset(lanes)
        self._shift[lanes] = self._shift_rate[lanes] = 0
        for earlier in self._earlier_states:
            earlier[:, lanes] = self.state[:, lanes]
        self._dynamics: tuple[Array, Array] | None = None

    def step(self, controls: Array, dt: float) -> None:
        self._earlier_states.append(self.state.copy())
        # The 1e-6 absorbs rounding, as in 0.075 / 0.025.
        if len(self._earlier_states) > math.ceil(self.settings.sensor_delay / dt - 1e-6):
            self._earlier_states.popleft()
        super().step(controls, dt)

    def _sensed_state(self) -> Array:
        return self._earlier_states[0] if self._earlier_states else self.state

    def _advance(self, controls: Array, dt: float) -> BicycleState:
        now, speed = BicycleState(*self.state), self.settings.speed
        lean, steer, lean_rate, steer_rate = self._balance(now, controls, dt)
        heading = now.heading + whipple.yaw_change(speed * dt, now.steer, steer)
        mean_heading = (now.heading + heading) / 2
        x = now.x - speed * dt * np.sin(mean_heading)
        y = now.y + speed * dt * np.cos(mean_heading)
        return BicycleState(
            lean=lean,
            lean_rate=lean_rate,
            lean_acceleration=(lean_rate - now.lean_rate) / dt,
            steer=steer.clip(-MAX_STEER, MAX_STEER),
            steer_rate=steer_rate,
            speed=now.speed,
            x=x,
            y=y,
            heading=wrapped(heading),
            front_x=x - self.wheelbase * np.sin(heading),
            front_y=y + self.wheelbase * np.cos(heading),
        )

    def _balance(self, now: BicycleState, controls: Array, dt: float) -> Array:
        """The lean, the steering angle and their rates after `dt` seconds, of shape (4, lanes)."""
        torque, commanded_shift, _ = controls
        transitions, side_impulse_response = self._discretised(dt)
        mean_shift, shift_rate_change = self._move_rider(commanded_shift, dt)
        lean_arm, steer_arm = whipple.SIDE_FORCE_ARMS
        lean_torque = self._rider_mass * GRAVITY * mean_shift + lean_arm * self._wind
        steer_torque = torque + steer_arm * self._wind
        inputs = np.array(
            [now.lean, now.steer, now.lean_rate, now.steer_rate, lean_torque, steer_torque]
        )
        # A rider who starts to move one way pushes the bicycle the other.
        inputs[2:4] -= side_impulse_response * (self._rider_mass * shift_rate_change)
        free = np.einsum("ijl,jl->il", transitions, inputs)

        # The rate limit and the stops act as a further torque, so the frame feels them too.
        max_rate = self.settings.max_steer_rate
        lowest = np.maximum(-max_rate, (-MAX_STEER - now.steer) / dt)
        highest = np.minimum(max_rate, (MAX_STEER - now.steer) / dt)
        torque_response = transitions[:, 5]
        limiting_torque = (free[3].clip(lowest, highest) - free[3]) / torque_response[3]
        return np.asarray(free + torque_response * limiting_torque)

    def _move_rider(self, commanded_shift: Array, dt: float) -> tuple[Array, Array]:
        """Move toward the command. Returns the step's mean shift, and the change in its rate."""
        max_rate = self.settings.max_shift_rate
        rate = ((commanded_shift - self._shift) / dt).clip(-max_rate, max_rate)
        mean_shift, rate_change = self._shift + rate * dt / 2, rate - self._shift_rate
        self._shift, self._shift_rate = self._shift + rate * dt, rate
        return mean_shift, rate_change

    def _discretised(self, dt: float) -> tuple[Array, Array]:
        """Each lane's transition, (4, 6, lanes), and what 1 N s sideways adds to q', (2, lanes)."""
        if self._dynamics is None:
            masses, lane_masses = np.unique(self._rider_mass, return_inverse=True)
            models = [whipple.matrices(mass - RIDER_MASS) for mass in masses]
            transitions = [model.transition(self.settings.speed, dt) for model in models]
            responses = [np.linalg.solve(model.mass, whipple.SIDE_FORCE_ARMS) for model in models]
            self._dynamics = (
                np.stack(transitions, axis=-1).take(lane_masses, axis=-1),
                np.stack(responses, axis=-1).take(lane_masses, axis=-1),
            )
        return self._dynamics
