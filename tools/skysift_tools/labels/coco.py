"""COCO: one JSON file for many pictures."""

import json
from pathlib import Path

import msgspec

from skysift.errors import InputError
from skysift_tools.labels.label import Label, Sheet, read_text
from skysift_tools.labels.pictures import Pictures


class _Image(msgspec.Struct):
    id: int | str
    file_name: str
    width: float | None = None
    height: float | None = None
    group: str | int | None = None


class _Annotation(msgspec.Struct):
    image_id: int | str
    category_id: int | str
    bbox: tuple[float, float, float, float]
    iscrowd: bool | float | None = False


class _Category(msgspec.Struct):
    id: int | str
    name: str


class _Coco(msgspec.Struct):
    images: list[_Image]
    categories: list[_Category]
    annotations: list[msgspec.Raw]  # as text, to find each one's line


def read_coco(path: Path, pictures: Pictures) -> list[Sheet]:
    """Nothing, for JSON of another kind."""
    text = read_text(path)
    if '"annotations"' not in text and '"file_name"' not in text:
        return []
    if not text.lstrip().startswith("{"):
        return []
    try:
        try:
            coco = msgspec.json.decode(text, type=_Coco, strict=False)
        except msgspec.DecodeError:
            json.loads(text)  # It names the line of a syntax error.
            raise
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: {error.msg}") from error
    except (ValueError, RecursionError) as error:
        raise InputError.about(path, error) from error

    sheets: dict[str, Sheet] = {}
    for image in coco.images:
        picture = pictures.named(image.file_name, path)
        if picture is None:
            raise InputError(f"{path}: there is no picture {image.file_name}")
        if str(image.id) in sheets:
            raise InputError(f"{path}: two images have the id {image.id}")
        size = (image.width, image.height) if image.width and image.height else None
        group = None if image.group is None else str(image.group)
        sheets[str(image.id)] = Sheet(picture, path, stated_size=size, group=group)

    names = {str(category.id): category.name for category in coco.categories}
    line, place = 1, 0
    for index, raw in enumerate(coco.annotations):
        entry = str(raw, "utf-8")
        start = text.index(entry, place)
        line, place = line + text.count("\n", place, start), start
        where = f"{path}, line {line}, annotation {index + 1}"
        try:
            box = msgspec.json.decode(entry, type=_Annotation, strict=False)
        except msgspec.ValidationError as error:
            raise InputError.about(where, error) from error
        if str(box.image_id) not in sheets:
            raise InputError(f"{where}: image {box.image_id} is not listed")
        if str(box.category_id) not in names:
            raise InputError(f"{where}: category {box.category_id} is not listed")
        sheets[str(box.image_id)].labels.append(Label(names[str(box.category_id)], box.bbox, where, bool(box.iscrowd)))
    return list(sheets.values())
