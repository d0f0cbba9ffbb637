"""Rerun Li et al. (2022): GhostDSNet, its baselines and its ablations.

Each subject's last run is the test set, and every network is trained alike.
"""

import mne
from _study import central, hold_out_end, parse, recordings, save, show
from braindecode.models import Deep4Net, EEGNet, ShallowFBCSPNet
from sklearn.feature_selection import SelectKBest
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer

import mne_mibci as mi
from mne_mibci.models import NetClassifier

CENTRAL = ["C3", "Cz", "C4"]


def filter_bank_csp(sfreq):
    """Build FBCSP (Ang et al. 2008), with an F test to choose the features."""
    banks = [
        make_pipeline(
            FunctionTransformer(
                mne.filter.filter_data,
                kw_args=dict(sfreq=sfreq, l_freq=low, h_freq=low + 4, method="iir"),
            ),
            mi.MulticlassCSP(1, contrasts="ovr"),
        )
        for low in range(4, 32, 4)
    ]
    lda = mi.make_selection_pipeline()["classify"]
    return make_pipeline(
        mi.EpochsToArray(CENTRAL), make_union(*banks), SelectKBest(k=12), lda
    )


def pipelines(sfreq, passes):
    def ghost(picks=CENTRAL, n_imfs=5, **settings):
        made = mi.make_ghostdsnet_pipeline(
            sfreq, picks=picks, n_imfs=n_imfs, random_state=0
        )
        return made.set_params(
            classify__n_passes=passes, classify__module_params=settings
        )

    peers = {
        peer.__name__: NetClassifier(
            peer, picks=CENTRAL, n_passes=passes, random_state=0
        )
        for peer in (ShallowFBCSPNet, EEGNet, Deep4Net)
    }
    return {
        "GhostDSNet": ghost(),
        "FBCSP": filter_bank_csp(sfreq),
        **peers,
        **{f"IMFs: {count}": ghost(n_imfs=count) for count in (1, 3, 7)},
        **{f"{name} alone": ghost([name]) for name in CENTRAL},
        "more channels": ghost(None),
        "plain convolutions": ghost(ghost=False, residual=False),
    }


def main(argv=None):
    args = parse(__doc__, argv, networks=True)
    scores = {}
    for name, epochs in recordings(args, 4, 32, 1.0, 4.0):
        named = pipelines(epochs.info["sfreq"], args.passes)
        result = mi.evaluate(named, central(epochs), cv=hold_out_end(epochs))
        scores[name] = {key: 100 * value for key, value in result.accuracy.items()}
    table = show(args, "ghostdsnet", scores, {"GhostDSNet": 77.3})
    shares = table[list(scores)].T / 100
    figure = mi.viz.plot_accuracies(
        dict(shares.mean()), dict(shares.items()), show=False
    )
    save(figure, args, "ghostdsnet")
    return table


if __name__ == "__main__":
    main()
