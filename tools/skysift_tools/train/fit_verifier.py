"""Train the verifier in rounds, each on what the scout has just proposed."""

import os
from collections.abc import Iterator
from itertools import count
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import smooth_l1_loss, softplus

from skysift.errors import InputError
from skysift_engines.choice import open_backend
from skysift_engines.networks import FEATURES, SCOUT
from skysift_tools.train.augment import recolour
from skysift_tools.train.kinds import Kind
from skysift_tools.train.loop import Loop
from skysift_tools.train.mining import Mined, Pool, crops_to_mine, mine
from skysift_tools.train.network import Verifier
from skysift_tools.train.optimiser import Optimiser
from skysift_tools.train.photos import Corpus
from skysift_tools.train.start import Start

# A batch has this many people, and as many false alarms.
HALF_BATCH = 32
ROUND_STEPS, CROPS_PER_STEP = 250, 8
POOL_PER_PERSON = 4
LEARNING_RATE, TUNING_RATE = 1.2e-3, 3e-4
# A missed person costs more than a false alarm.
PERSON_WEIGHT = 1.3
# Some labels are wrong, so the verifier is never asked to be quite sure.
SMOOTHING = 0.015
BOX_WEIGHT, BOX_BETA = 3.0, 0.08


def fit_verifier(
    loop: Loop, start: Start, corpus: Corpus, seed: int, scout: Path, kind: Kind
) -> Iterator[tuple[int, float]]:
    torch.manual_seed(seed)
    torch.set_num_threads(len(os.sched_getaffinity(0)))
    rng = np.random.default_rng([seed, loop.done])
    proposer, crops = open_backend("openvino", scout, SCOUT), crops_to_mine(kind, corpus, rng)
    verifier, pool = Verifier(), Pool(FEATURES)

    def mined_for(steps: int) -> Mined:
        mined = mine(proposer, crops, max(steps, 10) * CROPS_PER_STEP, rng)
        if not (len(mined.people) and len(mined.false_alarms) + len(pool.patches)):
            raise InputError("the scout proposes too little to train a verifier on: give it more --steps")
        return mined

    def sample() -> Tensor:
        mined = mined_for(20)
        return torch.from_numpy(np.concatenate([mined.people, mined.false_alarms]))

    def losses() -> Iterator[Tensor]:
        for done in count(loop.done, ROUND_STEPS):
            steps = min(ROUND_STEPS, loop.steps - done)
            mined = mined_for(steps)
            pool.add(mined.false_alarms)
            drawn = steps * HALF_BATCH
            people = rng.permutation(np.resize(np.arange(len(mined.people)), drawn)).reshape(steps, -1)
            for right, wrong in zip(people, pool.draw(drawn, rng).reshape(steps, -1), strict=True):
                patches, wanted = _varied(mined.people[right], mined.corrections[right], pool.patches[wrong], rng)
                with loop.autocast():
                    features = verifier.features(patches.to(loop.device))
                pool.features[wrong] = features[HALF_BATCH:].detach().flatten(1).float().cpu().numpy()
                yield _loss(verifier.verdict(features.float()).flatten(1), wanted.to(loop.device))
            pool.cap(POOL_PER_PERSON * len(mined.people))
            crops.turn()

    if not loop.done:
        start.load(verifier, sample)
    verifier.lower.eval()
    return loop.run(
        verifier, Optimiser, TUNING_RATE if start.verifier and start.kind == kind else LEARNING_RATE, losses()
    )


def _varied(
    people: np.ndarray, corrections: np.ndarray, false_alarms: np.ndarray, rng: np.random.Generator
) -> tuple[Tensor, Tensor]:
    """A patch serves several times, so it is recoloured and may be mirrored."""
    patches = np.stack([recolour(patch, rng, 0.3) for patch in (*people, *false_alarms)])
    mirrored = rng.random(len(patches)) < 0.5
    patches[mirrored] = patches[mirrored, :, ::-1]
    corrections[mirrored[: len(people)], 0] *= -1
    return torch.from_numpy(patches), torch.from_numpy(corrections)


def _loss(verdicts: Tensor, corrections: Tensor) -> Tensor:
    """Cross-entropy on the class, and smooth L1 on the boxes of the people, who come first."""
    people, false_alarms = verdicts.chunk(2)

    def cost(log_odds: Tensor) -> Tensor:
        return (softplus(-log_odds) + SMOOTHING * log_odds).mean()

    box_loss = smooth_l1_loss(people[:, 1:], corrections, beta=BOX_BETA)
    return PERSON_WEIGHT * cost(people[:, 0]) + cost(-false_alarms[:, 0]) + BOX_WEIGHT * box_loss
