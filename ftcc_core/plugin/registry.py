"""Finds plugins by entry point, loads each when it is asked for, and calls its hooks."""

import re
import shlex
import threading
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import cache
from importlib.util import find_spec
from itertools import accumulate
from numbers import Real
from typing import TYPE_CHECKING, Any

import pluggy

from ftcc_core.errors import FtccError, PluginError
from ftcc_core.plugin.hookspec import API_VERSION, Compressor, Description

if TYPE_CHECKING:
    from importlib.metadata import EntryPoint

GROUP = "ftcc.compressors"
DEFAULT_MEMBER = "phrase"


class Plugin:
    """A loaded plugin. pluggy validates its hooks once; calls then go straight to them."""

    def __init__(self, name: str, namespace: object, package: str = "", version: str = "") -> None:
        self.name, self.package, self.version = name, package, version
        manager = pluggy.PluginManager("ftcc")
        manager.add_hookspecs(Compressor)
        try:
            manager.register(namespace, name)
            manager.check_pending()
        except pluggy.PluginValidationError as error:
            raise PluginError(
                f"Plugin {name!r} does not fit version {API_VERSION} of the hooks: {' '.join(str(error).split())}"
            ) from error
        self._hooks = {hook.name: hook.get_hookimpls()[0] for hook in manager.get_hookcallers(namespace) or []}
        self._lock: AbstractContextManager[Any] | None = threading.RLock()
        self.description: Description = self.call("describe") if self.has("describe") else Description()
        self._check_contract()
        if self.description.thread_safe:
            self._lock = None

    def _check_contract(self) -> None:
        if not isinstance(self.description, Description):
            raise PluginError(f"Plugin {self.name!r}: describe must return an ftcc_core.Description.")
        if isinstance(self.description.modules, str) or not isinstance(self.description.cost, Real | None):
            raise PluginError(f"Plugin {self.name!r}: in its Description, modules must be a list, and cost a number.")
        if self.description.api_version != API_VERSION:
            raise PluginError(
                f"Plugin {self.name!r} is written for version {self.description.api_version} of the hooks, and this "
                f"ftcc has version {API_VERSION}. Upgrade the older of the two."
            )
        needed = ["train_classes", "prepare_classes"] if self.joint else ["train_dictionary", "compress"]
        if missing := [hook for hook in needed if not self.has(hook)]:
            raise PluginError(f"Plugin {self.name!r} lacks {' and '.join(missing)}. Add each, marked with @hookimpl.")

    @property
    def joint(self) -> bool:
        """Whether it trains all classes together, rather than a dictionary for each shard."""
        return self.has("train_classes") or (self.has("prepare_classes") and not self.has("compress"))

    @property
    def missing(self) -> str | None:
        """What must be installed before the plugin can work, as a message."""
        lacking = [*dict.fromkeys(filter(None, map(_lacking_package, self.description.modules)))]
        if not lacking:
            return None
        extra = self.description.extra
        if extra in _extras_of(self.package):
            command = f'`pip install ".[{extra}]"` in the {self.package} checkout'
        else:
            command = f"`pip install {shlex.join([extra] if extra else lacking)}`"
        return f"The compressor {self.name!r} needs {' and '.join(lacking)}. Run {command}."

    def has(self, hook: str) -> bool:
        return hook in self._hooks

    def call(self, hook: str, **arguments: Any) -> Any:
        """Calls a hook with those of the arguments that it takes."""
        found = self._hooks[hook]
        taken = {name: arguments[name] for name in (*found.argnames, *found.kwargnames) if name in arguments}
        return self.guarded(hook, lambda taken: found.function(**taken))(taken)

    def guarded(self, hook: str, function: Callable[[Any], Any]) -> Callable[[Any], Any]:
        """Wraps a plugin's function so that it runs alone if it must, and a failure names the plugin and hook."""

        def call(argument: Any) -> Any:
            try:
                if self._lock is None:
                    return function(argument)
                with self._lock:
                    return function(argument)
            except FtccError:
                raise
            except Exception as error:
                raise PluginError(f"Plugin {self.name!r} failed in {hook}: {type(error).__name__}: {error}") from error

        return call


