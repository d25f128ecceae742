"""The scout, its teacher and the verifier."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from skysift_engines.networks import CELL_PX, FEATURES, PATCH_PX, VALUES, VEHICLE_TYPES
from skysift_tools.train.kinds import Kind

# Centred on 128, pixels are whole numbers from -128 to 127, which INT8 holds exactly.
MID_GREY, PIXEL_SPREAD = 128.0, 58.0
TYPICAL_SIDE_PX = 20.0
PRIOR_LOGIT = -4.6
# The filters in each of a new scout's convolutions, in the order that they run: five of ImageNet's; one for detail;
# the context's first; two for each residual block; the context's last; and the head.
WIDTHS = (32, 32, 32, 96, 64, 64, 80, *(80, 80) * 2, 64, 48)


def _layer(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, kernel // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class _Residual(nn.Module):
    def __init__(self, width: int, stride: int = 1, inner: int | None = None) -> None:
        """A stride also multiplies the width."""
        super().__init__()
        wider = width * stride
        self.branch = nn.Sequential(_layer(width, inner or wider, 3, stride), _layer(inner or wider, wider)[:2])
        self.skip = _layer(width, wider, 1, stride)[:2] if stride > 1 else nn.Identity()

    def forward(self, features: Tensor) -> Tensor:
        return torch.relu(self.branch(features) + self.skip(features))


def _centred(pixels: Tensor) -> Tensor:
    return ((pixels.float() - MID_GREY) / PIXEL_SPREAD).permute(0, 3, 1, 2)


class _Finder(nn.Module):
    """Gives a score and a box for each cell, from the features that `lower` has at the cells' stride."""

    def __init__(self, kind: Kind, lower: nn.Module, widths: Sequence[int]) -> None:
        """`widths` start with that of `lower`'s last convolution."""
        super().__init__()
        below, trunk, deep, *blocks, _, head = widths
        self.kind, self.lower = kind, lower
        self.detail = _layer(below, trunk)
        residuals = [_Residual(deep, inner=inner) for inner in blocks[::2]]
        self.context = nn.Sequential(
            _layer(trunk, deep, 3, 2), *residuals, _layer(deep, trunk, 1), nn.Upsample(scale_factor=2)
        )
        self.head = _layer(trunk, head)
        self.cells = nn.Conv2d(head, VALUES + len(VEHICLE_TYPES) * (kind == "vehicles"), 1)
        with torch.no_grad():
            self.cells.weight *= 0.1
            self.get_parameter("cells.bias").zero_()[0] = PRIOR_LOGIT

    def forward(self, pixels: Tensor) -> Tensor:
        """BGR (N, H, W, 3) to (N, values, rows, columns): the score's logit, the box as `boxes` reads it, any types."""
        features = self.detail(self.lower(_centred(pixels)))
        return self.cells(self.head(features + self.context(features)))


def _stem(kind: Kind, width: int, kernel: int) -> nn.Sequential:
    """With no stride here, the layers above see a thermal picture as if it were twice the size."""
    return _layer(3, width, kernel, 1 if kind == "thermal" else 2)


class Scout(_Finder):
    """No depthwise convolutions: they train at half the speed on a CPU."""

    def __init__(self, kind: Kind, widths: Sequence[int] = WIDTHS) -> None:
        a, b, c, d, e = widths[:5]
        lower = nn.Sequential(
            _stem(kind, a, 3), _layer(a, b, 3, 2), _layer(b, c, 1), _layer(c, d, 3, 2), _layer(d, e, 1)
        )
        super().__init__(kind, lower, widths[4:])


def tied_convolutions(count: int) -> list[list[int]]:
    """Of a scout's `count` widths, the groups whose outputs are added up, and so must be pruned alike."""
    tied = [[5, count - 2], list(range(6, count - 2, 2))]
    return tied + [[number] for number in range(count) if not any(number in group for group in tied)]


class Teacher(_Finder):
    """Too slow to fly. ResNet-18 with no pooling and no last stage, under a scout's upper layers."""

    def __init__(self, kind: Kind) -> None:
        blocks = [_Residual(*each) for each in ((64, 1), (64, 1), (64, 2), (128, 1), (128, 2), (256, 1))]
        super().__init__(kind, nn.Sequential(_stem(kind, 64, 7), *blocks), (256, 128, 128, *(128, 128) * 2, 128, 128))


class Verifier(nn.Module):
    """ResNet-18 down to its first block at stride 16, then a head that knows where in the patch things are."""

    def __init__(self) -> None:
        super().__init__()
        self.lower = nn.Sequential(_layer(3, 64, 7, 2), nn.MaxPool2d(3, 2, 1), _Residual(64), _Residual(64))
        self.upper = nn.Sequential(_Residual(64, 2), _Residual(128), _Residual(128, 2))
        whole = nn.Conv2d(64, FEATURES, PATCH_PX // 16, bias=False)
        self.head = nn.Sequential(_layer(256, 64, 1), whole, nn.BatchNorm2d(FEATURES), nn.ReLU())
        self.verdict = nn.Conv2d(FEATURES, 5, 1)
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
