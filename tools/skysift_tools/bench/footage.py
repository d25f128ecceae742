"""The benchmark's video: a seeded pan with about five people in view, coded as a drone would code it."""

from collections import deque
from itertools import cycle, islice
from pathlib import Path

import cv2
import numpy as np

from skysift.capture.images import find_images, read_image
from skysift_tools.sim.flight import Flight, Plan

FPS, CROSSING_S, PEOPLE_IN_VIEW = 30, 4, 5
MOSAIC_SIDE, MOSAIC_PHOTO = 4, (1600, 1200)


def make_footage(video: Path, size: tuple[int, int], mbit_s: int, frames: int, terrain: Path | None) -> None:
    plan = Plan(size=size, fps=FPS, seconds=frames / FPS, people_in_view=PEOPLE_IN_VIEW, crossing_s=CROSSING_S)
    rate = f"{mbit_s}M"
    options = {"preset": "veryfast", "b": rate, "maxrate": rate, "bufsize": rate, "g": str(FPS), "sc_threshold": "0"}
    deque(Flight(plan, mosaic(find_images(terrain)) if terrain else None).film(video, options), maxlen=0)


def mosaic(photos: list[Path]) -> np.ndarray:
    order = np.random.default_rng(0).permutation(len(photos))
    chosen = islice(cycle(order), MOSAIC_SIDE**2)
    pictures = [cv2.resize(read_image(photos[i]), MOSAIC_PHOTO, interpolation=cv2.INTER_AREA) for i in chosen]
    return np.vstack([np.hstack(pictures[row::MOSAIC_SIDE]) for row in range(MOSAIC_SIDE)])
