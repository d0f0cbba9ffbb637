"""Rules of the package as a whole."""

import ast
import inspect
import os
import re
from pathlib import Path

import pytest

import mne_mibci as mi

ROOT = Path(mi.__file__).parent
BASICS = {"_checks", "_progress", "_stack"}
BOUNDARY = BASICS | {"_picks", "_trials", "_epochs", "_conditions", "_estimator"}
STEPS = BOUNDARY | {"_memo", "signal", "viz", "transformers"}
MAY_IMPORT = {
    **dict.fromkeys(["__init__", "_checks", "_progress", "_stack"], frozenset()),
    **dict.fromkeys(
        ["signal", "viz", "datasets", "_picks", "_trials", "_memo"], BASICS
    ),
    "_conditions": BASICS | {"_trials"},
    "_epochs": BASICS | {"_picks", "_trials"},
    "_estimator": BOUNDARY,
    "models": BOUNDARY,
    "transformers": STEPS,
    "classifiers": STEPS,
    "recipes": STEPS | {"models"},
    "evaluation": STEPS | {"classifiers", "recipes"},
    "report": STEPS | {"evaluation"},
    "__main__": {"__version__", "datasets", "evaluation", "report"},
}
ONLY_IN = {
    "numba": "signal",
    "llvmlite": "signal",
    "torch": "models",
    "braindecode": "models",
}


def imports(path):
    package = ["mne_mibci", *path.relative_to(ROOT).parts[:-1]]
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            base = package[: len(package) + 1 - node.level] if node.level else []
            base += node.module.split(".") if node.module else []
            yield from ([*base, alias.name] for alias in node.names)


def test_import_rules():
    for path in ROOT.rglob("*.py"):
        room = path.relative_to(ROOT).parts[0].removesuffix(".py")
        for top, *rest in imports(path):
            if top == "mne_mibci":
                assert rest[0] in {room, *MAY_IMPORT[room]}, path
            else:
                assert ONLY_IN.get(top, room) == room, path
                assert not (room == "signal" and top in ("mne", "sklearn")), path
                assert not any(name.startswith("_") for name in rest), path


@pytest.mark.parametrize(
    "module", [mi, mi.signal, mi.datasets, mi.viz], ids=lambda m: m.__name__
)
def test_docstrings_name_every_parameter(module):
    for name in module.__all__:
        one = getattr(module, name)
        if inspect.ismodule(one) or hasattr(one, "__dataclass_fields__"):
            continue
        listed = inspect.getdoc(one).split("Parameters\n")[1]
        heads = " ".join(
            line.split(" : ")[0] for line in listed.splitlines() if line[:1] != " "
        )
        assert set(inspect.signature(one).parameters) <= set(
            re.findall(r"\w+", heads)
        ), name
        assert ">>>" in listed, name


def test_the_readme_example(recordings, tmp_path, monkeypatch, capsys):
    readme = Path(__file__).parents[1] / "README.md"
    example = readme.read_text(encoding="utf-8").split("```python\n")[1].split("```")[0]
    assert Path(os.environ["MNE_DATASETS_EEGBCI_PATH"]) == recordings
    monkeypatch.chdir(tmp_path)
    exec(example, {})
    assert "Recommended montage" in capsys.readouterr().out
