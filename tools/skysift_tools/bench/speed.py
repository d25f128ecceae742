"""Time whole programs from decode to publish, and watch their memory."""

import logging
import sys
from concurrent.futures import ProcessPoolExecutor
from math import ceil, inf
from pathlib import Path
from statistics import median

from skysift_tools.bench.measure import MEMORY_EVERY_FRAMES, Timing, measure
from skysift_tools.bench.setup import Command, Setup

log = logging.getLogger(__name__)

OURS, EVERY_TILE, DECODE, PEER = "skysift", "  --every-tile", "Decoding alone", "SAHI + YOLO26n"
PAN_FRAMES, LONG_FRAMES = 240, 100_000


def speed(setup: Setup) -> None:
    frames = setup.frames or PAN_FRAMES
    video = _film(setup, frames)
    commands: dict[str, Command] = {
        OURS: setup.run_command(video),
        EVERY_TILE: setup.run_command(video, "--every-tile"),
        DECODE: [sys.executable, "-m", "skysift_tools.bench.decode", video],
    }
    if setup.peer:
        log.info("exporting the peer's model")
        setup.ask_peer()
        commands[PEER] = setup.peer_command(video)

    timings: dict[str, list[Timing]] = {name: [] for name in commands}
    for number in range(setup.rounds):
        for name, command in commands.items():
            timings[name].append(measure(command, frames))
            log.info("round %d of %d: %s, %.1f fps", number + 1, setup.rounds, name.strip(), timings[name][-1].fps)

    print(f"{setup.size} H.264, {frames} frames, median of {setup.rounds} rounds")
    print(f"{'':16}{'frames/s':>10}{'CPU a frame':>14}{'first result':>15}{'memory':>10}")
    for name, runs in timings.items():
        fps, cpu_ms, first_s = (median(vars(run)[key] for run in runs) for key in ("fps", "cpu_ms", "first_result_s"))
        print(f"{name:16}{fps:10.1f}{cpu_ms:11.1f} ms{first_s:13.1f} s{max(max(r.memory_mb) for r in runs):7.0f} MB")
    for name, other, key, phrase in (
        (OURS, DECODE, "cpu_ms", "skysift takes {} the CPU time of decoding alone"),
        (OURS, PEER, "fps", "skysift is {} the peer"),
        (EVERY_TILE, PEER, "fps", "With every tile searched, it is {} the peer"),
    ):
        if other in timings:
            ratios = [vars(a)[key] / vars(b)[key] for a, b in zip(timings[name], timings[other], strict=True)]
            print(phrase.format(f"{median(ratios):.1f}x"), f"(from {min(ratios):.1f}x to {max(ratios):.1f}x)")


def memory(setup: Setup) -> None:
    frames = setup.frames or LONG_FRAMES
    video = _film(setup, PAN_FRAMES, ceil(frames / PAN_FRAMES))
    samples = measure(setup.run_command(video), frames, inf).memory_mb
    print(f"Memory at {setup.size}, over one pan again and again\n{'frame':>8}{'MB':>7}")
    for number in sorted({tenth * (len(samples) - 1) // 10 for tenth in range(11)}):
        print(f"{number * MEMORY_EVERY_FRAMES:8}{samples[number]:7.0f}")


def _film(setup: Setup, frames: int, times: int = 1) -> Path:
    """In another process: libraries loaded in this one would take a share of the pages being counted."""
    log.info("making %d frames of %s footage", frames * times, setup.size)
    with ProcessPoolExecutor(1) as pool:
        return pool.submit(_film_here, setup, frames, times).result()


def _film_here(setup: Setup, frames: int, times: int) -> Path:
    from skysift_tools.bench.footage import film, ground_of, pan, repeat

    film(setup.folder / "once.mp4", pan(setup.size, frames), ground_of(setup.terrain))
    repeat(setup.folder / "once.mp4", setup.folder / "pan.mp4", times)
    return setup.folder / "pan.mp4"
