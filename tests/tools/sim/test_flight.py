from dataclasses import replace

import numpy as np
import pytest

from skysift import boxes
from skysift_tools.sim.figure import POSTURES, pose_figure, random_figure, random_stance
from skysift_tools.sim.flight import M_PER_DEGREE, Flight, Plan

PLAN = Plan(seed=2, size=(640, 480), fps=2, seconds=30, people_in_view=2)


def test_a_seed_is_one_flight():
    (pixels, truth), again, other = (Flight(replace(PLAN, seed=seed)).frame(7) for seed in (2, 2, 3))
    assert np.array_equal(pixels, again[0])
    assert truth == again[1]
    assert not np.array_equal(pixels, other[0])


def test_true_boxes_fit_what_is_drawn():
    # On black ground shadows do not show.
    flight, postures = Flight(PLAN, np.zeros((64, 64, 3), np.uint8)), set()
    for pixels, truth in flight:
        for person in truth.people:
            x, y, w, h = map(round, person.bbox)
            drawn = pixels[y : y + h, x : x + w].any(2)
            # Cut by the frame's edge, a box is the visible part of the whole one.
            if 0 < x < 640 - w and 0 < y < 480 - h:
                assert all(edge.any() for edge in (drawn[0], drawn[-1], drawn[:, 0], drawn[:, -1]))
            postures.add(person.posture)
        for x, y, w, h in (map(round, person.bbox) for person in truth.people):
            pixels[max(y - 2, 0) : y + h + 2, max(x - 2, 0) : x + w + 2] = 0
        assert not pixels[2:-2, 2:-2].any()
    assert postures == set(POSTURES)


def test_a_true_pose_puts_each_box_on_its_persons_coordinate(ground):
    misses_m = []
    for _, truth in Flight(PLAN, ground):
        pose = truth.pose
        m_per_px = 2 * pose.height_above_ground_m * np.tan(np.radians(pose.field_of_view_deg / 2)) / 640
        for person in truth.people:
            right, down = (boxes.centres(np.array(person.bbox)) - (320, 240)) * m_per_px
            east_north = complex(right, -down) * np.exp(-1j * np.radians(pose.yaw_deg))
            true = complex((person.lon - pose.lon) * np.cos(np.radians(pose.lat)), person.lat - pose.lat) * M_PER_DEGREE
            misses_m.append(abs(east_north - true))
    assert len(misses_m) > 50
    # A box's centre is not quite over the hips.
    assert np.median(misses_m) < 0.5
    assert max(misses_m) < 1.3


@pytest.mark.parametrize(
    ("posture", "low_m", "high_m"), [("stand", 1.6, 1.9), ("sit", 0.8, 1.2), ("crouch", 0.8, 1.3), ("lie", 0.3, 0.7)]
)
def test_figures_rest_on_the_ground_at_a_human_height(posture, low_m, high_m):
    rng, heights_m = np.random.default_rng(0), []
    for _ in range(30):
        capsules = pose_figure(random_figure(rng), random_stance(rng, posture), 0).capsules
        assert (capsules[:, [2, 5]] - capsules[:, 6:8]).min() == pytest.approx(0, abs=1e-9)
        heights_m.append((capsules[:, [2, 5]] + capsules[:, 6:8]).max())
    assert low_m < np.median(heights_m) < high_m
