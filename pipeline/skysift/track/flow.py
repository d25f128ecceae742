"""Follow every person from one window to the next with pyramidal Lucas-Kanade, all in one call."""

from collections.abc import Sequence

import cv2
import numpy as np

from skysift.track.window import WINDOW_PX, Window

# Points across the middle of a box, as shares of its sides. Its rim is mostly ground.
GRID = np.stack(np.meshgrid(*[np.linspace(-0.25, 0.25, 4)] * 2), -1).reshape(-1, 2)
FLOW = {"winSize": (9, 9), "maxLevel": 2, "criteria": (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 10, 0.05)}
# A good point, followed back, returns to within this of its start, and its surroundings keep their grey levels.
RETURN_PX, MOST_CHANGE = 1.0, 28
LEAST_POINTS = 6


def flow_shifts(before: Sequence[Window], after: Sequence[Window]) -> list[np.ndarray | None]:
    """How far each person is from the middle of their new window, or None where flow lost them."""
    if not before:
        return []
    old, new = (cv2.cvtColor(np.vstack([w.pixels for w in side]), cv2.COLOR_BGR2GRAY) for side in (before, after))
    points = np.array([window.sides for window in before])[:, None] * GRID + (WINDOW_PX - 1) / 2
    points[..., 1] += WINDOW_PX * np.arange(len(before))[:, None]
    starts = points.reshape(-1, 2).astype(np.float32)

    ends, found, change = cv2.calcOpticalFlowPyrLK(old, new, starts, None, **FLOW)  # type: ignore[call-overload]
    returns, found_back, _ = cv2.calcOpticalFlowPyrLK(new, old, ends, None, **FLOW)  # type: ignore[call-overload]
    good = (found & found_back).ravel().astype(bool) & (change.ravel() < MOST_CHANGE)
    good &= np.linalg.norm(returns - starts, axis=1) < RETURN_PX
    counts = good.reshape(len(before), -1).sum(1)
    # The median of the good points, with the others sorted to the end.
    shifts = np.sort(np.where(good[:, None], ends - starts, np.inf).reshape(points.shape), 1)
    rows = np.arange(len(before))
    medians = (shifts[rows, (counts - 1) // 2] + shifts[rows, counts // 2]) / 2
    return [shift if count >= LEAST_POINTS else None for shift, count in zip(medians, counts, strict=True)]
