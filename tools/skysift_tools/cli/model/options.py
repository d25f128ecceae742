"""What the `model` commands share."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from skysift.errors import InputError
from skysift_tools.cli.terminal import progress

Folders = Annotated[list[Path], Argument(help="Folders of pictures with COCO, YOLO, VOC or KITTI labels.")]
Person = Annotated[
    list[str] | None, Option(metavar="CLASS", help="Another class that means a person. May be repeated.")
]
Terrain = Annotated[Path | None, Option(help="Photos with nobody in them, to render people on.")]
Cutouts = Annotated[Path | None, Option(help="Standing people with an alpha channel, to paste.")]
TeacherFile = Annotated[Path | None, Option(metavar="FILE.pt", help="Distil the teacher of an earlier run.")]
Seed = Annotated[int, Option(min=0)]


@contextmanager
def extra(name: str) -> Iterator[None]:
    try:
        yield
    except ModuleNotFoundError as error:
        raise InputError(f"this needs {error.name}: install skysift with its `{name}` extra") from error


def show_steps(training: Iterator[tuple[int, float]], steps: int) -> None:
    with progress("steps") as advance:
        for step, loss in training:
            advance(step, steps, f"loss {loss:.2f}")
