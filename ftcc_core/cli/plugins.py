"""`ftcc plugins`."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from ftcc_core.cli.terminal import say, show, show_table
from ftcc_core.errors import PluginError
from ftcc_core.plugin.options import Option
from ftcc_core.plugin.registry import load_plugin, plugin_names
from ftcc_core.support.wording import counted

plugins = typer.Typer(help="List, check or start compressor plugins.", invoke_without_command=True)


@plugins.callback()
def _list_by_default(context: typer.Context) -> None:
    if context.invoked_subcommand is None:
        list_plugins()


@plugins.command("list")
def list_plugins() -> None:
    """Show each compressor and its options."""
    from ftcc_core.data.representation import REPRESENTATION_OPTIONS
    from ftcc_core.members.sharded.shards import SHARD_OPTIONS
    from ftcc_core.members.spec import declared_options

    sharded = []
    for name in plugin_names():
        try:
            plugin = load_plugin(name)
        except PluginError as error:
            show(f"{name}: unusable. {error}")
            show()
            continue
        sharded += [name] * any(option in SHARD_OPTIONS for option in declared_options(plugin))
        source = f"{plugin.package} {plugin.version}".strip() or "registered"
        title = f"{name} ({source}) {plugin.description.summary} {plugin.missing or ''}"
        _show_options(title.strip(), list(plugin.description.options))
    _show_options(f"Options of {', '.join(sharded)}", SHARD_OPTIONS)
    _show_options("Options of every compressor", REPRESENTATION_OPTIONS)
    show("Write a member as name:option=value,...")


def _show_options(title: str, options: list[Option]) -> None:
    show(title)
    if options:
        rows = [[option.name, option.allowed, option.default_text, option.help] for option in options]
        show_table(["option", "values", "default", "meaning"], rows)
    show()


@plugins.command()
def check(
    member: Annotated[str, typer.Argument(metavar="NAME", help="A compressor, with options if you like.")],
) -> None:
    """Check that a compressor keeps the hooks' contract."""
    from ftcc_core.toolkit.checks import run_checks

    failures = 0
    for outcome in run_checks(member):
        show(f"{outcome.status:8}{outcome.check}{': ' * bool(outcome.detail)}{outcome.detail}")
        failures += outcome.status == "FAILED"
    if failures:
        raise PluginError(f"{member} failed {counted(failures, 'check')}. Each failure above says what to change.")


@plugins.command()
def new(
    name: Annotated[str, typer.Argument(metavar="NAME", help="The new compressor's name.")],
    kind: Annotated[
        Literal["codec", "model"],
        typer.Option(help="A codec compresses with one class's dictionary. A model scores all classes at once."),
    ] = "codec",
) -> None:
    """Write a working plugin package in ./ftcc-NAME."""
    from ftcc_core.toolkit.scaffold import new_plugin

    folder = new_plugin(name, Path(), kind)
    say(f"Wrote {folder}. Next:")
    show(f"pip install -e ./{folder}")
    show(f"ftcc plugins check {name}")
