"""Remove a scout's least important filters."""

from collections.abc import Callable

import torch
from torch import Tensor

from skysift_tools.train.layers import Layer
from skysift_tools.train.network import tied_convolutions

# INT8 kernels work on this many filters at once, so any fewer take the same time.
FILTER_STEP = 16


def _largest_eigenvalue(kernel: Tensor) -> Tensor:
    """Of each filter's Gram matrix over its taps. It is small if the filter has no one strong pattern."""
    taps = kernel.flatten(2)
    return torch.linalg.eigvalsh(taps.mT @ taps)[:, -1]


CRITERIA: dict[str, Callable[[Tensor], Tensor]] = {
    "l1": lambda kernel: kernel.abs().sum((1, 2, 3)),
    "eigenvalue": _largest_eigenvalue,
}


def pruned(layers: list[Layer], criterion: str, share: float) -> list[Layer]:
    """Each layer but the last loses about `share` of its filters, and the next one their inputs."""
    kept: dict[int, Tensor | slice] = {-1: slice(None), len(layers) - 1: slice(None)}
    for group in tied_convolutions(len(layers) - 1):
        measures = torch.stack([CRITERIA[criterion](layers[number].kernel) for number in group])
        importance = (measures / measures.mean(1, keepdim=True)).sum(0)
        count = max(round(len(importance) * (1 - share) / FILTER_STEP), 1) * FILTER_STEP
        kept |= dict.fromkeys(group, importance.argsort(descending=True)[:count].sort().values)
    return [
        layer._replace(kernel=layer.kernel[kept[number]][:, kept[number - 1]], bias=layer.bias[kept[number]])
        for number, layer in enumerate(layers)
    ]
