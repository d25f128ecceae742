"""Crops as a thermal camera gives them, white-hot or black-hot."""

import cv2
import numpy as np

from skysift_engines.networks import CELL_PX, THERMAL_CELL_PX
from skysift_tools.train.augment import GREY_FROM_BGR, degrade, recolour
from skysift_tools.train.crops import Crops

THERMAL_SCALE = THERMAL_CELL_PX / CELL_PX


def _grey(pixels: np.ndarray) -> np.ndarray:
    return cv2.cvtColor(cv2.cvtColor(pixels, cv2.COLOR_BGR2GRAY), cv2.COLOR_GRAY2BGR)


class ThermalCrops(Crops):
    """Drawn and labelled at a daylight crop's size, then shrunk as the cells are, so that the loss is the same.

    Terrain photos in grey stand in for wild ground, and rendered figures for people who sit and lie.
    """

    SOURCE_SHARES = (0.58, 0.3, 0.09, 0.03)
    REAL_PX = (24, 72)
    MOST_ENLARGED = (1.9, 3.0)
    GROUND_SCALES = (0.5, 2.8)
    # Enlarged and shrunk again, the crop should be as sharp as the photo.
    INTERPOLATION = cv2.INTER_CUBIC
    # A warm body glows past its outline, and labels take in the glow.
    BOX_MARGIN_PX = 1.5

    def _vary_ground(self, pixels: np.ndarray, peopled: bool) -> np.ndarray:
        return _grey(recolour(pixels, self._rng, 0.4 if peopled else 0.8))

    def _light(self, layers: np.ndarray, ground: np.ndarray, person: bool) -> None:
        rng = self._rng
        alpha, level = layers[..., 3], ground.mean()
        # Sun can heat the ground past a body, so a person may stand out either way.
        contrast = rng.uniform(0.35 if person else 0.1, 1) * (255 - level if rng.random() > level / 300 else -level)
        # Clothes and skin differ in heat where they differ in colour.
        pattern = layers[..., :3] @ GREY_FROM_BGR / 128 - alpha
        heat = alpha * (level + contrast) + pattern * contrast * rng.normal(0, 0.35)
        layers[..., :3] = np.clip(heat, 0, 255 * alpha)[..., None]
        # A thermal lens is soft.
        layers[..., :4] = cv2.GaussianBlur(np.ascontiguousarray(layers[..., :4]), (7, 7), rng.uniform(0.5, 1.7))
        # Only what has long been still has a shadow of cooler ground.
        layers[..., 4] *= 0.4 * (rng.random() < 0.15)

    def _film(self, pixels: np.ndarray, real: bool) -> np.ndarray:
        rng = self._rng
        pixels = cv2.resize(pixels, None, None, THERMAL_SCALE, THERMAL_SCALE, cv2.INTER_AREA)
        pixels = recolour(pixels, rng, 0.65 if real else 0.3)
        if rng.random() < 0.45:
            pixels = degrade(pixels, rng)
        return _grey(255 - pixels if rng.random() < 0.5 else pixels)
