"""Time any program that prints a line for each frame that it has published."""

import subprocess
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile

from skysift.errors import SkysiftError

# Left out of the rate, for both sides: networks compile and caches fill.
WARM_UP_FRAMES = 10
# Reading the page tables takes time from the program, so it is done seldom.
MEMORY_EVERY_FRAMES = 50


@dataclass(frozen=True)
class Timing:
    fps: float
    first_result_s: float
    memory_mb: float


def measure(command: Sequence[str | Path], frames: int) -> Timing:
    started, arrivals, memory_mb = time.monotonic(), [], 0.0
    with TemporaryFile("w+") as errors, subprocess.Popen(command, stdout=subprocess.PIPE, stderr=errors) as process:
        assert process.stdout
        for line in process.stdout:
            if line.startswith(b"{"):
                arrivals.append(time.monotonic())
                if len(arrivals) % MEMORY_EVERY_FRAMES == WARM_UP_FRAMES:
                    memory_mb = max(memory_mb, family_memory_mb(process.pid))
        if process.wait() or len(arrivals) != frames:
            errors.seek(0)
            reason = errors.read().strip().rpartition("\n")[2]
            raise SkysiftError(f"{command[0]} published {len(arrivals)} of {frames} frames: {reason}")
    fps = (frames - WARM_UP_FRAMES) / (arrivals[-1] - arrivals[WARM_UP_FRAMES - 1])
    return Timing(fps, arrivals[0] - started, memory_mb)


def family_memory_mb(pid: int) -> float:
    """The proportional set size of a process and all below it, which counts each shared page once."""
    import psutil

    total = 0
    # The program may be ending. An earlier sample stands then.
    with suppress(psutil.NoSuchProcess):
        parent = psutil.Process(pid)
        total = sum(process.memory_full_info().pss for process in [parent, *parent.children(recursive=True)])
    return total / 1e6
