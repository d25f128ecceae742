"""Cover a frame with overlapping tiles, at each level of a pyramid."""

from math import ceil

from skysift.config import SHRINKS
from skysift.messages import Tile
from skysift_engines.networks import MAX_SIDE_PX, MIN_SIDE_PX, SIDE_STEP_PX

# Anyone this long is whole in some tile. Anyone longer is whole, and still large, a level further up.
OVERLAP_PX = 48


def level_size(size: tuple[int, int], shrink: int) -> tuple[int, int]:
    return ceil(size[0] / shrink), ceil(size[1] / shrink)


def plan_tiles(size: tuple[int, int]) -> list[Tile]:
    return [tile for shrink in SHRINKS for tile in level_tiles(size, shrink)]


def level_tiles(size: tuple[int, int], shrink: int, most: tuple[int, int] = (MAX_SIDE_PX, MAX_SIDE_PX)) -> list[Tile]:
    """Row by row, with sides of `most` or less."""
    (lefts, width), (tops, height) = map(_spans, level_size(size, shrink), most)
    return [Tile(shrink, x, y, width, height) for y in tops for x in lefts]


def _spans(length: int, most: int) -> tuple[list[int], int]:
    """The fewest and shortest equal spans that cover `length`: their starts, and their side. None is a sliver."""
    count = max(ceil((length - OVERLAP_PX) / (most - OVERLAP_PX)), 1)
    side = max(ceil((length + (count - 1) * OVERLAP_PX) / count / SIDE_STEP_PX) * SIDE_STEP_PX, MIN_SIDE_PX)
    return [number * (length - side) // max(count - 1, 1) for number in range(count)], side
