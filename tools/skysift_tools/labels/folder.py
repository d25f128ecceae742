"""Read a labelled folder in any of the formats, and say which boxes are people."""

import logging
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from skysift import boxes
from skysift.capture.images import find_images, is_image, read_image, walk
from skysift.errors import InputError
from skysift_tools.labels.coco import read_coco
from skysift_tools.labels.label import Label, Sheet
from skysift_tools.labels.lines import lists_classes, read_classes, read_lines
from skysift_tools.labels.pictures import Pictures
from skysift_tools.labels.voc import read_voc

log = logging.getLogger(__name__)

# What aerial and street data sets call a person.
PERSON_NAMES = {"person", "persons", "people", "pedestrian", "human", "humans", "person_sitting", "swimmer"}
# KITTI's and VisDrone's regions. KITTI's cyclist is a person in a box that also holds the bicycle.
DONT_CARE_NAMES = {"dontcare", "ignored", "ignored regions", "cyclist"}


@dataclass(frozen=True)
class Labelled:
    """A picture on disk, with its people."""

    sheet: Sheet
    people: list[Label]
    dont_care: list[Label]

    def load(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The pixels, then the people and the don't-care regions as rows of x, y, w, h."""
        sheet = self.sheet
        pixels = read_image(sheet.picture)
        if pixels.shape[:2] == sheet.stated_size:
            # If it is the EXIF rotation that swapped the sides, the labelling tool ignored it.
            pixels = read_image(sheet.picture, cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION)
        height, width = pixels.shape[:2]
        labels = self.people + self.dont_care
        rows = np.array([label.box for label in labels]).reshape(-1, 4) * ([width, height] * 2 if sheet.relative else 1)
        outside = ((rows[:, :2] > (width, height)) | (rows[:, :2] + rows[:, 2:] < 0)).any(1)
        if outside.any():
            where = labels[outside.argmax()].where
            raise InputError(f"{where}: the box lies outside {sheet.picture.name}, which is {width}x{height}")
        rows = boxes.clipped(rows, (width, height))
        return pixels, rows[: len(self.people)], rows[len(self.people) :]


def read_labelled(folder: Path, person_names: Collection[str] = ()) -> list[Labelled]:
    """Every labelled picture under `folder`. `person_names` adds to the usual ones."""
    if not folder.is_dir():
        raise InputError(f"{folder}: {'not a folder' if folder.exists() else 'No such file or directory'}")
    sheets = _read_sheets(folder)
    counts = Counter(_key(label.name) for sheet in sheets for label in sheet.labels)
    # YOLO's only class, with no file to name it, is what the folder was labelled for.
    person = PERSON_NAMES | set(map(_key, person_names)) | ({"0"} if set(counts) == {"0"} else set())
    ignored = DONT_CARE_NAMES - person
    others = ", ".join(repr(name) for name, _ in counts.most_common(20) if name not in person | ignored)
    if others and not person & set(counts):
        raise InputError(f"{folder}: none of its classes is known to be a person: {others}. Name it with --person")

    labelled = []
    for sheet in sheets:
        people, dont_care = [], []
        for label in sheet.labels:
            if label.dont_care or _key(label.name) in ignored:
                dont_care.append(label)
            elif _key(label.name) in person:
                people.append(label)
        labelled.append(Labelled(sheet, people, dont_care))
    total = sum(len(each.people) for each in labelled)
    log.info("%s: %d pictures, %d people%s", folder, len(labelled), total, others and f"; not people: {others}")
    return labelled


def read_terrain(folder: Path) -> list[Labelled]:
    """Photos with nobody in them, named SITE_anything."""
    return [Labelled(Sheet(path, path, group=path.name.split("_")[0]), [], []) for path in find_images(folder)]


def _key(name: str) -> str:
    return name.strip().lower()


def _read_sheets(folder: Path) -> list[Sheet]:
    files = walk([folder])
    paths = [path for path in files if is_image(path)]
    pictures = Pictures(paths)
    classes = {path.parent: names for path in files if lists_classes(path) and (names := read_classes(path))}
    sheets: list[Sheet] = []
    unmatched = []
    for path in files:
        suffix = path.suffix.lower()
        if suffix == ".json":
            sheets += read_coco(path, pictures)
        elif suffix == ".xml":
            sheets += read_voc(path, pictures)
        elif suffix == ".txt" and not lists_classes(path):
            if picture := pictures.beside(path):
                names = next((classes[above] for above in path.parents if above in classes), {})
                sheets.append(read_lines(path, picture, names))
            else:
                unmatched.append(path)
    if not sheets:
        raise InputError(f"{folder}: no COCO, YOLO, VOC or KITTI labels of any picture in this folder")

    by_picture: dict[Path, Sheet] = {}
    for sheet in sheets:
        if (first := by_picture.setdefault(sheet.picture, sheet)) is not sheet:
            raise InputError(f"{sheet.picture} is labelled twice, in {first.source} and in {sheet.source}")
    label_folders = {sheet.source.parent for sheet in sheets if sheet.source.suffix.lower() == ".txt"}
    if orphans := [path for path in unmatched if path.parent in label_folders]:
        log.warning("%d text files match no picture and are left out, such as %s", len(orphans), orphans[0])
    bare = [path for path in paths if path not in by_picture]
    # YOLO writes no file for a picture of nobody. In the other formats, such a picture has not been labelled.
    yolo_folders = {sheet.picture.parent for sheet in sheets if sheet.relative and sheet.labels}
    if empty := [Sheet(path, path) for path in bare if path.parent in yolo_folders]:
        log.info("%d pictures have no YOLO file and count as empty ground, such as %s", len(empty), empty[0].picture)
    if unlabelled := [path for path in bare if path.parent not in yolo_folders]:
        log.warning("%d pictures have no labels and are left out, such as %s", len(unlabelled), unlabelled[0])
    return sheets + empty
