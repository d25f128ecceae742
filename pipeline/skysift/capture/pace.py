"""Decide when a frame enters the ring, and with which slot, focus and budget."""

import time
from collections.abc import Callable
from math import inf
from typing import NamedTuple

from skysift.messages import Done, Focus

# Of the time between frames, the share that the detector is given. The rest lets it catch up after a large tile.
SEARCH_SHARE = 0.7

# Gives the next `done`. Told not to wait, it gives None if there is none.
Receive = Callable[[bool], Done | None]


class Turn(NamedTuple):
    slot: int
    captured_at: float
    focus: Focus | None = None
    budget_px: float = inf
    skipped: int = 0


class FilePace:
    """Waits for a slot, and so loses no frame. Frame n gets the focus of frame n - slots, the same on every run."""

    def __init__(self, slots: int, receive: Receive) -> None:
        self._free, self._receive = list(range(slots)), receive

    def admit(self, offset_s: float, read_at: float) -> Turn | None:
        if self._free:
            return Turn(self._free.pop(), read_at)
        done = self._receive(True)
        assert done
        return Turn(done.slot, read_at, done.focus)


class CameraPace:
    """Lets each frame in at its own time, and drops it if the ring is full."""

    def __init__(self, slots: int, receive: Receive) -> None:
        self._free, self._receive = list(range(slots)), receive
        self._focus: Focus | None = None
        self._px_per_s = 0.0
        self._admitted_s: float | None = None
        self._zero_at: float | None = None
        self._skipped = 0

    def admit(self, offset_s: float, read_at: float) -> Turn | None:
        if self._admitted_s is None:
            self._admitted_s = offset_s
            return Turn(self._free.pop(), read_at)
        if self._zero_at is None:
            # The clock starts once the first frame is through, and the networks have loaded.
            self._take(self._receive(True))
            self._zero_at = time.monotonic() - offset_s
        time.sleep(max(self._zero_at + offset_s - time.monotonic(), 0))
        while self._take(self._receive(False)):
            pass
        if not self._free:
            self._skipped += 1
            return None
        budget_px = SEARCH_SHARE * self._px_per_s * (offset_s - self._admitted_s)
        turn = Turn(self._free.pop(), self._zero_at + offset_s, self._focus, budget_px, self._skipped)
        self._admitted_s, self._skipped = offset_s, 0
        self._focus = self._focus and Focus(self._focus.time_s, [], [])
        return turn

    def _take(self, done: Done | None) -> bool:
        if done:
            self._free.append(done.slot)
            self._px_per_s = done.px_per_s or self._px_per_s
            # The tracker asks for each look once, so a focus that has not been used is added to.
            if self._focus and done.focus:
                done.focus.candidates += self._focus.candidates
                done.focus.tracks += self._focus.tracks
            self._focus = done.focus
        return done is not None
