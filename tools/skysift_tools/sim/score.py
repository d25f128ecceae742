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
    tracks: int
    false_tracks: int
    # For each person who was found: the time from the first frame that held any of them to their first track.
    delays_s: dict[int, float]

    @property
    def found(self) -> int:
        return len(self.delays_s)


def score_flight(truths: Sequence[Truth], tracks: Sequence[Sequence[Track]]) -> Score:
    """Both are by frame. A track belongs to whoever it lay on most often, which may be nobody."""
    lay_on: dict[int, Counter[int | None]] = defaultdict(Counter)
    entered_s: dict[int, float] = {}
    met_s: dict[tuple[int, int | None], float] = {}
    for truth, here in zip(truths, tracks, strict=True):
        entered_s = {person.id: truth.pose.time for person in truth.people} | entered_s
        people = np.array([person.bbox for person in truth.people]).reshape(-1, 4)
        for track in here:
            overlaps = boxes.ious(people, np.array(track.bbox))
            person = truth.people[overlaps.argmax()].id if overlaps.max(initial=0) >= ON_PERSON_IOU else None
            lay_on[track.id][person] += 1
            met_s.setdefault((track.id, person), truth.pose.time)
    owners = {track: counts.most_common(1)[0][0] for track, counts in lay_on.items()}
    # The earliest comes last, and stands.
    delays_s = {
        person: time_s - entered_s[person]
        for (track, person), time_s in reversed(met_s.items())
        if person is not None and owners[track] == person
    }
    return Score(len(entered_s), len(owners), [*owners.values()].count(None), delays_s)
