"""Writes the package that a plugin author starts from."""

import re
from importlib.util import find_spec
from pathlib import Path
from string import Template

from ftcc_core.errors import OptionError
from ftcc_core.plugin.registry import check_name, plugin_names
from ftcc_core.support.atomic import atomic_write

TEMPLATES = Path(__file__).with_name("templates")
FILES = {"pyproject.toml": "pyproject", "README.md": "readme", "test_$module.py": "test"}


def new_plugin(name: str, parent: Path, kind: str) -> Path:
    """Makes the folder `ftcc-NAME` in `parent`, and returns it. `kind` is "codec" or "model"."""
    check_name(name)
    names = {"name": name, "module": "ftcc_" + re.sub(r"[-_]+", "_", name.lower())}
    folder = parent / f"ftcc-{name}"
    if folder.exists():
        raise OptionError(f"{folder} already exists. Choose another name, or move it away.")
    if name in plugin_names() or find_spec(names["module"]):
        raise OptionError(f"The name {name!r} is taken by an installed package. Choose another.")
    folder.mkdir()
    for target, source in (FILES | {"$module.py": kind}).items():
        with atomic_write(folder / Template(target).substitute(names)) as file:
            file.write(Template((TEMPLATES / f"{source}.txt").read_text(encoding="utf-8")).substitute(names).encode())
    return folder
