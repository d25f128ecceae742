"""Cut the blocks that every rival is given, and set saliency against the scout as a proposer."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from skysift import boxes
from skysift.infer.merge import propose
from skysift.infer.pyramid import Pyramid
from skysift.infer.verify import CANDIDATE_SCORE
from skysift.tile.plan import plan_tiles
from skysift_engines.backend import Backend
from skysift_tools.labels.folder import Labelled
from skysift_tools.train.crops import Crop
from skysift_tools.train.mining import sort_out

BLOCK_PX = 50
# Of each kind, from one photo.
MOST_BLOCKS = 15
# At a quarter size a person is a few pixels, which is what the spectral residual finds best.
SALIENCY_SHRINK = 4


@dataclass
class Blocks:
    held_out: bool
    pixels: list[np.ndarray] = field(default_factory=list)
    is_person: list[bool] = field(default_factory=list)
    # Of all the held-out people: those with a proposal's centre in their box.
    by_scout: list[bool] = field(default_factory=list)
    by_saliency: list[bool] = field(default_factory=list)

    def add(self, picture: Labelled, scout: Backend, rng: np.random.Generator) -> None:
        crop = Crop(*picture.load())
        pyramid = Pyramid(crop.pixels)
        found = propose(scout, pyramid, plan_tiles(pyramid.size), CANDIDATE_SCORE)["box"]
        right, _, wrong = sort_out(found, crop)
        for kind, is_person in ((right, True), (wrong, False)):
            for box in rng.permutation(kind)[:MOST_BLOCKS]:
                self.pixels.append(cv2.resize(pyramid.patch(box), (BLOCK_PX, BLOCK_PX), interpolation=cv2.INTER_AREA))
                self.is_person.append(is_person)
        if self.held_out:
            self.by_scout += _marked(crop.objects, boxes.centres(found))
            self.by_saliency += _marked(crop.objects, salient_points(crop.pixels, len(found)))


def salient_points(pixels: np.ndarray, count: int) -> np.ndarray:
    """The highest peaks of the spectral residual (Hou and Zhang, 2007), summed over the Lab channels."""
    size = [max(side // SALIENCY_SHRINK, 1) for side in pixels.shape[1::-1]]
    lab = cv2.cvtColor(cv2.resize(pixels, size, interpolation=cv2.INTER_AREA), cv2.COLOR_BGR2Lab)
    spectrum = np.fft.fft2(lab, axes=(0, 1))
    residual = spectrum / np.exp(cv2.blur(np.log(abs(spectrum) + 1), (3, 3)))
    saliency = cv2.GaussianBlur((abs(np.fft.ifft2(residual, axes=(0, 1))) ** 2).sum(2), (0, 0), 1.5)
    rows, columns = np.nonzero(saliency >= cv2.dilate(saliency, np.ones((5, 5), np.uint8)))
    best = np.argsort(-saliency[rows, columns])[:count]
    return (np.column_stack([columns[best], rows[best]]) + 0.5) * SALIENCY_SHRINK


def _marked(people: np.ndarray, points: np.ndarray) -> list[bool]:
    return (abs(points - boxes.centres(people)[:, None]) <= people[:, None, 2:] / 2).all(2).any(1).tolist()
