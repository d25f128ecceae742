"""Keep recent crops where the network is trained, and show them again: the ones that fool it, most often."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from skysift_tools.train.crops import CROP_PX, VIEW_PX, Crop

# A row's last value is its object's type, or one of these.
DONT_CARE, UNUSED = -1, -2
MOST_ROWS = 48
# A crop comes again in step with this power of its worst false alarm's score.
HARDNESS_POWER = 4


class Mix(NamedTuple):
    """The crops in a batch, and how many are kept."""

    fresh: int
    hard: int
    repeated: int
    kept: int


# A GPU trains on crops faster than its host can cut them.
MIXES = {"cpu": Mix(19, 5, 0, 10_000), "cuda": Mix(64, 32, 160, 60_000)}


def rows_of(crop: Crop) -> np.ndarray:
    """x, y, w, h and type. What is left over of a great crowd becomes one don't-care region."""
    types = np.concatenate([crop.types or np.zeros(len(crop.objects)), np.full(len(crop.dont_care), DONT_CARE)])
    rows = np.column_stack([np.concatenate([crop.objects, crop.dont_care]), types])
    if len(rows) > MOST_ROWS:
        rest = rows[MOST_ROWS - 1 :]
        low, high = rest[:, :2].min(0), (rest[:, :2] + rest[:, 2:4]).max(0)
        rows = np.vstack([rows[: MOST_ROWS - 1], [*low, *(high - low), DONT_CARE]])
    return np.vstack([rows, np.tile([0, 0, 0, 0, UNUSED], (MOST_ROWS - len(rows), 1))]).astype(np.float32)


class Replay:
    def __init__(self, mix: Mix, side_px: int, device: str) -> None:
        self._mix, self._added = mix, 0
        self._pixels = torch.empty((mix.kept, side_px, side_px, 3), dtype=torch.uint8, device=device)
        self._rows = torch.empty((mix.kept, MOST_ROWS, 5), device=device)
        self._hardness = torch.zeros(mix.kept, device=device)
        self._slots = torch.empty(0, dtype=torch.long)

    def batch(self, pixels: Tensor, rows: Tensor) -> tuple[Tensor, Tensor]:
        """Keep these fresh crops, and return them among older ones."""
        mix, device = self._mix, self._pixels.device
        fresh = torch.arange(self._added, self._added + len(pixels), device=device) % mix.kept
        self._pixels[fresh], self._rows[fresh] = (each.to(device, non_blocking=True) for each in (pixels, rows))
        self._added += len(pixels)
        held = min(self._added, mix.kept)
        hard = torch.multinomial(self._hardness[:held] ** HARDNESS_POWER + 1e-9, mix.hard, replacement=True)
        self._slots = torch.cat([fresh, hard, torch.randint(held, (mix.repeated,), device=device)])
        pixels, rows = self._views(self._slots)
        return _relit(pixels), rows

    def rate(self, hardness: Tensor) -> None:
        """Take the score of the worst false alarm in each crop of the last batch."""
        self._hardness[self._slots] = hardness

    def _views(self, slots: Tensor) -> tuple[Tensor, Tensor]:
        """Any part of each crop, mirrored or not, so that none is seen the same way twice."""
        device, side = slots.device, self._pixels.shape[1]
        view = side * VIEW_PX // CROP_PX
        corners = torch.randint(side - view + 1, (len(slots), 2), device=device)
        mirrored = torch.rand(len(slots), 1, device=device) < 0.5
        xs, ys = (corners[..., None] + torch.arange(view, device=device)).unbind(1)
        xs = torch.where(mirrored, xs.flip(1), xs)
        rows = self._rows[slots]
        rows[..., :2] -= corners[:, None] * (CROP_PX / side)
        rows[..., 0] = torch.where(mirrored, VIEW_PX - rows[..., 0] - rows[..., 2], rows[..., 0])
        return self._pixels[slots[:, None, None], ys[:, :, None], xs[:, None]], rows


def _relit(pixels: Tensor) -> Tensor:
    """A little more or less contrast, brightness and tint."""
    noise = torch.randn(len(pixels), 1, 1, 5, device=pixels.device)
    gain = (0.12 * noise[..., :1] + 0.025 * noise[..., 1:4]).exp()
    return torch.addcmul(120 * (1 - gain) + 8 * noise[..., 4:], pixels, gain).clamp_(0, 255)
