"""A network's features of patches, with no training on them."""

from collections.abc import Callable

import numpy as np
import torch
from torch.nn.functional import adaptive_avg_pool2d

from skysift_tools.train.network import Verifier
from skysift_tools.train.start import Start

BATCH = 128


def cnn_codes(start: str) -> Callable[[list[np.ndarray]], np.ndarray]:
    """The last residual block's mean in each quarter of the patch, from ImageNet's weights or random ones."""
    network = Verifier().eval()
    Start(start).load(network, torch.Tensor)

    @torch.no_grad()
    def codes(patches: list[np.ndarray]) -> np.ndarray:
        batches = torch.from_numpy(np.stack(patches)).split(BATCH)
        return torch.cat([adaptive_avg_pool2d(network.body(batch), 2).flatten(1) for batch in batches]).numpy()

    return codes
