"""Cluster the scout's cells into one box for each person, across tile seams and pyramid levels."""

from collections.abc import Callable, Sequence

import numpy as np

from skysift import boxes
from skysift.infer.cells import CELL, scout_cells
from skysift.infer.pyramid import Pyramid
from skysift.messages import Tile
from skysift_engines.backend import Backend
from skysift_engines.networks import FEATURES

CANDIDATE = np.dtype([*CELL.descr, ("features", np.float32, FEATURES)])

# Boxes of one person overlap this much, or one lies this far inside the other.
SAME_IOU, INSIDE_SHARE = 0.45, 0.75
# The tile that saw the whole person should decide, so a box that may be cut short counts for this much.
CUT_WEIGHT = 0.6
# Cells vote on a box with this power of their scores, so that the faint ones round a person do not blur it.
VOTE_POWER = 4
# Cells that score this share of the least wanted score still vote.
CELL_SHARE = 0.5


def propose(scout: Backend, pyramid: Pyramid, tiles: Sequence[Tile], min_score: float) -> np.ndarray:
    """The CANDIDATEs in `tiles`. Some are nested in others."""
    cells = scout_cells(scout, pyramid, tiles, min_score * CELL_SHARE)
    box, weight = cells["box"], _weights(cells)
    leaders, cluster = _gather(
        box, np.flatnonzero(cells["score"] >= min_score), weight, lambda a, b: boxes.ious(a, b) >= SAME_IOU
    )
    voting = cluster >= 0
    box, votes, cluster = box[voting], weight[voting] ** VOTE_POWER, cluster[voting]
    found = np.zeros(len(leaders), CANDIDATE)
    found[["cut", "type"]] = cells[["cut", "type"]][leaders]
    np.add.at(found["box"], cluster, box * (votes / np.bincount(cluster, votes)[cluster])[:, None])
    np.maximum.at(found["score"], cluster, cells["score"][voting])
    return found


def distinct(found: np.ndarray) -> np.ndarray:
    """Best first. A leg, or a half seen past a seam, gives way to the whole person."""
    kept = found[_gather(found["box"], np.arange(len(found)), _weights(found), _one_person)[0]]
    return kept[np.argsort(-kept["score"], kind="stable")]


def _weights(found: np.ndarray) -> np.ndarray:
    return found["score"] * np.where(found["cut"], CUT_WEIGHT, 1)


def _one_person(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    inside = boxes.shared_areas(a, b) >= INSIDE_SHARE * np.minimum(boxes.areas(a), boxes.areas(b))
    return inside | (boxes.ious(a, b) >= SAME_IOU)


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
