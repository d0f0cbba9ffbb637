import subprocess
import sys


def test_one_error_gives_the_install_command():
    code = "import sys; sys.modules['braindecode'] = None; import mne_mibci.models"
    result = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True
    )
    assert result.stderr.count("Traceback") == 1
    last = result.stderr.splitlines()[-1]
    assert last.startswith("ImportError: mne_mibci.models needs braindecode")
    assert last.endswith('pip install ".[models]"')
