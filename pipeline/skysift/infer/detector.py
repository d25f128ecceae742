"""Find the people in a frame's tiles."""

from collections.abc import Sequence
from pathlib import Path

import cv2
import numpy as np

from skysift import boxes
from skysift.errors import InputError
from skysift.infer.merge import candidates, merge
from skysift.messages import Detection, Tile
from skysift_engines.backend import BackendError
from skysift_engines.choice import open_backend
from skysift_engines.scout import SHIPPED_SCOUT

# Cells that score this share of the least wanted score still help to place a box and to score it.
CELL_SHARE = 0.5


def model_file(model: str, flag: str = "--model") -> Path:
    path = SHIPPED_SCOUT if model == "person" else Path(model)
    if not path.is_file():
        raise InputError(f"{flag} takes `person` or an ONNX file, and there is no file {model}")
    return path


class Detector:
    def __init__(self, model: str, backend: str, min_score: float) -> None:
        try:
            self._backend = open_backend(backend, model_file(model))
        except BackendError as error:
            raise InputError(str(error)) from error
        self.backend_name = self._backend.name
        self._min_score = min_score

    def step(self, pixels: np.ndarray, tiles: Sequence[Tile]) -> list[Detection]:
        """The detections in the frame's own pixels, best first."""
        size = pixels.shape[1], pixels.shape[0]
        levels = _pyramid(pixels, max(tile.shrink for tile in tiles))
        cells = self._backend.run([_cut(levels[tile.shrink], tile) for tile in tiles])
        floor = self._min_score * CELL_SHARE
        found = np.concatenate([candidates(each, tile, size, floor) for each, tile in zip(cells, tiles, strict=True)])
        return [
            Detection(boxes.rounded(box), round(float(score), 3), "person")
            for box, score in zip(*merge(found, self._min_score), strict=True)
        ]

    def close(self) -> None:
        self._backend.close()


def _pyramid(pixels: np.ndarray, top: int) -> dict[int, np.ndarray]:
    levels, shrink = {1: pixels}, 1
    while shrink < top:
        height, width = pixels.shape[:2]
        # An exact half is much the fastest resize, and keeps boxes exact.
        pixels = cv2.resize(
            _padded(pixels, width + width % 2, height + height % 2), None, None, 0.5, 0.5, cv2.INTER_AREA
        )
        shrink *= 2
        levels[shrink] = pixels
    return levels


def _cut(level: np.ndarray, tile: Tile) -> np.ndarray:
    return _padded(level[tile.y : tile.y + tile.height, tile.x : tile.x + tile.width], tile.width, tile.height)


def _padded(pixels: np.ndarray, width: int, height: int) -> np.ndarray:
    below, right = height - pixels.shape[0], width - pixels.shape[1]
    if below or right:
        # Mid-grey is what the scout's own padding stands for.
        return cv2.copyMakeBorder(pixels, 0, below, 0, right, cv2.BORDER_CONSTANT, value=(128, 128, 128))
    return pixels
