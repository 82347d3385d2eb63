"""Puts the commands together, and turns every mistake into one line."""

import errno
import gc
import logging
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module
from importlib.util import find_spec
from typing import Annotated, NoReturn

import typer

from ftcc_core.cli.terminal import reporting, say
from ftcc_core.errors import FtccError

# Each is a module here that holds a function, or a Typer group, of the same name.
_ORDER = (
    "demo train predict evaluate explain audit suggest update info compare drift distill tune bench plugins compile"
)
COMMANDS = [name for name in _ORDER.split() if find_spec(f"ftcc_core.cli.{name}")]

_ADVICE = {
    errno.ENOENT: "Check the path.",
    errno.ENOTDIR: "Check the path.",
    errno.EISDIR: "Name a file.",
    errno.EACCES: "Check its permissions, or choose another path.",
    errno.EROFS: "Choose another path.",
    errno.ENOSPC: "Free some space, or write to another disk.",
    errno.EDQUOT: "Free some space, or write to another disk.",
    errno.EFBIG: "Raise the limit on a file's size, or write to another disk.",
}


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
            app.command(name)(command)
    return app


def _describe(error: OSError) -> str:
    place = f"{error.filename}: " if error.filename else ""
    return f"{place}{(error.strerror or str(error)).rstrip('.')}. {_ADVICE.get(error.errno or 0, '')}"


def run(arguments: Sequence[str]) -> int:
    """Runs one command line and returns its exit code."""
    # Importing only the command that is asked for keeps the start short.
    asked = [name for name in arguments[:1] if name in COMMANDS]
    try:
        with reporting():
            code = build_app(asked or COMMANDS)(list(arguments) or ["--help"], prog_name="ftcc", standalone_mode=False)
        sys.stdout.flush()
        return code if isinstance(code, int) else 0
    except BrokenPipeError:
        return 0
    except typer.TyperException as error:
        message = " ".join(error.format_message().split())
        say(f"Error: {message}{'' if message[-1:] in '.?' else '.'} See `{' '.join(['ftcc', *asked])} --help`.")
        return error.exit_code
    except FtccError as error:
        say(f"Error: {error}")
    except OSError as error:
        say(f"Error: {_describe(error)}")
    except MemoryError:
        say("Error: Out of memory. Use less data, fewer members or a larger machine.")
    except KeyboardInterrupt:
        return 128 + signal.SIGINT
    return 1


def main() -> NoReturn:
    # Leaving by an exception lets a half-written file be cleared away.
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(128 + number))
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
