"""`skysift bench`: time the pipeline, and the peer in the same run."""

import subprocess
import sys
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Annotated, Literal

from typer import Option

from skysift.config import Settings
from skysift.errors import InputError
from skysift_tools.bench import peer as peer_script
from skysift_tools.bench.measure import WARM_UP_FRAMES, Timing, measure
from skysift_tools.cli.options import Backend
from skysift_tools.cli.terminal import log

# Each size's pixels, and the Mbit/s at which drones record it.
FOOTAGE = {"720p": ((1280, 720), 6), "1080p": ((1920, 1080), 12), "4k": ((3840, 2160), 45)}
PEER_NAME = "SAHI + YOLO26n"


def bench(
    peer: Annotated[
        Path | None, Option(metavar="PYTHON", help="The Python of the peer's environment, which `make bench` makes.")
    ] = None,
    terrain: Annotated[
        Path | None, Option(metavar="DIR", help="Photos to pan over. Default: procedural ground.")
    ] = None,
    size: Literal["720p", "1080p", "4k"] = "1080p",
    frames: Annotated[int, Option(min=2 * WARM_UP_FRAMES)] = 150,
    rounds: Annotated[int, Option(min=1, help="The two sides take turns, and the medians are shown.")] = 3,
    backend: Backend = Settings.backend,
) -> None:
    """Time decode to publish with every tile searched, beside SAHI + YOLO26n on OpenVINO."""
    with TemporaryDirectory() as folder:
        video = Path(folder) / "pan.mp4"
        ours = ["-m", "skysift_tools", "run", "--jsonl", "-", "--publish", "tcp://127.0.0.1:0", "--backend", backend]
        commands: dict[str, list[str | Path]] = {"skysift": [sys.executable, *ours, video]}
        if peer:
            commands[PEER_NAME] = [*_prepare_peer(peer, folder), video]
        else:
            log.info("timing skysift alone: `make bench` adds the peer")
        log.info("making %d frames of %s footage", frames, size)
        _film(video, size, frames, terrain)

        timings: dict[str, list[Timing]] = {name: [] for name in commands}
        for number in range(rounds):
            for name, command in commands.items():
                timings[name].append(measure(command, frames))
                log.info("round %d of %d: %s, %.1f fps", number + 1, rounds, name, timings[name][-1].fps)

    print(f"{size} H.264, {frames} frames, median of {rounds} rounds")
    print(f"{'':16}{'frames/s':>10}{'first result':>15}{'memory':>10}")
    for name, runs in timings.items():
        fps, first_s = median(run.fps for run in runs), median(run.first_result_s for run in runs)
        print(f"{name:16}{fps:10.1f}{first_s:13.1f} s{max(run.memory_mb for run in runs):7.0f} MB")
    if peer:
        ratios = [a.fps / b.fps for a, b in zip(*timings.values(), strict=True)]
        print(f"skysift is {median(ratios):.1f}x the peer (from {min(ratios):.1f}x to {max(ratios):.1f}x)")


def _prepare_peer(python: Path, folder: str) -> list[str | Path]:
    """Export its model, and return its command."""
    if not python.is_file():
        raise InputError(f"--peer {python}: no such file; `make bench` makes the peer's environment")
    command: list[str | Path] = [python.absolute(), "-I", peer_script.__file__, folder]
    log.info("exporting the peer's model")
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise InputError(f"--peer {python} cannot export YOLO26n: " + done.stderr.strip().rpartition("\n")[2])
    return command


def _film(video: Path, size: str, frames: int, terrain: Path | None) -> None:
    """In another process: libraries loaded in this one would take a share of the pages being counted."""
    from concurrent.futures import ProcessPoolExecutor

    with ProcessPoolExecutor(1) as pool:
        pool.submit(_film_here, video, size, frames, terrain).result()


def _film_here(video: Path, size: str, frames: int, terrain: Path | None) -> None:
    from skysift_tools.bench.footage import make_footage

    make_footage(video, *FOOTAGE[size], frames, terrain)
