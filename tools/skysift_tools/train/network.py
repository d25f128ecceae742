"""The scout and the verifier."""

import torch
from torch import Tensor, nn

from skysift_engines.networks import CELL_PX, PATCH_PX

# Centred on 128, pixels are whole numbers from -128 to 127, which INT8 holds exactly.
MID_GREY, PIXEL_SPREAD = 128.0, 58.0
TYPICAL_SIDE_PX = 20.0
PRIOR_LOGIT = -4.6


def _layer(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class _Residual(nn.Module):
    def __init__(self, width: int, stride: int = 1) -> None:
        """A stride also multiplies the width."""
        super().__init__()
        wider = width * stride
        self.branch = nn.Sequential(_layer(width, wider, 3, stride), _layer(wider, wider)[:2])
        self.skip = _layer(width, wider, 1, stride)[:2] if stride > 1 else nn.Identity()

    def forward(self, features: Tensor) -> Tensor:
        return torch.relu(self.branch(features) + self.skip(features))


def _centred(pixels: Tensor) -> Tensor:
    return ((pixels.float() - MID_GREY) / PIXEL_SPREAD).permute(0, 3, 1, 2)


class Scout(nn.Module):
    """Gives a score and a box for each cell. No depthwise convolutions: they train at half the speed on a CPU."""

    def __init__(self, thermal: bool) -> None:
        super().__init__()
        self.thermal = thermal
        # With no stride here, the layers above see a thermal picture as if it were twice the size.
        stem = _layer(3, 32, 3, 1 if thermal else 2)
        self.lower = nn.Sequential(
            stem, _layer(32, 32, 3, 2), _layer(32, 32, 1), _layer(32, 96, 3, 2), _layer(96, 64, 1)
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
        """uint8 BGR (N, H, W, 3) to (N, 5, rows, columns): the score's logit, and the box as `boxes` reads it."""
        features = self.detail(self.lower(_centred(pixels)))
        return self.cells(self.head(features + self.context(features)))


class Verifier(nn.Module):
    """ResNet-18 down to its first block at stride 16, then a head that knows where in the patch things are."""

    FEATURES = 128

    def __init__(self) -> None:
        super().__init__()
        self.lower = nn.Sequential(_layer(3, 64, 7, 2), nn.MaxPool2d(3, 2, 1), _Residual(64), _Residual(64))
        self.upper = nn.Sequential(_Residual(64, 2), _Residual(128), _Residual(128, 2))
        whole = nn.Conv2d(64, self.FEATURES, PATCH_PX // 16, bias=False)
        self.head = nn.Sequential(_layer(256, 64, 1), whole, nn.BatchNorm2d(self.FEATURES), nn.ReLU())
        self.verdict = nn.Conv2d(self.FEATURES, 5, 1)
        with torch.no_grad():
            self.verdict.weight *= 0.1
        # ImageNet's edges and textures serve as they are, which saves a third of the training time.
        self.lower.requires_grad_(False)

    def body(self, patches: Tensor) -> Tensor:
        return self.upper(self.lower(_centred(patches)))

    def features(self, patches: Tensor) -> Tensor:
        return self.head(self.body(patches))

    def forward(self, patches: Tensor) -> Tensor:
        return self.verdict(self.features(patches)).flatten(1)


def boxes(raw: Tensor) -> Tensor:
    """Each cell's box, taking a cell as CELL_PX: its centre's offset from the cell's, then its width and height."""
    return torch.cat([raw[:, 1:3] * CELL_PX, raw[:, 3:5].clamp(-3, 3).exp() * TYPICAL_SIDE_PX], 1)
