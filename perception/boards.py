"""A lens, and a camera's place on a robot, from pictures of a printed ChArUco board."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, cast

import cv2
import numpy as np

from trialtree.core.frame import Image
from trialtree.core.spaces import Array
from trialtree.perception.blobs import NotSeenError

SQUARES = (7, 5)
MARKER_SHARE = 0.75
MIN_CORNERS, MIN_VIEWS = 10, 6
WORST_PIXELS, WORST_METRES = 1.5, 0.01


@dataclass(frozen=True)
class Lens:
    focal_px: float
    centre_px: tuple[float, float]
    distortion: list[float]


def board_picture(square_px: int = 240) -> Image:
    width, height = np.multiply(SQUARES, square_px).tolist()
    return cast(Image, _board(1.0).generateImage((width, height)))


class BoardViews:
    def __init__(self, square: float) -> None:
        """`square` is the side of one printed square, in metres."""
        self._board = _board(square)
        self._points: list[Any] = []
        self._pixels: list[Any] = []

    def __len__(self) -> int:
        return len(self._points)

    def add(self, image: Image) -> bool:
        """Whether enough of the board was in the picture."""
        corners, ids, _, _ = cv2.aruco.CharucoDetector(self._board).detectBoard(image)
        if ids is None or len(ids) < MIN_CORNERS:
            return False
        self._points.append(np.asarray(self._board.getChessboardCorners())[np.ravel(ids)])
        self._pixels.append(np.reshape(corners, (-1, 2)))
        self.size = image.shape[1], image.shape[0]
        return True

    def lens(self) -> Lens:
        return self._solve()[0]

    def camera_on_flange(self, flanges: Sequence[Array]) -> Array:
        """From the camera's frame to the flange's, given the flange's pose in each view."""
        boards, hands = self._solve()[1], np.array(flanges)
        parts = (list(poses[:, :3, part]) for poses in (hands, boards) for part in (slice(3), 3))
        rotations, shifts, board_rotations, board_shifts = parts
        camera = _pose(
            *cv2.calibrateHandEye(
                rotations, shifts, board_rotations, board_shifts, method=cv2.CALIB_HAND_EYE_PARK
            )
        )
        # The board lay still, so every view must put it in the same place.
        spread = np.linalg.norm((hands @ camera @ boards)[:, :3, 3].std(axis=0))
        if not spread < WORST_METRES:
            raise NotSeenError(
                f"the views disagree by {1000 * spread:.0f} mm on where the board is. "
                "Did it move, and is the size of its squares right?"
            )
        return camera

    def _solve(self) -> tuple[Lens, Array]:
        if len(self) < MIN_VIEWS:
            raise NotSeenError(f"the board was in {len(self)} pictures, and {MIN_VIEWS} are needed")
        flags = cv2.CALIB_FIX_ASPECT_RATIO | cv2.CALIB_FIX_K3 | cv2.CALIB_ZERO_TANGENT_DIST
        error, matrix, distortion, turns, shifts = cv2.calibrateCamera(
            self._points, self._pixels, self.size, np.eye(3), np.zeros(5), flags=flags
        )
        if not error < WORST_PIXELS:
            raise NotSeenError(f"no lens fits to better than {error:.1f} px. Is the board flat?")
        (focal, _, u), (_, _, v), _ = np.round(matrix, 2).tolist()
        poses = [_pose(cv2.Rodrigues(t)[0], shift) for t, shift in zip(turns, shifts, strict=True)]
        return Lens(focal, (u, v), np.ravel(distortion).round(5).tolist()), np.array(poses)


def _board(square: float) -> cv2.aruco.CharucoBoard:
    markers = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50)
    return cv2.aruco.CharucoBoard(SQUARES, square, MARKER_SHARE * square, markers)


def _pose(rotation: Any, shift: Any) -> Array:
    return np.vstack([np.column_stack([rotation, np.ravel(shift)]), (0, 0, 0, 1)])
