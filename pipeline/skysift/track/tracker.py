"""Link detections into tracks, and carry each track through the frames in which the detector misses it."""

from collections.abc import Sequence
from itertools import count

import numpy as np
from scipy.optimize import linear_sum_assignment

from skysift import boxes
from skysift.config import LIKELY_SCORE
from skysift.messages import Detection, Track
from skysift.track.flow import flow_shifts
from skysift.track.target import Target

# A little under a likely person, so that the looks before a good one are not wasted.
STARTING_SCORE = 0.8 * LIKELY_SCORE
# Since its last detection, how long a target is: kept if unconfirmed; shown on its speed alone;
# shown while flow or colour holds it; and kept unseen, to take its id back.
TENTATIVE_S, COASTING_S, FOLLOWED_S, KEPT_S = 0.35, 0.35, 2.5, 4.0
# At a low frame rate, those times would not last from one look to the next.
LEAST_KEPT_STEPS = 1.5
# How far off a detection may be, in the person's own lengths: at once, more for each second lost, and at most.
REACH, REACH_PER_S, MOST_REACH = 0.6, 1.5, 3.0
MOST_SIZE_RATIO = 2.2
# A faint detection must lie on the target, or every stone nearby would pull at it.
FAINT_IOU = 0.25
# A box this far inside a detected target's box is the same person, or hidden by them.
COVERED_SHARE = 0.7
LEAST_IN_FRAME = 0.25


class Tracker:
    def __init__(self) -> None:
        self._targets: list[Target] = []
        self._ids = count(1)
        self._time_s = 0.0
        self._size = (0, 0)

    def step(
        self, pixels: np.ndarray, time_s: float, motion: np.ndarray | None, detections: Sequence[Detection]
    ) -> list[Track]:
        """The confirmed tracks in this frame. `motion` is the homography from the last one, None if unknown."""
        size, step_s = (pixels.shape[1], pixels.shape[0]), max(time_s - self._time_s, 1e-3)
        motion_known = motion is not None
        if motion is None:
            motion = np.diag([*np.divide(size, self._size), 1]) if self._targets else np.eye(3)
        self._time_s, self._size = time_s, size

        targets = self._targets
        windows = [target.predict(pixels, motion, step_s) for target in targets]
        for target, window, shift in zip(
            targets, windows, flow_shifts([t.window for t in targets], windows), strict=True
        ):
            target.follow(window, shift)

        found = np.array([d.bbox for d in detections]).reshape(-1, 4)
        scores = np.array([d.score for d in detections])
        matches = self._match(found, scores, motion_known)
        for number, target in enumerate(targets):
            if number in matches:
                target.detected(pixels, time_s, step_s, found[matches[number]], detections[matches[number]].score)
            else:
                target.missed(pixels, step_s)
        taken = set(matches.values())
        targets += [
            Target(pixels, time_s, found[number], detection.score)
            for number, detection in enumerate(detections)
            if number not in taken and detection.score >= STARTING_SCORE
        ]
        self._targets = [
            target
            for target in targets
            if time_s - target.detected_s <= max(KEPT_S if target.id else TENTATIVE_S, LEAST_KEPT_STEPS * step_s)
        ]
        for target in self._targets:
            if target.id is None and target.convincing:
                target.id = next(self._ids)
        return self._tracks()

    def _match(self, found: np.ndarray, scores: np.ndarray, motion_known: bool) -> dict[int, int]:
        """Target number to detection number. Confirmed targets choose first, so that no newcomer takes their person."""
        if not self._targets or not len(found):
            return {}
        held = np.array([target.box for target in self._targets])[:, None]
        # Seconds for which nothing has vouched for the position. An unknown camera motion counts as one.
        adrift_s = np.array(
            [0 if t.followed else self._time_s - t.detected_s + (not motion_known) for t in self._targets]
        )
        reach = np.minimum(REACH + REACH_PER_S * adrift_s, MOST_REACH)[:, None]
        lengths, found_lengths = held[..., 2:].max(-1), found[:, 2:].max(-1)
        distance = np.linalg.norm(boxes.centres(held) - boxes.centres(found), axis=-1) / lengths
        overlap = boxes.ious(held, found)
        allowed = np.where(scores >= STARTING_SCORE, distance <= reach, overlap >= FAINT_IOU)
        allowed &= abs(np.log(found_lengths / lengths)) <= np.log(MOST_SIZE_RATIO)
        misfit = 2 - overlap + distance - scores + 0.1 * adrift_s[:, None]
        # From 0 to 1, the price of no match. It levels off, so one good match is not traded for two poor ones.
        cost = np.where(allowed, np.tanh(misfit / 2), 1)

        matches: dict[int, int] = {}
        confirmed = np.array([target.id is not None for target in self._targets])
        for rows in (np.flatnonzero(confirmed), np.flatnonzero(~confirmed)):
            chosen = linear_sum_assignment(cost[rows])
            matches |= {rows[row]: column for row, column in zip(*chosen, strict=True) if cost[rows[row], column] < 1}
            cost[:, list(matches.values())] = 1
        return matches

    def _tracks(self) -> list[Track]:
        detected = np.array([t.box for t in self._targets if t.id and t.detected_s == self._time_s]).reshape(-1, 4)
        tracks = []
        for target in self._targets:
            unseen_s = self._time_s - target.detected_s
            if target.id is None or unseen_s > (FOLLOWED_S if target.followed else COASTING_S):
                continue
            whole = target.box
            box = boxes.clipped(whole, self._size)
            if boxes.areas(box) < LEAST_IN_FRAME * boxes.areas(whole):
                continue
            if unseen_s and (boxes.shared_areas(detected, box) > COVERED_SHARE * boxes.areas(box)).any():
                continue
            tracks.append(Track(target.id, boxes.rounded(box), round(target.score, 3), "person", None, "no telemetry"))
        return sorted(tracks, key=lambda track: track.id)
