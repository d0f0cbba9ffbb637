"""Figures of scores."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from ._figure import AxesLike, add_legend, finish, get_axes, plain
from ._values import check_chosen, check_values

_DOTTED: dict[str, Any] = dict(color="grey", linestyle=":")


def plot_accuracies(
    accuracies: Mapping[str, float],
    parts: Mapping[str, ArrayLike],
    chance_bound: float | None = None,
    *,
    axes: AxesLike = None,
    show: bool = True,
) -> Figure:
    """Draw accuracies as bars, with a dot for each fold or subject.

    Parameters
    ----------
    accuracies : dict
        From a name to its accuracy, from 0 to 1.
    parts : dict
        From a name to the accuracies of its folds or subjects.
    chance_bound : float | None
        Accuracy that guessing rarely exceeds.
    axes : Axes | None
        Where to draw.
    show : bool
        Whether to show the figure.

    Returns
    -------
    figure : Figure
        The figure.

    Examples
    --------
    >>> figure = plot_accuracies({"a": 0.8}, {"a": [0.7, 0.9]}, 0.6, show=False)
    """
    _check_shares("accuracies", list(accuracies.values()))
    dots = {k: 100 * _check_shares(f"parts[{k!r}]", parts[k]) for k in accuracies}
    (ax,) = get_axes(axes, (6.5, 0.8 + 0.45 * len(accuracies)))
    for row, (name, accuracy) in enumerate(accuracies.items()):
        ax.barh(row, 100 * accuracy, 0.7, color="#9ecae1")
        ax.text(1, row, f"{accuracy:.1%}", va="center")
        heights = row + np.linspace(-0.2, 0.2, len(dots[name]))
        ax.plot(dots[name], heights, "k.", clip_on=False)
    if chance_bound is not None:
        ax.axvline(100 * chance_bound, **_DOTTED)
        ax.set_title(f"Dotted: chance bound, {chance_bound:.0%}", fontsize=9)
    ax.set_yticks(range(len(accuracies)), map(plain, accuracies))
    ax.set(xlabel="Accuracy (%)", xlim=(0, 100), ylim=(len(accuracies) - 0.5, -0.5))
    return finish(ax, show)


def _check_shares(name: str, values: ArrayLike) -> np.ndarray:
    shares = check_values(name, values, None)
    if not 0 <= shares.min() <= shares.max() <= 1:
        raise ValueError(f"{name} must be shares from 0 to 1, not percentages.")
    return shares


def plot_confusion(
    matrices: Mapping[str, ArrayLike],
    classes: Sequence[Any],
    *,
    axes: AxesLike = None,
    show: bool = True,
) -> Figure:
    """Draw confusion matrices.

    Parameters
    ----------
    matrices : dict
        From a name to trial counts (true class, predicted class).
    classes : sequence
        The labels.
    axes : Axes | list of Axes | None
        One for each matrix.
    show : bool
        Whether to show the figure.

    Returns
    -------
    figure : Figure
        The figure.

    Examples
    --------
    >>> figure = plot_confusion({"a": [[9, 1], [2, 8]]}, ["left", "right"], show=False)
    """
    for title, matrix in matrices.items():
        check_values(f"matrices[{title!r}]", matrix, len(classes), len(classes))
    side = 2.3 + 0.3 * len(classes)
    grid = get_axes(axes, (side, side), len(matrices), 2)
    names = [plain(label, 14) for label in classes]
    for ax, (title, matrix) in zip(grid, matrices.items(), strict=True):
        counts = np.asarray(matrix)
        shares = counts / counts.sum(axis=1, keepdims=True).clip(1)
        ax.imshow(shares, "Blues", vmin=0, vmax=1)
        for (row, column), count in np.ndenumerate(counts):
            colour = "w" if shares[row, column] > 0.6 else "k"
            ax.text(column, row, str(count), ha="center", va="center", color=colour)
        ax.set_xticks(range(len(names)), names, rotation=30, ha="right")
        ax.set_yticks(range(len(names)), names)
        ax.set(xlabel="Predicted", ylabel="True")
        ax.set_title(plain(title), fontsize=10)
    return finish(grid[0], show)


def plot_curve(
    curves: Mapping[str, tuple[ArrayLike, ArrayLike]],
    recommended: int,
    chance_bound: float,
    *,
    axes: AxesLike = None,
    show: bool = True,
) -> Figure:
    """Draw accuracy against the number of electrodes.

    Parameters
    ----------
    curves : dict
        From a name to electrode counts and accuracies. The first is the main one.
    recommended : int
        The count to point out.
    chance_bound : float
        Accuracy that guessing rarely exceeds.
    axes, show
        As in `plot_accuracies`.

    Returns
    -------
    figure : Figure
        The figure.

    Examples
    --------
    >>> figure = plot_curve({"a": ([2, 4], [0.7, 0.8])}, 4, 0.6, show=False)
    """
    for name, (counts, accuracies) in curves.items():
        shares = _check_shares(f"curves[{name!r}]", np.ravel(accuracies))
        check_values(f"the counts of {name!r}", np.ravel(counts), len(shares))
    (ax,) = get_axes(axes, (6, 3.8))
    lines = []
    for k, (counts, accuracies) in enumerate(curves.values()):
        style: dict[str, Any] = dict(linewidth=1, markersize=3, marker="o")
        if np.size(counts) == 1:
            style = dict(linestyle="", markersize=8, marker="D", zorder=4)
        if k == 0:
            style = dict(linewidth=2.5, marker="o", zorder=3, color="k")
        lines += ax.plot(counts, 100 * np.asarray(accuracies), **style)
    lines.append(ax.axvline(recommended, color="#fcbba1", linewidth=6, zorder=0))
    lines.append(ax.axhline(100 * chance_bound, **_DOTTED))
    add_legend(ax, lines, [*curves, f"recommended: {recommended}", "chance bound"])
    _count_axis(ax, np.asarray(next(iter(curves.values()))[0]))
    ax.set(xlabel="Electrodes", ylabel="Accuracy (%)")
    return finish(ax, show)


def _count_axis(axes: Axes, counts: np.ndarray) -> None:
    axes.set_xscale("log")
    axes.set_xticks(counts, map(str, counts))
    axes.minorticks_off()


def plot_channel_bars(
    scores: ArrayLike,
    ch_names: Sequence[str],
    *,
    chosen: ArrayLike | None = None,
    label: str = "Score",
    axes: AxesLike = None,
    show: bool = True,
) -> Figure:
    """Draw channel scores as bars, best first; this needs no montage.

    Parameters
    ----------
    scores : array, shape (n_channels,)
        The scores.
    ch_names : sequence of str
        The channels.
    chosen : array of bool, shape (n_channels,) | None
        Bars to colour.
    label : str
        Label of the axis.
    axes, show
        As in `plot_accuracies`.

    Returns
    -------
    figure : Figure
        The figure.

    Examples
    --------
    >>> figure = plot_channel_bars([0.6, 0.8], ["C3", "C4"], show=False)
    """
    values = check_values("scores", scores, len(ch_names))
    order = np.argsort(-values, kind="stable")
    marked = check_chosen(
        [True] * len(values) if chosen is None else chosen, len(values)
    )
    (ax,) = get_axes(axes, (3 + 0.11 * len(values), 2.8))
    colours = np.where(marked[order], "tab:red", "silver").tolist()
    ax.bar(range(len(values)), values[order], color=colours)
    names = [plain(ch_names[k], 20) for k in order]
    ax.set_xticks(range(len(values)), names, rotation=90, fontsize=7)
    ax.set(ylabel=plain(label), xlim=(-1, len(values)))
    return finish(ax, show)
