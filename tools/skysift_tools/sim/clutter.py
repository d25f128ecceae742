"""Things on the ground that are not people, drawn like people so that being drawn is no clue."""

import numpy as np

from skysift_tools.sim.figure import cloth_colour
from skysift_tools.sim.render import Solid


def random_clutter(rng: np.random.Generator) -> Solid:
    """A heap of rocks, a bush, a fallen branch, a post or litter."""
    kind = rng.choice(["rocks", "bush", "branch", "post", "litter"], p=[0.34, 0.16, 0.18, 0.14, 0.18])
    stone = rng.uniform(60, 240) * (1 + rng.uniform(-0.06, 0.2) * np.array([-1, -0.2, 0.5]))
    if kind == "rocks":
        rows, roughness = _heap(rng, rng.integers(1, 9), 0.3, (0.06, 0.3), stone), 0.5
    elif kind == "bush":
        leaves = rng.uniform(45, 150) * np.array([rng.uniform(0.3, 0.7), 1, rng.uniform(0.6, 1.1)])
        rows, roughness = _heap(rng, rng.integers(8, 20), 0.25, (0.06, 0.2), leaves), 0.8
    elif kind == "litter":
        rows, roughness = _heap(rng, rng.integers(1, 4), 0.1, (0.05, 0.22), cloth_colour(rng, 0.3)), 0.35
    elif kind == "post":
        height, radius = rng.uniform(0.3, 2.2), rng.uniform(0.03, 0.2)
        colour = stone if rng.random() < 0.6 else cloth_colour(rng, 0.6)
        rows, roughness = np.array([[0, 0, 0, 0, 0, height, radius, radius * rng.uniform(0.6, 1), *colour]]), 0.2
    else:
        rows, roughness = _branch(rng, stone * np.array([0.7, 0.8, 0.9])), 0.4
    return Solid(rows, roughness, int(rng.integers(2**31)))


def _heap(
    rng: np.random.Generator,
    count: int | np.integer,
    spread_m: float,
    radius_m: tuple[float, float],
    colour: np.ndarray,
) -> np.ndarray:
    radii = rng.uniform(*radius_m, (count, 1)) * rng.uniform(0.6, 1, (count, 2))
    starts = rng.normal(0, spread_m, (count, 3)) * [1, rng.uniform(0.4, 1), 0.4]
    ends = starts + rng.normal(0, 0.13, (count, 3))
    starts[:, 2], ends[:, 2] = abs(starts[:, 2]), abs(ends[:, 2])
    return np.hstack([starts, ends, radii, colour * rng.uniform(0.75, 1.1, (count, 1))])


def _branch(rng: np.random.Generator, colour: np.ndarray) -> np.ndarray:
    angle, radius = rng.uniform(0, np.pi), rng.uniform(0.04, 0.17)
    half = rng.uniform(0.4, 1.3) * np.array([np.cos(angle), np.sin(angle), 0])
    lift = np.array([0, 0, radius])
    rows = [[*(lift - half), *(lift + half), radius, radius * 0.7, *colour]]
    for _ in range(rng.integers(0, 5)):
        fork = lift + half * rng.uniform(-0.8, 1)
        rows.append([*fork, *(fork + half * 0.4 + rng.normal(0, 0.3, 3) * [1, 1, 0]), radius * 0.4, 0.015, *colour])
    return np.array(rows)
