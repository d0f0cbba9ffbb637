"""The layers that GhostDSNet is made of."""

import numpy as np
import torch
from torch import nn

_CHEAP_KERNEL = 5  # samples, in the depthwise convolution that makes the ghosts
_RESIDUAL_KERNEL = 3  # steps of band power
_EXPANSION = 2
_POWER_FLOOR = 0.05  # of unit power: bounds the log and its gradient


def band_pass_convolution(
    n_planes: int, centres: np.ndarray, length: int, stride: int
) -> nn.Conv2d:
    """Give a temporal convolution that starts as one band-pass filter for each map.

    ``centres`` are in cycles per sample. All planes start with the same taps, so the
    layer first sees the sum of the IMFs, however EMD has shared a rhythm among them.
    """
    half = length // 2
    layer = nn.Conv2d(
        n_planes, len(centres), (1, length), (1, stride), (0, half), bias=False
    )
    waves = np.cos(2 * np.pi * np.outer(centres, np.arange(-half, half + 1)))
    taps = waves * np.hanning(length + 2)[1:-1]
    taps /= np.linalg.norm(taps, axis=1, keepdims=True)
    with torch.no_grad():
        layer.weight.copy_(torch.from_numpy(taps)[:, None, None])
    return layer


class GhostModule(nn.Module):
    """A convolution's maps, and cheap depthwise copies of them (Han et al. 2020)."""

    def __init__(self, primary: nn.Conv2d, ratio: int) -> None:
        super().__init__()
        n_maps = primary.out_channels
        self.primary = primary
        self.cheap = nn.Conv2d(
            n_maps,
            n_maps * (ratio - 1),
            (1, _CHEAP_KERNEL),
            padding=(0, _CHEAP_KERNEL // 2),
            groups=n_maps,
            bias=False,
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """Give ``ratio`` times the maps of the primary convolution."""
        maps = self.primary(x)
        return torch.cat([maps, self.cheap(maps)], dim=1)


class LogPower(nn.Module):
    """The log of the mean square, in windows that do not overlap."""

    def __init__(self, window: int) -> None:
        super().__init__()
        self.window = window

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """Turn (batch, maps, times) into (batch, maps, times // window)."""
        return torch.log(nn.functional.avg_pool1d(x * x, self.window) + _POWER_FLOOR)


class InvertedResidual(nn.Module):
    """Widen, filter each map in time, narrow, and add (Sandler et al. 2018)."""

    def __init__(self, n_maps: int, activation: type[nn.Module]) -> None:
        super().__init__()
        wide = _EXPANSION * n_maps
        narrowed = convolution_with_norm(wide, n_maps)
        nn.init.zeros_(narrowed.get_parameter("1.weight"))  # start as the identity
        self.branch = nn.Sequential(
            convolution_with_norm(n_maps, wide),
            activation(),
            convolution_with_norm(wide, wide, _RESIDUAL_KERNEL, groups=wide),
            activation(),
            narrowed,
        )

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """Keep the shape (batch, maps, steps)."""
        return x + self.branch(x)


def plain_block(n_maps: int, activation: type[nn.Module]) -> nn.Sequential:
    """Give the ordinary convolution that stands in for `InvertedResidual`."""
    return nn.Sequential(
        convolution_with_norm(n_maps, n_maps, _RESIDUAL_KERNEL), activation()
    )


def convolution_with_norm(
    n_in: int, n_out: int, length: int = 1, groups: int = 1
) -> nn.Sequential:
    """Give a convolution in time, pointwise by default, followed by batch norm."""
    return nn.Sequential(
        nn.Conv1d(n_in, n_out, length, padding=length // 2, groups=groups, bias=False),
        nn.BatchNorm1d(n_out),
    )
