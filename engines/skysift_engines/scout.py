"""What the scout's ONNX file takes and gives. Training, the back ends and the pipeline all rely on it.

In:  `pixels`, uint8 BGR, (1, height, width, 3).
Out: `cells`, float32, (1, 5, height / 8, width / 8). For each cell: the score, from 0 to 1; the box's centre from the
cell's centre, x then y; the box's width and height. All in the tile's pixels.
"""

from pathlib import Path

from skysift_engines.backend import BackendError

SHIPPED_SCOUT = Path(__file__).parent / "models" / "person-scout.onnx"

INPUT, OUTPUT = "pixels", "cells"
CELL_PX = 8
CELL_VALUES = 5
# A tile's sides are multiples of the network's coarsest stride, within these limits.
SIDE_STEP_PX = 16
MIN_SIDE_PX, MAX_SIDE_PX = 32, 1024


def check_layout(model: Path, shapes: dict[str, list[int]]) -> None:
    """Refuse any other kind of network. `shapes` has every input and output by name, with -1 for a free side."""
    if shapes != {INPUT: [1, -1, -1, 3], OUTPUT: [1, CELL_VALUES, -1, -1]}:
        raise BackendError(f"{model} is not a scout from `skysift model train`: its tensors are {shapes}")
