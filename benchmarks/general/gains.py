"""Tuning a PID controller under a measured limit, with an integer and a category."""

import numpy as np

from trialtree.core.parameters import Categorical, Integer
from trialtree.core.spaces import Box
from trialtree.core.trial import Trial, TrialStatus
from trialtree.learners.learner import Proposer
from trialtree.learners.objective import Limit, Minimize, Objective
from trialtree.learners.problem import Problem

MAX_OVERSHOOT, GOOD_ERROR = 0.2, 0.135
MODES = ("none", "clamp", "back-calculation")
GAINS = Problem(
    Box.between(
        kp=(1, 200), ki=(0, 200), kd=(0.1, 30), window=Integer(1, 10), mode=Categorical(MODES)
    ),
    start={"kp": 10, "ki": 5, "kd": 8, "window": 3, "mode": "none"},
    measurements=("error", "overshoot"),
    objective=Objective.of(error=Minimize()),
    constraints={"overshoot": Limit(max=MAX_OVERSHOOT)},
)


def step_response(
    rng: np.random.Generator, kp: float, ki: float, kd: float, window: int, mode: str
) -> dict[str, float]:
    """The mean error and the overshoot of a loaded joint whose torque lags and saturates.

    Args:
        window: Over how many steps the speed is estimated.
        mode: How the integral is kept from winding up.
    """
    angle = speed = integral = torque = 0.0
    seen, angles, dt = [0.0] * 20, [], 0.01
    for noise in rng.normal(0, 0.002, 250).tolist():
        seen.append(angle + noise)
        error, rate = 1 - seen[-1], (seen[-1] - seen[-1 - window]) / (window * dt)
        wanted = kp * error + integral - kd * rate
        given = min(max(wanted, -15), 15)
        if mode != "clamp" or wanted == given:
            integral += dt * ki * error
        if mode == "back-calculation":
            integral += dt * 5 * (given - wanted)
        torque += (given - torque) * 0.3
        speed += dt * (torque - 0.5 * speed - 3)
        angle += dt * speed
        angles.append(angle)
    return {"error": float(np.abs(1 - np.array(angles)).mean()), "overshoot": max(*angles, 1) - 1}


def tune(learner: Proposer, trials: int, rng: np.random.Generator) -> list[Trial]:
    """Let a learner of `GAINS` make some trials."""
    made = []
    for number in range(1, trials + 1):
        gains = GAINS.space.label(learner.propose(np.empty(0), explore=True))
        measured = step_response(rng, **gains)
        success = measured["error"] < GOOD_ERROR and measured["overshoot"] < MAX_OVERSHOOT
        trial = Trial(number, TrialStatus.COMPLETED, -measured["error"], success, gains, measured)
        learner.update(trial)
        made.append(trial)
    return made
