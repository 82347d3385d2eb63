"""Imports the libraries that only an extra installs."""

from importlib import import_module
from typing import Any

from ftcc_core.errors import FtccError


def require(module: str, extra: str) -> Any:
    """The imported module, or an error that names the install command."""
    try:
        return import_module(module)
    except ImportError as error:
        raise FtccError(
            f'This needs {error.name or module}. Install it with `pip install ".[{extra}]"` in the ftcc checkout.'
        ) from error
