"""Steps down a quadratic cost, when limits of unknown shape may be in the way."""

import numpy as np

from trialtree.core.spaces import Array

DAMPINGS = np.append(0, np.geomspace(1e-3, 100, 23))
DETOURS = 256


def damped_steps(hessian: Array, gradient: Array, reach: float, rng: np.random.Generator) -> Array:
    """Steps no longer than `reach` that lower step·hessian·step + 2 step·gradient, best first.

    They are Gauss-Newton steps, ever more damped, and detours from them that cost little.
    """

    def gains(steps: Array) -> Array:
        return np.asarray(-np.sum((steps @ hessian + 2 * gradient) * steps, axis=1))

    size = len(gradient)
    dampings = np.trace(hessian) * DAMPINGS[:, None, None] * np.eye(size)
    straight = -np.linalg.solve(hessian + dampings, gradient)
    chosen = straight[rng.integers(len(straight), size=DETOURS)]
    sideways = rng.normal(size=(DETOURS, size)) @ np.linalg.inv(np.linalg.cholesky(hessian))
    spent = np.maximum(gains(chosen), 0) * rng.random(DETOURS) / size
    steps = np.vstack([straight, chosen + np.sqrt(spent)[:, None] * sideways])
    steps = steps[(np.linalg.norm(steps, axis=1) <= reach) & (gains(steps) > 0)]
    return np.asarray(steps[np.argsort(-gains(steps))])
