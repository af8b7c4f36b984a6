"""Intrinsic and hand-eye calibration, from images of a printed ChArUco board."""

from collections.abc import Sequence
from typing import Any, cast

import cv2
import numpy as np

from trialtree.core.frame import Image
from trialtree.core.spaces import Array
from trialtree.perception.blobs import NotSeenError
from trialtree.perception.camera import Intrinsics

SQUARES = (7, 5)
"""The board's columns and rows."""
MARKER_FRACTION = 0.75
"""A marker's side over a square's."""
MIN_CORNERS = 10
MIN_VIEWS = 6
MAX_REPROJECTION_ERROR = 1.5
"""Root mean square, in pixels."""
MAX_BOARD_SPREAD = 0.01
"""The standard deviation of the board's position over the views, in metres."""


def board_picture(square_px: int = 240) -> Image:
    """Draw the board for printing, as a grey image whose squares are `square_px` pixels wide."""
    width, height = np.multiply(SQUARES, square_px).tolist()
    return cast(Image, _board(1.0).generateImage((width, height)))


class BoardViews:
    """Collects one camera's views of the board, and calibrates the camera from them.

    Args:
        square: The side of one printed square, in metres.
    """

    def __init__(self, square: float) -> None:
        self._board = _board(square)
        self._points: list[Any] = []
        self._pixels: list[Any] = []

    def __len__(self) -> int:
        return len(self._points)

    def add(self, image: Image) -> bool:
        """Keep an image's view if enough of the board is in it, and return whether it was."""
        corners, ids, _, _ = cv2.aruco.CharucoDetector(self._board).detectBoard(image)
        if ids is None or len(ids) < MIN_CORNERS:
            return False
        self._points.append(np.asarray(self._board.getChessboardCorners())[np.ravel(ids)])
        self._pixels.append(np.reshape(corners, (-1, 2)))
        self.size = image.shape[1], image.shape[0]
        return True

    def intrinsics(self) -> Intrinsics:
        """Fit the focal length, the principal point and the radial distortion k1 and k2.

        Raises:
            NotSeenError: There are too few views, or no camera fits them.
        """
        intrinsics, _ = self._calibrate()
        return intrinsics

    def camera_on_flange(self, flanges: Sequence[Array]) -> Array:
        """Return the 4×4 transform from the camera's frame to the flange's, by Park's method.

        Args:
            flanges: For each view that was kept, the flange's 4×4 pose in the robot's base frame.

        Raises:
            NotSeenError: As `intrinsics`, or the views disagree on where the board is.
        """
        _, boards = self._calibrate()
        hands = np.array(flanges)
        rotation, translation = cv2.calibrateHandEye(
            R_gripper2base=list(hands[:, :3, :3]),
            t_gripper2base=list(hands[:, :3, 3]),
            R_target2cam=list(boards[:, :3, :3]),
            t_target2cam=list(boards[:, :3, 3]),
            method=cv2.CALIB_HAND_EYE_PARK,
        )
        camera = _transform(rotation, translation)
        # The board lay still, so every view must put it in the same place.
        spread = np.linalg.norm((hands @ camera @ boards)[:, :3, 3].std(axis=0))
        if not spread < MAX_BOARD_SPREAD:
            raise NotSeenError(
                f"the views disagree by {1000 * spread:.0f} mm on where the board is. "
                "Did it move, and is the size of its squares right?"
            )
        return camera

    def _calibrate(self) -> tuple[Intrinsics, Array]:
        """Return the intrinsics, and the board's pose in the camera's frame, (views, 4, 4)."""
        if len(self) < MIN_VIEWS:
            raise NotSeenError(f"the board was in {len(self)} pictures, and {MIN_VIEWS} are needed")
        flags = cv2.CALIB_FIX_ASPECT_RATIO | cv2.CALIB_FIX_K3 | cv2.CALIB_ZERO_TANGENT_DIST
        error, matrix, distortion, rotation_vectors, translations = cv2.calibrateCamera(
            self._points, self._pixels, self.size, np.eye(3), np.zeros(5), flags=flags
        )
        if not error < MAX_REPROJECTION_ERROR:
            raise NotSeenError(f"no lens fits to better than {error:.1f} px. Is the board flat?")
        (focal, _, u), (_, _, v), _ = np.round(matrix, 2).tolist()
        k1, k2, p1, p2, k3 = np.ravel(distortion).round(5).tolist()
        intrinsics = Intrinsics(
            size_px=self.size,
            focal_px=focal,
            centre_px=(u, v),
            distortion=(k1, k2, p1, p2, k3),
        )
        poses = [
            _transform(cv2.Rodrigues(rotation)[0], translation)
            for rotation, translation in zip(rotation_vectors, translations, strict=True)
        ]
        return intrinsics, np.array(poses)


def _board(square: float) -> cv2.aruco.CharucoBoard:
    markers = cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_4X4_50)
    return cv2.aruco.CharucoBoard(SQUARES, square, MARKER_FRACTION * square, markers)


def _transform(rotation: Any, translation: Any) -> Array:
    return np.vstack([np.column_stack([rotation, np.ravel(translation)]), (0, 0, 0, 1)])
