"""Write each `detections` message as a line of JSON."""

import sys
from pathlib import Path

import msgspec
import numpy as np

from skysift.messages import Detections


class JsonLines:
    def __init__(self, path: Path) -> None:
        self._file = open(sys.stdout.fileno(), "wb", closefd=False) if str(path) == "-" else path.open("wb")  # noqa: SIM115

    def write(self, message: Detections, pixels: np.ndarray) -> None:
        self._file.write(msgspec.json.encode(message) + b"\n")
        self._file.flush()

    def close(self) -> None:
        self._file.close()
