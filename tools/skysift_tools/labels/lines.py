"""YOLO and KITTI: a text file for each picture, with a box on each line."""

from pathlib import Path

import yaml

from skysift.errors import InputError
from skysift_tools.labels.label import Label, Sheet, between, number, read_text

# The name, three fields, the corners, and seven fields of 3D pose.
KITTI_FIELDS = 15
# Exports round, and boxes at an edge reach a little past it. Pixels would be far past.
MOST_RELATIVE = 1.5


def lists_classes(path: Path) -> bool:
    return path.name.lower() == "classes.txt" or path.suffix.lower() in (".names", ".labels", ".yaml", ".yml")


def read_classes(path: Path) -> dict[int, str]:
    """YOLO's class names by number. Nothing, for YAML of another kind."""
    text = read_text(path)
    if path.suffix.lower() not in (".yaml", ".yml"):
        return dict(enumerate(line.strip() for line in text.strip().splitlines()))
    try:
        # All as text, so that a class called "no" stays one.
        content = yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        raise InputError(f"{path}: {' '.join(str(error).split())}") from error
    names = content.get("names", []) if isinstance(content, dict) else []
    if isinstance(names, list):
        names = {str(key): name for key, name in enumerate(names)}
    if not (isinstance(names, dict) and all(key.isdecimal() and isinstance(name, str) for key, name in names.items())):
        raise InputError(f"{path}: `names` must list the classes, or number them")
    return {int(key): name for key, name in names.items()}


def read_lines(path: Path, picture: Path, classes: dict[int, str]) -> Sheet:
    rows = [(f"{path}, line {line}", text.split()) for line, text in enumerate(read_text(path).split("\n"), 1)]
    rows = [(where, fields) for where, fields in rows if fields and not fields[0].startswith("#")]
    if rows and rows[0][1][0][0].isalpha() and len(rows[0][1]) >= KITTI_FIELDS // 2:
        return Sheet(picture, path, [_kitti(*row) for row in rows])
    return Sheet(picture, path, [_yolo(*row, classes) for row in rows], relative=True)


def _kitti(where: str, fields: list[str]) -> Label:
    # A detector's output adds a score.
    if len(fields) not in (KITTI_FIELDS, KITTI_FIELDS + 1):
        raise InputError(f"{where}: a KITTI label has {KITTI_FIELDS} fields, and this has {len(fields)}")
    values = [number(field, where) for field in fields[1:]]
    return Label(fields[0], between(*values[3:7]), where)


def _yolo(where: str, fields: list[str], classes: dict[int, str]) -> Label:
    # A sixth field is a score or a track's id. More are the corners of an outline.
    outline = len(fields) > 6 and len(fields) % 2 == 1
    if not (outline or len(fields) in (5, 6)):
        raise InputError(
            f"{where}: a YOLO label is a class and four numbers, with spaces between, not {len(fields)} field(s)"
        )
    kind, *values = (number(field, where) for field in fields)
    if not (kind >= 0 and kind.is_integer()):
        raise InputError(f"{where}: the class must be a whole number from 0, not {fields[0]}")
    if classes and int(kind) not in classes:
        raise InputError(f"{where}: class {int(kind)} is not among the {len(classes)} that are named")
    values = values if outline else values[:4]
    if not all(abs(value) <= MOST_RELATIVE for value in values):
        raise InputError(f"{where}: YOLO's numbers are shares of the picture's sides, from 0 to 1")
    if outline:
        box = between(min(values[::2]), min(values[1::2]), max(values[::2]), max(values[1::2]))
    else:
        x, y, w, h = values
        box = x - w / 2, y - h / 2, w, h
    return Label(classes.get(int(kind), str(int(kind))), box, where)
