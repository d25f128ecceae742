"""Geometry on arrays of boxes, whose last axis is x, y, w, h."""

import numpy as np


def centres(boxes: np.ndarray) -> np.ndarray:
    return boxes[..., :2] + boxes[..., 2:] / 2


def areas(boxes: np.ndarray) -> np.ndarray:
    return boxes[..., 2] * boxes[..., 3]


def shared_areas(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """Broadcasts: pass `a[:, None]` for every pair."""
    sides = np.minimum(a[..., :2] + a[..., 2:], b[..., :2] + b[..., 2:]) - np.maximum(a[..., :2], b[..., :2])
    return np.maximum(sides[..., 0], 0) * np.maximum(sides[..., 1], 0)


def ious(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    shared = shared_areas(a, b)
    return shared / (areas(a) + areas(b) - shared)


def clipped(boxes: np.ndarray, size: tuple[int, int]) -> np.ndarray:
    low = np.clip(boxes[..., :2], 0, size)
    return np.concatenate([low, np.clip(boxes[..., :2] + boxes[..., 2:], 0, size) - low], -1)


def tenths(boxes: np.ndarray) -> np.ndarray:
    """As messages carry them: to a tenth of a pixel, with the far edges rounded so that they stay in the frame."""
    low = boxes[..., :2].round(1)
    return np.concatenate([low, ((boxes[..., :2] + boxes[..., 2:]).round(1) - low).round(1)], -1)


def rounded(box: np.ndarray) -> tuple[float, float, float, float]:
    x, y, w, h = tenths(box).tolist()
    return x, y, w, h


def near(points: np.ndarray, reaches: np.ndarray, others: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The pairs of a point and one of `others` within its reach. Only those in its band of columns are compared."""
    by_x = np.argsort(others[:, 0], kind="stable")
    first, last = others[by_x, 0].searchsorted([points[:, 0] - reaches, points[:, 0] + reaches])
    rows = np.arange(len(points)).repeat(last - first)
    columns = by_x[np.arange(len(rows)) + (last - np.cumsum(last - first))[rows]]
    close = np.hypot(*(points[rows] - others[columns]).T) <= reaches[rows]
    return rows[close], columns[close]
