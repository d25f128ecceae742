"""What the supervisor knows of a run's state, and tells in `health`."""

import time
from collections import deque
from math import inf
from statistics import fmean
from typing import Any

from skysift.messages import Frame, StageHealth
from skysift.runtime.processes import Crew

# Rates and times are means over this many frames.
RECENT_FRAMES = 30
# With no result for this long, nobody is being looked for.
STALL_S = 5.0
WARNINGS_KEPT = 10
# After ground has gone unsearched for lack of time, `health` says so for this long.
BEHIND_S = 5.0


class Vitals:
    def __init__(self) -> None:
        self.backend: str | None = None
        self.warnings: deque[str] = deque(maxlen=WARNINGS_KEPT)
        self.frames = 0
        self.source_frames = 0
        self._recent: deque[tuple[float, Frame]] = deque(maxlen=RECENT_FRAMES)
        self._progressed = time.monotonic()
        self._behind_at = -inf
        # Patches that have left the frame, and those that had no look; and dropped frames whose ground is among them.
        self._ground_left = self._ground_missed = self._bridged = 0

    def count(self, frame: Frame) -> None:
        self.frames += 1
        self.source_frames = frame.number + 1
        self._progressed = time.monotonic()
        self._recent.append((self._progressed, frame))
        left, missed = frame.ground_left
        self._ground_left += left
        self._ground_missed += missed
        self._bridged += frame.skipped if frame.motion else 0
        if frame.budget_px < inf and (missed or (frame.skipped and not frame.motion)):
            self._behind_at = self._progressed

    def px_per_s(self) -> float:
        searched = sum(tile.width * tile.height for _, frame in self._recent for tile in frame.tiles)
        return 1000 * searched / sum(frame.step_ms["infer"] for _, frame in self._recent)

    def unsearched(self) -> float | None:
        """The share of the ground so far that had no look. Frames whose ground is not known count whole."""
        if not self.source_frames:
            return None
        known = (self.frames + self._bridged) / self.source_frames
        return round(1 - known * (1 - self._ground_missed / max(self._ground_left, 1)), 4)

    def stall(self) -> str | None:
        waited_s = time.monotonic() - self._progressed
        return f"no frame has been searched for {waited_s:.0f} s" if waited_s > STALL_S else None

    def fps(self) -> float | None:
        return round((len(self._recent) - 1) / (time.monotonic() - self._recent[0][0]), 1) if self.frames > 1 else None

    def report(self, crew: Crew, ended: bool) -> dict[str, Any]:
        """The fields of `Health` that change."""
        stall = self.stall()
        behind = time.monotonic() - self._behind_at < BEHIND_S
        warnings = [*self.warnings, *["ground is leaving the frame unsearched: fly slower"] * behind]
        working = "blind" if stall else "degraded" if warnings else "searching"

        def mean(values: list[float]) -> float | None:
            return round(fmean(values), 1) if values else None

        return {
            "state": "ended" if ended else working if self.frames else "starting",
            "warnings": [*warnings, stall] if stall else warnings,
            "backend": self.backend,
            "frames": self.frames,
            "fps": self.fps(),
            "dropped": self.source_frames - self.frames,
            "latency_ms": mean([1000 * (at - frame.captured_at) for at, frame in self._recent]),
            "unsearched": self.unsearched(),
            "stages": {
                name: StageHealth(process.pid, process.poll() is None, mean([f.step_ms[name] for _, f in self._recent]))
                for name, process in crew.processes.items()
            },
        }
