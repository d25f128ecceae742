"""Procedural ground: grass, earth and rock under trees, with clutter. It tiles without a seam."""

import cv2
import numpy as np
from scipy import fft

from skysift_tools.sim.clutter import random_clutter
from skysift_tools.sim.render import View, paste, render

# BGR of lush ground, dry ground, bare ground and leaves.
LANDSCAPES = np.array(
    [
        [[58, 118, 82], [92, 150, 146], [108, 132, 156], [44, 96, 58]],  # meadow
        [[74, 116, 108], [118, 158, 174], [176, 178, 180], [50, 92, 72]],  # karst
        [[66, 92, 88], [78, 104, 132], [96, 106, 116], [42, 78, 60]],  # moor
        [[104, 146, 158], [132, 170, 196], [120, 146, 184], [62, 104, 88]],  # steppe
        [[70, 128, 112], [104, 142, 176], [98, 132, 190], [48, 112, 84]],  # red earth
    ],
    np.float32,
)
CLUTTER_PER_M2 = 0.03
CLUTTER_KINDS = 60


def terrain(rng: np.random.Generator, size: int, view: View) -> tuple[np.ndarray, np.ndarray]:
    """A square of ground seen from above, and a mask of where it is open to the sky."""

    def noise(grain_m: float, slope: float = 1.6) -> np.ndarray:
        """Unit-variance noise with detail from `grain_m` down."""
        per_m = np.hypot(*np.meshgrid(fft.rfftfreq(size), fft.fftfreq(size))).astype(np.float32) * view.px_per_m
        white = rng.standard_normal((size, size // 2 + 1, 2), np.float32).view(np.complex64)[..., 0]
        field = fft.irfft2(white * (1 + (per_m * grain_m) ** 2) ** (-slope / 2), (size, size))
        return (field - field.mean()) / field.std()

    def blend(under: np.ndarray, over: np.ndarray, share: np.ndarray) -> np.ndarray:
        return under + (over - under) * np.clip(share, 0, 1)[..., None]

    azimuth = np.radians(view.sun_azimuth_deg)
    sunward = np.array([-np.sin(azimuth), np.cos(azimuth)])  # rows, columns

    def from_sun(field: np.ndarray, distance_px: float) -> np.ndarray:
        return np.roll(field, tuple((-sunward * distance_px).round().astype(int)), (0, 1))

    lush, dry, bare, leaves = LANDSCAPES[rng.integers(len(LANDSCAPES))] * rng.uniform(0.96, 1.04, (4, 3)).astype("f4")
    tufts, relief = noise(0.5, 1.1), noise(1.2, 1.9)
    ground = blend(lush, dry, 0.5 + 0.4 * noise(14) + 0.12 * tufts)
    barren = noise(9, 1.5) + rng.uniform(-1.1, 0.7)
    ground = blend(ground, bare, 1.2 * barren)
    ground *= (1 + 0.06 * tufts + 0.16 * (relief - from_sun(relief, 2)))[..., None]

    # Scree: pale stones with hard shadows, which is what most false alarms on a mountain are made of.
    heights = noise(rng.uniform(0.4, 1.0), 3.0) + 0.15 * tufts + np.clip(barren, -2.5, 0.6) * 0.7 - 1.3
    stones = np.clip(4 * heights, 0, 1)
    ground *= (1 - (0.25 + 0.7 * view.sunshine) * from_sun(stones, 0.16 * view.px_per_m))[..., None]
    facets = 1 + 0.12 * relief + 0.35 * (heights - from_sun(heights, -2))
    ground = blend(ground, (bare * 0.7 + rng.uniform(30, 110)) * facets[..., None], stones)
    image = np.clip(ground, 0, 255).astype(np.uint8)

    sprites = [render(random_clutter(rng), view) for _ in range(CLUTTER_KINDS)]
    for x, y in rng.uniform(0, size, (round(CLUTTER_PER_M2 * (size / view.px_per_m) ** 2), 2)):
        sprite = sprites[rng.integers(CLUTTER_KINDS)]
        # Once more across each near edge, where the square meets its neighbour.
        for dx in (0, size if x < size / 2 else -size):
            for dy in (0, size if y < size / 2 else -size):
                paste(image, sprite, x + dx, y + dy)

    foliage = noise(0.7, 1.7)
    crowns = np.clip(6 * (noise(7, 3) + 0.16 * foliage - 1.15), 0, 1)
    shade = np.maximum(from_sun(crowns, 0.6 * view.px_per_m), from_sun(crowns, 1.2 * view.px_per_m))
    lit = leaves * (1 + 0.14 * foliage + 0.22 * (foliage - from_sun(foliage, 3)) + 0.06 * tufts)[..., None]
    ground = blend(image * (1 - 0.7 * view.sunshine * shade)[..., None], lit, crowns)
    return np.clip(ground, 0, 255).astype(np.uint8), cv2.compare(crowns + shade, np.zeros_like(shade), cv2.CMP_EQ)
