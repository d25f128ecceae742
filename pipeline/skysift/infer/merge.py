"""Cluster the scout's cells into one box for each person, across tile seams and pyramid levels."""

from collections.abc import Callable

import cv2
import numpy as np

from skysift import boxes
from skysift.config import FAINT_SCORE, SHRINKS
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
CUT_WEIGHT = 0.6
VOTE_POWER = 4


def candidates(cells: np.ndarray, tile: Tile, size: tuple[int, int], floor: float) -> np.ndarray:
    """The boxes of a tile's cells that score `floor` or more, in a frame of `size`.

    Of the faintest cells, which are nearly all of them, only the peaks count.
    """
    peaks = cells[0] >= cv2.dilate(cells[0], np.ones((3, 3), np.uint8))
    rows, columns = np.nonzero((cells[0] >= floor) & (peaks | (cells[0] >= FAINT_SCORE)))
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


def merge(found: np.ndarray, min_score: float) -> tuple[np.ndarray, np.ndarray]:
    """The boxes and scores of the people among `found`, best first."""
    box, score, shrink = found["box"].astype(float), found["score"], found["shrink"]
    weight = score * np.where(found["cut"], CUT_WEIGHT, 1)
    leaders, cluster = _gather(
        box, np.flatnonzero(score >= min_score), weight, lambda a, b: boxes.ious(a, b) >= SAME_IOU
    )
    voting = cluster >= 0
    box, score, shrink, votes, cluster = (each[voting] for each in (box, score, shrink, weight**VOTE_POWER, cluster))

    merged = np.zeros((len(leaders), 4))
    np.add.at(merged, cluster, box * (votes / np.bincount(cluster, votes)[cluster])[:, None])
    # A person shows at every level that suits their size, and a chance pattern of stones at only one.
    by_level = np.zeros((len(leaders), len(SHRINKS)))
    np.maximum.at(by_level, (cluster, np.searchsorted(SHRINKS, shrink)), score)
    trust = np.interp(merged[:, 2:].max(1, keepdims=True) / SHRINKS, TRUST_PX, TRUST) + 1e-3 * by_level
    scores = FUSE * (trust * by_level).sum(1) / trust.sum(1) + (1 - FUSE) * by_level.max(1)

    # Last, a leg or a half seen past a seam gives way to the whole person.
    wanted = np.flatnonzero(scores >= min_score)
    kept, _ = _gather(merged, wanted, scores * np.where(found["cut"][leaders], CUT_WEIGHT, 1), _nested)
    kept = kept[np.argsort(-scores[kept], kind="stable")]
    return merged[kept], scores[kept]


def _nested(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return boxes.shared_areas(a, b) >= INSIDE_SHARE * np.minimum(boxes.areas(a), boxes.areas(b))


def _gather(
    box: np.ndarray, may_lead: np.ndarray, rank: np.ndarray, belong: Callable[[np.ndarray, np.ndarray], np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """The best box still free gathers the free boxes that `belong` with it, and so on.

    Returns the leaders, and each box's cluster or -1. Only boxes in the leader's band of columns are compared.
    """
    by_left = np.argsort(box[:, 0], kind="stable")
    lefts, tops, widest = box[by_left, 0], box[by_left, 1], box[:, 2].max(initial=0)
    bottoms = tops + box[by_left, 3]
    cluster = np.full(len(box), -1)
    leaders: list[int] = []
    for best in may_lead[np.argsort(-rank[may_lead], kind="stable")].tolist():
        if cluster[best] < 0:
            x, y, w, h = box[best].tolist()
            band = slice(*lefts.searchsorted([x - widest, x + w]))
            near = by_left[band][(tops[band] < y + h) & (bottoms[band] > y)]
            cluster[near[(cluster[near] < 0) & belong(box[near], box[best])]] = len(leaders)
            leaders.append(best)
    return np.array(leaders, int), cluster
