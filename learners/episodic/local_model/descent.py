"""Damped least-squares steps, for when constraints of unknown shape may be in the way."""

import numpy as np

from trialtree.core.spaces import Array

DAMPINGS = np.append(0, np.geomspace(1e-3, 100, 23))
"""The Levenberg-Marquardt dampings that are tried, as fractions of the Hessian's trace."""
PERTURBATIONS = 256
"""How many randomly perturbed steps are offered, to get around a constraint."""


def damped_steps(
    hessian: Array,
    gradient: Array,
    max_length: float,
    bounds: tuple[Array, Array],
    rng: np.random.Generator,
) -> Array:
    """Return steps that lower step·hessian·step + 2 step·gradient, a row each, best first.

    They are Levenberg-Marquardt steps, ever more damped, and perturbed ones that cost little.

    Args:
        hessian: (D, D), positive definite.
        gradient: (D,).
        max_length: Longer steps are left out.
        bounds: The lowest and the highest step in each dimension. Steps are clipped to them.
        rng: Draws the perturbations.
    """

    def decreases(steps: Array) -> Array:
        return np.asarray(-np.sum((steps @ hessian + 2 * gradient) * steps, axis=1))

    size = len(gradient)
    lower, upper = bounds
    dampings = np.trace(hessian) * DAMPINGS[:, None, None] * np.eye(size)
    # A dimension that presses on its bound stays there, and the others make up for it.
    free = np.where(gradient > 0, lower < 0, upper > 0)
    uncoupled = hessian * (np.outer(free, free) | np.eye(size, dtype=bool))
    damped = -np.linalg.solve(uncoupled + dampings, gradient * free)
    # Noise with the inverse Hessian as its covariance, scaled to use up a part of the decrease.
    chosen = damped[rng.integers(len(damped), size=PERTURBATIONS)]
    noise = rng.normal(size=(PERTURBATIONS, size)) @ np.linalg.inv(np.linalg.cholesky(hessian))
    budgets = np.maximum(decreases(chosen), 0) * rng.random(PERTURBATIONS) / size
    perturbed = chosen + np.sqrt(budgets)[:, None] * noise
    steps = np.clip(np.vstack([damped, perturbed]), lower, upper)
    steps = steps[(np.linalg.norm(steps, axis=1) <= max_length) & (decreases(steps) > 0)]
    return np.asarray(steps[np.argsort(-decreases(steps))])
