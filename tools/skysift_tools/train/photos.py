"""Read the training pictures: COCO folders, empty terrain and cut-out people."""

from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import cv2
import msgspec
import numpy as np

from skysift.capture.images import find_images, read_image
from skysift.errors import InputError

# One group in this many is kept out of training, to choose thresholds on.
HELD_OUT_EVERY = 10


@dataclass(frozen=True)
class Photo:
    levels: list[np.ndarray]  # full, half and quarter size, so that shrinking does not alias
    people: np.ndarray  # rows of x, y, w, h
    dont_care: np.ndarray
    group: str  # photos of one flight are near copies, so they share a side of the split


_Place = Annotated[float, msgspec.Meta(ge=-1e6, le=1e6)]
_Side = Annotated[float, msgspec.Meta(ge=0, le=1e6)]


class _Image(msgspec.Struct):
    id: int
    file_name: str
    group: str | None = None


class _Annotation(msgspec.Struct):
    image_id: int
    category_id: int
    bbox: tuple[_Place, _Place, _Side, _Side]
    iscrowd: int = 0


class _Category(msgspec.Struct):
    id: int
    name: str


class _Coco(msgspec.Struct):
    images: list[_Image]
    annotations: list[_Annotation]
    categories: list[_Category]


def read_labelled(folder: Path) -> list[Photo]:
    """A folder with images/ and a COCO labels.json, in which `iscrowd` marks a don't-care region."""
    path = folder / "labels.json"
    try:
        coco = msgspec.json.decode(path.read_text("utf-8-sig"), type=_Coco, strict=False)
    except (OSError, ValueError) as error:
        raise InputError.about(path, error) from error
    person = {category.id for category in coco.categories if category.name.strip().lower() == "person"}
    if not person:
        raise InputError(f'{path}: no category is named "person"')
    boxes: dict[int, tuple[list, list]] = {image.id: ([], []) for image in coco.images}
    for label in coco.annotations:
        if label.image_id not in boxes:
            raise InputError(f"{path}: a box belongs to image {label.image_id}, which is not listed")
        if label.iscrowd or label.category_id in person:
            boxes[label.image_id][bool(label.iscrowd)].append(label.bbox)
    return [
        make_photo(read_image(folder / "images" / image.file_name), image.group or image.file_name, *boxes[image.id])
        for image in coco.images
    ]


def read_terrain(folder: Path) -> list[Photo]:
    """Photos with nobody in them, named SITE_anything."""
    return [make_photo(read_image(path), path.name.split("_")[0], [], []) for path in find_images(folder)]


def read_cutouts(folder: Path) -> list[np.ndarray]:
    """Standing people with an alpha channel."""
    cutouts = []
    for path in find_images(folder):
        cutouts.append(read_image(path, cv2.IMREAD_UNCHANGED))
        if cutouts[-1].shape[2:] != (4,):
            raise InputError(f"{path}: a cut-out needs an alpha channel")
    return cutouts


def make_photo(pixels: np.ndarray, group: str, people: list, dont_care: list) -> Photo:
    levels = [pixels] + [cv2.resize(pixels, None, fx=f, fy=f, interpolation=cv2.INTER_AREA) for f in (0.5, 0.25)]
    return Photo(levels, np.array(people, float).reshape(-1, 4), np.array(dont_care, float).reshape(-1, 4), group)


def split(photos: list[Photo]) -> tuple[list[Photo], list[Photo]]:
    """Those to train on and those held out, by group. A single group is all trained on."""
    sizes = Counter(photo.group for photo in photos)
    # Smallest first, so that a set of few groups gives up few photos.
    groups = sorted(sizes, key=lambda group: (sizes[group], group))
    held = set(groups[::HELD_OUT_EVERY]) if len(groups) > 1 else set()
    return [p for p in photos if p.group not in held], [p for p in photos if p.group in held]
