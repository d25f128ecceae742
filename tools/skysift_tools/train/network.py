"""The scout: a fully convolutional network that gives a score and a box for each 8 px cell."""

import torch
from torch import Tensor, nn

from skysift_engines.scout import CELL_PX

# Centred on 128, pixels are whole numbers from -128 to 127, which INT8 holds exactly.
MID_GREY, PIXEL_SPREAD = 128.0, 58.0
TYPICAL_SIDE_PX = 20.0
PRIOR_LOGIT = -4.6


def _layer(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.branch = nn.Sequential(_layer(width, width), _layer(width, width)[:2])

    def forward(self, features: Tensor) -> Tensor:
        return torch.relu(features + self.branch(features))


class Scout(nn.Module):
    """Plain convolutions only: depthwise ones train at half the speed on a CPU."""

    def __init__(self) -> None:
        super().__init__()
        self.lower = nn.Sequential(
            _layer(3, 32, 3, 2), _layer(32, 32, 3, 2), _layer(32, 32, 1), _layer(32, 96, 3, 2), _layer(96, 64, 1)
        )
        self.detail = _layer(64, 64)
        self.context = nn.Sequential(
            _layer(64, 80, 3, 2), _Residual(80), _Residual(80), _layer(80, 64, 1), nn.Upsample(scale_factor=2)
        )
        self.head = _layer(64, 48)
        self.cells = nn.Conv2d(48, 5, 1)
        with torch.no_grad():
            self.cells.weight *= 0.1
            self.get_parameter("cells.bias").copy_(torch.tensor([PRIOR_LOGIT, 0, 0, 0, 0]))

    def forward(self, pixels: Tensor) -> Tensor:
        """uint8 BGR (N, H, W, 3) to (N, 5, H/8, W/8): the score's logit, and the box as `boxes` reads it."""
        features = self.detail(self.lower(((pixels.float() - MID_GREY) / PIXEL_SPREAD).permute(0, 3, 1, 2)))
        return self.cells(self.head(features + self.context(features)))


def boxes(raw: Tensor) -> Tensor:
    """Each cell's box in pixels: its centre's offset from the cell's centre, then its width and height."""
    return torch.cat([raw[:, 1:3] * CELL_PX, raw[:, 3:5].clamp(-3, 3).exp() * TYPICAL_SIDE_PX], 1)
