"""The scheduler, the detector and the tracker together."""

from dataclasses import replace

import numpy as np
import pytest
from tests.scenes import add_person

from skysift import boxes
from skysift.capture.picture import Picture
from skysift.config import FAINT_SCORE
from skysift.infer.detector import Detector
from skysift.messages import Track
from skysift.tile.plan import plan_tiles
from skysift_tools.bench.inline import search_inline
from skysift_tools.sim.flight import Flight
from skysift_tools.sim.identity import TRIALS, score_identity


@pytest.fixture(scope="module")
def search():
    detector = Detector("person", "openvino", FAINT_SCORE)
    return lambda frames, fps: list(search_inline((Picture(n, n / fps, f) for n, f in enumerate(frames)), detector))


def ids_on(people, frames):
    return [
        [track.id for track in frame.tracks if boxes.ious(np.array(track.bbox), person) > 0.3]
        for person, frame in zip(people, frames, strict=True)
    ]


@pytest.mark.parametrize("trial", TRIALS)
def test_ids_are_kept(search, ground, trial):
    plan = replace(TRIALS[trial], seed=7, size=(640, 480), fps=10, px_per_m=32)
    pixels, truths = zip(*Flight(plan, ground), strict=True)
    hota, idf1, mota, switches = score_identity([(truths, [frame.tracks for frame in search(pixels, plan.fps)])])
    assert hota > 0.48 and idf1 > 0.68 and mota > 0.55 and switches <= (4 if trial == "crossings" else 1)


def test_the_scores_see_a_switch(clip):
    truths = clip[1]

    def tracks(renumbered_from):
        return [
            [Track(p.id + 100 * (t.frame >= renumbered_from), p.bbox, 1, "person", None, None) for p in t.people]
            for t in truths
        ]

    assert score_identity([(truths, tracks(0))]) == pytest.approx((1, 1, 1, 0))
    hota, idf1, _, switches = score_identity([(truths, tracks(25))])
    assert max(hota, idf1) < 0.95 and switches >= 1


def test_a_person_who_drifts_over_every_seam_is_one_track(search, ground):
    scene = ground[:420].copy()
    person = add_person(scene, 200, 200, "lie", 36)
    steps = range(0, 150, 2)
    frames = search([scene[150 - n :, 150 - n :][:260, :1100] for n in steps], 30)
    assert len({tile for frame in frames for tile in frame.tiles}) > 20
    assert {track.id for frame in frames for track in frame.tracks} == {1}
    assert ids_on([person + np.array([n - 150, n - 150, 0, 0]) for n in steps], frames)[8:] == [[1]] * 67


def test_a_pan_of_several_widths_a_frame_keeps_one_id(search, ground):
    scene = np.hstack([ground[:400], ground[400:800]])
    person = add_person(scene, 1500, 200, "stand")
    frames = search([scene[:, 50 * n :][:, :1280] for n in range(29)], 30)
    ids = ids_on([person - [50 * n, 0, 0, 0] for n in range(29)], frames)
    assert person[2] < 25 and ids[16:] == [[ids[16][0]]] * 13


def test_over_snow_all_is_searched_and_the_track_lives_on(search):
    scenes = [np.full((300, 500, 3), 235, np.uint8) for _ in range(20)]
    people = [add_person(scene, 60 + 18 * n, 150) for n, scene in enumerate(scenes)]
    frames = search(scenes, 10)
    assert all(frame.motion is None and frame.tiles == plan_tiles((500, 300)) for frame in frames)
    assert ids_on(people, frames)[4:] == [[1]] * 16
