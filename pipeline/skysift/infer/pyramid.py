"""A frame at full, half and quarter size, and the pieces of it that the networks see."""

import cv2
import numpy as np

from skysift.config import SHRINKS
from skysift.messages import Tile
from skysift_engines.networks import PATCH_PX

# What the networks' own padding stands for.
MID_GREY = (128, 128, 128)
# A patch spans this many of its candidate's lengths: the ground and the shadow are evidence too.
PATCH_LENGTHS = 1.7
# Shrunk further than this in one step, a patch would alias.
MOST_PATCH_SHRINK = 1.6


class Pyramid:
    def __init__(self, pixels: np.ndarray) -> None:
        self.size = pixels.shape[1], pixels.shape[0]
        self._levels = {1: pixels}

    def tile(self, tile: Tile) -> np.ndarray:
        level = self._level(tile.shrink)
        return _padded(level[tile.y : tile.y + tile.height, tile.x : tile.x + tile.width], tile.width, tile.height)

    def patch(self, box: np.ndarray) -> np.ndarray:
        """The square round a candidate."""
        x, y, w, h = box.tolist()
        step = max(w, h) * PATCH_LENGTHS / PATCH_PX
        shrink = next((shrink for shrink in SHRINKS if step / shrink <= MOST_PATCH_SHRINK), SHRINKS[-1])
        # Boxes measure from a pixel's corner, and OpenCV from its centre.
        left, top = ((centre - step * (PATCH_PX - 1) / 2) / shrink - 0.5 for centre in (x + w / 2, y + h / 2))
        warp = np.array([[step / shrink, 0, left], [0, step / shrink, top]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(self._level(shrink), warp, (PATCH_PX, PATCH_PX), flags=flags, borderValue=MID_GREY)

    def _level(self, shrink: int) -> np.ndarray:
        if shrink not in self._levels:
            finer = self._level(shrink // 2)
            height, width = finer.shape[:2]
            # An exact half is much the fastest resize, and keeps boxes exact.
            even = _padded(finer, width + width % 2, height + height % 2)
            self._levels[shrink] = cv2.resize(even, None, None, 0.5, 0.5, cv2.INTER_AREA)
        return self._levels[shrink]


def _padded(pixels: np.ndarray, width: int, height: int) -> np.ndarray:
    below, right = height - pixels.shape[0], width - pixels.shape[1]
    if below or right:
        return cv2.copyMakeBorder(pixels, 0, below, 0, right, cv2.BORDER_CONSTANT, value=MID_GREY)
    return pixels