_registered: dict[str, Plugin] = {}
_installed: dict[str, Plugin] = {}


def _lacking_package(module: str) -> str | None:
    """It looks only into namespaces, such as `google`, since looking into any other package would run its code."""
    for name in accumulate(module.split("."), "{}.{}".format):
        if (spec := find_spec(name)) is None:
            return name
        if spec.origin:
            break
    return None


def _extras_of(package: str) -> list[str]:
    from importlib.metadata import metadata

    return (package and metadata(package).get_all("Provides-Extra")) or []


@cache
def _entry_points() -> dict[str, list[EntryPoint]]:
    from importlib.metadata import entry_points

    found: dict[str, list[EntryPoint]] = {}
    for entry in entry_points(group=GROUP):
        found.setdefault(entry.name, []).append(entry)
    return found


def _package(entry: EntryPoint) -> str:
    return entry.dist.name if entry.dist else entry.module


def _load_installed(name: str) -> Plugin:
    entry, *rivals = _entry_points()[name]
    if rivals:
        packages = " and ".join(sorted(map(_package, [entry, *rivals])))
        raise PluginError(f"The packages {packages} both provide a compressor named {name!r}. Uninstall one.")
    try:
        namespace = entry.load()
    except (Exception, SystemExit) as error:
        raise PluginError(
            f"Plugin {name!r} failed to import ({type(error).__name__}: {error}). Reinstall {_package(entry)}."
        ) from error
    return Plugin(name, namespace, _package(entry), entry.dist.version if entry.dist else "")


def plugin_names() -> list[str]:
    """The names of all compressors, installed or registered. None is imported."""
    return sorted({*_entry_points(), *_registered})


def ensemble_members(entry: str | Sequence[str]) -> list[str]:
    """Reads `a + b`. A `+` inside a value, as in `stop_words=en+de`, does not separate members."""
    if not isinstance(entry, str):
        return list(entry)
    return re.split(rf"\s\+\s|\+\s*(?=(?:{'|'.join(map(re.escape, plugin_names()))})\s*(?:[:+]|$))", entry)


def built_in_names() -> list[str]:
    """The compressors that come with ftcc and need no extra, the default first."""
    own = [name for name, entries in _entry_points().items() if "ftcc" in map(_package, entries)]
    own = [name for name in own if not load_plugin(name).description.extra]
    return sorted(own, key=lambda name: (name != DEFAULT_MEMBER, name))


def load_plugin(name: str) -> Plugin:
    if name in _registered:
        return _registered[name]
    if name not in _entry_points():
        _entry_points.cache_clear()  # It may have been installed since, as happens in a notebook.
    if name not in _entry_points():
        raise PluginError(f"There is no compressor named {name!r}. Choose from: {', '.join(plugin_names())}.")
    # Threads that load it at once must share one plugin, and so one lock.
    return _installed.get(name) or _installed.setdefault(name, _load_installed(name))


def check_name(name: str) -> None:
    """A name must serve in a member, as an entry point and in a package's name."""
    if not (isinstance(name, str) and re.fullmatch(r"[A-Za-z0-9]+([-_][A-Za-z0-9]+)*", name)):
        raise PluginError(f"{name!r} cannot name a compressor. Use letters and digits, with - or _ between them.")


def register_plugin(name: str, plugin: object, *, replace: bool = False) -> None:
    """Makes an object, class or module with hooks a compressor of this process, without a package."""
    check_name(name)
    if name in _entry_points():
        raise PluginError(f"An installed compressor is already named {name!r}. Choose another name.")
    if name in _registered and not replace:
        raise PluginError(f"A compressor named {name!r} is already registered. Pass replace=True to replace it.")
    _registered[name] = Plugin(name, plugin() if isinstance(plugin, type) else plugin)
