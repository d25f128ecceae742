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
from skysift_engines.networks import VEHICLE_TYPES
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
VEHICLE_NAMES = {name: name for name in VEHICLE_TYPES} | {"lorry": "truck", "pickup": "truck", "minibus": "van"}
VEHICLE_NAMES |= dict.fromkeys(("motorcycle", "motorbike", "motor", "scooter", "bicycle", "bike"), "two-wheeler")
# Vehicles, but of none of our types.
UNTYPED_NAMES = {"tricycle", "awning-tricycle", "vehicle", "other vehicle", "othervehicle", "others", "tram", "misc"}


@dataclass(frozen=True)
class Labelled:
    """A picture on disk, with its people, or with its vehicles."""

    sheet: Sheet
    objects: list[Label]
    dont_care: list[Label]
    types: tuple[int, ...] = ()  # each vehicle's place in VEHICLE_TYPES

    def load(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The pixels, then the objects and the don't-care regions as rows of x, y, w, h."""
        sheet = self.sheet
        pixels = read_image(sheet.picture)
        if pixels.shape[:2] == sheet.stated_size != pixels.shape[1::-1]:
            # If it is the EXIF rotation that swapped the sides, the labelling tool ignored it.
            pixels = read_image(sheet.picture, cv2.IMREAD_COLOR | cv2.IMREAD_IGNORE_ORIENTATION)
        height, width = pixels.shape[:2]
        labels = self.objects + self.dont_care
        rows = np.array([label.box for label in labels]).reshape(-1, 4) * ([width, height] * 2 if sheet.relative else 1)
        outside = ((rows[:, :2] > (width, height)) | (rows[:, :2] + rows[:, 2:] < 0)).any(1)
        if outside.any():
            where = labels[outside.argmax()].where
            raise InputError(f"{where}: the box lies outside {sheet.picture.name}, which is {width}x{height}")
        rows = boxes.clipped(rows, (width, height))
        return pixels, rows[: len(self.objects)], rows[len(self.objects) :]


def read_labelled(folder: Path, person_names: Collection[str] = (), vehicles: bool = False) -> list[Labelled]:
    """Every labelled picture under `folder`, with its people or its `vehicles`. `person_names` adds to the usual."""
    if not folder.is_dir():
        raise InputError(f"{folder}: {'not a folder' if folder.exists() else 'No such file or directory'}")
    sheets = _read_sheets(folder)
    counts = Counter(_key(label.name) for sheet in sheets for label in sheet.labels)
    # YOLO's only class, with no file to name it, is what the folder was labelled for.
    person = PERSON_NAMES | set(map(_key, person_names)) | ({"0"} if set(counts) == {"0"} else set())
    noun, wanted = ("vehicles", set(VEHICLE_NAMES)) if vehicles else ("people", person)
    ignored = DONT_CARE_NAMES | UNTYPED_NAMES if vehicles else DONT_CARE_NAMES - person
    others = ", ".join(repr(name) for name, _ in counts.most_common(20) if name not in wanted | ignored)
    if others and not vehicles and not person & set(counts):
        raise InputError(f"{folder}: none of its classes is known to be a person: {others}. Name it with --person")

    labelled = []
    for sheet in sheets:
        objects, dont_care = [], []
        for label in sheet.labels:
            if label.dont_care or _key(label.name) in ignored:
                dont_care.append(label)
            elif _key(label.name) in wanted:
                objects.append(label)
        types = tuple(VEHICLE_TYPES.index(VEHICLE_NAMES[_key(each.name)]) for each in objects if vehicles)
        labelled.append(Labelled(sheet, objects, dont_care, types))
    total = sum(len(each.objects) for each in labelled)
    log.info("%s: %d pictures, %d %s%s", folder, len(labelled), total, noun, others and f"; not {noun}: {others}")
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
