"""Add up what the looks at each target found, until it is surely a person."""

import numpy as np

# A look adds to the evidence what its score is above this, and a miss takes away. It is above LIKELY_SCORE, because
# a stone is looked at dozens of times, from every side, and needs only one lucky run.
SURE_SCORE = 0.55
CONFIRMING_EVIDENCE, CONFIRMING_LOOKS = 0.6, 3
MISS_EVIDENCE = -0.2
# Looks closer together than this see nearly the same picture, so they count for less.
FRESH_LOOK_S = 0.1
# A target's score is a mean over about this long.
SCORE_MEMORY_S = 0.4


def weigh(targets: np.ndarray, looked: np.ndarray, scores: np.ndarray, time_s: float) -> None:
    """`scores` are those of this frame's detections of each target, or 0. Only those `looked` at can be missed."""
    found = scores > 0
    looked, since_s = looked | found, time_s - targets["looked_s"]
    evidence = np.where(found, scores - SURE_SCORE, MISS_EVIDENCE) * np.sqrt(np.minimum(since_s / FRESH_LOOK_S, 1))
    targets["evidence"] = np.maximum(targets["evidence"] + looked * evidence, 0)
    # A young target has no past to average over.
    gains = np.maximum(1 - SCORE_MEMORY_S / (since_s + SCORE_MEMORY_S), found / targets["detections"])
    targets["score"] += looked * gains * (scores - targets["score"])
    targets["looked_s"][looked] = time_s


def convincing(targets: np.ndarray) -> np.ndarray:
    return np.asarray((targets["detections"] >= CONFIRMING_LOOKS) & (targets["evidence"] >= CONFIRMING_EVIDENCE))
