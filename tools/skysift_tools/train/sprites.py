"""A stock of rendered people and clutter to paste into crops."""

import cv2
import numpy as np

from skysift_tools.sim.clutter import random_clutter
from skysift_tools.sim.figure import POSTURES, pose_figure, random_figure, random_stance
from skysift_tools.sim.render import Sprite, View, render

# stand, walk, sit, crouch, lie: the labelled photos already hold many who stand and walk.
POSTURE_SHARES = [0.16, 0.2, 0.2, 0.14, 0.3]
PX_PER_M = (12, 52)
# Some are too large for this level of the pyramid, to teach that an arm or a head is not a person.
GIANT_SHARE, GIANT_PX_PER_M = 0.04, (60, 100)
CUTOUT_SHARE = 0.22
STOCK = 400
# Drawing costs several times more than pasting, so each sprite serves about ten times, recoloured and turned.
RENEW_SHARE = 0.09


def log_uniform(rng: np.random.Generator, low: float, high: float) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def random_view(rng: np.random.Generator, px_per_m: float) -> View:
    tilt = rng.uniform(0, 30) if rng.random() < 0.55 else rng.uniform(30, 72)
    sunshine = rng.uniform(0, 0.15) if rng.random() < 0.4 else rng.uniform(0.45, 0.88)
    return View(px_per_m, tilt, rng.uniform(0, 360), rng.uniform(28, 80), sunshine)


class SpriteStock:
    def __init__(self, rng: np.random.Generator, cutouts: list[np.ndarray]) -> None:
        self._rng = rng
        self._cutouts = cutouts
        self._stock: dict[bool, list[Sprite]] = {True: [], False: []}

    def take(self, person: bool) -> Sprite:
        stock, rng = self._stock[person], self._rng
        if len(stock) < STOCK:
            stock.append(self._draw(person))
            return stock[-1]
        index = rng.integers(STOCK)
        if rng.random() < RENEW_SHARE:
            stock[index] = self._draw(person)
        layers = stock[index].layers
        if rng.random() < 0.35:
            layers = np.rot90(layers, int(rng.integers(4)))
        if rng.random() < 0.5:
            layers = layers[:, ::-1]
        return Sprite(layers, (0, 0))

    def _draw(self, person: bool) -> Sprite:
        rng = self._rng
        view = random_view(rng, log_uniform(rng, *(GIANT_PX_PER_M if rng.random() < GIANT_SHARE else PX_PER_M)))
        if not person:
            return render(random_clutter(rng), view)
        if self._cutouts and rng.random() < CUTOUT_SHARE:
            return self._cutout(view)
        stance = random_stance(rng, POSTURES[rng.choice(len(POSTURES), p=POSTURE_SHARES)])
        return render(pose_figure(random_figure(rng), stance, rng.uniform(0, 360)), view)

    def _cutout(self, view: View) -> Sprite:
        """A photographed person, laid on the ground at any angle or stood up and foreshortened."""
        rng = self._rng
        cutout = self._cutouts[rng.integers(len(self._cutouts))].astype(np.float32)
        # The rim of a cut-out still holds its old background.
        cutout[..., 3] = cv2.erode(cutout[..., 3], np.ones((2, 2), np.uint8)) / 255
        cutout[..., :3] *= cutout[..., 3:]
        lying = rng.random() < 0.5
        scale = 1.7 * view.px_per_m / cutout.shape[0]
        squash = rng.uniform(0.8, 1) if lying else rng.uniform(0.55, 1)
        body = cv2.resize(
            cutout, None, fx=scale * rng.uniform(1, 1.25), fy=scale * squash, interpolation=cv2.INTER_AREA
        )
        height, width = body.shape[:2]
        side = 2 * max(height, width) + 6

        def placed(pivot: tuple[float, float], angle_deg: float, offset: np.ndarray) -> np.ndarray:
            turn = cv2.getRotationMatrix2D(pivot, angle_deg, 1)
            turn[:, 2] += side / 2 - np.array(pivot) + offset
            return cv2.warpAffine(body, turn, (side, side))

        pivot = (width / 2, height / 2 if lying else height - 1.0)
        angle = rng.uniform(0, 360) if lying else rng.normal(0, 7)
        figure = placed(pivot, angle, np.zeros(2))
        cast = placed(pivot, angle if lying else view.sun_azimuth_deg, rng.normal(0, 0.08 * view.px_per_m * lying, 2))
        shadow = cv2.GaussianBlur(cast[..., 3], (0, 0), 0.8) * (0.15 * lying + 0.8 * view.sunshine)
        x, y, w, h = cv2.boundingRect((figure[..., 3] + shadow > 0.02).view(np.uint8))
        return Sprite(np.dstack([figure, shadow])[y : y + h, x : x + w], (0, 0))
