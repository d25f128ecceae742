"""Crops of vehicles, in daylight and thermal."""

from dataclasses import replace

import cv2
import numpy as np

from skysift_tools.train.augment import blotches
from skysift_tools.train.crops import Crop, Crops
from skysift_tools.train.photos import Photo

# The labelled vehicles are all in towns, and a missing person's is not. So this share is moved onto wild ground.
WILD_SHARE = 0.35
# A rim of its own road stays round each vehicle. Patches of empty road stay too, so that the rim is no clue.
RIM_PX = 3
# Cars are most of the labels, so crops are cut round the other types more often.
TYPE_WORTH = np.array([1, 5, 10, 20, 2])


class VehicleCrops(Crops):
    SOURCE_SHARES = (0.55, 0.27, 0.14, 0.04)
    REAL_PX = (18, 105)
    GROUND_SCALES = (0.25, 1.3)
    # A box says nothing of how its vehicle lies in it, so it cannot be turned by any angle and stay tight.
    UPRIGHT_SHARE, QUARTER_TURN_SHARE = 0.65, 0.35

    def _worth(self, photo: Photo) -> np.ndarray:
        return TYPE_WORTH[list(photo.types)]

    def _furnish(self, crop: Crop, source: int) -> Crop:
        rng = self._rng
        if source > 1:
            return replace(crop, pixels=self._vary_ground(crop.pixels, False))
        if rng.random() > WILD_SHARE:
            return crop
        photos, chances = self._sources[2 if self._sources[2][0] else 3]
        wild = self._vary_ground(self._anywhere(photos[rng.choice(len(photos), p=chances)]).pixels, False)
        kept = blotches(rng, wild.shape, rng.uniform(15, 50), rng.uniform(0.1, 0.35))
        for x, y, w, h in np.concatenate([crop.objects, crop.dont_care]).round().astype(int).tolist():
            cv2.rectangle(kept, (x - RIM_PX, y - RIM_PX), (x + w + RIM_PX, y + h + RIM_PX), 1.0, cv2.FILLED)
        kept = cv2.GaussianBlur(kept, (0, 0), RIM_PX / 2)
        return replace(crop, pixels=cv2.blendLinear(crop.pixels, wild, kept, 1 - kept))

    def _film(self, pixels: np.ndarray, real: bool) -> np.ndarray:
        thermal = np.array_equal(pixels[..., 0], pixels[..., 2])
        return super()._film(255 - pixels if thermal and self._rng.random() < 0.5 else pixels, real)
