"""A small DeepLab v3+ (Chen et al. 2018). Its attributes' names are the keys in a model file."""

import torch
from torch import Tensor, nn
from torch.nn import functional

ATROUS_RATES = (2, 4)


def conv_block(
    inputs: int, outputs: int, size: int = 3, *, stride: int = 1, dilation: int = 1
) -> nn.Sequential:
    """A padded convolution between these numbers of channels, a batch norm and a ReLU."""
    padding = dilation * (size // 2)
    convolution = nn.Conv2d(inputs, outputs, size, stride, padding, dilation, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class Residual(nn.Module):
    """Two convolutions with a skip connection around them."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.layers = nn.Sequential(*(conv_block(channels, channels) for _ in range(2)))

    def forward(self, x: Tensor) -> Tensor:
        return torch.add(x, self.layers(x))


class AtrousPyramid(nn.Module):
    """Atrous spatial pyramid pooling: dilated convolutions side by side with a global average."""

    def __init__(self, inputs: int, width: int, outputs: int) -> None:
        super().__init__()
        atrous = (conv_block(inputs, width, dilation=rate) for rate in ATROUS_RATES)
        self.branches = nn.ModuleList([conv_block(inputs, width, size=1), *atrous])
        self.whole = nn.Sequential(nn.AdaptiveAvgPool2d(1), nn.Conv2d(inputs, width, 1), nn.ReLU())
        self.merge = conv_block(width * (len(self.branches) + 1), outputs, size=1)

    def forward(self, x: Tensor) -> Tensor:
        scales = [branch(x) for branch in self.branches]
        pooled = self.whole(x).expand_as(scales[0])
        return torch.as_tensor(self.merge(torch.cat([*scales, pooled], dim=1)))


class DeepLab(nn.Module):
    """Maps inputs (batch, channels, rows, columns) to logits (batch, classes, rows, columns).

    The paper's decoder stops at a quarter of the picture's size. A small object is a few pixels
    wide, so this one goes on to a half, and then reaches the full size by a pixel shuffle.
    """

    def __init__(self, channels: int, classes: int) -> None:
        super().__init__()
        self.half_size = conv_block(channels, 16, stride=2)
        self.quarter_size = nn.Sequential(conv_block(16, 32, stride=2), conv_block(32, 32))
        self.eighth_size = nn.Sequential(conv_block(32, 64, stride=2), Residual(64))
        self.context = nn.Sequential(
            conv_block(64, 96, stride=2), Residual(96), AtrousPyramid(96, 48, 64)
        )
        self.decode_eighth = conv_block(64, 32)
        self.decode_quarter = conv_block(32, 16)
        self.decode_half = nn.Sequential(conv_block(16, 16), nn.Conv2d(16, 4 * classes, 1))

    def forward(self, pictures: Tensor) -> Tensor:
        half = self.half_size(pictures)
        quarter = self.quarter_size(half)
        eighth = self.eighth_size(quarter)
        decoded = self.decode_eighth(_upsample_and_add(self.context(eighth), eighth))
        decoded = self.decode_quarter(_upsample_and_add(decoded, quarter))
        logits = functional.pixel_shuffle(self.decode_half(_upsample_and_add(decoded, half)), 2)
        return logits[..., : pictures.shape[2], : pictures.shape[3]]


def _upsample_and_add(coarse: Tensor, fine: Tensor) -> Tensor:
    upsampled = functional.interpolate(coarse, scale_factor=2.0)
    return fine + upsampled[..., : fine.shape[2], : fine.shape[3]]
