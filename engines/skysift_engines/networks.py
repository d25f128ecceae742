"""What the ONNX files take and give. Training, the back ends and the pipeline all rely on it.

Each takes `pixels`, uint8 BGR, and gives float32.

The scout takes a tile, (1, height, width, 3), and gives `cells`, (1, 5, rows, columns). A cell is 8 px, or 4 px in a
thermal scout. Each has the score, from 0 to 1; the box's centre from the cell's centre, x then y; and the box's width
and height. All are in the tile's pixels. A scout for vehicles goes on with the chance of each of VEHICLE_TYPES.

The verifier takes patches, (n, 64, 64, 3), and gives `verdicts`, (n, 133). Each has the log-odds of a person; the
box's centre from the patch's centre; and the logs of the box's width and height. All are in candidate's lengths. The
rest are its features, by which a person is known again. A verifier may leave them out.
"""

from dataclasses import dataclass, replace
from pathlib import Path

from skysift_engines.errors import BackendError

SHIPPED = {name: Path(__file__).parent / "models" / f"{name}-scout.onnx" for name in ("person", "thermal")}
VEHICLES_NAME = "vehicles.onnx"
SHIPPED_VEHICLES = Path(__file__).parent / "models" / VEHICLES_NAME

VEHICLE_TYPES = ("car", "van", "truck", "bus", "two-wheeler")
INPUT = "pixels"
# A score, and a box.
VALUES = 5
FEATURES = 128
# A thermal camera has few pixels, so its people are smaller and closer together.
CELL_PX, THERMAL_CELL_PX = 8, 4
# A tile's sides are multiples of the scout's coarsest stride, within these limits.
SIDE_STEP_PX = 16
MIN_SIDE_PX, MAX_SIDE_PX = 32, 1024
# Patches always go in batches of one size, so a back end prepares for one shape.
PATCH_PX, PATCH_BATCH = 64, 2

Shape = tuple[int, ...]


@dataclass(frozen=True)
class Layout:
    name: str
    output: str
    shapes: tuple[Shape, Shape]  # the input's and the output's, with -1 for a free side
    inputs: tuple[Shape, Shape, Shape]  # the least, the commonest and the largest
    most_values: int  # in an output
    optional: int = 0  # how many values may be missing from the end of an output's last side

    def check(self, model: Path, shapes: dict[str, Shape]) -> None:
        """Refuse any other kind of network. `shapes` has every input and output by name."""
        taken, given = self.shapes
        if shapes not in [{INPUT: taken, self.output: (*given[:-1], given[-1] - less)} for less in (0, self.optional)]:
            found = {name: list(shape) for name, shape in shapes.items()}
            raise BackendError(f"{model} is not a {self.name} from `skysift model train`: its tensors are {found}")


SCOUT = Layout(
    "scout",
    "cells",
    ((1, -1, -1, 3), (1, VALUES, -1, -1)),
    ((1, MIN_SIDE_PX, MIN_SIDE_PX, 3), (1, 576, 992, 3), (1, MAX_SIDE_PX, MAX_SIDE_PX, 3)),
    VALUES * (MAX_SIDE_PX // THERMAL_CELL_PX) ** 2,
)
VEHICLES = replace(SCOUT, name="vehicle scout", shapes=(SCOUT.shapes[0], (1, VALUES + len(VEHICLE_TYPES), -1, -1)))
_PATCHES = (PATCH_BATCH, PATCH_PX, PATCH_PX, 3)
VERIFIER = Layout(
    "verifier",
    "verdicts",
    ((-1, *_PATCHES[1:]), (-1, VALUES + FEATURES)),
    (_PATCHES, _PATCHES, _PATCHES),
    (VALUES + FEATURES) * PATCH_BATCH,
    FEATURES,
)


def verifier_beside(scout: Path) -> Path:
    """NAME-scout.onnx goes with NAME-verifier.onnx, if there is one."""
    before, word, after = scout.name.rpartition("scout")
    return scout.with_name(f"{before}verifier{after}" if word else f"{scout.stem}-verifier.onnx")
