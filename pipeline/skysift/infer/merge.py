"""Cluster the scout's cells into one box for each person, across tile seams and pyramid levels."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np

from skysift import boxes
from skysift.config import FAINT_SCORE
from skysift.infer.pyramid import Pyramid
from skysift.levels import SEAM_PX
from skysift.messages import Tile
from skysift_engines.backend import Backend
from skysift_engines.networks import CELL_PX, FEATURES

CELL = np.dtype([("box", float, 4), ("score", float), ("cut", "?"), ("type", int)])
CANDIDATE = np.dtype([*CELL.descr, ("features", np.float32, FEATURES)])

# Boxes of one person overlap this much, or one lies this far inside the other.
SAME_IOU, INSIDE_SHARE = 0.45, 0.75
# The tile that saw the whole person should decide, so a box that may be cut short counts for this much.
CUT_WEIGHT = 0.6
# Cells vote on a box with this power of their scores, so that the faint ones round a person do not blur it.
VOTE_POWER = 4
# Cells that score this share of the least wanted score still vote.
CELL_SHARE = 0.5
# A small person is hard to tell from a speck. Between these scores, they get a look at twice the size.
SMALL_PX, CLOSER_PX = 24, 96
HINT_SCORE, PLAIN_SCORE = 0.08, 0.85
# Those looks may add this share to the pixels searched, beyond the first few.
CLOSER_SHARE, LEAST_CLOSER = 0.05, 3


def propose(scout: Backend, pyramid: Pyramid, tiles: Sequence[Tile], min_score: float) -> np.ndarray:
    """The CANDIDATEs in `tiles`. Some are nested in others."""
    floor = min_score * CELL_SHARE
    cells, cell_px = _search(scout, pyramid, tiles, min(floor, HINT_SCORE))
    # A thermal scout sees everything enlarged already.
    if cell_px == CELL_PX and (closer := _closer_looks(cells, tiles)):
        enlarged = _search(scout, pyramid, closer, floor)[0]
        cells = np.concatenate([cells, enlarged[~enlarged["cut"]]])
    cells = cells[cells["score"] >= floor]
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


def _search(scout: Backend, pyramid: Pyramid, tiles: Sequence[Tile], floor: float) -> tuple[np.ndarray, int]:
    """The cells from `floor`, and a cell's side."""
    maps = scout.run([pyramid.tile(tile)[None] for tile in tiles])
    cells = [_cells(each[0], tile, pyramid.size, floor) for each, tile in zip(maps, tiles, strict=True)]
    return np.concatenate(cells), tiles[0].width // maps[0].shape[3]


def _closer_looks(cells: np.ndarray, tiles: Sequence[Tile]) -> list[Tile]:
    """An enlarged tile round each of the best hints of a small person."""
    hints = cells[(cells["score"] >= HINT_SCORE) & (cells["box"][:, 2:].max(1) <= SMALL_PX)]
    side = CLOSER_PX
    most = LEAST_CLOSER + int(CLOSER_SHARE * sum(tile.width * tile.height for tile in tiles) / side**2)
    hints = hints[np.argsort(-hints["score"], kind="stable")[: 8 * most]]
    best = hints[_gather(hints["box"], np.arange(len(hints)), hints["score"], _one_person)[0]]
    centres = boxes.centres(best["box"][best["score"] < PLAIN_SCORE][:most])
    return [Tile(1 / 2, 2 * round(x - side / 4), 2 * round(y - side / 4), side, side) for x, y in centres.tolist()]


def _weights(found: np.ndarray) -> np.ndarray:
    return found["score"] * np.where(found["cut"], CUT_WEIGHT, 1)


def _cells(cells: np.ndarray, tile: Tile, size: tuple[int, int], floor: float) -> np.ndarray:
    """The boxes of a tile's cells that score `floor` or more, in a frame of `size`.

    Of the faintest cells, which are nearly all of them, only the peaks count.
    """
    peaks = cells[0] >= cv2.dilate(cells[0], np.ones((3, 3), np.uint8))
    rows, columns = np.nonzero((cells[0] >= floor) & (peaks | (cells[0] >= FAINT_SCORE)))
    score, dx, dy, w, h, *types = cells[:, rows, columns]
    cell_px = tile.width / cells.shape[2]
    local = np.stack([(columns + 0.5) * cell_px + dx - w / 2, (rows + 0.5) * cell_px + dy - h / 2, w, h], 1)
    corner, sides = np.array([tile.x, tile.y]), np.array([tile.width, tile.height])
    near_seam = (local[:, :2] < SEAM_PX) & (corner > 0)
    far_seam = (local[:, :2] + local[:, 2:] > sides - SEAM_PX) & ((corner + sides) * tile.shrink < size)
    local[:, :2] += corner

    found = np.empty(len(score), CELL)
    found["box"] = boxes.clipped(local * tile.shrink, size)
    found["score"], found["cut"] = score, (near_seam | far_seam).any(1)
    found["type"] = np.argmax(types, 0) if types else 0
    # What lies mostly in a tile's padding is not in the picture.
    return found[boxes.areas(found["box"]) > boxes.areas(local) * tile.shrink**2 / 3]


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
