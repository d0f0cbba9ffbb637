"""Rerun Zhu and Wang: fused features against CSP alone, with three classifiers.

Each subject's last run is the test set. The weight analysis holds out the last of
the training runs instead, and changes no score in the table.
"""

import matplotlib.pyplot as plt
import numpy as np
from _study import central, hold_out_end, parse, recordings, save, show

import mne_mibci as mi

WEIGHTS = (0.25, 1, 4)
PUBLISHED = {
    "cnn, fused": 75.88,
    "cnn, F1 alone": 75.88 - 6.30,
    "100 × kappa of cnn, fused": 70,
}


def pipeline(classifier, args, **options):
    made = mi.make_fusion_pipeline(classifier, random_state=0)
    made["fusion"].set_params(**options)
    return (
        made.set_params(classify__n_passes=args.passes) if classifier == "cnn" else made
    )


def weight_analysis(epochs, args):
    """Give validation accuracies (blocks, weights), one block's weight at a time."""
    inner = hold_out_end(epochs, hold_out_end(epochs)[0][0])
    trials = [
        pipeline("svm", args, weights=np.where(np.arange(4) == block, weight, 1))
        for block in range(4)
        for weight in WEIGHTS
    ]
    return np.reshape(
        list(mi.evaluate(trials, epochs, cv=inner).accuracy.values()), (4, -1)
    )


def main(argv=None):
    args = parse(__doc__, argv, networks=True)
    pipelines = {"cnn, published scaling": pipeline("cnn", args, scaling="published")}
    for classifier in ("cnn", "svm", "mlp"):
        pipelines[f"{classifier}, fused"] = pipeline(classifier, args)
        pipelines[f"{classifier}, F1 alone"] = pipeline(
            classifier, args, blocks=["csp"]
        )
    scores, weights = {}, []
    for name, epochs in recordings(args, 8, 30, 1.0, 4.0):
        result = mi.evaluate(pipelines, central(epochs), cv=hold_out_end(epochs))
        table = 100 * result.to_data_frame().set_index("estimator")
        scores[name] = dict(table["accuracy"])
        scores[name]["100 × kappa of cnn, fused"] = table["kappa"]["cnn, fused"]
        weights.append(weight_analysis(epochs, args))
        save(result.plot_confusion(show=False), args, f"fusion_{name}_confusion")

    stacker, channel = (
        mi.IMFStacker(3).fit(epochs),
        epochs.ch_names[len(epochs.ch_names) // 3],
    )
    save(stacker.plot_imfs(epochs, channel, show=False), args, "fusion_imfs")
    save(
        stacker.plot_marginal_spectra(epochs, channel, show=False),
        args,
        "fusion_spectra",
    )
    figure, axes = plt.subplots(layout="constrained")
    axes.semilogx(
        WEIGHTS,
        100 * np.mean(weights, axis=0).T,
        "o-",
        label=["F1", "F2", "F3", "F4"],
        base=2,
    )
    axes.set(xlabel="Weight of one block", ylabel="Validation accuracy of the SVM (%)")
    axes.legend()
    save(figure, args, "fusion_weights")
    return show(args, "fusion", scores, PUBLISHED)


if __name__ == "__main__":
    main()
