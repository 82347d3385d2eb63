"""Puts the commands together, and turns every mistake into one line."""

import gc
import logging
import signal
import sys
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from typing import Annotated, Any, NoReturn

import typer
from typer.core import TyperCommand

from ftcc_core.cli.terminal import described, is_closed_pipe, reporting, say
from ftcc_core.errors import FtccError
from ftcc_core.support.pipeline import exit_on_signals

# Each is a module here that holds a function, or a Typer group, of the same name.
_ORDER = (
    "demo train predict evaluate explain audit suggest update info compare drift distill tune bench plugins compile"
)
COMMANDS = [name for name in _ORDER.split() if find_spec(f"ftcc_core.cli.{name}")]
_MAY_BE_EMPTY = {"TEXT", "LABEL", "SEPARATOR"}


class _Command(TyperCommand):
    """Refuses an option that is given twice, and an empty value, as an unset shell variable leaves."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        if not ctx.resilient_parsing:
            parsed: Any = self.make_parser(ctx).parse_args(list(args))
            values, _, given = parsed
            for option, count in Counter(given).items():
                value = values.get(option.name)
                is_empty = "" in (value if isinstance(value, list | tuple) else [value])
                if is_empty and option.metavar not in _MAY_BE_EMPTY:
                    ctx.fail(f"{option.get_error_hint()} is empty. Give it a value.")
                is_switch = getattr(option, "is_flag", False) and not option.secondary_opts
                if count > 1 and not option.multiple and not is_switch:
                    ctx.fail(f"{'/'.join(option.opts + option.secondary_opts)} is given {count} times. Keep one.")
        return super().parse_args(ctx, args)


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"ftcc {version('ftcc')}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version and exit.")
    ] = False,
) -> None:
    """Fast text classification by compression. Start with `ftcc demo`."""


def build_app(names: Sequence[str] = COMMANDS) -> typer.Typer:
    app = typer.Typer(
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
    )
    app.callback()(_root)
    for name in names:
        command = getattr(import_module(f"ftcc_core.cli.{name}"), name)
        if isinstance(command, typer.Typer):
            app.add_typer(command, name=name)
        else:
            # Left to itself, the list of commands would cut a summary short.
            app.command(name, cls=_Command, short_help=command.__doc__.partition("\n")[0])(command)
    return app


def _usage_message(error: Any) -> str:
    """pydantic, which Typer checks values with, says "Input" for the value. Users would take that for their file."""
    message = " ".join(error.format_message().split()).replace(": Value error, ", ": ")
    if hasattr(error.__cause__, "errors"):
        value = error.__cause__.errors()[0]["input"]
        message = message.partition(", unable to parse")[0].replace(": Input should", f": {value!r} should")
    command = error.ctx.command_path if getattr(error, "ctx", None) else "ftcc"
    return f"{message}{'' if message[-1:] in '.?' else '.'} See `{command} --help`."


def run(arguments: Sequence[str]) -> int:
    """Runs one command line and returns its exit code."""
    # Importing only the command that is asked for keeps the start short.
    asked = [name for name in arguments[:1] if name in COMMANDS]
    try:
        with reporting():
            code = build_app(asked or COMMANDS)(list(arguments) or ["--help"], prog_name="ftcc", standalone_mode=False)
        sys.stdout.flush()
        return code if isinstance(code, int) else 0
    except typer.TyperException as error:
        say(f"Error: {_usage_message(error)}")
        return error.exit_code
    except (FtccError, OSError, MemoryError) as error:
        if isinstance(error, OSError) and is_closed_pipe(error):
            return 0
        say(f"Error: {described(error)}")
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return 1


def main() -> NoReturn:
    exit_on_signals()
    # Imports and rows make many objects and few cycles: searching them often, or at exit, only costs time.
    gc.set_threshold(200_000)
    # Dask logs a traceback for a lost connection, which is reported anyway.
    logging.getLogger("distributed.client").disabled = True
    code = run(sys.argv[1:])
    gc.freeze()
    # If standard output is closed or full, that has been dealt with; Python would report it again at exit.
    with suppress(OSError):
        sys.stdout.close()
    sys.exit(code)
