"""Train the scout on crops that other processes cut."""

import logging
import os
from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from skysift.infer.detector import model_files
from skysift_engines.choice import open_backend
from skysift_engines.networks import SCOUT
from skysift_tools.train.loop import Loop
from skysift_tools.train.loss import loss, targets
from skysift_tools.train.mining import HardSpots, MinedCrops
from skysift_tools.train.network import Scout
from skysift_tools.train.optimiser import Optimiser
from skysift_tools.train.photos import Corpus
from skysift_tools.train.start import UNTRAINED, is_thermal, load_start
from skysift_tools.train.thermal import crop_supply

log = logging.getLogger(__name__)

BATCH = 24
# For a new kind of scout, and for a trained one, which should forget little.
LEARNING_RATE, TUNING_RATE = 1.8e-3, 4e-4
BOX_WEIGHT = 1.5
# How long a worker keeps its photos, of a folder that does not fit in memory. Each may hold a share of its own.
TURN_EVERY_BATCHES, MOST_WORKERS = 500, 4
# Of a fine-tuning batch, this many crops are round the starting scout's false alarms.
HARD_CROPS = 7
# It searches this many crops for them for each step, up to a limit that takes 2 GB.
MINED_PER_STEP, MOST_MINED = 2, 5000


@dataclass(frozen=True, eq=False)
class _Batches(IterableDataset):
    corpus: Corpus
    thermal: bool
    hard: HardSpots | None
    seed: list[int]

    def __iter__(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        cv2.setNumThreads(0)
        worker = get_worker_info()
        rng = np.random.default_rng([*self.seed, worker.id if worker else 0])
        crops = crop_supply(self.corpus, self.thermal, rng)
        while True:
            for _ in range(TURN_EVERY_BATCHES):
                batch = [self.hard.draw(rng) for _ in range(HARD_CROPS)] if self.hard and self.hard.spots else []
                batch += [crops.draw() for _ in range(BATCH - len(batch))]
                yield np.stack([crop.pixels for crop in batch]), np.stack([targets(crop) for crop in batch])
            crops.turn()


def fit_scout(loop: Loop, corpus: Corpus, start: str, thermal: bool, seed: int) -> Iterator[tuple[int, float]]:
    torch.manual_seed(seed)
    cores = len(os.sched_getaffinity(0))
    workers = int(np.clip(cores // 3 if loop.device == "cpu" else cores - 1, 1, MOST_WORKERS))
    torch.set_num_threads(max(cores - workers, 1))
    hard = None
    if start not in UNTRAINED and not thermal and loop.done < loop.steps:
        log.info("looking for the starting scout's false alarms")
        cv2.setNumThreads(0)  # Its threads would not survive the fork.
        miner = open_backend("openvino", model_files(start)[0], SCOUT)
        mined = MinedCrops(corpus, np.random.default_rng([seed, loop.done]))
        hard = HardSpots(miner, mined, min(MINED_PER_STEP * (loop.steps - loop.done), MOST_MINED))
        log.info("found %d", len(hard.spots))
    crops = _Batches(corpus, thermal, hard, [seed, loop.done])
    # Forked, the workers share the photos.
    batches = iter(DataLoader(crops, None, num_workers=workers, prefetch_factor=8, multiprocessing_context="fork"))
    scout = Scout(thermal)
    if not loop.done:
        load_start(scout, start, lambda: torch.cat([next(batches)[0] for _ in range(4)]))

    def losses() -> Iterator[Tensor]:
        for pixels, maps in batches:
            with loop.autocast():
                raw = scout(pixels.to(loop.device))
            score_loss, box_loss = loss(raw.float(), maps.to(loop.device))
            yield score_loss + BOX_WEIGHT * box_loss

    rate = LEARNING_RATE if start in UNTRAINED or thermal != is_thermal(start) else TUNING_RATE
    return loop.run(scout, _optimiser, rate, losses())


def _optimiser(scout: Scout) -> Optimiser:
    return Optimiser(scout, lambda name: not name.startswith(("lower.0", "cells")))
