"""A small DeepLab v3+ (Chen et al. 2018)."""

import torch
from torch import Tensor, nn
from torch.nn import functional

ATROUS_RATES = (2, 4)


def block(
    inputs: int, outputs: int, size: int = 3, stride: int = 1, rate: int = 1
) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, size, stride, rate * (size // 2), rate, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class Residual(nn.Module):
    def __init__(self, channels: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(*(block(channels, channels) for _ in range(2)))

    def forward(self, x: Tensor) -> Tensor:
        return torch.add(x, self.layers(x))


class AtrousPyramid(nn.Module):
    """Looks at each place at several scales, and at the picture as a whole."""

    def __init__(self, inputs: int, width: int, outputs: int) -> None:
        super().__init__()
        atrous = (block(inputs, width, rate=rate) for rate in ATROUS_RATES)
        self.branches = nn.ModuleList([block(inputs, width, 1), *atrous])
        self.whole = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Conv2d(inputs, width, 1), nn.ReLU())
        self.merge = block(width * (len(self.branches) + 1), outputs, 1)

    def forward(self, x: Tensor) -> Tensor:
        scales = [branch(x) for branch in self.branches]
        return torch.as_tensor(
            self.merge(torch.cat([*scales, self.whole(x).expand_as(scales[0])], 1))
        )


class DeepLab(nn.Module):
    """The paper's decoder stops at a quarter of the picture's size. The hand cream is only nine
    pixels wide, so this one goes on to a half, and gives each pixel of the whole its own scores.
    """

    def __init__(self, planes: int, classes: int) -> None:
        super().__init__()
        self.half_size = block(planes, 16, stride=2)
        self.quarter_size = nn.Sequential(block(16, 32, stride=2), block(32, 32))
        self.eighth_size = nn.Sequential(block(32, 64, stride=2), Residual(64))
        self.context = nn.Sequential(
            block(64, 96, stride=2), Residual(96), AtrousPyramid(96, 48, 64)
        )
        self.decode_eighth = block(64, 32)
        self.decode_quarter = block(32, 16)
        self.decode_half = nn.Sequential(block(16, 16), nn.Conv2d(16, 4 * classes, 1))

    def forward(self, pictures: Tensor) -> Tensor:
        half = self.half_size(pictures)
        quarter = self.quarter_size(half)
        eighth = self.eighth_size(quarter)
        decoded = self.decode_eighth(_joined(self.context(eighth), eighth))
        decoded = self.decode_quarter(_joined(decoded, quarter))
        scores = functional.pixel_shuffle(self.decode_half(_joined(decoded, half)), 2)
        return scores[..., : pictures.shape[2], : pictures.shape[3]]


def _joined(coarse: Tensor, fine: Tensor) -> Tensor:
    grown = functional.interpolate(coarse, scale_factor=2.0)
    return fine + grown[..., : fine.shape[2], : fine.shape[3]]
