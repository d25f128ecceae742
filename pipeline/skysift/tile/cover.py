"""Cover scattered patches with few pixels of tiles."""

from collections.abc import Iterator

import numpy as np

from skysift.messages import Tile
from skysift.tile.plan import level_size, level_tiles
from skysift_engines.networks import MAX_SIDE_PX

# The longest sides of each kind of tile: blocks for old ground, strips for new, and squares for what is left.
# Each shape costs a back end time and memory, so there are few.
STRIPS_PX, SQUARE_PX = (96, 176), 144
KINDS = [(MAX_SIDE_PX, MAX_SIDE_PX), (SQUARE_PX, SQUARE_PX)]
KINDS += [sides for depth in STRIPS_PX for sides in ((MAX_SIDE_PX, depth), (depth, MAX_SIDE_PX))]
# Starting a tile takes as long as this many pixels.
START_PX = 2500


def cost_px(tile: Tile) -> int:
    return tile.width * tile.height + START_PX


class Cover:
    """Each kind of tile divides one level among its tiles, so a patch belongs to one of each kind."""

    def __init__(self, size: tuple[int, int], shrink: int) -> None:
        width, height = level_size(size, shrink)
        self._tiles: list[Tile] = []
        across, down = [], []
        for sides in KINDS:
            tiles = level_tiles(size, shrink, sides)
            lefts, tops = sorted({tile.x for tile in tiles}), sorted({tile.y for tile in tiles})
            across.append(_owners(lefts, tiles[0].width, width) + len(self._tiles))
            down.append(_owners(tops, tiles[0].height, height) * len(lefts))
            self._tiles += tiles
        self._across, self._down = np.column_stack(across), np.column_stack(down)
        self._costs = np.array([cost_px(tile) for tile in self._tiles])

    def tiles(self, places: np.ndarray, worth: np.ndarray, due: np.ndarray) -> Iterator[Tile]:
        """Until each patch that is `due` is in one: the tile that holds the most `worth` for its cost."""
        x, y = places.astype(int).T
        owners = self._across.take(x, 0) + self._down.take(y, 0)
        while due.any():
            held = np.bincount(owners.ravel(), worth.repeat(len(KINDS)), len(self._tiles))
            useful = owners[due].ravel()
            best = useful[(held / self._costs)[useful].argmax()]
            yield self._tiles[best]
            rest = np.flatnonzero(owners[:, (owners == best).argmax() % len(KINDS)] != best)
            owners, worth, due = owners.take(rest, 0), worth[rest], due[rest]


def _owners(starts: list[int], side: int, length: int) -> np.ndarray:
    """For each pixel along a side, the tile whose middle is nearest."""
    middles = np.array(starts) + side / 2
    return np.searchsorted((middles[1:] + middles[:-1]) / 2, np.arange(length), "right")
