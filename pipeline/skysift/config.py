"""Every setting of a run, with its default."""

from dataclasses import dataclass
from typing import Literal

from skysift.errors import InputError
from skysift_engines.networks import VEHICLE_TYPES

BackendChoice = Literal["auto", "tensorrt", "openvino"]

CATEGORIES = ("person", *VEHICLE_TYPES)
# Twice the largest drone photo. One such frame takes 600 MB.
MAX_PIXELS = 200_000_000
# The pyramid's levels. The scout knows people up to about 90 px, so these reach about 350.
SHRINKS = (1, 2, 4)
# From this score, a detection alone is worth a look. Wild ground gives a few false ones in 12 megapixels.
LIKELY_SCORE = 0.5
# From this score, a detection is published, and can keep a track alive.
FAINT_SCORE = 0.25


def named_classes(names: str) -> tuple[str, ...]:
    """Those that `--classes` asks for."""
    known = {name: (name,) for name in CATEGORIES} | {"vehicle": VEHICLE_TYPES}
    asked = names.lower().replace(",", " ").split()
    if not asked or set(asked) - set(known):
        raise InputError(f"--classes takes {', '.join(known)}, with commas between them, and not {names!r}")
    return tuple(dict.fromkeys(each for name in asked for each in known[name]))


@dataclass(frozen=True)
class Settings:
    source: str
    name: str = "cam0"
    publish: str = "tcp://127.0.0.1:5555"
    model: str = "person"
    backend: BackendChoice = "auto"
    # A folder of frames does not say how fast it was filmed.
    folder_fps: float = 10.0
    classes: tuple[str, ...] = ("person",)
    every_tile: bool = False
    realtime: bool = False
    # Frames in the ring at once: one for each stage.
    slots: int = 4

    def __post_init__(self) -> None:
        if not self.source:
            raise InputError("the source's name is empty")
        if not 0.01 <= self.folder_fps <= 1000:
            raise InputError(f"--folder-fps must be from 0.01 to 1000, not {self.folder_fps}")
