"""The `ftcc` command: one module a subcommand."""

from ftcc_core.cli.app import main

__all__ = ["main"]
