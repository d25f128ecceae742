"""What a source yields."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Protocol

import numpy as np


@dataclass(frozen=True)
class Picture:
    number: int  # in the source, from 0; unreadable frames leave gaps
    offset_s: float
    pixels: np.ndarray  # uint8 BGR, upright


class Source(Protocol):
    """Damage that it can read past is logged as a warning. With no frame to give at all, it raises `InputError`."""

    expected: int | None  # how many frames it says that it has
    passed: int  # how many it has gone through, readable or not

    def __iter__(self) -> Iterator[Picture]: ...
