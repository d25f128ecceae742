"""Carry targets between looks by their pixels: Lucas-Kanade, and mean-shift where that fails."""

from dataclasses import dataclass

import numpy as np

from skysift.track.colour import ColourModel
from skysift.track.flow import flow_shifts
from skysift.track.targets import correct, lengths
from skysift.track.window import Window, cut_window

# In a crowd, targets take turns. Between turns the filter carries them, and a frame's cost stays bounded.
MOST_FOLLOWED = 10
# Flow cannot match a walker to a window older than this, unless it is the last frame's.
STALE_S = 0.5
# Standard deviations in the target's lengths: of each method, and of how far they drift in a second.
FLOW_ERROR, COLOUR_ERROR, DRIFT = 0.04, 0.15, 0.25

_NO_TURN = np.eye(2)


@dataclass
class Follower:
    window: Window
    colours: ColourModel


def whose_turn(targets: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    rows = np.flatnonzero(wanted)
    return rows[np.argsort(targets["followed_s"][rows], kind="stable")[:MOST_FOLLOWED]]


def follow(targets: np.ndarray, rows: np.ndarray, pixels: np.ndarray, time_s: float, step_s: float) -> None:
    """Move those targets onto their people, and say which are `held`."""
    rows = rows[np.isfinite(targets["followed_s"][rows])]
    followers, since_s = targets["follower"][rows], time_s - targets["followed_s"][rows]
    centres, turns = targets["centre"][rows], targets["turn"][rows]
    # The window undoes the camera's turn and zoom, so it is cut to the sides that the target had before them.
    sides = targets["sides"][rows] / np.sqrt(abs(np.linalg.det(turns)))[:, None]
    windows = [cut_window(pixels, *each) for each in zip(centres, sides, turns, strict=True)]
    # Once a target is lost, flow would only follow its cover.
    flowing = np.flatnonzero(targets["held"][rows] & (since_s <= max(STALE_S, 1.5 * step_s))).tolist()
    shifts = flow_shifts([followers[n].window for n in flowing], [windows[n] for n in flowing])
    by_flow = dict(zip(flowing, shifts, strict=True))

    errors = np.full(len(rows), np.inf)
    for number, window in enumerate(windows):
        if (shift := by_flow.get(number)) is not None:
            errors[number] = FLOW_ERROR
        elif found := followers[number].colours.mean_shift(window):
            errors[number], (shift, growth) = COLOUR_ERROR, found
            targets["sides"][rows[number]] *= growth ** min(since_s[number], STALE_S)
        if shift is not None:
            centres[number] += window.frame_from_window @ shift
    targets["held"][rows] = held = np.isfinite(errors)
    correct(targets, rows[held], centres[held], errors[held])
    targets["doubt"][rows, 0] += np.square(DRIFT * lengths(targets)[rows]) * np.minimum(since_s, STALE_S)


def remember(targets: np.ndarray, rows: np.ndarray, pixels: np.ndarray, time_s: float) -> None:
    """Keep how those targets look where they have been placed."""
    for row in rows.tolist():
        window = cut_window(pixels, targets["centre"][row], targets["sides"][row], _NO_TURN)
        follower = targets["follower"][row]
        if follower is None:
            targets["follower"][row] = Follower(window, ColourModel(window))
            continue
        follower.window = window
        if targets["detected_s"][row] == time_s:
            follower.colours.adapt(window)
        elif targets["looked_s"][row] > targets["detected_s"][row]:
            # Flow holds as well to the bush that a person walked behind. Their colours tell the difference.
            targets["held"][row] &= follower.colours.fits(window)
    targets["followed_s"][rows], targets["turn"][rows] = time_s, _NO_TURN
