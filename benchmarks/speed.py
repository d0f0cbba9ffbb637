"""Time every feature, beside its fastest peer, and check that the outputs agree.

Linear algebra gets one thread. The exit status is 1 if outputs disagree.
"""

import argparse
import sys

import _speed_targets
import _speed_use
import matplotlib
import mne
import pandas as pd
from threadpoolctl import threadpool_limits

SECTIONS = {
    section.__name__: section
    for section in (
        _speed_targets.targets,
        _speed_use.threads,
        _speed_use.live,
        _speed_use.interfaces,
        _speed_use.figures,
        _speed_use.workflows,
        _speed_targets.sizes,
        _speed_use.growth,
        _speed_use.memory,
        _speed_use.starts,
    )
}


def three_digits(value):
    return f"{float(f'{value:.3g}'):g}"


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=SECTIONS, nargs="+", default=list(SECTIONS))
    names = parser.parse_args().only
    mne.set_log_level("error")
    matplotlib.use("agg")
    disagreed = []
    for name in names:
        with threadpool_limits(1):
            table = pd.DataFrame(SECTIONS[name]())
        print(f"\n{name}: {SECTIONS[name].__doc__}")
        print(
            table.to_string(index=False, na_rep="", float_format=three_digits),
            flush=True,
        )
        if "target" in table:
            print(
                "Below target:",
                table["work"][table["ratio"] < table["target"]].tolist(),
            )
        if "agree" in table:
            disagreed += table["work"][table["agree"] < 0.99].tolist()
    sys.exit(f"Outputs disagree: {disagreed}" if disagreed else 0)
