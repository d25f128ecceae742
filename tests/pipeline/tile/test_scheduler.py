"""Each test follows points of its own on the ground, and asks which tiles held them."""

from math import inf

import cv2
import numpy as np
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from skysift.config import SHRINKS
from skysift.levels import in_tiles
from skysift.messages import Focus, Wanted
from skysift.tile.plan import plan_tiles
from skysift.tile.scheduler import Scheduler

SIZE = (1280, 720)


def camera(shift=(0, 0), turn_deg=0, zoom=1, size=SIZE):
    motion = cv2.getRotationMatrix2D((size[0] / 2, size[1] / 2), turn_deg, zoom)
    motion[:, 2] += shift
    return np.vstack([motion, [0, 0, 1]])


def fly(motion, fps, seconds, size=SIZE, budget_px=inf, wanted=([], [])):
    scheduler = Scheduler()
    return [
        scheduler.step(size, n / fps, motion if n else None, Focus(n / fps, *wanted) if n else None, budget_px)
        for n in range(round(seconds * fps))
    ]


def area(tiles):
    return sum(tile.width * tile.height for tile in tiles)


def looks_at_people(flight, motion, shrink, size=SIZE):
    """By frame and person: whether they were in the frame, and whether they were whole in a tile."""
    side, middle = 20 * shrink, len(flight) // 2
    centres = np.random.default_rng(0).uniform(30 * shrink, np.subtract(size, 30 * shrink), (1, 300, 2))
    in_frame, seen = [], []
    for number, looks in enumerate(flight):
        at = cv2.perspectiveTransform(centres, np.linalg.matrix_power(motion, number - middle))[0]
        people = np.hstack([at - side / 2, np.full_like(at, side)])
        in_frame.append(((at > side / 2) & (at < np.subtract(size, side / 2))).all(1))
        seen.append(in_frame[-1] & in_tiles(people, looks.tiles, size, np.full(len(at), shrink)))
    return np.array(in_frame), np.array(seen)


@settings(max_examples=20)
@given(st.sampled_from([5, 30, 60]), st.floats(0, 360), st.floats(250, 1500), st.floats(-20, 20), st.floats(0.85, 1.2))
def test_whoever_crosses_the_frame_gets_three_looks_and_none_goes_unsearched(fps, bearing, px_s, turn_deg_s, zoom_s):
    px_s = min(px_s, 100 * fps)
    shift = np.array([np.sin(np.radians(bearing)), np.cos(np.radians(bearing))]) * px_s / fps
    motion = camera(shift, turn_deg_s / fps, zoom_s ** (1 / fps))
    flight = fly(motion, fps, 3)
    in_frame, seen = looks_at_people(flight, motion, 1)
    # One who clips a corner is hardly in view at all.
    crossing = (in_frame.sum(0) >= max(5, 150 * fps / px_s)) & ~in_frame[-1]
    assert crossing.any() and seen.sum(0)[crossing].min() >= 3
    left, unsearched = np.sum([looks.ground_left for looks in flight], 0)
    assert (left > 0, unsearched) == (True, 0)


@pytest.mark.parametrize("shrink", SHRINKS)
@pytest.mark.parametrize("fps", [5, 30, 60])
def test_a_hover_looks_everywhere_each_half_second_and_not_much_oftener(fps, shrink):
    motion = camera((3 / fps, 0))
    flight = fly(motion, fps, 4)
    for person in looks_at_people(flight, motion, shrink)[1].T:
        assert np.diff([*np.flatnonzero(person), len(flight)]).max() <= fps / 2
    assert sum(area(looks.tiles) for looks in flight) / 4 < 3.5 * area(plan_tiles(SIZE))


def test_new_ground_is_searched_at_once_for_a_small_share_of_the_work():
    motion = camera((0, 6))
    flight = fly(motion, 30, 8)
    in_frame, seen = looks_at_people(flight, motion, 1)
    assert (seen.argmax(0) - in_frame.argmax(0)).max() <= 0.3 * 30
    assert np.mean([area(looks.tiles) for looks in flight]) < 0.2 * area(plan_tiles(SIZE))


def test_all_is_new_when_the_motion_is_unknown_and_until_the_tracker_has_seen_it():
    scheduler = Scheduler()
    plans = [
        scheduler.step(SIZE, n / 30, None if n in (0, 10) else np.eye(3), Focus((n - 4) / 30, [], [])).tiles
        for n in range(16)
    ]
    assert [n for n, tiles in enumerate(plans) if tiles == plan_tiles(SIZE)] == [0, 1, 2, 3, 10, 11, 12, 13]


@pytest.mark.parametrize(("length", "shrink"), [(20, 1), (78, 1), (150, 2), (300, 4)])
def test_a_focus_is_moved_by_the_camera_and_by_its_own_speed(length, shrink):
    scheduler, motion = Scheduler(), camera((25, 0))
    for n in range(6):
        wanted = [Wanted((400, 300, length / 2, length), (0, 300))] * (n == 5)
        tiles = scheduler.step(SIZE, n / 30, motion if n else None, Focus(1 / 30, wanted, [])).tiles
    assert in_tiles(np.array([[500, 340, length / 2, length]]), tiles, SIZE, np.array([shrink]))


def test_a_budget_gives_up_old_ground_then_tracks_then_new_ground_and_says_so():
    candidate, track = np.array([[200.0, 400, 20, 30], [900, 400, 20, 30]])
    motion, wanted = camera((0, 12)), ([Wanted(candidate, (0, 0))], [Wanted(track, (0, 0))])

    def kept_up(budget_px):
        flight = fly(motion, 30, 10, budget_px=budget_px, wanted=wanted)
        assert np.mean([area(looks.tiles) for looks in flight]) < 1.3 * budget_px + 10_000
        flight = flight[150:]
        points = np.array([candidate, track])
        asked = np.mean([in_tiles(points, looks.tiles, SIZE, np.ones(2)) for looks in flight], 0) > 0.4
        old = np.median(looks_at_people(flight, motion, 1)[1].sum(0)) >= 4
        return [asked[0], not any(looks.ground_left[1] for looks in flight), asked[1], old]

    assert [sum(row) for row in map(kept_up, (400_000, 66_000, 45_000, 8_000)) if row == sorted(row)[::-1]] == [
        4,
        3,
        2,
        1,
    ]


def test_over_water_a_small_budget_still_reaches_every_part_of_the_frame():
    flight = fly(None, 30, 8, budget_px=25_000)
    assert looks_at_people(flight, np.eye(3), 1)[1][120:].any(0).all()
    assert any(looks.ground_left[1] for looks in flight)


@given(st.integers(1, 2200), st.integers(1, 1200))
@example(1025, 1025)
@example(1, 1)
@example(50, 2200)
def test_a_frame_of_any_size_is_covered_by_whole_tiles(width, height):
    covered = np.zeros((height, width), bool)
    for looks in fly(camera(), 4, 1, (width, height))[1:]:
        for tile in looks.tiles:
            assert min(tile.width, tile.height) >= 32 and tile.width % 16 == tile.height % 16 == 0
            covered[tile.y : tile.y + tile.height, tile.x : tile.x + tile.width] |= tile.shrink == 1
    assert covered.all()
