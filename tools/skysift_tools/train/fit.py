"""The training loop. It saves as it goes, and resumes from its last save."""

import logging
import math
import os
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
from torch import Tensor
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn
from torch.utils.data import DataLoader, IterableDataset, get_worker_info

from skysift.errors import InputError
from skysift_tools.train.crops import Crops
from skysift_tools.train.loss import loss, targets
from skysift_tools.train.network import Scout
from skysift_tools.train.optimiser import Optimiser
from skysift_tools.train.photos import Corpus
from skysift_tools.train.start import UNTRAINED, starting_scout

log = logging.getLogger(__name__)

BATCH = 24
# From untrained weights, and from a trained scout, which should forget little.
LEARNING_RATE, TUNING_RATE = 1.8e-3, 4e-4
BOX_WEIGHT = 1.5
WARM_UP_STEPS = 300
# The saved weights are a mean over about this many steps, or over a tenth of a short run.
AVERAGE_STEPS = 500
SAVE_EVERY_STEPS = 500
# How long a worker keeps its photos, of a folder that does not fit in memory. Each may hold a share of its own.
TURN_EVERY_BATCHES, MOST_WORKERS = 500, 4


class _Batches(IterableDataset):
    def __init__(self, corpus: Corpus, seed: list[int]) -> None:
        self._corpus, self._seed = corpus, seed

    def __iter__(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        cv2.setNumThreads(0)
        worker = get_worker_info()
        crops = Crops(self._corpus, np.random.default_rng([*self._seed, worker.id if worker else 0]))
        while True:
            for _ in range(TURN_EVERY_BATCHES):
                batch = [crops.draw() for _ in range(BATCH)]
                yield np.stack([crop.pixels for crop in batch]), np.stack([targets(crop) for crop in batch])
            crops.turn()


def fit(corpus: Corpus, checkpoint: Path, steps: int, seed: int, start: str) -> Iterator[tuple[int, float]]:
    """Train up to step `steps`, yielding each step's number and loss."""
    torch.manual_seed(seed)
    device, bfloat16, workers = _hardware()
    saved = torch.load(checkpoint, map_location="cpu") if checkpoint.exists() else None
    if saved and saved["start"] != start:
        raise InputError(f"{checkpoint.parent} holds a run from {saved['start']}: give that --from, or another --out")
    done = saved["step"] if saved else 0
    log.info("training on %s, from %s", device, f"step {done} of {checkpoint}" if saved else start)
    # Forked, the workers share the photos.
    loader = DataLoader(
        _Batches(corpus, [seed, done]), None, num_workers=workers, prefetch_factor=8, multiprocessing_context="fork"
    )
    batches = iter(loader)

    def sample() -> Tensor:
        return torch.cat([next(batches)[0] for _ in range(4)])

    scout = Scout() if saved else starting_scout(start, sample)
    scout = scout.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    decay = 1 - 1 / max(min(AVERAGE_STEPS, steps / 10), 1)
    average = AveragedModel(scout, multi_avg_fn=get_ema_multi_avg_fn(decay), use_buffers=True)
    optimiser = Optimiser(scout)
    parts: dict[str, Any] = {"scout": scout, "average": average, "optimiser": optimiser}
    if saved:
        for name, part in parts.items():
            part.load_state_dict(saved[name])

    top_rate = LEARNING_RATE if start in UNTRAINED else TUNING_RATE
    for step, (pixels, maps) in zip(range(done + 1, steps + 1), batches, strict=False):
        warmth = min(step / min(WARM_UP_STEPS, steps / 10), 1)
        with torch.autocast(device, torch.bfloat16, bfloat16):
            raw = scout(pixels.to(device))
        score_loss, box_loss = loss(raw.float(), maps.to(device))
        total = score_loss + BOX_WEIGHT * box_loss
        scout.zero_grad()
        total.backward()
        torch.nn.utils.clip_grad_norm_(scout.parameters(), 5)
        optimiser.step(top_rate * warmth * (0.505 + 0.495 * math.cos(math.pi * step / steps)))
        average.update_parameters(scout)
        if step % SAVE_EVERY_STEPS == 0 or step == steps:
            draft = checkpoint.with_suffix(".part")
            torch.save(
                {"step": step, "start": start} | {name: part.state_dict() for name, part in parts.items()}, draft
            )
            draft.replace(checkpoint)
        yield step, total.item()


def _hardware() -> tuple[str, bool, int]:
    """The device, whether bfloat16 is fast on it, and how many workers cut crops."""
    cores = len(os.sched_getaffinity(0))
    gpu = torch.cuda.is_available()
    workers = int(np.clip(cores - 1 if gpu else cores // 3, 1, MOST_WORKERS))
    torch.set_num_threads(max(cores - workers, 1))
    if gpu:
        return "cuda", torch.cuda.is_bf16_supported(including_emulation=False), workers
    return "cpu", any(has for name, has in torch.cpu.get_capabilities().items() if "bf16" in name), workers


def trained_scout(checkpoint: Path) -> Scout:
    """The running average of the weights, which is steadier than the last step's."""
    scout = Scout()
    average = AveragedModel(scout)
    average.load_state_dict(torch.load(checkpoint, map_location="cpu")["average"])
    scout.load_state_dict(average.module.state_dict())
    return scout.eval()
