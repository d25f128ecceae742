"""What the `model` commands share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from skysift.errors import InputError

Folders = Annotated[list[Path], Argument(help="Folders of pictures with COCO, YOLO, VOC or KITTI labels.")]
Person = Annotated[
    list[str] | None, Option(metavar="CLASS", help="Another class that means a person. May be repeated.")
]


@contextmanager
def extra(name: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(f"this needs {error.name}: install skysift with its `{name}` extra") from error


def make_folder(out: Path) -> None:
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError.about(f"--out {out}", error) from error
