from itertools import pairwise, product

from hypothesis import example, given
from hypothesis import strategies as st

from skysift.config import SHRINKS
from skysift.tile.plan import OVERLAP_PX, level_size, plan_tiles
from skysift_engines.networks import MAX_SIDE_PX, MIN_SIDE_PX, SIDE_STEP_PX


@given(st.integers(1, 15_000), st.integers(1, 15_000))
@example(MAX_SIDE_PX + 1, 2 * MAX_SIDE_PX - OVERLAP_PX + 1)
@example(1, 1)
def test_whole_equal_tiles_cover_every_level_and_overlap(width, height):
    tiles = plan_tiles((width, height))
    for shrink in SHRINKS:
        level = [tile for tile in tiles if tile.shrink == shrink]
        (sides,) = {(tile.width, tile.height) for tile in level}
        starts = sorted({tile.x for tile in level}), sorted({tile.y for tile in level})
        assert sorted((tile.x, tile.y) for tile in level) == list(product(*starts))
        for along, side, length in zip(starts, sides, level_size((width, height), shrink), strict=True):
            assert MIN_SIDE_PX <= side <= MAX_SIDE_PX
            assert side % SIDE_STEP_PX == 0
            assert along[0] == 0
            assert along[-1] + side == max(length, side)
            assert all(a + side - b >= OVERLAP_PX for a, b in pairwise(along))
