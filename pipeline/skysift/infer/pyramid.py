"""A frame at full, half and quarter size, and the pieces of it that the networks see."""

from math import ceil, floor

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
        self._pixels = pixels

    def tile(self, tile: Tile) -> np.ndarray:
        if tile.shrink >= 1:
            return self._part(int(tile.shrink), tile.x, tile.y, tile.width, tile.height)
        part = self._part(1, *(round(tile.shrink * px) for px in (tile.x, tile.y, tile.width, tile.height)))
        return cv2.resize(part, (tile.width, tile.height), interpolation=cv2.INTER_CUBIC)

    def patch(self, box: np.ndarray) -> np.ndarray:
        """The square round a candidate."""
        x, y, w, h = box.tolist()
        step = max(w, h) * PATCH_LENGTHS / PATCH_PX
        shrink = next((shrink for shrink in SHRINKS if step / shrink <= MOST_PATCH_SHRINK), SHRINKS[-1])
        # Boxes measure from a pixel's corner, and OpenCV from its centre.
        left, top = ((centre - step * (PATCH_PX - 1) / 2) / shrink - 0.5 for centre in (x + w / 2, y + h / 2))
        corner, side = (floor(left), floor(top)), ceil(PATCH_PX * step / shrink) + 2
        warp = np.array([[step / shrink, 0, left - corner[0]], [0, step / shrink, top - corner[1]]])
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        return cv2.warpAffine(self._part(shrink, *corner, side, side), warp, (PATCH_PX, PATCH_PX), flags=flags)

    def _part(self, shrink: int, x: int, y: int, width: int, height: int) -> np.ndarray:
        """Only what is looked at is shrunk. It is grey past the frame's edges."""
        left, top = max(x, 0), max(y, 0)
        part = self._pixels[top * shrink : max(y + height, 0) * shrink, left * shrink : max(x + width, 0) * shrink]
        if not part.size:
            return np.full((height, width, 3), MID_GREY, np.uint8)
        while shrink > 1:
            # An exact half is much the fastest resize, and keeps boxes exact.
            rows, columns = part.shape[:2]
            even = _padded(part, 0, 0, columns + columns % 2, rows + rows % 2)
            part, shrink = cv2.resize(even, None, None, 0.5, 0.5, cv2.INTER_AREA), shrink // 2
        return _padded(part, left - x, top - y, width, height)


def _padded(pixels: np.ndarray, left: int, top: int, width: int, height: int) -> np.ndarray:
    sides = top, height - top - pixels.shape[0], left, width - left - pixels.shape[1]
    return cv2.copyMakeBorder(pixels, *sides, cv2.BORDER_CONSTANT, value=MID_GREY) if any(sides) else pixels
