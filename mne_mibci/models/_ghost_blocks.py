"""The layers that GhostDSNet is made of."""

import numpy as np
import torch
from torch import nn

_CHEAP_KERNEL = 5  # samples, in the depthwise convolution that makes the ghosts
_RESIDUAL_KERNEL = 3  # steps of band power
_EXPANSION = 2
_POWER_FLOOR = 0.2  # of unit power: bounds the log and its gradient
_N_KNOTS = 5  # of the curve that weighs the moments of a trial
_KNOT_GAIN = 1.5  # how fast that curve bends; at twice this it overfits 30 trials
_TREND_GAINS = (0.5, 0.25)  # under 1, as a trend usually says less than the mean
# Batch norm undoes a layer's scale and Adam's steps have a fixed size, so weights
# that start large change slowly. Few trials say little about which IMFs to favour.
_IMF_START = 10.0


class BandPass(nn.Module):
    """A temporal convolution of the IMFs, factored: weigh them, then filter the sum.

    It starts as one band-pass filter for each of ``centres``, in cycles per sample,
    on the plain sum. EMD moves a rhythm between IMFs from moment to moment, so a
    kernel for each IMF would mostly learn noise.
    """

    def __init__(self, n_planes: int, centres: np.ndarray, length: int) -> None:
        super().__init__()
        half, n_maps = length // 2, len(centres)
        self.weigh = nn.Conv2d(n_planes, n_maps, 1, bias=False)
        self.filter = nn.Conv2d(
            n_maps, n_maps, (1, length), padding=(0, half), groups=n_maps, bias=False
        )
        waves = np.cos(2 * np.pi * np.outer(centres, np.arange(-half, half + 1)))
        taps = waves * np.hanning(length + 2)[1:-1]
        taps /= np.linalg.norm(taps, axis=1, keepdims=True)
        with torch.no_grad():
            self.weigh.weight.fill_(_IMF_START)
            self.filter.weight.copy_(torch.from_numpy(taps)[:, None, None])

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """Turn (batch, planes, channels, times) into (batch, maps, channels, times)."""
        return self.filter(self.weigh(x))


def spatial_convolution(n_maps: int, n_filters: int, n_chans: int) -> nn.Conv2d:
    """Give each map's filters over the electrodes.

    If there are enough to go round, each starts mostly on one electrode.
    """
    layer = nn.Conv2d(
        n_maps, n_filters * n_maps, (n_chans, 1), groups=n_maps, bias=False
    )
    if n_chans <= n_filters:
        own = torch.eye(n_chans)[torch.arange(n_filters * n_maps) % n_chans]
        with torch.no_grad():
            layer.weight.mul_(0.2).add_(0.6 * own[:, None, :, None])
    return layer


class GhostModule(nn.Module):
    """A convolution's maps, and cheap depthwise copies of them (Han et al. 2020)."""

    def __init__(self, primary: BandPass, ratio: int) -> None:
        super().__init__()
        n_maps = primary.filter.out_channels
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


class TimeSummary(nn.Module):
    """Each map's weighted mean over the trial, and its slowest cosine trends.

    People start and stop imagining at their own pace, so the weights are learnt: one
    smooth curve for all maps, which starts flat.
    """

    interpolation: torch.Tensor
    trends: torch.Tensor

    def __init__(self, n_steps: int) -> None:
        super().__init__()
        n_knots = min(_N_KNOTS, n_steps)
        gains = torch.tensor(_TREND_GAINS[: n_steps - 1])
        self.n_values = 1 + len(gains)
        self.knots = nn.Parameter(torch.zeros(n_knots))
        places = torch.linspace(0, n_knots - 1, n_steps)
        distance = places[:, None] - torch.arange(n_knots)
        self.register_buffer("interpolation", (1 - distance.abs()).clamp(min=0))
        phase = torch.pi * (torch.arange(n_steps) + 0.5) / n_steps
        cosines = torch.cos(torch.outer(phase, torch.arange(1, self.n_values)))
        self.register_buffer("trends", cosines * gains * 2**0.5 / n_steps)

    def weights(self) -> torch.Tensor:
        """Give each step's share of the mean, shape (steps,)."""
        return torch.softmax(_KNOT_GAIN * self.interpolation @ self.knots, dim=0)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        """Turn (batch, maps, steps) into (batch, maps * n_values)."""
        return (x @ torch.cat([self.weights()[:, None], self.trends], dim=1)).flatten(1)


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
