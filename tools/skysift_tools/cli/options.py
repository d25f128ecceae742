"""The flags that several commands share. Their defaults are in `skysift.config`."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from typer import Option

from skysift.config import BackendChoice
from skysift.errors import InputError

Publish = Annotated[
    str, Option(metavar="ENDPOINT", envvar="SKYSIFT_PUBLISH", help="Where to publish the stream. Port 0 picks one.")
]
Model = Annotated[
    str,
    Option(
        metavar="person|thermal|FILE.onnx",
        envvar="SKYSIFT_MODEL",
        help="The scout for daylight, the one for thermal video, or your own.",
    ),
]
Backend = Annotated[
    BackendChoice, Option(envvar="SKYSIFT_BACKEND", help="auto is TensorRT on an NVIDIA GPU, and OpenVINO elsewhere.")
]
Classes = Annotated[
    str,
    Option(
        metavar="LIST",
        envvar="SKYSIFT_CLASSES",
        help="What to find, with commas between: person, car, van, truck, bus, two-wheeler, or vehicle for all five.",
    ),
]
MinScore = Annotated[float, Option(envvar="SKYSIFT_MIN_SCORE", help="From 0 to 1.")]


def check_score(min_score: float) -> None:
    if not 0 <= min_score <= 1:
        raise InputError(f"--min-score must be from 0 to 1, not {min_score}")


def make_folder(out: Path) -> None:
    try:
        out.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError.about(f"--out {out}", error) from error


def check_output(flag: str, path: Path, others: Iterable[Path]) -> None:
    """Refuse, before any work, a file that cannot be written or that is one of the command's `others`."""
    if str(path) == "-":
        return
    if path.is_dir():
        raise InputError(f"{flag} {path}: that is a folder")
    if not path.parent.is_dir():
        raise InputError(f"{flag} {path}: there is no folder {path.parent}")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise InputError(f"{flag} {path}: permission denied")
    for other in others:
        if path.samefile(other) if path.exists() and other.exists() else path.resolve() == other.resolve():
            raise InputError(f"{flag} {path}: that would overwrite {other}, which this command also uses")
