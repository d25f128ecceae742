"""Hold the training pictures in memory: labelled folders, empty terrain and cut-out people."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from skysift.capture.images import find_images, read_image
from skysift.errors import InputError
from skysift_engines.networks import VEHICLE_TYPES
from skysift_tools.labels.folder import Labelled, read_labelled, read_terrain
from skysift_tools.labels.split import split

# Of each folder, at once: about 40 photos of 12 megapixels.
ALBUM_BYTES = 2 * 10**9


class Photo:
    def __init__(
        self, pixels: np.ndarray, objects: np.ndarray, dont_care: np.ndarray, types: Sequence[int] = ()
    ) -> None:
        # Full, half and quarter size, so that shrinking does not alias.
        sizes = [(max(round(pixels.shape[1] / n), 1), max(round(pixels.shape[0] / n), 1)) for n in (2, 4)]
        self.levels = [pixels] + [cv2.resize(pixels, size, interpolation=cv2.INTER_AREA) for size in sizes]
        self.objects, self.dont_care, self.types = objects, dont_care, types


class Album:
    """The photos of one folder, or as many of them at a time as fit in memory."""

    def __init__(self, pictures: list[Labelled]) -> None:
        self._pictures = pictures
        self.photos: list[Photo] = []
        unread = self._fill(np.random.default_rng(0))
        # A bad picture is refused now, and not hours into the training.
        for picture in unread:
            picture.load()

    def __len__(self) -> int:
        return len(self._pictures)

    def turn(self, rng: np.random.Generator) -> None:
        """Hold other photos, if not all fit."""
        if len(self.photos) < len(self):
            self._fill(rng)

    def _fill(self, rng: np.random.Generator) -> Iterator[Labelled]:
        self.photos.clear()
        room = ALBUM_BYTES
        unread = (self._pictures[index] for index in rng.permutation(len(self)))
        for picture in unread:
            pixels, objects, dont_care = picture.load()
            self.photos.append(Photo(pixels, objects, dont_care, picture.types))
            room -= sum(level.nbytes for level in self.photos[-1].levels)
            if room <= 0:
                break
        return unread


@dataclass(frozen=True)
class Corpus:
    labelled: list[Album]
    terrain: list[Album]
    cutouts: list[np.ndarray]


def read_corpus(
    labelled: list[Path],
    terrain: Path | None,
    cutouts: Path | None,
    person_names: Collection[str] = (),
    vehicles: bool = False,
) -> Corpus:
    """The training side of each folder's split."""
    # All labels first, since they are quick to check.
    folders = [split(folder, read_labelled(folder, person_names, vehicles))[0] for folder in labelled]
    if vehicles and not any(each.objects for pictures in folders for each in pictures):
        raise InputError(f"the labels to train on have no {' or '.join(VEHICLE_TYPES)}")
    return Corpus(
        [Album(pictures) for pictures in folders],
        [Album(split(terrain, read_terrain(terrain))[0])] if terrain else [],
        _read_cutouts(cutouts) if cutouts else [],
    )


def _read_cutouts(folder: Path) -> list[np.ndarray]:
    """Standing people with an alpha channel."""
    cutouts = []
    for path in find_images(folder):
        cutouts.append(read_image(path, cv2.IMREAD_UNCHANGED))
        if cutouts[-1].shape[2:] != (4,):
            raise InputError(f"{path}: a cut-out needs an alpha channel")
    return cutouts
