"""Rerun Zhou et al. (2015): channel selection for three classes.

The paper used BCI Competition III IIIa. Give those files as
``--files k3b.gdf --files k6b.gdf --events left_hand=769 right_hand=770 feet=771``;
their electrodes must be named C3, Cz and C4 for the baselines that use them.
"""

from _study import parse, recordings, save, show
from sklearn.pipeline import make_pipeline

import mne_mibci as mi

TREE = (("left_hand", "right_hand"), "feet")
ANCHORS = ["C3", "Cz", "C4"]
SHARE = "share of the score in the chosen 20"


def main(argv=None):
    args = parse(__doc__, argv)
    scores = {}
    for name, epochs in recordings(args, 5, 35, 0.5, 4.0):
        epochs = epochs["left_hand", "right_hand", "feet"]
        classify = mi.CSPVarianceClassifier(TREE)
        published = mi.CSPChannelSelector(20, contrasts=TREE, equalize=False)
        selectors = {
            "20 by CSP score, as published": published,
            "20 by CSP score, equalised": mi.CSPChannelSelector(20, contrasts=TREE),
        }
        if {*ANCHORS} <= {*epochs.ch_names}:
            selectors["20 by correlation"] = mi.CorrelationChannelSelector(20)
            selectors["C3, Cz, C4"] = mi.EpochsToArray(ANCHORS)
        pipelines = {
            key: make_pipeline(one, classify) for key, one in selectors.items()
        }
        result = mi.evaluate({"all channels": classify} | pipelines, epochs)
        scores[name] = {key: 100 * value for key, value in result.accuracy.items()}

        published.fit(epochs)  # for the figures; no accuracy comes from this fit
        chosen = published.scores_[published.get_support()]
        scores[name][SHARE] = 100 * chosen.sum() / published.scores_.sum()
        curve = mi.channel_curve(epochs, selector=published, estimator=classify)
        plots = {"curve": curve.plot}
        if epochs.get_montage() is not None:
            plots |= {
                "scores": published.plot_scores,
                "chosen": published.plot_selection,
            }
        for kind, plot in plots.items():
            save(plot(show=False), args, f"selection_{name}_{kind}")

    table = show(args, "selection", scores, {SHARE: 75})[list(scores)]
    wins = table.loc["20 by CSP score, as published"] > table.loc["all channels"]
    print(
        f"20 beat all channels for {wins.sum()} of {len(wins)}; in the paper, 3 of 3."
    )
    return table


if __name__ == "__main__":
    main()
