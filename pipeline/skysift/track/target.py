"""One thing being followed, which may or may not yet be confirmed as a person."""

import numpy as np

from skysift import boxes
from skysift.config import LIKELY_SCORE
from skysift.track.colour import ColourModel
from skysift.track.window import Window, cut_window

# A look adds to the evidence what its score is above this, and a miss takes away. It is above LIKELY_SCORE, because
# a stone is looked at dozens of times, from every side, and needs only one lucky run.
SURE_SCORE = 0.62
CONFIRMING_EVIDENCE, CONFIRMING_LOOKS = 0.6, 3
MISS_EVIDENCE = -0.2
# Looks closer together than this see nearly the same picture, so they count for less.
FRESH_LOOK_S = 0.1
# How far a sure detection pulls the box's centre, and its sides, from where flow put them.
CENTRE_GAIN, SIDES_GAIN = 0.7, 0.45
# Speed and score are means over about this long.
MEMORY_S = 0.4

_NO_TURN = np.eye(2)


class Target:
    def __init__(self, pixels: np.ndarray, time_s: float, box: np.ndarray, score: float) -> None:
        self.id: int | None = None
        self.centre, self.sides = boxes.centres(box), box[2:]
        self.score = score
        self.detected_s = time_s
        self.followed = True  # flow, colour or a detection found it in this frame
        self.window = cut_window(pixels, self.centre, self.sides, _NO_TURN)
        self._colours = ColourModel(self.window)
        self._velocity = np.zeros(2)  # over the ground, in pixels a second
        self._standing_still = self.centre  # where it would be now if only the camera had moved
        self._looks, self._evidence = 1, max(score - SURE_SCORE, 0)

    @property
    def box(self) -> np.ndarray:
        return np.concatenate([self.centre - self.sides / 2, self.sides])

    @property
    def convincing(self) -> bool:
        return self._looks >= CONFIRMING_LOOKS and self._evidence >= CONFIRMING_EVIDENCE

    def predict(self, pixels: np.ndarray, motion: np.ndarray, step_s: float) -> Window:
        """Move with the camera and at its own speed. Returns the window in which to look for it."""
        x, y, depth = motion @ (*self.centre, 1)
        # A point coasting far outside the frame can cross the homography's horizon.
        depth = max(depth, 0.5)
        self._standing_still = np.array([x, y]) / depth
        turn = (motion[:2, :2] - np.outer(self._standing_still, motion[2, :2])) / depth
        self._velocity = turn @ self._velocity
        self.centre = self._standing_still + self._velocity * step_s
        window = cut_window(pixels, self.centre, self.sides, turn)
        self.sides = np.maximum(self.sides * abs(turn[0, 0] * turn[1, 1] - turn[0, 1] * turn[1, 0]) ** 0.5, 1)
        return window

    def follow(self, window: Window, flow_shift: np.ndarray | None) -> None:
        """Take flow's word if it has one, else mean-shift's. Once lost, flow would only follow the cover."""
        shift = flow_shift if self.followed and flow_shift is not None else self._colours.mean_shift(window)
        self.followed = shift is not None
        if shift is not None:
            self.centre = self.centre + window.frame_from_window @ shift

    def detected(self, pixels: np.ndarray, time_s: float, step_s: float, box: np.ndarray, score: float) -> None:
        trust = min(score / LIKELY_SCORE, 1)
        lost_s = 0 if self.followed else time_s - self.detected_s
        correction = (boxes.centres(box) - self.centre) * (1 if lost_s else CENTRE_GAIN * trust)
        self.centre = self.centre + correction
        if lost_s > step_s:
            # That error grew over the whole gap, and is no measure of this step's speed.
            self._standing_still = self._standing_still + correction * (1 - step_s / lost_s)
        self.sides = self.sides + SIDES_GAIN * trust * (box[2:] - self.sides)
        self.detected_s, self.followed = time_s, True
        self._looks += 1
        self._settle(pixels, step_s, score, score - SURE_SCORE)
        self._colours.adapt(self.window)

    def missed(self, pixels: np.ndarray, step_s: float) -> None:
        self._settle(pixels, step_s, 0, MISS_EVIDENCE)
        # Flow holds as well to the bush that a person walked behind. Their colours tell the difference.
        self.followed = self.followed and self._colours.fits(self.window)

    def _settle(self, pixels: np.ndarray, step_s: float, score: float, evidence: float) -> None:
        self.window = cut_window(pixels, self.centre, self.sides, _NO_TURN)
        self._evidence = max(self._evidence + evidence * min(step_s / FRESH_LOOK_S, 1) ** 0.5, 0)
        # A young target has no past to average over.
        gain = max(step_s / (step_s + MEMORY_S), 1 / (self._looks + 1))
        self.score += gain * (score - self.score)
        if score:
            self._velocity = self._velocity + gain * ((self.centre - self._standing_still) / step_s - self._velocity)
