"""Cluster the scout's cells into one box for each person, across tile seams and pyramid levels."""

import numpy as np

from skysift import boxes
from skysift.messages import Tile
from skysift_engines.scout import CELL_PX

CANDIDATE = np.dtype([("box", "f4", 4), ("score", "f4"), ("shrink", "i4"), ("cut", "?")])

# A box this near a seam may have been cut short by it.
SEAM_PX = 3
# Boxes of one person overlap this much, or one lies this far inside the other.
SAME_IOU, INSIDE_SHARE = 0.45, 0.75
# How far the scout's word counts, by a person's longest side in the pixels that it saw.
TRUST_PX, TRUST = (8, 20, 56, 100), (0.0, 1.0, 1.0, 0.0)
FUSE = 1.0


def candidates(cells: np.ndarray, tile: Tile, size: tuple[int, int], floor: float) -> np.ndarray:
    """The boxes of a tile's cells that score `floor` or more, in a frame of `size`."""
    rows, columns = np.nonzero(cells[0] >= floor)
    score, dx, dy, w, h = cells[:, rows, columns]
    local = np.stack([(columns + 0.5) * CELL_PX + dx - w / 2, (rows + 0.5) * CELL_PX + dy - h / 2, w, h], 1)
    corner, sides = np.array([tile.x, tile.y]), np.array([tile.width, tile.height])
    near_seam = (local[:, :2] < SEAM_PX) & (corner > 0)
    far_seam = (local[:, :2] + local[:, 2:] > sides - SEAM_PX) & ((corner + sides) * tile.shrink < size)
    local[:, :2] += corner

    found = np.empty(len(score), CANDIDATE)
    found["box"] = boxes.clipped(local * tile.shrink, size)
    found["score"], found["shrink"], found["cut"] = score, tile.shrink, (near_seam | far_seam).any(1)
    # What lies mostly in a tile's padding is not in the picture.
    return found[boxes.areas(found["box"]) > boxes.areas(local) * tile.shrink**2 / 3]


def merge(found: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Boxes and scores. The best candidate left gathers those that agree with it, and they vote."""
    found = found[np.argsort(found["box"][:, 0], kind="stable")]
    box, score, shrink = np.ascontiguousarray(found["box"]), found["score"], found["shrink"]
    area, lefts, widest = boxes.areas(box), box[:, 0].copy(), box[:, 2].max(initial=0)
    sides = box[:, 2:].max(1)
    rank = score * np.where(found["cut"], 0.6, 1) * (0.7 + 0.3 * np.interp(sides / shrink, TRUST_PX, TRUST))
    levels = np.array([1, 2, 4])
    free = np.ones(len(found), bool)
    merged, scores = [], []
    for best in np.argsort(-rank, kind="stable").tolist():
        if not free[best]:
            continue
        start, stop = np.searchsorted(lefts, [lefts[best] - widest, lefts[best] + box[best, 2]])
        near = start + np.flatnonzero(free[start:stop])
        shared = boxes.shared_areas(box[near], box[best])
        agree = shared >= SAME_IOU * (area[near] + area[best] - shared)
        free[near[agree | (shared >= INSIDE_SHARE * np.minimum(area[near], area[best]))]] = False
        voters = near[agree]
        weights = rank[voters] ** 4
        merged.append(weights @ box[voters] / weights.sum())
        trust = np.interp(merged[-1][2:].max() / levels, TRUST_PX, TRUST) + 1e-3 * (levels == shrink[best])
        by_level = ((shrink[voters] == levels[:, None]) * score[voters]).max(1)
        scores.append(FUSE * (trust @ by_level) / trust.sum() + (1 - FUSE) * by_level.max())
    return np.array(merged).reshape(-1, 4), np.array(scores)
