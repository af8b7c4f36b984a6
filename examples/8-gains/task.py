"""Tune a PID controller: an integer, a category, and a limit that only a trial can measure."""

from pathlib import Path

import numpy as np

from trialtree import (
    Box,
    Categorical,
    Integer,
    Limit,
    Minimize,
    Objective,
    Problem,
    Skill,
    Task,
    TaskSettings,
    node,
)

MAX_OVERSHOOT, GOOD_ERROR = 0.2, 0.135


def step_response(rng, kp, ki, kd, window, mode):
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


class StepTest(Skill):
    """Make one step with this trial's gains, and measure the response."""

    def run(self):
        self.trial.measurements |= step_response(self.context.rng, **self.trial.parameters)
        error, overshoot = (self.trial.measurements[name] for name in ("error", "overshoot"))
        self.trial.success = error < GOOD_ERROR and overshoot < MAX_OVERSHOOT


class Aim(Objective):
    error: Minimize = Minimize()


class Settings(TaskSettings):
    objective: Aim = Aim()


def problem(settings, rig, rng):
    modes = Categorical(["none", "clamp", "back-calculation"])
    return Problem(
        Box.between(kp=(1, 200), ki=(0, 200), kd=(0.1, 30), window=Integer(1, 10), mode=modes),
        start={"kp": 10, "ki": 5, "kd": 8, "window": 3, "mode": "none"},  # Slow, but safe.
        measurements=("error", "overshoot"),
        objective=settings.objective,
        constraints={"overshoot": Limit(max=MAX_OVERSHOOT)},
    )


task = Task(
    name="gains",
    summary="Tune a joint's PID controller without overshooting.",
    folder=Path(__file__).parent,
    roles={},
    settings=Settings,
    problem=problem,
    learners={"bayes-opt": {}},
    trials=60,
    provides={"StepTest": StepTest},
    tree=node(
        "Sequence",
        node("Propose", parameters="{gains}"),
        node("StepTest"),
        node("Score", objective="{objective}"),
        node("Update"),
    ),
)
