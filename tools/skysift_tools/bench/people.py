"""What the scheduler costs in people and in time to find them; false tracks; and the tracker's time in a crowd."""

from contextlib import closing
from dataclasses import replace
from itertools import islice

import numpy as np

from skysift.capture.images import find_images, read_image
from skysift.capture.picture import Picture
from skysift.capture.video import VideoFile
from skysift.config import FAINT_SCORE
from skysift.errors import InputError
from skysift.infer.detector import Detector
from skysift_tools.bench.footage import CROSSING_S, FPS, film, film_photo, ground_of, pan
from skysift_tools.bench.inline import search_inline
from skysift_tools.bench.setup import Setup
from skysift_tools.sim.flight import Flight
from skysift_tools.sim.score import score_flight

FLIGHT_FRAMES, CROWD_FRAMES = 600, 60
# Enough for 200 tracks, since some hide others.
CROWD = 260


def people(setup: Setup) -> None:
    video, ground, frames = setup.folder / "pan.mp4", ground_of(setup.terrain), setup.frames or FLIGHT_FRAMES
    everyone, by_every_tile, by_both, delays_s = 0, 0, 0, []
    with closing(Detector("person", setup.backend, FAINT_SCORE)) as detector:
        for seed in range(setup.rounds):
            truths = film(video, pan(setup.size, frames, seed), ground)
            scheduled, thorough = (
                score_flight(truths, [frame.tracks for frame in search_inline(VideoFile(video), detector, every_tile)])
                for every_tile in (False, True)
            )
            everyone += thorough.people
            by_every_tile += thorough.found
            by_both += len(thorough.delays_s.keys() & scheduled.delays_s.keys())
            there_at_first = {person.id for person in truths[0].people}
            delays_s += [delay_s for person, delay_s in scheduled.delays_s.items() if person not in there_at_first]
    print(f"{setup.rounds} pans of {frames} frames at {setup.size}, with {everyone} people")
    print(f"--every-tile confirms {by_every_tile}, and the scheduler {by_both} of those")
    if delays_s:
        middle, late = np.percentile(delays_s, [50, 95])
        print(f"From a person's first pixel in the frame to their track: median {middle:.2f} s, 95% in {late:.2f} s")


def false_tracks(setup: Setup) -> None:
    if not setup.terrain:
        raise InputError("--part false-tracks needs --terrain, with photos of empty ground that training has not seen")
    # A mosaic's seams and repeats are not real ground, so each photo is a flight of its own.
    tracks, pixels, video = 0, 0, setup.folder / "pan.mp4"
    with closing(Detector("person", setup.backend, FAINT_SCORE)) as detector:
        for path in find_images(setup.terrain):
            for turns in range(setup.rounds):
                photo = np.rot90(read_image(path), turns)
                film_photo(video, photo, setup.size)
                frames = search_inline(VideoFile(video), detector)
                tracks += len({track.id for frame in frames for track in frame.tracks})
                pixels += photo.shape[0] * photo.shape[1]
    print(f"{tracks} false tracks in {pixels / 1e6:.1f} megapixels of ground, each photo flown {setup.rounds} ways")
    print(f"That is {25e6 * tracks / pixels:.1f} in 25 megapixels")


def crowd(setup: Setup) -> None:
    frames, full = setup.frames or CROWD_FRAMES, CROSSING_S * FPS // 2
    flight = Flight(replace(pan(setup.size, frames + 2 * full), people_in_view=CROWD), ground_of(setup.terrain))
    # The frame is full of people once half of its ground has passed.
    pictures = (Picture(number, number / FPS, flight.frame(full + number)[0]) for number in range(frames))
    with closing(Detector("person", setup.backend, FAINT_SCORE)) as detector:
        timed = list(islice(search_inline(pictures, detector), frames // 4, None))
    times_ms = [frame.step_ms["track"] for frame in timed]
    print(f"With {np.mean([len(frame.tracks) for frame in timed]):.0f} tracks in view at {setup.size}, ", end="")
    print(f"the track stage takes {np.mean(times_ms):.1f} ms a frame, and at most {max(times_ms):.1f}")
