"""HOTA, IDF1 and MOTA of simulated flights, by TrackEval."""

from collections.abc import Sequence
from contextlib import redirect_stdout
from typing import Any, NamedTuple

import numpy as np

from skysift import boxes
from skysift.messages import Track
from skysift_tools.sim.flight import Plan, TruePerson, Truth

# What makes a tracker lose people, one at a time.
TRIALS = {
    "crossings": Plan(people_in_view=9, together=3, crossing_s=8, seconds=8),
    "cover": Plan(people_in_view=6, cover=True, crossing_s=8, seconds=8),
    "fast pans": Plan(people_in_view=6, pan=0.3, crossing_s=8, seconds=8),
    "zoom": Plan(people_in_view=6, zoom=0.5, crossing_s=8, seconds=8),
}


class Identity(NamedTuple):
    hota: float
    idf1: float
    mota: float
    switches: int


def score_identity(flights: Sequence[tuple[Sequence[Truth], Sequence[Sequence[Track]]]]) -> Identity:
    """Over all the flights, each with its truth and its tracks by frame."""
    # It prints its settings, and each data set that it cannot read.
    with redirect_stdout(None):
        from trackeval import metrics

        measures = metrics.HOTA(), metrics.Identity(), metrics.CLEAR()
    sequences = [_sequence([truth.people for truth in truths], tracks) for truths, tracks in flights]
    hota, identity, clear = (
        each.combine_sequences(dict(enumerate(map(each.eval_sequence, sequences)))) for each in measures
    )
    return Identity(float(hota["HOTA"].mean()), float(identity["IDF1"]), float(clear["MOTA"]), int(clear["IDSW"]))


def _sequence(people: Sequence[Sequence[TruePerson]], tracks: Sequence[Sequence[Track]]) -> dict[str, Any]:
    data: dict[str, Any] = {"num_timesteps": len(people)}
    rows = []
    for name, frames in (("gt", people), ("tracker", tracks)):
        ids = sorted({each.id for frame in frames for each in frame})
        data[f"{name}_ids"] = [np.searchsorted(ids, [each.id for each in frame]) for frame in frames]
        data[f"num_{name}_ids"], data[f"num_{name}_dets"] = len(ids), sum(map(len, frames))
        rows.append([np.reshape([each.bbox for each in frame], (-1, 4)) for frame in frames])
    return data | {"similarity_scores": [boxes.ious(true[:, None], shown) for true, shown in zip(*rows, strict=True)]}
