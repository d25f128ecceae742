"""Compare a run's tracks with a simulated flight's truth."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from skysift import boxes
from skysift.messages import Track
from skysift_tools.sim.flight import Truth

ON_PERSON_IOU = 0.25


@dataclass(frozen=True)
class Score:
    people: int
    found: int
    tracks: int
    false_tracks: int


def score_flight(truths: Sequence[Truth], tracks: Sequence[Sequence[Track]]) -> Score:
    """Both are by frame. A track belongs to whoever it lay on most often, which may be nobody."""
    lay_on: dict[int, Counter[int | None]] = defaultdict(Counter)
    for truth, here in zip(truths, tracks, strict=True):
        people = np.array([person.bbox for person in truth.people]).reshape(-1, 4)
        for track in here:
            overlaps = boxes.ious(people, np.array(track.bbox))
            lay_on[track.id][
                truth.people[overlaps.argmax()].id if overlaps.max(initial=0) >= ON_PERSON_IOU else None
            ] += 1
    owners = [counts.most_common(1)[0][0] for counts in lay_on.values()]
    everyone = {person.id for truth in truths for person in truth.people}
    return Score(len(everyone), len(set(owners) - {None}), len(owners), owners.count(None))
