import ast
import inspect
from annotationlib import Format, get_annotations
from pathlib import Path

import pytest

import ftcc_core

ROOT = Path(__file__).resolve().parents[1]
# Each may import only from those before it.
LAYERS = [
    *("errors", "support", "native", "plugin", "data", "members", "voting", "model", "classifier"),
    *("demo", "toolkit", "tables", "evaluation", "bench", "tuning", "report", "cli"),
]


def imports(path):
    """Every dotted name that a file imports, also inside functions."""
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name.split(".") for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            yield from ([*node.module.split("."), alias.name] for alias in node.names)


def files_of(layer):
    return [*ROOT.glob(f"ftcc_core/{layer}.py"), *ROOT.glob(f"ftcc_core/{layer}/**/*.py")]


def test_every_module_is_in_a_layer():
    loose = set(ROOT.glob("ftcc_core/**/*.py")) - {path for layer in LAYERS for path in files_of(layer)}
    assert {path.name for path in loose} == {"__init__.py", "__main__.py"}


@pytest.mark.parametrize("layer", LAYERS)
def test_imports_run_one_way(layer):
    allowed = LAYERS[: LAYERS.index(layer) + 1]
    used = [(path.name, name) for path in files_of(layer) for name in imports(path) if name[0] == "ftcc_core"]
    assert [(file, ".".join(name)) for file, name in used if name[1] not in allowed] == []


def test_plugins_import_only_public_names():
    used = {name[1] for path in ROOT.glob("plugins/**/*.py") for name in imports(path) if name[0] == "ftcc_core"}
    assert used <= set(ftcc_core.__all__)


@pytest.mark.parametrize("name", ftcc_core.__all__)
def test_public_annotations_can_be_read_at_run_time(name):
    """Editors, mocks and validators read them, and fail on a name that only a type checker imports."""
    public = getattr(ftcc_core, name)
    parts = [public, *(part for _, part in inspect.getmembers(public) if inspect.isclass(public))]
    for part in filter(lambda part: inspect.isfunction(part) or inspect.isclass(part), parts):
        assert "ForwardRef" not in repr(get_annotations(part, format=Format.FORWARDREF))
