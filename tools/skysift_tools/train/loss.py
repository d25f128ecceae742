"""What each cell should say about a crop, and the cost of saying otherwise."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

from skysift_engines.networks import CELL_PX, VALUES
from skysift_tools.train.crops import OBJECT_PX, SEEN_SHARE, UNSEEN_SHARE, VIEW_PX
from skysift_tools.train.network import boxes
from skysift_tools.train.replay import DONT_CARE

# An object covers the cells within this share of its width and height from its centre...
CORE = 0.22
# ...and always the nearest cell, which may be half a diagonal away.
LEAST_CORE_PX = 0.72 * CELL_PX
# Of an object too large for this level, only this much of each side is excused. A part of it is a false alarm.
GIANT_CORE = 0.4
# A box this good deserves a full score; a worse one, less. So the score also ranks boxes of one object.
FULL_SCORE_IOU = 0.7
# Beyond this many in a crop, each counts for less. A town's crowds would drown out the lone figures.
CROWD = 4
BOX_WEIGHT, TYPE_WEIGHT, TEACHER_WEIGHT = 1.5, 0.6, 1.0
# Each type of vehicle counts by this power of its share of the batch, or all would be called cars.
TYPE_BALANCE = -0.5


class Targets(NamedTuple):
    """Maps with a value for each cell."""

    wanted: Tensor  # its weight as a part of an object
    ground: Tensor  # its weight as ground
    box: Tensor  # as `boxes` gives it
    type: Tensor


def targets(rows: Tensor) -> Targets:
    """`rows` are each crop's, as `rows_of` gives them."""
    types = rows[..., 4]
    low, high = rows[..., :2].clamp(0, VIEW_PX), (rows[..., :2] + rows[..., 2:4]).clamp(0, VIEW_PX)
    centre, size = (low + high) / 2, high - low
    seen, longest = size.prod(-1) / rows[..., 2:4].prod(-1).clamp(min=1e-6), size.amax(-1)
    plain = (types >= 0) & (seen >= SEEN_SHARE) & (longest >= OBJECT_PX[0])
    giant = plain & (longest > OBJECT_PX[1])
    asked = plain & ~giant
    excused = torch.where(types == DONT_CARE, seen > 0, (seen >= UNSEEN_SHARE) & ~asked)

    cells = (torch.arange(VIEW_PX // CELL_PX, device=rows.device) + 0.5) * CELL_PX
    offsets = centre[..., None] - cells
    reach = (size * torch.where(giant, GIANT_CORE, 1)[..., None] + CELL_PX) / 2
    across, down = ((offsets.abs() < reach[..., None]) & excused[..., None, None]).float().unbind(2)
    cared_for = down.mT @ across == 0

    squares = (offsets / (size * CORE).clamp(min=LEAST_CORE_PX)[..., None]).square()
    across, down = squares.masked_fill(~asked[..., None, None], torch.inf).unbind(2)
    nearest, owner = (down[..., None] + across[..., None, :]).flatten(2).min(1)
    own = (nearest <= 1).float()
    # A large object counts for more than a small one, but not in step with its area.
    area = torch.zeros_like(types).scatter_add_(1, owner, own).gather(1, owner)
    wanted = own * (area.clamp(min=1) * asked.sum(1, keepdim=True).clamp(min=CROWD) / CROWD).rsqrt()

    grid = cared_for.shape[1:]
    described = torch.cat([centre, size.clamp(min=1), types.clamp(min=0)[..., None]], 2).mT
    owned = described.take_along_dim(owner[:, None], 2).unflatten(2, grid)
    owned[:, 0] -= cells
    owned[:, 1] -= cells[:, None]
    ground = (nearest.sqrt() - 1).clamp(0, 1).square().unflatten(1, grid) * cared_for
    return Targets(wanted.unflatten(1, grid), ground, owned[:, :4], owned[:, 4].long())


def loss(raw: Tensor, truth: Targets, taught: Tensor | None) -> Tensor:
    """A focal loss on the scores, and a generalised IoU loss on the boxes. `taught` is a teacher's `raw`."""
    guess = boxes(raw)
    iou, box_loss = _fit(guess, truth.box)
    deserved = (truth.wanted > 0) * (0.5 + 0.5 * (iou.detach() / FULL_SCORE_IOU).clamp(max=1))
    focus = (raw[:, 0].sigmoid() - deserved).square() * (truth.wanted + truth.ground)
    cost = binary_cross_entropy_with_logits(raw[:, 0], deserved, reduction="none") * focus
    cost = cost + BOX_WEIGHT * box_loss * truth.wanted
    if types := raw.shape[1] - VALUES:
        counts = raw.new_ones(types).index_add_(0, truth.type.flatten(), truth.wanted.flatten())
        weights = (counts / counts.mean()) ** TYPE_BALANCE
        cost = cost + TYPE_WEIGHT * cross_entropy(raw[:, VALUES:], truth.type, weights, reduction="none") * truth.wanted
    if taught is not None:
        # The teacher also grades the ground, and speaks where the labels are silent.
        score = taught[:, 0].sigmoid()
        ours, its = (binary_cross_entropy_with_logits(each[:, 0], score, reduction="none") for each in (raw, taught))
        cost = cost + TEACHER_WEIGHT * (ours - its + _fit(guess, boxes(taught))[1] * score**3)
    return cost.sum() / truth.wanted.sum().clamp(min=1)


@torch.no_grad()
def worst_false_alarms(raw: Tensor, truth: Targets, taught: Tensor | None) -> Tensor:
    """Each crop's. Where a teacher too sees somebody, it is more likely the label that is missing."""
    excess = raw[:, 0].sigmoid() - (0 if taught is None else (taught[:, 0].sigmoid() - 0.5).relu() * 2)
    return (excess * (truth.ground == 1)).amax((1, 2)).relu()


def _fit(a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """The boxes' IoU, and their generalised IoU loss."""
    lows, highs = ([box[:, :2] + half * box[:, 2:] for box in (a, b)] for half in (-0.5, 0.5))
    shared = _area((torch.minimum(*highs) - torch.maximum(*lows)).relu())
    union = _area(a[:, 2:]) + _area(b[:, 2:]) - shared
    iou = shared / union
    return iou, 2 - iou - union / _area(torch.maximum(*highs) - torch.minimum(*lows))


def _area(sides: Tensor) -> Tensor:
    # The gradient of `prod` would make a GPU wait for its host.
    return sides[:, 0] * sides[:, 1]
