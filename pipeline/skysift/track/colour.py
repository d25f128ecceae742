"""A person's colours against the ground round them, and mean-shift towards those colours."""

import cv2
import numpy as np

from skysift.track.window import WINDOW_PX, Window

# The share of the model that each new look replaces.
ADAPTION = 0.15
# The person is there while their box stands out at least this share as much as when they were detected...
LEAST_LIKENESS = 0.5
# ...provided that it ever stood out: by this much, where 1 is all their colours and none round about.
LEAST_CONTRAST = 0.05
MEAN_SHIFT_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.5)


class ColourModel:
    def __init__(self, window: Window) -> None:
        self._weights = _weights(window)
        self._contrast = _contrast(self._likelihood(window), window.rectangle())

    def adapt(self, window: Window) -> None:
        """Only on a detection: fed its own guesses, the model would learn the ground."""
        self._weights += ADAPTION * (_weights(window) - self._weights)
        self._contrast += ADAPTION * (_contrast(self._likelihood(window), window.rectangle()) - self._contrast)

    def fits(self, window: Window) -> bool:
        return self._stands_out(self._likelihood(window), window.rectangle())

    def mean_shift(self, window: Window) -> np.ndarray | None:
        """How far the person's colours are from the middle of the window, or None if they are not in it."""
        likelihood, start = self._likelihood(window), window.rectangle()
        x, y, w, h = cv2.meanShift(likelihood, start, MEAN_SHIFT_STOP)[1]
        return np.array([x - start[0], y - start[1]]) if self._stands_out(likelihood, (x, y, w, h)) else None

    def _stands_out(self, likelihood: np.ndarray, rectangle: tuple[int, int, int, int]) -> bool:
        return _contrast(likelihood, rectangle) >= max(LEAST_LIKENESS * self._contrast, LEAST_CONTRAST)

    def _likelihood(self, window: Window) -> np.ndarray:
        return self._weights.take(_bins(window))


def _bins(window: Window) -> np.ndarray:
    """Eight levels of each channel make 512 colours."""
    coarse = (window.pixels >> 5).astype(np.uint16)
    return coarse[..., 0] << 6 | coarse[..., 1] << 3 | coarse[..., 2]


def _weights(window: Window) -> np.ndarray:
    """For each colour, from 0 to 1, how much commoner it is on the person than in the whole window."""
    bins, (x, y, w, h) = _bins(window), window.rectangle(0.8)
    person = np.bincount(bins[y : y + h, x : x + w].ravel(), minlength=512) / (w * h)
    around = np.bincount(bins.ravel(), minlength=512) / WINDOW_PX**2
    return (np.maximum(person - around, 0) / (person + around + 1e-3)).astype(np.float32)


def _contrast(likelihood: np.ndarray, rectangle: tuple[int, int, int, int]) -> float:
    x, y, w, h = rectangle
    return cv2.mean(likelihood[y : y + h, x : x + w])[0] - cv2.mean(likelihood)[0]
