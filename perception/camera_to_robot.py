"""Camera-to-robot calibration from sightings of one point, such as the middle of a ball.

Either the camera is fixed and the arm carries the point (eye-to-hand), or the arm carries the
camera and the point lies still (eye-in-hand). Only the point's pixel is measured, never an
orientation, so an arm with five joints will do, and nothing has to be printed.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

from trialtree.core.frame import Image
from trialtree.core.spaces import Array
from trialtree.perception.blobs import NotSeenError
from trialtree.perception.camera import Intrinsics, scale_pixels

MIN_SIGHTINGS = 12
NOISE = 0.002
"""A sighting's expected error, as a fraction of the picture's width. Larger ones count for less."""
MAX_ERROR = 0.012
"""The median error above which the fit is refused, as a fraction of the picture's width."""
FOCAL_PRIOR, K1_PRIOR, ZERO_PRIOR = 0.7, 0.1, np.radians(3)
"""Standard deviations of the focal length's logarithm, the distortion, and a joint's zero."""
CREEP_PRIOR = 0.005
"""The standard deviation of a held object's slip over all the sightings, in metres."""


@dataclass(frozen=True)
class CameraFit:
    """The result of a calibration."""

    intrinsics: Intrinsics
    mount: Array
    """The 4×4 transform from the camera's frame to the bench's, or to the tool's if it is on it."""
    zero_offsets: Array
    """Radians to add to each joint's reading, shape (joints,)."""
    errors: Array
    """By how many metres each sighting misses, across the line of sight."""


def fit_camera(
    forward: Callable[[Array], Array],
    angles: Array,
    pixels: Array,
    size_px: tuple[int, int],
    *,
    on_tool: bool = False,
    lens: Intrinsics | None = None,
    uncertain_zeros: Sequence[int] = (),
) -> CameraFit:
    """Fit a camera's pose, focal length and radial distortion, by robust bundle adjustment.

    Where the point is, on the tool or on the bench, is fitted too.

    Args:
        forward: From joint angles (n, joints) to the tool's poses in the bench frame (n, 4, 4).
        angles: The measured joint angles of each sighting, in order, shape (n, joints).
        pixels: Where the point was seen, shape (n, 2).
        size_px: The picture's width and height.
        on_tool: Whether the arm carries the camera.
        lens: Intrinsics to keep, if they have been measured.
        uncertain_zeros: The indices of the joints whose zeros are to be fitted as well.

    Raises:
        NotSeenError: There are too few sightings, or no camera explains them.
    """
    if len(pixels) < MIN_SIGHTINGS:
        raise NotSeenError(f"it was seen {len(pixels)} times, and {MIN_SIGHTINGS} are needed")
    width, free = size_px[0], list(uncertain_zeros)
    if np.ptp(pixels, axis=0).min() < 0.05 * width:
        raise NotSeenError(
            "it hardly moved in the picture. Is something else of its colour in view, or is the "
            "camera too far away?"
        )
    middle = scale_pixels((0, 0), size_px).tolist()
    progress = np.linspace(-0.5, 0.5, len(pixels)) * (not on_tool)

    # x: the extrinsics (6), the point (3), log focal length, k1, the point's creep (3), the zeros.
    def unpack(x: Array) -> tuple[Intrinsics, Array, Array]:
        """The intrinsics, the zero offsets, and the points in the camera's frame."""
        zeros = np.zeros(angles.shape[1])
        zeros[free] = x[14:]
        tools = forward(angles + zeros)
        places = np.column_stack([x[6:9] + np.outer(progress, x[11:14]), np.ones(len(tools))])
        points = np.matvec(np.linalg.inv(tools) if on_tool else tools, places)
        intrinsics = lens or Intrinsics(
            size_px=size_px,
            focal_px=width * np.exp(x[9]),
            centre_px=middle,
            distortion=(x[10], 0, 0, 0, 0),
        )
        return intrinsics, zeros, Rotation.from_rotvec(x[:3]).apply(points[:, :3]) + x[3:6]

    def residuals(x: Array) -> Array:
        intrinsics, _, points = unpack(x)
        misses = (intrinsics.project(points) - pixels).ravel() / (NOISE * width)
        priors = x[9:] / [FOCAL_PRIOR, K1_PRIOR, *[CREEP_PRIOR] * 3, *[ZERO_PRIOR] * len(free)]
        return np.concatenate([misses, priors])

    # The point is first taken to be at the tool, or on the bench below where the tool has been.
    start = np.zeros(14 + len(free))
    if on_tool:
        start[6:8] = forward(angles)[:, :2, 3].mean(axis=0)
    guess, _, points = unpack(start)
    _, rotation, translation = cv2.solvePnP(
        points, pixels.astype(float), guess.matrix, None, flags=cv2.SOLVEPNP_SQPNP
    )
    start[:6] = np.ravel([rotation, translation])
    bounds = np.array([np.inf] * 9 + [2, 1] + [np.inf] * 3 + [0.5] * len(free))
    for loss in ("soft_l1", "cauchy"):  # The second ignores outliers, but needs a good start.
        start = least_squares(
            residuals, start, bounds=(-bounds, bounds), loss=loss, x_scale="jac", max_nfev=100
        ).x

    intrinsics, zeros, points = unpack(start)
    misses = np.linalg.norm(intrinsics.project(points) - pixels, axis=1)
    if not (np.median(misses) < MAX_ERROR * width and (points[:, 2] > 0).all()):
        raise NotSeenError(
            f"no camera explains the sightings to better than {np.median(misses):.0f} px. Did the "
            "object slip or the camera move, and is the arm's model right?"
        )
    extrinsics = np.eye(4)
    extrinsics[:3] = np.column_stack([Rotation.from_rotvec(start[:3]).as_matrix(), start[3:6]])
    errors = misses * points[:, 2] / intrinsics.focal_px
    return CameraFit(intrinsics, np.asarray(np.linalg.inv(extrinsics), float), zeros, errors)


