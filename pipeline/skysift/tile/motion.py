"""Measure how the ground moved between two frames, by Lucas-Kanade on a small grey copy."""

from math import ceil

import cv2
import numpy as np

# The copy is halved until it is at most this wide.
WORKING_PX = 480
# One corner is followed in each cell of a grid, so that one busy tree cannot outvote the ground.
GRID_PX = 32
# A corner's strength is its smaller eigenvalue. Below this it is noise on water, snow or fog.
LEAST_CORNER = 2e-5
FLOW = {"winSize": (13, 13), "maxLevel": 4, "criteria": (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 12, 0.03)}
INLIER_PX = 1.0
# With fewer points than this in agreement, or a smaller share of them, the agreement may be chance.
LEAST_INLIERS, LEAST_INLIER_SHARE = 8, 0.25
# A homography from few points bends wildly away from them. They get a turn, a zoom and a shift instead.
LEAST_FOR_PERSPECTIVE = 30
MOST_ZOOM = 1.5


class CameraMotion:
    def __init__(self) -> None:
        self._previous: np.ndarray | None = None
        self._shape: tuple[int, ...] = ()

    def step(self, pixels: np.ndarray) -> np.ndarray | None:
        """The homography from the last frame's pixels to this one's, or None where it cannot be told."""
        grey, shrink = _small_grey(pixels)
        previous = self._previous if pixels.shape == self._shape else None
        self._previous, self._shape = grey, pixels.shape
        motion = None if previous is None else _fit(previous, grey)
        if motion is None:
            return None
        # OpenCV counts from a pixel's centre, and boxes from its corner.
        full_from_small = np.array([[shrink, 0, shrink / 2], [0, shrink, shrink / 2], [0, 0, 1]])
        return full_from_small @ motion @ np.linalg.inv(full_from_small)


def _small_grey(pixels: np.ndarray) -> tuple[np.ndarray, int]:
    """And how many times smaller it is."""
    (height, width), shrink = pixels.shape[:2], 1
    while max(height, width) > WORKING_PX * shrink and min(height, width) > 2 * GRID_PX * shrink:
        shrink *= 2
    if shrink == 1:
        return cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY), 1
    # Two rows stand for each of the copy's. Reading all of a 4K frame would take longer than the rest of the stage.
    rows = cv2.cvtColor(pixels[shrink // 4 : height // shrink * shrink : shrink // 2], cv2.COLOR_BGR2GRAY)
    twice = cv2.resize(rows[:, : width // shrink * shrink], (width // shrink * 2, len(rows)))
    return cv2.resize(twice, None, None, 0.5, 0.5, cv2.INTER_AREA), shrink


def _corners(grey: np.ndarray) -> np.ndarray:
    strength = cv2.cornerMinEigenVal(grey, 5)
    rows, columns = ceil(grey.shape[0] / GRID_PX), ceil(grey.shape[1] / GRID_PX)
    padded = np.zeros((rows * GRID_PX, columns * GRID_PX), np.float32)
    padded[: grey.shape[0], : grey.shape[1]] = strength
    cells = padded.reshape(rows, GRID_PX, columns, GRID_PX).swapaxes(1, 2).reshape(rows, columns, -1)
    row, column = np.nonzero(cells.max(2) >= LEAST_CORNER)
    y, x = np.divmod(cells.argmax(2)[row, column], GRID_PX)
    return np.column_stack([column * GRID_PX + x, row * GRID_PX + y]).astype(np.float32)


def _fit(previous: np.ndarray, grey: np.ndarray) -> np.ndarray | None:
    corners = _corners(previous)
    if len(corners) < LEAST_INLIERS:
        return None
    moved, found, _ = cv2.calcOpticalFlowPyrLK(previous, grey, corners, None, **FLOW)  # type: ignore[call-overload]
    before, after = corners[found[:, 0] == 1], moved[found[:, 0] == 1]
    if len(before) < LEAST_INLIERS:
        return None
    motion, inliers = cv2.findHomography(before, after, cv2.RANSAC, INLIER_PX, maxIters=400)
    if motion is None or inliers.sum() < LEAST_FOR_PERSPECTIVE:
        affine, inliers = cv2.estimateAffinePartial2D(before, after, ransacReprojThreshold=INLIER_PX)
        if affine is None:
            return None
        motion = np.vstack([affine, [0, 0, 1]])
    agreed = inliers.sum() >= max(LEAST_INLIERS, LEAST_INLIER_SHARE * len(before))
    return motion if agreed and MOST_ZOOM**-2 < np.linalg.det(motion[:2, :2]) < MOST_ZOOM**2 else None
