"""Run the scout on tiles, and again, enlarged, on its hints of small people. Keep the cells that score."""

from collections.abc import Sequence

import cv2
import numpy as np

from skysift import boxes
from skysift.config import FAINT_SCORE
from skysift.infer.pyramid import Pyramid
from skysift.levels import clear_of_seams, tile_rows
from skysift.messages import Tile
from skysift_engines.backend import Backend
from skysift_engines.networks import CELL_PX, VALUES

CELL = np.dtype([("box", float, 4), ("score", float), ("cut", "?"), ("type", int)])

# A small person is hard to tell from a speck. Between these scores, they get a look at twice the size.
SMALL_PX, CLOSER_PX = 24, 96
HINT_SCORE, PLAIN_SCORE = 0.08, 0.85
# Those looks may add this share to the pixels searched, beyond the first few.
CLOSER_SHARE, LEAST_CLOSER = 0.05, 3

_NEIGHBOURS = np.ones((3, 3), np.uint8)


def scout_cells(scout: Backend, pyramid: Pyramid, tiles: Sequence[Tile], floor: float) -> np.ndarray:
    """The CELLs that score `floor` or more, in the frame's pixels."""
    cells, daylight_people = _search(scout, pyramid, tiles, min(floor, HINT_SCORE))
    # A thermal scout sees everything enlarged already, and vehicles gain only false alarms.
    if daylight_people and (closer := _closer_looks(cells, tiles)):
        enlarged = _search(scout, pyramid, closer, floor)[0]
        cells = np.concatenate([cells, enlarged[~enlarged["cut"]]])
    return cells[cells["score"] >= floor]


def _closer_looks(cells: np.ndarray, tiles: Sequence[Tile]) -> list[Tile]:
    """An enlarged tile round each of the best hints. Hints within a cell of each other are one."""
    most = LEAST_CLOSER + int(CLOSER_SHARE * sum(tile.width * tile.height for tile in tiles) / CLOSER_PX**2)
    hints = cells[(cells["score"] >= HINT_SCORE) & (cells["box"][:, 2:].max(1) <= SMALL_PX)]
    hints = hints[np.argsort(-hints["score"], kind="stable")]
    taken: set[tuple[int, int]] = set()
    closer = []
    for (x, y), score in zip(boxes.centres(hints["box"]).tolist(), hints["score"].tolist(), strict=True):
        if (place := (int(x // CELL_PX), int(y // CELL_PX))) not in taken:
            taken.update((place[0] + across, place[1] + down) for across in (-1, 0, 1) for down in (-1, 0, 1))
            if score < PLAIN_SCORE:
                left, top = (2 * round(middle - CLOSER_PX / 4) for middle in (x, y))
                closer.append(Tile(1 / 2, left, top, CLOSER_PX, CLOSER_PX))
            if len(closer) == most:
                break
    return closer


def _search(scout: Backend, pyramid: Pyramid, tiles: Sequence[Tile], floor: float) -> tuple[np.ndarray, bool]:
    """The cells from `floor`, and whether the scout is one for people in daylight."""
    maps = [each[0] for each in scout.run([pyramid.tile(tile)[None] for tile in tiles])]
    cell_px = tiles[0].width // maps[0].shape[2]
    places = [_scoring(each[0], floor) for each in maps]
    values = np.hstack([each[:, rows, columns] for each, (rows, columns) in zip(maps, places, strict=True)]).T
    whose = tile_rows(tiles).repeat([len(rows) for rows, _ in places], 0)
    shrink, corner = whose[:, :1], whose[:, 1:3]

    lengths = values[:, 3:VALUES]
    low = (np.hstack(places).T[:, ::-1] + 0.5) * cell_px + values[:, 1:3] - lengths / 2
    whole = np.hstack([low + corner, lengths]) * shrink

    cells = np.empty(len(values), CELL)
    cells["box"] = boxes.clipped(whole, pyramid.size)
    cells["score"], cells["cut"] = values[:, 0], ~clear_of_seams(whole, whose, pyramid.size)
    cells["type"] = values[:, VALUES:].argmax(1) if values.shape[1] > VALUES else 0
    # What lies mostly in a tile's padding is not in the picture.
    return cells[boxes.areas(cells["box"]) > boxes.areas(whole) / 3], (cell_px, values.shape[1]) == (CELL_PX, VALUES)


def _scoring(scores: np.ndarray, floor: float) -> tuple[np.ndarray, ...]:
    """Rows and columns. Of the faintest cells, which are nearly all of them, only the peaks count."""
    return np.nonzero((scores >= floor) & ((scores >= cv2.dilate(scores, _NEIGHBOURS)) | (scores >= FAINT_SCORE)))
