"""What tells one person from another: the colours of their clothes, and the verifier's features."""

import numpy as np

from skysift import boxes
from skysift_engines.networks import FEATURES

# Points down the middle of a box, in bands, as shares of its sides.
BANDS = 3
POINTS = np.stack(np.meshgrid(np.linspace(-0.2, 0.2, 4), np.linspace(-0.34, 0.34, 3 * BANDS)), -1).reshape(-1, 2)
IN_BAND = np.eye(BANDS, dtype=np.float32).repeat(len(POINTS) // BANDS, 1) * BANDS / len(POINTS)
# From the logs of blue, green and red: brightness, which shade changes and so counts for little, and two of hue.
OPPONENTS = np.array([[0.2, 0.2, 0.2], [0, -1, 1], [1, -0.5, -0.5]], np.float32).T
DARKEST = 30
# The distances at which two looks are as likely to be of two people as of one.
EVEN_COLOURS, EVEN_FEATURES = 0.55, 0.55
FEATURES_SAY = 0.2

LIKENESS = np.dtype([("colours", np.float32, 3 * BANDS), ("features", np.float32, FEATURES)])


def likenesses(pixels: np.ndarray, found: np.ndarray, features: np.ndarray | None) -> np.ndarray:
    """Of each box. `features` are zero, or None, where the verifier gave none."""
    points = (boxes.centres(found)[:, None] + found[:, None, 2:] * POINTS).astype(int)
    places = np.ravel_multi_index((points[..., 1], points[..., 0]), pixels.shape[:2], "clip")
    bands = IN_BAND @ pixels.reshape(-1, 3).take(places, 0).astype(np.float32)
    likeness = np.zeros(len(found), LIKENESS)
    likeness["colours"] = (np.log(bands + DARKEST) @ OPPONENTS).reshape(-1, 3 * BANDS)
    if features is not None:
        likeness["features"] = features / (np.linalg.norm(features, axis=1, keepdims=True) + 1e-6)
    return likeness


def unlike(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """For each pair: 0 if they look the same, and over 1 if they are more likely two people."""
    colours = np.linalg.norm(a["colours"] - b["colours"], axis=-1) / EVEN_COLOURS
    features = np.linalg.norm(a["features"] - b["features"], axis=-1) / EVEN_FEATURES
    say = FEATURES_SAY * (a["features"].any(-1) & b["features"].any(-1))
    return np.asarray(colours + say * (features - colours))


def learn(known: np.ndarray, rows: np.ndarray, seen: np.ndarray, gains: np.ndarray) -> None:
    known["colours"][rows] += gains[:, None] * (seen["colours"] - known["colours"][rows])
    gains = np.where(known["features"][rows].any(1), gains, 1) * seen["features"].any(1)
    known["features"][rows] += gains[:, None] * (seen["features"] - known["features"][rows])
