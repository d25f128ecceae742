"""The training loop. It saves as it goes, and resumes from its last save."""

import math
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn
from torch.utils.data import DataLoader, IterableDataset

from skysift_tools.train.crops import Corpus, Crops
from skysift_tools.train.loss import loss, targets
from skysift_tools.train.network import Scout
from skysift_tools.train.optimiser import Optimiser

BATCH = 24
LEARNING_RATE = 1.8e-3
BOX_WEIGHT = 1.5
WARM_UP_STEPS = 300
AVERAGE_DECAY = 0.998
SAVE_EVERY_STEPS = 500


class _Batches(IterableDataset):
    def __init__(self, corpus: Corpus, seed: list[int]) -> None:
        self._corpus, self._seed = corpus, seed

    def __iter__(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        cv2.setNumThreads(0)
        crops = Crops(self._corpus, np.random.default_rng(self._seed))
        while True:
            batch = [crops.draw() for _ in range(BATCH)]
            yield np.stack([crop.pixels for crop in batch]), np.stack([targets(crop) for crop in batch])


def fit(corpus: Corpus, checkpoint: Path, steps: int, seed: int, imagenet: bool) -> Iterator[tuple[int, float]]:
    """Train up to step `steps`, yielding each step's number and loss."""
    torch.manual_seed(seed)
    # One core cuts the crops.
    torch.set_num_threads(max(len(os.sched_getaffinity(0)) - 1, 1))
    scout = Scout()
    if imagenet and not checkpoint.exists():
        scout.load_imagenet()
    scout = scout.to(memory_format=torch.channels_last)  # type: ignore[call-overload]
    average = AveragedModel(scout, multi_avg_fn=get_ema_multi_avg_fn(AVERAGE_DECAY), use_buffers=True)
    optimiser = Optimiser(scout)
    parts: dict[str, Any] = {"scout": scout, "average": average, "optimiser": optimiser}
    done = 0
    if checkpoint.exists():
        saved = torch.load(checkpoint)
        done = saved["step"]
        for name, part in parts.items():
            part.load_state_dict(saved[name])

    batches = DataLoader(_Batches(corpus, [seed, done]), batch_size=None, num_workers=1, prefetch_factor=8)
    for step, (pixels, maps) in zip(range(done + 1, steps + 1), batches, strict=False):
        rate = LEARNING_RATE * min(step / WARM_UP_STEPS, 1) * (0.505 + 0.495 * math.cos(math.pi * step / steps))
        with torch.autocast("cpu", torch.bfloat16):
            raw = scout(pixels)
        score_loss, box_loss = loss(raw.float(), maps)
        total = score_loss + BOX_WEIGHT * box_loss
        scout.zero_grad()
        total.backward()
        torch.nn.utils.clip_grad_norm_(scout.parameters(), 5)
        optimiser.step(rate)
        average.update_parameters(scout)
        if step % SAVE_EVERY_STEPS == 0 or step == steps:
            draft = checkpoint.with_suffix(".part")
            torch.save({"step": step} | {name: part.state_dict() for name, part in parts.items()}, draft)
            draft.replace(checkpoint)
        yield step, total.item()


def trained_scout(checkpoint: Path) -> Scout:
    """The running average of the weights, which is steadier than the last step's."""
    scout = Scout()
    average = AveragedModel(scout)
    average.load_state_dict(torch.load(checkpoint)["average"])
    scout.load_state_dict(average.module.state_dict())
    return scout.eval()
