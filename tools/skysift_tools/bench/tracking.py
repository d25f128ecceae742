"""How well ids are kept, on simulated flights and real clips, beside two trackers that get the same detections."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

import numpy as np

from skysift import boxes
from skysift.capture.video import VideoFile
from skysift.config import FAINT_SCORE
from skysift.errors import InputError
from skysift.infer.detector import Detector
from skysift.messages import Track
from skysift_tools.bench.footage import film, ground_of
from skysift_tools.bench.inline import search_inline
from skysift_tools.bench.setup import Setup
from skysift_tools.labels.label import number, read_text
from skysift_tools.sim.identity import TRIALS, score_identity
from skysift_tools.sim.score import ON_PERSON_IOU

PEERS = {"ByteTrack": "ByteTrackTracker", "BoT-SORT": "BoTSORTTracker"}

ByFrame = list[list[Track]]


def tracking(setup: Setup) -> None:
    video, ground = setup.folder / "flight.mp4", ground_of(setup.terrain)
    print(f"{'Flights':12}{'Tracker':16}{'HOTA':>7}{'IDF1':>7}{'MOTA':>7}{'switches':>10}")
    for trial, plan in TRIALS.items():
        flights: dict[str, list] = {}
        for seed in range(setup.rounds):
            truths = film(video, replace(plan, seed=seed), ground)
            for name, tracks in _each_tracker(setup, video):
                flights.setdefault(name, []).append((truths, tracks))
        for name, its_flights in flights.items():
            hota, idf1, mota, switches = score_identity(its_flights)
            print(f"{trial:12}{name:16}{hota:7.3f}{idf1:7.3f}{mota:7.3f}{switches:10}", flush=True)


def clips(setup: Setup) -> None:
    targets = (
        {path: _target(path.with_suffix(".txt")) for path in sorted(setup.clips.glob("*.mp4"))} if setup.clips else {}
    )
    if not targets:
        raise InputError("--part clips needs --clips, a folder with NAME.mp4 and its person's boxes in NAME.txt")
    print(f"{'Clip':14}{'Tracker':16}{'held':>7}{'one id':>8}{'switches':>10}{'tracks':>8}")
    for video, target in targets.items():
        for name, tracks in _each_tracker(setup, video):
            ids = _ids_on(target, tracks)
            held, one_id = len(ids) / len(target), max(Counter(ids).values(), default=0) / len(target)
            switches, count = sum(a != b for a, b in pairwise(ids)), len({t.id for frame in tracks for t in frame})
            print(f"{video.stem:14}{name:16}{held:7.3f}{one_id:8.3f}{switches:10}{count:8}", flush=True)


def _each_tracker(setup: Setup, video: Path) -> Iterator[tuple[str, ByFrame]]:
    """The peers expect detections in every frame, so they get those of --every-tile."""
    with closing(Detector("person", setup.backend, FAINT_SCORE)) as detector:
        for name, every_tile in (("skysift", False), ("  --every-tile", True)):
            frames = list(search_inline(VideoFile(video), detector, every_tile))
            yield name, [frame.tracks for frame in frames]
    text = "".join(json.dumps([[*each.bbox, each.score] for each in frame.detections]) + "\n" for frame in frames)
    for name, tracker in PEERS.items() if setup.peer else ():
        lines = setup.ask_peer(video.absolute(), tracker, text=text).splitlines()[-len(frames) :]
        yield name, [[Track(row[0], row[1:], 1, "person", None, None) for row in json.loads(line)] for line in lines]


def _target(path: Path) -> dict[int, np.ndarray]:
    """One person's box in each frame, from MOTChallenge text, whose frames count from 1."""
    target = {}
    for count, line in enumerate(read_text(path).splitlines(), 1):
        if not line.strip(" ,;\t"):
            continue
        where = f"{path}, line {count}"
        row = [number(cell.strip('"'), where) for cell in re.split("[,;\t]", line)[:6]]
        if len(row) < 6 or not np.isfinite(row).all():
            raise InputError(f"{where}: a line starts with frame, id, x, y, w, h")
        target[int(row[0]) - 1] = np.array(row[2:])
    if not target:
        raise InputError(f"{path}: the file holds no boxes")
    return target


def _ids_on(target: dict[int, np.ndarray], tracks: ByFrame) -> list[int]:
    """For each frame with a track on the person, its id. Of several, the one that was there before stays."""
    ids: list[int] = []
    for frame, here in enumerate(tracks):
        if frame in target:
            overlaps = {track.id: float(boxes.ious(np.array(track.bbox), target[frame])) for track in here}
            if on := [number for number, overlap in overlaps.items() if overlap >= ON_PERSON_IOU]:
                ids.append(ids[-1] if ids and ids[-1] in on else max(on, key=overlaps.__getitem__))
    return ids
