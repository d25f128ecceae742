"""The one interface to a running network."""

from collections.abc import Sequence
from typing import Protocol

import numpy as np


class Backend(Protocol):
    library: str  # as `--backend` names it
    name: str  # the library, then the device

    def run(self, inputs: Sequence[np.ndarray]) -> list[np.ndarray]:
        """The output for each input. `networks` gives their shapes."""

    def close(self) -> None: ...
