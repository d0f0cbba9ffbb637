"""Steps that choose a few electrodes."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import mne
import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils.validation import check_is_fitted

from .. import viz
from .._base._checks import check_channel_count, match_channels
from .._base._epochs import EpochsLike
from .._base._estimator import EpochsEstimator, ShapedTransformer
from .._base._picks import Picks
from .._base._trials import Trials
from ..signal._csp import (
    anchor_correlations,
    csp_channel_scores,
    flat_channels,
    mean_covariances,
)
from ._contrasts import fit_contrasts, warn_of_flat
from ._prefilter import Band, Prefiltered

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def take_turns(scores: np.ndarray, flat: np.ndarray) -> np.ndarray:
    """Rank channels: each row of ``scores`` in turn adds its best one not yet taken."""
    left = np.where(flat, -1.0, scores)
    ranking = np.empty(scores.shape[1], int)
    for turn in range(len(ranking)):
        ranking[turn] = left[turn % len(left)].argmax()
        left[:, ranking[turn]] = -np.inf
    return ranking


def correlation_scores(
    data: np.ndarray, anchors: list[int], ch_names: list[str]
) -> tuple[np.ndarray, list[int], np.ndarray]:
    """Give scores (anchors, channels), the anchors that work, and the flat channels."""
    covariance = mean_covariances(data, np.zeros(len(data), int))[0]
    flat = flat_channels(covariance)
    warn_of_flat(flat, ch_names)
    if not (working := [k for k in anchors if not flat[k]]):  # Cz may be the reference
        named = [ch_names[k] for k in anchors]
        raise ValueError(f"The anchors {named} are flat. Choose others.")
    return anchor_correlations(covariance, working), working, flat


class ChannelChoice:
    """What any estimator that ranks and chooses channels can tell and draw."""

    ch_names_: list[str]
    info_: mne.Info | None

    def _choose(self, ranking: np.ndarray, n_channels: int) -> None:
        names = self.ch_names_
        self.ranking_ = ranking
        self._support = np.sort(ranking[:n_channels])
        self.selected_ = [names[k] for k in self._support]

    def get_support(self, indices: bool = False) -> np.ndarray:
        """Mark the chosen channels among ``ch_names_``.

        Parameters
        ----------
        indices : bool
            Whether to give their indices instead.

        Returns
        -------
        support : array of bool, shape (n_channels,) | array of int
            The mask, or the indices in rising order.
        """
        check_is_fitted(self)
        if indices:
            return self._support.copy()
        return np.isin(np.arange(len(self.ranking_)), self._support)

    def plot_selection(
        self, *, axes: "Axes | None" = None, show: bool = True
    ) -> "Figure":
        """Draw the chosen sensors on the head, by name.

        Parameters
        ----------
        axes : Axes | None
            Where to draw; None makes a figure.
        show : bool
            Whether to show the figure.

        Returns
        -------
        figure : Figure
            The figure.
        """
        return viz.plot_selection(self.info_, self.get_support(), axes=axes, show=show)


class _ChannelSelector(ChannelChoice, ShapedTransformer):  # type: ignore[misc]
    """A step that scores channels in several ways and keeps the best of each."""

    n_channels: int

    def _rank(self, scores: np.ndarray, names: list[str], flat: np.ndarray) -> None:
        n_channels = check_channel_count(self.n_channels, scores.shape[1])
        self.contrast_scores_, self.contrast_names_ = scores, names
        self.scores_ = np.sqrt(np.mean(scores**2, axis=0))
        self._choose(take_turns(scores, flat), n_channels)

    def transform(self, X: EpochsLike) -> mne.BaseEpochs | np.ndarray:
        """Keep the chosen channels, in the order of ``selected_``.

        Parameters
        ----------
        X : Epochs | list of Epochs | array, shape (n_epochs, n_channels, n_times)
            Trials with the rate of the fit, and all its channels or the chosen ones.

        Returns
        -------
        trials : Epochs | array, shape (n_epochs, n_selected, n_times)
            An array for an array.
        """
        # Past any prefilter: the samples stay as they are.
        trials = EpochsEstimator._read(self, X, self.get_support(indices=True))
        return trials.wrap(trials.data.copy())

    def get_feature_names_out(self, input_features: Any = None) -> np.ndarray:
        """Name the output's channels.

        Parameters
        ----------
        input_features : array of str | None
            Names for the channels of an array.

        Returns
        -------
        names : array of str
            In the order of the output.
        """
        return super().get_feature_names_out(input_features)[self._support]

    def plot_scores(
        self,
        contrasts: bool = True,
        *,
        axes: "Axes | Sequence[Axes] | None" = None,
        show: bool = True,
    ) -> "Figure":
        """Draw the scores as topomaps, with the chosen sensors marked.

        Parameters
        ----------
        contrasts : bool
            Whether maps of the contrasts, if several, follow the overall one.
        axes : Axes | list of Axes | None
            One for each map.
        show : bool
            Whether to show the figure.

        Returns
        -------
        figure : Figure
            The figure.
        """
        chosen = self.get_support()
        maps, titles = [self.scores_], self.contrast_names_
        if len(titles) > 1:
            maps += list(self.contrast_scores_) if contrasts else []
            titles = ["Overall", *titles][: len(maps)]
        return viz.plot_scores(
            maps, self.info_, chosen=chosen, titles=titles, axes=axes, show=show
        )


class CSPChannelSelector(Prefiltered, _ChannelSelector):
    """Choose the electrodes that weigh most in CSP filters (Zhou et al. 2015).

    Parameters
    ----------
    n_channels : int
        Number of channels to keep.
    n_pairs : int
        Filters taken from each end of each contrast's spectrum. If that leaves out
        one at most, each is weighted by how unequally the sides share its variance.
    contrasts : "ovo" | "ovr" | tuple
        One against one, one against the rest, or a tree of labels such as
        ``(("left", "right"), "feet")``.
    equalize : bool
        Whether weights are multiplied by their channel's standard deviation. False
        is the published formula, which ranks a nearly dead electrode first.
    prefilter : tuple of float | None
        A band in hertz. Training trials that prove unfiltered are band-passed to it
        for scoring, and ``prefiltered_`` is True. `transform` never filters.
    sfreq : float | None
        Sampling rate in hertz, for arrays.
    picks : str | list | slice | None
        Channels to choose from; None takes the good ones of the one data type present.

    Attributes
    ----------
    selected_ : list of str
        The chosen channels, in the order of the recording.
    ranking_ : array of int, shape (n_fitted_channels,)
        Indices into ``ch_names_``, best first. Contrasts take turns to add a channel.
    contrast_scores_ : array, shape (n_contrasts, n_fitted_channels)
        Scores; each row's squares add up to 1.
    scores_ : array, shape (n_fitted_channels,)
        Their root mean square over contrasts.
    contrast_names_ : list of str
        Such as ``"left vs right"``.

    References
    ----------
    Zhou, Wu, Lü, Zhang, Guo and Zhang (2015). Journal of Biomedical Engineering
    32(3), 520-525. doi:10.7507/1001-5515.20150095.

    Examples
    --------
    >>> from mne_mibci.datasets import simulate_epochs
    >>> picked = CSPChannelSelector(8).fit_transform(simulate_epochs(60))
    >>> len(picked.ch_names), "C3" in picked.ch_names
    (8, True)
    """

    def __init__(
        self,
        n_channels: int = 20,
        *,
        n_pairs: int = 3,
        contrasts: Any = "ovo",
        equalize: bool = True,
        prefilter: Band = None,
        sfreq: float | None = None,
        picks: Picks = None,
    ) -> None:
        self.n_channels = n_channels
        self.n_pairs = n_pairs
        self.contrasts = contrasts
        self.equalize = equalize
        self.prefilter = prefilter
        self.sfreq = sfreq
        self.picks = picks

    def _fit(self, trials: Trials, y: ArrayLike | None) -> None:
        codes = self._read_classes(trials, y)
        csp = fit_contrasts(
            trials.data,
            codes,
            self.classes_,
            self.layout_.ch_names,
            self.contrasts,
            self.n_pairs,
        )
        filters = csp.filters
        if filters.shape[1] >= csp.rank - 1:
            # All the filters together only whiten, whatever the labels.
            contrast = np.abs(2 * csp.evals - 1).clip(1e-12)
            filters = filters * contrast[..., None]
        deviations = np.sqrt(csp.covariances.diagonal(axis1=1, axis2=2))
        scores = csp_channel_scores(filters, deviations if self.equalize else None)
        self._rank(scores, csp.names, csp.flat)


class CorrelationChannelSelector(_ChannelSelector):
    """Choose the electrodes that correlate best with some anchors; needs no labels.

    Parameters
    ----------
    n_channels : int
        Number of channels to keep, the anchors included.
    anchors : sequence of str or int
        Channel names in any usual spelling, or an array's column numbers.
    picks : str | list | slice | None
        Channels to choose from; None takes the good ones of the one data type present.

    Attributes
    ----------
    selected_, ranking_, scores_, contrast_scores_, contrast_names_
        As in `CSPChannelSelector`, with anchors for contrasts and absolute
        correlations for scores.

    References
    ----------
    Zhou, Wu, Lü, Zhang, Guo and Zhang (2015). Journal of Biomedical Engineering
    32(3), 520-525. doi:10.7507/1001-5515.20150095.

    Examples
    --------
    >>> from mne_mibci.datasets import simulate_epochs
    >>> CorrelationChannelSelector(3).fit(simulate_epochs(8)).selected_
    ['C3', 'Cz', 'C4']
    """

    def __init__(
        self,
        n_channels: int = 20,
        *,
        anchors: Sequence[str] | Sequence[int] = ("C3", "Cz", "C4"),
        picks: Picks = None,
    ) -> None:
        self.n_channels = n_channels
        self.anchors = anchors
        self.picks = picks

    def _fit(self, trials: Trials, y: ArrayLike | None) -> None:
        anchors, names = self._find_anchors(), self.ch_names_
        scores, anchors, flat = correlation_scores(trials.data, anchors, names)
        self._rank(scores, [names[k] for k in anchors], flat)

    def _find_anchors(self) -> list[int]:
        anchors, columns = np.ravel(self.anchors).tolist(), self.layout_.columns
        if anchors and all(anchor in columns for anchor in anchors):
            return [columns.index(anchor) for anchor in anchors]
        named = self.layout_.given is not None
        if not anchors or not named or not isinstance(anchors[0], str):
            raise ValueError(
                f"anchors={self.anchors!r} must be channel names (for Epochs only: an "
                f"array has no names) or column numbers below {self.layout_.n_given}."
            )
        return match_channels(anchors, self.ch_names_)
