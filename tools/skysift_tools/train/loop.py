"""The training loop of either network. It saves as it goes, and resumes from its last save."""

import logging
import math
from collections.abc import Callable, Iterator
from pathlib import Path
from pickle import UnpicklingError
from typing import Any, TypeVar

import torch
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from skysift.errors import InputError
from skysift_tools.train.optimiser import Optimiser

log = logging.getLogger(__name__)

# Each is a tenth of a run, if that is less. The saved weights are a running mean.
WARM_UP_STEPS, AVERAGE_STEPS = 300, 500
SAVE_EVERY_STEPS = 500

Network = TypeVar("Network", bound=nn.Module)


class Loop:
    def __init__(self, checkpoint: Path, steps: int, flags: str) -> None:
        """`flags` are those that a run cannot change when it resumes."""
        self._checkpoint, self.steps, self._flags = checkpoint, steps, flags
        self._saved = torch.load(checkpoint, map_location="cpu") if checkpoint.exists() else {}
        if self._saved.get("flags", flags) != flags:
            raise InputError(
                f"{checkpoint.parent} holds a run with {self._saved['flags']}: resume with that, or give another --out"
            )
        self.done: int = self._saved.get("step", 0)
        self.device = "cuda" if torch.cuda.is_available() else "cpu"
        if self.device == "cuda":
            torch.backends.cudnn.benchmark = True
            self._bfloat16 = torch.cuda.is_bf16_supported(including_emulation=False)
        else:
            self._bfloat16 = any(has for name, has in torch.cpu.get_capabilities().items() if "bf16" in name)

    def autocast(self) -> torch.autocast:
        """bfloat16 is several times faster where the hardware has it, and far slower elsewhere."""
        return torch.autocast(self.device, torch.bfloat16, self._bfloat16)

    def rate_share(self, step: int) -> float:
        warmth = min(step / min(WARM_UP_STEPS, self.steps / 10), 1)
        return warmth * (0.505 + 0.495 * math.cos(math.pi * step / self.steps))

    def place(self, network: nn.Module) -> None:
        network.to(self.device, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def run(
        self, network: Network, optimiser_for: Callable[[Network], Optimiser], top_rate: float, losses: Iterator[Tensor]
    ) -> Iterator[tuple[int, float]]:
        """Take a step on each of `losses`, and yield the step's number and its loss."""
        steps = self.steps
        log.info("training the %s on %s, from step %d", type(network).__name__.lower(), self.device, self.done)
        self.place(network)
        decay = 1 - 1 / max(min(AVERAGE_STEPS, steps / 10), 1)
        average = AveragedModel(network, multi_avg_fn=get_ema_multi_avg_fn(decay), use_buffers=True)
        optimiser = optimiser_for(network)
        parts: dict[str, Any] = {"network": network, "average": average, "optimiser": optimiser}
        if self._saved:
            try:
                for name, part in parts.items():
                    part.load_state_dict(self._saved[name])
            except RuntimeError as error:
                raise InputError(f"{self._checkpoint} is of another network: give another --out") from error

        for step, loss in zip(range(self.done + 1, steps + 1), losses, strict=False):
            network.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(network.parameters(), 5)
            optimiser.step(top_rate * self.rate_share(step))
            average.update_parameters(network)
            if step % SAVE_EVERY_STEPS == 0 or step == steps:
                draft = self._checkpoint.with_suffix(".part")
                states = {name: part.state_dict() for name, part in parts.items()}
                torch.save(states | {"step": step, "flags": self._flags}, draft)
                draft.replace(self._checkpoint)
            yield step, loss.item()


def trained(network: Network, checkpoint: Path) -> Network:
    """Give `network` the running mean of the weights, which is steadier than the last step's."""
    average = AveragedModel(network)
    try:
        average.load_state_dict(torch.load(checkpoint, map_location="cpu")["average"])
    except (EOFError, LookupError, RuntimeError, UnpicklingError) as error:
        raise InputError(f"{checkpoint} is not a checkpoint of such a {type(network).__name__.lower()}") from error
    network.load_state_dict(average.module.state_dict())
    return network.eval()
