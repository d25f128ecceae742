"""The one interface to a running network."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np


class BackendError(Exception):
    """A back end cannot load or run the model. The message says why."""


class Backend(Protocol):
    @property
    def name(self) -> str:
        """The library as `--backend` names it, then the device."""

    def run(self, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
        """The output for each input. `networks` gives their shapes."""

    def close(self) -> None: ...
