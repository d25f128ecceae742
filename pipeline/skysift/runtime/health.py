"""What the supervisor knows of a run's state, and tells in `health`."""

import time
from collections import deque
from statistics import fmean
from typing import Any

from skysift.messages import Frame, StageHealth
from skysift.runtime.processes import Crew

# Rates and times are means over this many frames.
RECENT_FRAMES = 30
# With no result for this long, nobody is being looked for.
STALL_S = 5.0
WARNINGS_KEPT = 10


class Vitals:
    def __init__(self) -> None:
        self.backend: str | None = None
        self.warnings: deque[str] = deque(maxlen=WARNINGS_KEPT)
        self.frames = 0
        self.source_frames = 0
        self._recent: deque[tuple[float, Frame]] = deque(maxlen=RECENT_FRAMES)
        self._progressed = time.monotonic()

    def count(self, frame: Frame) -> None:
        self.frames += 1
        self.source_frames = frame.number + 1
        self._progressed = time.monotonic()
        self._recent.append((self._progressed, frame))

    def stall(self) -> str | None:
        waited_s = time.monotonic() - self._progressed
        return f"no frame has been searched for {waited_s:.0f} s" if waited_s > STALL_S else None

    def fps(self) -> float | None:
        return round((len(self._recent) - 1) / (time.monotonic() - self._recent[0][0]), 1) if self.frames > 1 else None

    def report(self, crew: Crew, ended: bool) -> dict[str, Any]:
        """The fields of `Health` that change."""
        stall = self.stall()
        working = "blind" if stall else "degraded" if self.warnings else "searching"
        dropped = self.source_frames - self.frames

        def mean(values: list[float]) -> float | None:
            return round(fmean(values), 1) if values else None

        return {
            "state": "ended" if ended else working if self.frames else "starting",
            "warnings": [*self.warnings, stall] if stall else [*self.warnings],
            "backend": self.backend,
            "frames": self.frames,
            "fps": self.fps(),
            "dropped": dropped,
            "latency_ms": mean([1000 * (at - frame.captured_at) for at, frame in self._recent]),
            "unsearched": round(dropped / self.source_frames, 4) if self.source_frames else None,
            "stages": {
                name: StageHealth(process.pid, process.poll() is None, mean([f.step_ms[name] for _, f in self._recent]))
                for name, process in crew.processes.items()
            },
        }
