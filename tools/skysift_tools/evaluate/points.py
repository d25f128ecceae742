"""Weigh scouts of several sizes: accuracy against time."""

import time
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from skysift.infer.detector import Detector
from skysift.infer.pyramid import Pyramid
from skysift.tile.plan import plan_tiles
from skysift_engines.choice import open_backend
from skysift_engines.networks import SCOUT, VEHICLE_TYPES, VEHICLES
from skysift_tools.evaluate.figures import figures
from skysift_tools.evaluate.judge import LEAST_SCORE, judge
from skysift_tools.labels.folder import Labelled

FRAME_SIZE, TIMED_ROUNDS = (1920, 1080), 12


@dataclass(frozen=True)
class Point:
    name: str
    scout: Path
    filters_kept: float
    ap50: float
    frame_ms: float


def measure_points(scouts: dict[str, tuple[Path, float]], pictures: list[Labelled], vehicles: bool) -> list[Point]:
    """`scouts` has each point's file, with no verifier beside it, and its share of the filters."""
    pyramid = Pyramid(np.zeros((*FRAME_SIZE[::-1], 3), np.uint8))
    tiles = [pyramid.tile(tile)[None] for tile in plan_tiles(FRAME_SIZE)]
    points = []
    for name, (scout, filters_kept) in scouts.items():
        with closing(Detector(str(scout), "auto", LEAST_SCORE, VEHICLE_TYPES if vehicles else ["person"])) as detector:
            ap50 = figures([judge(picture, detector) for picture in pictures], LEAST_SCORE).ap50
        assert ap50 is not None
        clock = []
        with closing(open_backend("auto", scout, VEHICLES if vehicles else SCOUT)) as backend:
            for _ in range(TIMED_ROUNDS):
                backend.run(tiles)
                clock.append(time.perf_counter())
        # The quickest round, since the first ones compile and the machine may be busy.
        points.append(Point(name, scout, filters_kept, ap50, 1000 * np.diff(clock).min()))
    return points


def best_point(points: list[Point], most_loss: float) -> Point:
    least_ap50 = max(point.ap50 for point in points) - most_loss
    return min((point for point in points if point.ap50 >= least_ap50), key=lambda point: point.frame_ms)


def table(points: list[Point], best: Point) -> str:
    rows = [
        f"{each.name:16}{1 - each.filters_kept:16.0%}{each.ap50:8.3f}{each.frame_ms:14.1f}" + "  best" * (each is best)
        for each in points
    ]
    return "\n".join([f"{'Pruning':16}{'Filters removed':>16}{'AP50':>8}{'ms at 1080p':>14}", *rows])