def middle_of(mask: Image) -> Array | None:
    """Return the pixel in the middle of a mask's object, or None if the picture's edge cuts it.

    Fingers hide part of a ball, which shifts its centroid. So a circle is fitted to the outline,
    by RANSAC. Only a shape that follows no circle is given its centroid.
    """
    contours, _ = cv2.findContours(mask, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    outline = np.vstack(contours).reshape(-1, 2).astype(float)
    if outline.min() == 0 or (outline.max(axis=0) == np.subtract(mask.shape[::-1], 1)).any():
        return None
    # A circle satisfies 2 c·p + k = |p|², which is linear in its centre c and in k.
    rows, squares = np.column_stack([2 * outline, np.ones(len(outline))]), (outline**2).sum(axis=1)
    triples = np.random.default_rng(0).integers(len(outline), size=(200, 3))
    circles = (np.linalg.pinv(rows[triples]) @ squares[triples, None])[..., 0]
    radii = np.sqrt(np.maximum(circles[:, 2] + (circles[:, :2] ** 2).sum(axis=1), 0))
    beyond = np.linalg.norm(outline - circles[:, None, :2], axis=2) - radii[:, None]
    tolerance = 0.7 + 0.02 * radii[:, None]
    on_circle = np.abs(beyond) < tolerance
    # What is hidden can only take from the disc, and a straight edge is no arc.
    scores = on_circle.sum(axis=1) - 3 * (beyond > tolerance).sum(axis=1)
    scores[radii > np.ptp(outline, axis=0).max()] = 0
    best = on_circle[scores.argmax()]
    if scores.max() < 0.4 * len(outline):
        return np.asarray(cv2.findNonZero(mask).reshape(-1, 2).mean(axis=0))
    return np.asarray(np.linalg.lstsq(rows[best], squares[best])[0][:2])
