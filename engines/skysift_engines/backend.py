"""The one interface to a running network."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np


class BackendError(Exception):
    """A back end cannot load or run the model. The message says why."""


class Backend(Protocol):
    @property
    def name(self) -> str:
        """The library and the device, for the user."""

    def run(self, tiles: Sequence[np.ndarray]) -> list[np.ndarray]:
        """For each uint8 tile (height, width, 3), its cells (5, height / 8, width / 8). See `scout`."""

    def close(self) -> None: ...
