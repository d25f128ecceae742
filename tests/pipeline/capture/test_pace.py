from math import inf

import pytest

from skysift.capture.pace import SEARCH_SHARE, CameraPace
from skysift.messages import Done, Focus, Wanted


def test_a_camera_drops_and_counts_while_the_ring_is_full_and_loses_no_request():
    one, other = Wanted((1, 1, 9, 9), (0, 0)), Wanted((50, 1, 9, 9), (0, 0))
    waiting = [Done(1, Focus(0, [], []), 1e6)]
    pace = CameraPace(2, lambda wait: waiting.pop(0) if waiting else None)
    turns = [pace.admit(n / 1000, 0) for n in range(5)]
    assert turns[0].budget_px == inf and turns[3:] == [None, None]

    waiting += [Done(1, Focus(0.001, [one], []), 1e6), Done(0, Focus(0.002, [other], []), 2e6)]
    turn = pace.admit(0.005, 0)
    assert (turn.skipped, turn.focus.candidates) == (2, [other, one])
    assert turn.budget_px == pytest.approx(SEARCH_SHARE * 2e6 * 0.003)
    assert pace.admit(0.006, 0).focus.candidates == []
