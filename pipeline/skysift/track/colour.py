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
# A box follows the area of its person's colours at this rate, and grows or shrinks by at most this in a second.
GROWTH_PER_S, MOST_GROWTH = 3.0, 1.8
MEAN_SHIFT_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 8, 0.5)


class ColourModel:
    def __init__(self, window: Window) -> None:
        self._weights = _weights(window)
        self._contrast, self._area = self._measures(window)

    def adapt(self, window: Window) -> None:
        """Only on a detection: fed its own guesses, the model would learn the ground."""
        self._weights += ADAPTION * (_weights(window) - self._weights)
        contrast, area = self._measures(window)
        self._contrast += ADAPTION * (contrast - self._contrast)
        self._area += ADAPTION * (area - self._area)

    def fits(self, window: Window) -> bool:
        return self._stands_out(self._likelihood(window), window.rectangle())

    def mean_shift(self, window: Window) -> tuple[np.ndarray, float] | None:
        """How far the person's colours are from the middle of the window, and how fast their size seems to grow.

        None if they are not in it.
        """
        likelihood, start = self._likelihood(window), window.rectangle()
        x, y, w, h = cv2.meanShift(likelihood, start, MEAN_SHIFT_STOP)[1]
        if not self._stands_out(likelihood, (x, y, w, h)):
            return None
        growth = (_area(likelihood, (x, y, w, h)) / max(self._area, 1e-3)) ** (GROWTH_PER_S / 2)
        return np.array([x - start[0], y - start[1]]), float(np.clip(growth, 1 / MOST_GROWTH, MOST_GROWTH))

    def _stands_out(self, likelihood: np.ndarray, rectangle: tuple[int, int, int, int]) -> bool:
        return _contrast(likelihood, rectangle) >= max(LEAST_LIKENESS * self._contrast, LEAST_CONTRAST)

    def _measures(self, window: Window) -> tuple[float, float]:
        likelihood, rectangle = self._likelihood(window), window.rectangle()
        return _contrast(likelihood, rectangle), _area(likelihood, rectangle)

    def _likelihood(self, window: Window) -> np.ndarray:
        return self._weights.take(window.colours)


def _weights(window: Window) -> np.ndarray:
    """For each colour, from 0 to 1, how much commoner it is on the person than in the whole window."""
    bins, (x, y, w, h) = window.colours, window.rectangle(0.8)
    person = np.bincount(bins[y : y + h, x : x + w].ravel(), minlength=512) / (w * h)
    around = np.bincount(bins.ravel(), minlength=512) / WINDOW_PX**2
    return (np.maximum(person - around, 0) / (person + around + 1e-3)).astype(np.float32)


def _area(likelihood: np.ndarray, rectangle: tuple[int, int, int, int]) -> float:
    """How much of the person's colours is in and round the box, beyond what the ground has."""
    x, y, w, h = rectangle
    round_it = likelihood[max(y - h // 3, 0) : y + h + h // 3, max(x - w // 3, 0) : x + w + w // 3]
    return max(cv2.mean(round_it)[0] - cv2.mean(likelihood)[0], 0) * round_it.size


def _contrast(likelihood: np.ndarray, rectangle: tuple[int, int, int, int]) -> float:
    x, y, w, h = rectangle
    return cv2.mean(likelihood[y : y + h, x : x + w])[0] - cv2.mean(likelihood)[0]
