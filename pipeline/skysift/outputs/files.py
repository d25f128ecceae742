"""The files that a run was asked to write."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Protocol

import numpy as np

from skysift.errors import SkysiftError
from skysift.messages import Detections


class Writer(Protocol):
    def write(self, message: Detections, pixels: np.ndarray) -> None: ...

    def close(self) -> None: ...


class OutputFiles:
    """They are opened by the first frame, so that a mistyped source does not wipe the last run's files."""

    def __init__(self, kinds: dict[Path, Callable[[Path], Writer]]) -> None:
        self._kinds = kinds
        self._writers: dict[Path, Writer] = {}

    def write(self, message: Detections, pixels: np.ndarray) -> None:
        for path, kind in self._kinds.items():
            with _naming(path):
                if path not in self._writers:
                    self._writers[path] = kind(path)
                self._writers[path].write(message, pixels)

    def close(self) -> None:
        with ExitStack() as closing:
            for path, writer in self._writers.items():
                closing.callback(_naming(path)(writer.close))


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise SkysiftError.about(path, error) from error
