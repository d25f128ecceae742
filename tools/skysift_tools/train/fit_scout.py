"""Train a scout, or its teacher, on crops that other processes cut."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from skysift_tools.train.kinds import CROPS, Kind
from skysift_tools.train.loop import Loop
from skysift_tools.train.loss import loss, targets, worst_false_alarms
from skysift_tools.train.network import Scout, Teacher
from skysift_tools.train.optimiser import Optimiser
from skysift_tools.train.photos import Corpus
from skysift_tools.train.replay import MIXES, Replay, rows_of
from skysift_tools.train.start import Start

# For a new kind of scout, and for a trained one, which should forget little.
LEARNING_RATE, TUNING_RATE = 1.8e-3, 4e-4
# How long a worker keeps its photos, of a folder that does not fit in memory. Each may hold a share of its own.
TURN_EVERY_BATCHES, MOST_WORKERS = 500, 12
SAMPLE_CROPS = 90


@dataclass(frozen=True, eq=False)
class _Batches(IterableDataset):
    corpus: Corpus
    kind: Kind
    size: int
    seed: list[int]

    def __iter__(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        cv2.setNumThreads(0)
        worker = get_worker_info()
        crops = CROPS[self.kind](self.corpus, np.random.default_rng([*self.seed, worker.id if worker else 0]))
        while True:
            for _ in range(TURN_EVERY_BATCHES):
                batch = [crops.draw() for _ in range(self.size)]
                yield np.stack([crop.pixels for crop in batch]), np.stack([rows_of(crop) for crop in batch])
            crops.turn()


def fresh_batches(loop: Loop, corpus: Corpus, kind: Kind, seed: int) -> Iterator[tuple[Tensor, Tensor]]:
    cores = len(os.sched_getaffinity(0))
    workers = int(np.clip(cores // 3 if loop.device == "cpu" else cores - 1, 1, MOST_WORKERS))
    torch.set_num_threads(max(cores - workers, 1))
    cv2.setNumThreads(0)  # Its threads would not survive the fork.
    crops = _Batches(corpus, kind, MIXES[loop.device].fresh, [seed, loop.done])
    # Forked, the workers share the photos.
    return iter(DataLoader(crops, None, num_workers=workers, prefetch_factor=8, multiprocessing_context="fork"))


def fit_scout(
    loop: Loop, start: Start, corpus: Corpus, seed: int, network: Scout | Teacher, teacher: Teacher | None
) -> Iterator[tuple[int, float]]:
    torch.manual_seed(seed)
    batches = fresh_batches(loop, corpus, network.kind, seed)
    sample = torch.cat([next(batches)[0] for _ in range(ceil(SAMPLE_CROPS / MIXES[loop.device].fresh))])
    if not loop.done:
        start.load(network, lambda: sample)
    replay = Replay(MIXES[loop.device], sample.shape[1], loop.device)
    if teacher:
        loop.place(teacher.eval().requires_grad_(False))

    def losses() -> Iterator[Tensor]:
        for fresh in batches:
            pixels, rows = replay.batch(*fresh)
            with loop.autocast():
                raw, taught = network(pixels).float(), teacher(pixels).float() if teacher else None
            truth = targets(rows)
            replay.rate(worst_false_alarms(raw, truth, taught))
            yield loss(raw, truth, taught)

    return loop.run(network, _optimiser, TUNING_RATE if start.is_ready(network) else LEARNING_RATE, losses())


def _optimiser(network: Scout | Teacher) -> Optimiser:
    return Optimiser(network, lambda name: not name.startswith(("lower.0", "cells")))
