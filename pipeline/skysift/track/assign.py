"""Say which detection is which target's, and which new target is a lost one come back."""

import numpy as np
from scipy.optimize import linear_sum_assignment

from skysift import boxes
from skysift.config import LIKELY_SCORE
from skysift.track.likeness import unlike
from skysift.track.targets import boxes_of, lengths

# A detection starts a target from a little under a likely person, so that the looks before a good one are not wasted.
STARTING_SCORE = 0.8 * LIKELY_SCORE
# The standard deviation of a detection's centre, in the person's lengths, and of the log of its length.
DETECTION_ERROR, SIZE_ERROR = 0.1, 0.25
# How far off a detection may be, in the person's lengths: at least, and at most however much the filter doubts.
REACH, MOST_REACH = 0.6, 2.5
MOST_SIZE_RATIO = 2.2
# A faint detection must lie on the target, or every stone nearby would pull at it.
FAINT_IOU = 0.25
# Costs are like negative log-likelihoods. Looking like someone else costs this, and no match at all costs this.
UNLIKE_COST, UNMATCHED_COST = 3.0, 10.0
# A lost person is sought along the way that they were going: this many lengths off it, and more for each second.
RETURN_REACH, RETURN_REACH_PER_S = 1.0, 0.5


def match(
    targets: np.ndarray, found: np.ndarray, scores: np.ndarray, vehicles: np.ndarray, likeness: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Targets' rows, and their detections'. Confirmed targets choose first, so no newcomer takes their person."""
    length = lengths(targets)
    spread = targets["doubt"][:, 0] / length**2 + DETECTION_ERROR**2
    reach = np.clip(3 * np.sqrt(spread), REACH, MOST_REACH)
    rows, columns = boxes.near(targets["centre"], reach * length, boxes.centres(found))

    held, seen = boxes_of(targets)[rows], found[columns]
    off = np.square(boxes.centres(held) - boxes.centres(seen)).sum(1) / length[rows] ** 2
    growth = np.log(seen[:, 2:].max(1) / length[rows])
    # People jump and boxes slip more often than a Gaussian has it, so this has long tails.
    cost = 3 * np.log1p(off / spread[rows] / 4) + np.log(spread[rows] / DETECTION_ERROR**2).clip(max=3)
    cost += 2 * np.log1p(np.square(growth / SIZE_ERROR) / 3) + 1 - scores[columns]
    strange = unlike(targets["likeness"][rows], likeness[columns])
    # Light changes at a stroke, so where a target is surely on its person, looks count for less.
    cost += UNLIKE_COST * np.minimum(strange, np.where(targets["held"][rows], 1.5, 3))
    allowed = (abs(growth) <= np.log(MOST_SIZE_RATIO)) & (_is_vehicle(targets)[rows] == vehicles[columns])
    allowed &= (scores[columns] >= STARTING_SCORE) | (boxes.ious(held, seen) >= FAINT_IOU)

    confirmed = targets["id"][rows] > 0
    first = _cheapest(rows, columns, cost - UNMATCHED_COST, allowed & confirmed)
    rest = _cheapest(rows, columns, cost - UNMATCHED_COST, allowed & ~confirmed & ~np.isin(columns, first[1]))
    return np.concatenate([first[0], rest[0]]), np.concatenate([first[1], rest[1]])


def returned(new: np.ndarray, lost: np.ndarray, time_s: float) -> tuple[np.ndarray, np.ndarray]:
    """The rows of `new` that are people from `lost`, and theirs. By place on the ground, and by looks."""
    rows, columns = np.indices((len(new), len(lost))).reshape(2, -1)
    way = (lost["centre"] - lost["last_seen"])[columns]
    here = new["centre"][rows] - lost["last_seen"][columns]
    along = ((here * way).sum(1) / (np.square(way).sum(1) + 1e-6)).clip(0, 1)
    length = lengths(lost)[columns]
    reach = length * (RETURN_REACH + RETURN_REACH_PER_S * (time_s - lost["detected_s"][columns]))
    off = np.linalg.norm(here - along[:, None] * way, axis=1) / reach

    # Two who were in view at once are two people.
    allowed = (off <= 1) & (lost["detected_s"][columns] < new["began_s"][rows])
    allowed &= abs(np.log(lengths(new)[rows] / length)) <= np.log(MOST_SIZE_RATIO)
    allowed &= _is_vehicle(new)[rows] == _is_vehicle(lost)[columns]
    rows, columns, off = rows[allowed], columns[allowed], off[allowed]
    cost = unlike(new["likeness"][rows], lost["likeness"][columns]) + (off - 0.5) / 2 - 1
    return _cheapest(rows, columns, cost, cost < 0)


def _is_vehicle(targets: np.ndarray) -> np.ndarray:
    return np.asarray(targets["votes"][:, 0] == 0)


def _cheapest(
    rows: np.ndarray, columns: np.ndarray, cost: np.ndarray, allowed: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """The optimal assignment, of the pairs that are allowed and cost less than nothing."""
    allowed = allowed & (cost < 0)
    (some_rows, row_at), (some_columns, column_at) = (
        np.unique(n[allowed], return_inverse=True) for n in (rows, columns)
    )
    table = np.zeros((len(some_rows), len(some_columns)))
    table[row_at, column_at] = cost[allowed]
    row_at, column_at = linear_sum_assignment(table)
    real = table[row_at, column_at] < 0
    return some_rows[row_at[real]], some_columns[column_at[real]]
