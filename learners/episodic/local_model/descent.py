"""Steps down a quadratic cost, when limits of unknown shape may be in the way."""

import numpy as np

from trialtree.core.spaces import Array

DAMPINGS = np.append(0, np.geomspace(1e-3, 100, 23))
DETOURS = 256


def damped_steps(
    hessian: Array,
    gradient: Array,
    max_length: float,
    bounds: tuple[Array, Array],
    rng: np.random.Generator,
) -> Array:
    """Steps that lower step·hessian·step + 2 step·gradient, a row each, best first.

    They are Levenberg-Marquardt steps, ever more damped, and detours from them that cost little.

    Args:
        hessian: (D, D), positive definite.
        gradient: (D,).
        max_length: Longer steps are left out.
        bounds: The lowest and the highest step in each dimension. Steps are clipped to them.
        rng: Draws the detours.
    """

    def gains(steps: Array) -> Array:
        return np.asarray(-np.sum((steps @ hessian + 2 * gradient) * steps, axis=1))

    size = len(gradient)
    dampings = np.trace(hessian) * DAMPINGS[:, None, None] * np.eye(size)
    # A dimension that presses on its bound stays there, and the others make up for it.
    moving = np.where(gradient > 0, bounds[0] < 0, bounds[1] > 0)
    uncoupled = hessian * (np.outer(moving, moving) | np.eye(size, dtype=bool))
    straight = -np.linalg.solve(uncoupled + dampings, gradient * moving)
    chosen = straight[rng.integers(len(straight), size=DETOURS)]
    sideways = rng.normal(size=(DETOURS, size)) @ np.linalg.inv(np.linalg.cholesky(hessian))
    spent = np.maximum(gains(chosen), 0) * rng.random(DETOURS) / size
    steps = np.clip(np.vstack([straight, chosen + np.sqrt(spent)[:, None] * sideways]), *bounds)
    steps = steps[(np.linalg.norm(steps, axis=1) <= max_length) & (gains(steps) > 0)]
    return np.asarray(steps[np.argsort(-gains(steps))])
