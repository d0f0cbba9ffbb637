import mne
import pandas as pd
import pytest

import mne_mibci as mi
from mne_mibci.__main__ import main

MARKUP = "<img src=x onerror=alert(1)>$\\oops{$"


@pytest.fixture
def path(epochs, tmp_path):
    epochs.save(tmp_path / "a-epo.fif")
    return tmp_path / "a-epo.fif"


def command(path, out, *more):
    events = ["--events", "left_hand", "right_hand"]
    return main(
        [
            str(path),
            *events,
            "--tmin=0",
            "--tmax=1.49",
            "--l-freq=0",
            f"--out={out}",
            *more,
        ]
    )


def test_the_demo_says_that_it_is_simulated(tmp_path, capsys):
    out = tmp_path / "new" / "demo.html"
    assert main(["--demo", f"--out={out}", f"--csv={tmp_path}"]) == 0
    printed, html = capsys.readouterr(), out.read_text(encoding="utf-8")
    assert "Simulated" in printed.out and "Simulated" in html
    assert "warning" not in printed.err
    scores = pd.read_csv(tmp_path / "scores.csv").set_index("estimator")["accuracy"]
    expected = mi.evaluate(mi.MIDecoder(), mi.datasets.simulate_epochs()).accuracy[
        "MIDecoder"
    ]
    assert scores["MIDecoder"] == pytest.approx(expected)
    assert all(
        f"{score:.3f}" in printed.out and f"{score:.3f}" in html for score in scores
    )


def test_real_files(recordings, tmp_path, capsys):
    files = mne.datasets.eegbci.load_data(
        [7], [6, 10, 14], path=recordings, update_path=False
    )
    assert (
        main([*map(str, files), "--events", "T1", "T2", f"--out={tmp_path}/r.html"])
        == 0
    )
    assert "45 trials, leaving one run out" in capsys.readouterr().out


@pytest.mark.parametrize("montage", [True, False])
def test_markup_stays_text(epochs, tmp_path, montage):
    epochs.rename_channels({"C3": MARKUP, "C4": "=" + MARKUP})
    epochs.event_id = {MARKUP: 1, "_b": 2}
    if not montage:
        epochs.set_montage(None)
    mi.make_report(epochs, title=MARKUP).save(tmp_path / "r.html", open_browser=False)
    html = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert (
        "<img src=x" not in html and "&lt;img src=x" in html and "&amp;lt;" not in html
    )
    assert ("Patterns" in html) == montage and "What the decoder uses" in html


def test_existing_output_is_kept_unless_asked(path, tmp_path, capsys):
    out = tmp_path / "r.html"
    out.write_text("mine")
    assert command(tmp_path / "absent.edf", out) == 1
    assert "--overwrite" in capsys.readouterr().err and out.read_text() == "mine"
    assert command(path, out, "--overwrite") == 0 and out.stat().st_size > 1e5


@pytest.mark.parametrize(
    ("name", "more", "message"),
    [
        ("absent.edf", [], "absent.edf: no such file"),
        (
            "a-epo.fif",
            ["--events", "left_hand", "T9"],
            "it has: 1, 2, left_hand, right_hand",
        ),
        ("a-epo.fif", ["--events", "left_hand"], "only one class"),
        ("a-epo.fif", ["--n-channels=9"], "more than the 8"),
        ("a-epo.fif", ["--h-freq=70"], "Nyquist"),
    ],
)
def test_a_failure_is_one_line_and_writes_nothing(path, capsys, name, more, message):
    assert command(path.with_name(name), path.with_name("r.html"), *more) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line and list(path.parent.iterdir()) == [path]
