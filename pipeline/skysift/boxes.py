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


def rounded(box: np.ndarray) -> tuple[float, float, float, float]:
    """As messages carry it: to a tenth of a pixel, with the far edges rounded so that they stay in the frame."""
    x, y, w, h = box.tolist()
    left, top = round(x, 1), round(y, 1)
    return left, top, round(round(x + w, 1) - left, 1), round(round(y + h, 1) - top, 1)
