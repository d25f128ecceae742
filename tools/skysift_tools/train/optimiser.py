"""AdamW, with Muon for chosen convolutions: it learns more from each crop, but is slow on wide layers."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

# The ImageNet layers know more than our few photos can teach, so they move slowly.
LOWER_RATE_SHARE = 0.4
WEIGHT_DECAY = 0.05


def _matrix(kernel: Tensor) -> Tensor:
    """Muon takes only matrices. This one shares the memory of a channels-last kernel."""
    return kernel.permute(0, 2, 3, 1).view(len(kernel), -1)


class Optimiser:
    def __init__(self, network: nn.Module, takes_muon: Callable[[str], bool] = lambda _: False) -> None:
        self._kernels: list[tuple[Tensor, Tensor]] = []
        inner, rest = [], []
        for name, weights in network.named_parameters():
            group: dict[str, Any] = {
                "share": LOWER_RATE_SHARE if name.startswith("lower") else 1,
                "weight_decay": WEIGHT_DECAY if weights.ndim > 1 else 0,
            }
            if weights.ndim == 4 and takes_muon(name):
                self._kernels.append((weights, _matrix(weights.data)))
                inner.append(group | {"params": [self._kernels[-1][1]]})
            else:
                rest.append(group | {"params": [weights]})
        self._parts: list[torch.optim.Optimizer] = []
        if inner:
            self._parts.append(torch.optim.Muon(inner, adjust_lr_fn="match_rms_adamw"))
        self._parts.append(torch.optim.AdamW(rest, fused=True))

    def step(self, rate: float) -> None:
        for kernel, matrix in self._kernels:
            assert kernel.grad is not None
            matrix.grad = _matrix(kernel.grad)
        for part in self._parts:
            for group in part.param_groups:
                group["lr"] = rate * group["share"]
            part.step()

    def state_dict(self) -> list[dict[str, Any]]:
        return [part.state_dict() for part in self._parts]

    def load_state_dict(self, states: list[dict[str, Any]]) -> None:
        for part, state in zip(self._parts, states, strict=True):
            part.load_state_dict(state)
