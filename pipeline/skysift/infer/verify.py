"""Take a second look at the scout's candidates: score each again, and refine its box."""

from math import ceil

import numpy as np

from skysift import boxes
from skysift.infer.pyramid import Pyramid
from skysift_engines.backend import Backend
from skysift_engines.networks import PATCH_BATCH, VALUES

# Candidates from this score are worth a second look.
CANDIDATE_SCORE = 0.3
# The two networks err in different places, so both have a say in the score, as log-odds, and in the box.
VERIFIER_SAY, BOX_SAY = 0.33, 0.5
# What the verifier would mostly say of a fainter candidate.
FAINT_LOG_ODDS = -4.0
# In a crowd the weakest go unverified, and keep the scout's word.
MOST_VERIFIED = 256


def verify(verifier: Backend, pyramid: Pyramid, found: np.ndarray) -> np.ndarray:
    worth = found["score"] >= CANDIDATE_SCORE
    chosen = np.argsort(-found["score"], kind="stable")[: min(worth.sum(), MOST_VERIFIED)]
    log_odds = np.where(worth, 0, FAINT_LOG_ODDS)
    found = found.copy()
    if len(chosen):
        box = found["box"][chosen]
        verdicts = verdicts_on(verifier, [pyramid.patch(each) for each in box])
        log_odds[chosen] = verdicts[:, 0]
        found["features"][chosen, : verdicts.shape[1] - VALUES] = verdicts[:, VALUES:]
        # The verifier learnt boxes only of people.
        say = BOX_SAY * weighed(0.5, verdicts[:, :1])
        found["box"][chosen] = boxes.clipped(box + say * (refined(box, verdicts[:, 1:VALUES]) - box), pyramid.size)
    found["score"] = weighed(found["score"], VERIFIER_SAY * log_odds)
    return found[boxes.areas(found["box"]) > 0]


def weighed(scores: np.ndarray | float, log_odds: np.ndarray | float) -> np.ndarray:
    """Bayes' rule: the scores, given further evidence."""
    raised = scores * np.exp(log_odds)
    return np.asarray(raised / (raised + 1 - scores))


def verdicts_on(verifier: Backend, patches: list[np.ndarray]) -> np.ndarray:
    batches = np.resize(patches, (ceil(len(patches) / PATCH_BATCH), PATCH_BATCH, *patches[0].shape))
    return np.concatenate(verifier.run(list(batches)))[: len(patches)]


def refined(candidates: np.ndarray, corrections: np.ndarray) -> np.ndarray:
    length = candidates[:, 2:].max(1, keepdims=True)
    sides = np.exp(corrections[:, 2:].clip(-3, 1)) * length
    return np.hstack([boxes.centres(candidates) + corrections[:, :2] * length - sides / 2, sides])


def corrections(candidates: np.ndarray, people: np.ndarray) -> np.ndarray:
    """What the verifier should give, for `refined` to make `people` of `candidates`."""
    length = candidates[:, 2:].max(1, keepdims=True)
    return np.hstack([(boxes.centres(people) - boxes.centres(candidates)) / length, np.log(people[:, 2:] / length)])
