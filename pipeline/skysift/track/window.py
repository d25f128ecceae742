"""Cut the picture round a person to one standard size, so that following them costs the same at any resolution."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

WINDOW_PX = 72
# The person's longest side in a window. The rest is room to move, and ground to tell them from.
PERSON_PX = 28


@dataclass(frozen=True)
class Window:
    pixels: np.ndarray
    frame_from_window: np.ndarray  # 2 x 2: turns a shift here into a shift in the frame
    sides: np.ndarray  # the person's width and height here, about the middle

    @cached_property
    def colours(self) -> np.ndarray:
        """Each pixel's, by number. Eight levels of each channel make 512."""
        return cv2.transform((self.pixels >> 5).astype(np.uint16), np.array([[64.0, 8, 1]]))

    def rectangle(self, share: float = 1.0) -> tuple[int, int, int, int]:
        """The middle `share` of the person's box, as x, y, w, h."""
        w, h = (max(2 * round(side * share / 2), 2) for side in self.sides.tolist())
        return (WINDOW_PX - w) // 2, (WINDOW_PX - h) // 2, w, h


def cut_window(pixels: np.ndarray, centre: np.ndarray, sides: np.ndarray, turn: np.ndarray) -> Window:
    """`turn` is the camera's turn and zoom since the person measured `sides`. The window undoes it."""
    scale = sides.max() / PERSON_PX
    linear = turn * scale
    warp = np.column_stack([linear, centre - 0.5 - linear.sum(1) * (WINDOW_PX - 1) / 2])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    cut = cv2.warpAffine(pixels, warp, (WINDOW_PX, WINDOW_PX), flags=flags, borderMode=cv2.BORDER_REPLICATE)
    return Window(cut, linear, sides / scale)
