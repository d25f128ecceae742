"""What each cell should say about a crop, and the cost of saying otherwise."""

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

from skysift_engines.networks import CELL_PX
from skysift_tools.train.crops import CROP_PX, PERSON_PX, SEEN_SHARE, UNSEEN_SHARE, Crop
from skysift_tools.train.network import boxes

# A person covers the cells within this share of their width and height from their centre...
CORE = 0.22
# ...and always the nearest cell, which may be half a diagonal away.
LEAST_CORE_PX = 0.72 * CELL_PX
# A box this good deserves a full score; a worse one, less. So the score also ranks boxes of one person.
FULL_SCORE_IOU = 0.7
# Beyond this many in a crop, each person counts for less. A town's crowds would drown out the lone figures.
CROWD = 4

_CENTRES = (np.arange(CROP_PX // CELL_PX) + 0.5) * CELL_PX


def targets(crop: Crop) -> np.ndarray:
    """Six maps: the cell's weight as a person, its weight as ground, and the box that it should give."""
    maps = np.zeros((6, len(_CENTRES), len(_CENTRES)), np.float32)
    maps[1], maps[4:] = 1, 1

    def ignore(x: float, y: float, w: float, h: float) -> None:
        inside_x, inside_y = (
            abs(_CENTRES - x - w / 2) < (w + CELL_PX) / 2,
            abs(_CENTRES - y - h / 2) < (h + CELL_PX) / 2,
        )
        maps[1][np.ix_(inside_y, inside_x)] = 0

    for region in crop.dont_care:
        ignore(*region)
    nearest = np.full(maps.shape[1:], np.inf)
    for person in crop.people:
        low, high = np.clip(person[:2], 0, CROP_PX), np.clip(person[:2] + person[2:], 0, CROP_PX)
        size = high - low
        seen = size.prod() / max(person[2:].prod(), 1e-6)
        if seen < UNSEEN_SHARE:
            continue
        if seen < SEEN_SHARE or size.max() < PERSON_PX[0]:
            ignore(*low, *size)
            continue
        if size.max() > PERSON_PX[1]:
            ignore(*(low + size * 0.3), *(size * 0.4))
            continue
        dx, dy = np.meshgrid(*(((low + high) / 2)[:, None] - _CENTRES))
        core = np.maximum(size * CORE, LEAST_CORE_PX)
        distance = np.hypot(dx / core[0], dy / core[1])
        maps[1] *= np.clip(distance - 1, 0, 1) ** 2
        own = (distance <= 1) & (distance < nearest)
        nearest[own] = distance[own]
        # A large person counts for more than a small one, but not in step with their area.
        maps[0][own] = max(own.sum(), 1) ** -0.5
        maps[2][own], maps[3][own], maps[4:, own] = dx[own], dy[own], size[:, None]
    maps[0] *= (CROWD / max(len(crop.people), CROWD)) ** 0.5
    return maps


def loss(raw: Tensor, maps: Tensor) -> tuple[Tensor, Tensor]:
    """A focal loss on the scores, and a generalised IoU loss on the boxes."""
    person, ground, truth = maps[:, 0], maps[:, 1], maps[:, 2:]
    guess = boxes(raw)
    lows = torch.stack([guess[:, :2] - guess[:, 2:] / 2, truth[:, :2] - truth[:, 2:] / 2])
    highs = torch.stack([guess[:, :2] + guess[:, 2:] / 2, truth[:, :2] + truth[:, 2:] / 2])
    shared = (highs.amin(0) - lows.amax(0)).clamp(min=0).prod(1)
    union = guess[:, 2:].prod(1) + truth[:, 2:].prod(1) - shared
    hull = (highs.amax(0) - lows.amin(0)).prod(1)
    iou = shared / union
    total = person.sum().clamp(min=1)

    wanted = (person > 0) * (0.5 + 0.5 * (iou.detach() / FULL_SCORE_IOU).clamp(max=1))
    wrong = (raw[:, 0].sigmoid() - wanted).square()
    score_loss = binary_cross_entropy_with_logits(raw[:, 0], wanted, reduction="none") * wrong * (person + ground)
    return score_loss.sum() / total, ((2 - iou - union / hull) * person).sum() / total
