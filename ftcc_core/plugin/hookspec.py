"""The Compressor hooks. Their docstrings are the contract.

Two hooks make a plugin: `train_dictionary` and `compress` for a codec, or `train_classes` and `prepare_classes` for a
model of all classes. The rest are optional. A hook may leave out any argument that it does not use. Hooks must be
deterministic, and a dictionary is data: loading one must never run code.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pluggy

from ftcc_core.plugin.options import Option, Options

API_VERSION = 1

hookspec = pluggy.HookspecMarker("ftcc")
hookimpl = pluggy.HookimplMarker("ftcc")


@dataclass(frozen=True)
class Description:
    """What a plugin says of itself."""

    summary: str = ""
    options: Sequence[Option] = ()
    thread_safe: bool = False
    """Whether hooks may run in several threads at once. If not, the engine calls them one at a time."""
    keeps_text: bool = True
    """Whether training text can be read from a dictionary. `train` and `info` say so."""
    library: str = ""
    """The library and version that the sizes depend on. Models record it."""
    format_version: int = 1
    """The version of the plugin's dictionaries. `migrate` gets it back with older ones."""
    api_version: int = API_VERSION
    """The version of these hooks that the plugin was written for."""
    cost: float | None = None
    """Rough microseconds to size 100 characters: with one dictionary, or in all classes. None counts as slow."""
    reveals: str = ""
    """One sentence on what a dictionary that keeps no text can still give away."""
    modules: Sequence[str] = ()
    """Modules that the hooks import, and that may not be installed."""
    extra: str = ""
    """What installs those modules: an extra of the plugin's package, or else a pip requirement."""


class OutsideFile(NamedTuple):
    """A file that a plugin's sizes depend on, and that a model does not hold."""

    name: str
    revision: str
    sha256: str


class LabelMatrix(NamedTuple):
    """A sparse text × class matrix: text `i` has the classes `indices[indptr[i]:indptr[i + 1]]`."""

    indptr: np.ndarray
    indices: np.ndarray
    classes: int
    multi_label: bool
    """If true, a text may have any number of classes, and the last class is a reference that no text has."""


class Phrases(NamedTuple):
    """One text's parse: part `i` is `text[starts[i]:ends[i]]`, and costs `bits[i, c]` in class `c`."""

    starts: np.ndarray
    ends: np.ndarray
    bits: np.ndarray


class Compressor:
    @hookspec
    def train_dictionary(
        self, samples: list[bytes], max_bytes: int | None, options: Options, scratch: dict[str, Any]
    ) -> bytes:
        """Returns a dictionary for one shard of one class, no longer than `max_bytes` where that is given.

        `scratch` is the same dict throughout one `fit`, for work that folds can share.
        """
        raise NotImplementedError

    @hookspec
    def compress(self, data: bytes, dictionary: bytes, options: Options) -> bytes:
        """Compresses `data` with the dictionary. The length of the result is the text's size."""
        raise NotImplementedError

    @hookspec
    def decompress(self, data: bytes, dictionary: bytes, options: Options) -> bytes:
        """Undoes `compress`. Classifying does not need it; it shows that the sizes are those of a real code."""
        raise NotImplementedError

    @hookspec
    def describe(self) -> Description:
        """Returns the plugin's summary, options and promises."""
        raise NotImplementedError

    @hookspec
    def reach(self, options: Options) -> int | None:
        """Returns how many bytes, from a dictionary's end, `compress` can use. Automatic shards stay within it."""
        raise NotImplementedError

    @hookspec
    def prepare(self, dictionary: bytes, options: Options) -> Callable[[Sequence[bytes]], Sequence[float] | np.ndarray]:
        """Does a dictionary's set-up once, and returns a function from a batch of texts to their sizes in bits.

        The sizes are 8 × the length that `compress` gives, or the fractional bits before it rounds up. Batches are
        bounded, and hold only the texts that the engine still needs. One thread at a time calls each function, so it
        may keep state.
        """
        raise NotImplementedError

    @hookspec
    def migrate(self, dictionary: bytes, version: int) -> bytes:
        """Rewrites a dictionary that was saved under an older `format_version` in the current one."""
        raise NotImplementedError

    @hookspec
    def older_options(self, library: str) -> Mapping[str, str]:
        """Returns, as typed, the values that options take in a model that was saved before they existed.

        `library` is what that model recorded. Without this hook they take their defaults.
        """
        raise NotImplementedError

    @hookspec
    def train_classes(
        self,
        texts: Sequence[str],
        labels: LabelMatrix,
        rows: np.ndarray,
        max_bytes: int | None,
        options: Options,
        scratch: dict[str, Any],
        held: np.ndarray,
        groups: np.ndarray,
        weights: np.ndarray | None,
        names: list[str],
        files: Sequence[OutsideFile],
        n_jobs: int,
    ) -> bytes:
        """Trains all classes together on the texts numbered in `rows`, and returns one joint dictionary.

        One `fit` calls it with some rows held out, and last with all rows. `texts`, `labels` and `scratch` are the
        same objects each time, so keep shared work in `scratch`. Where `max_bytes` is too small, return the smallest
        dictionary possible. It needs `prepare_classes`, and takes the place of shards.

        The engine will calibrate on the rows in `held`, which is empty in the last call: do not train on them, but
        they may choose among a few settings. Texts with one number in `groups` are near copies. `weights` are the
        texts' sample weights, with a mean of 1 among those that no teacher labelled. `names` spell the classes,
        without a reference class. It may use `n_jobs` threads, which must not change the result.
        """
        raise NotImplementedError

    @hookspec
    def prepare_classes(
        self, dictionary: bytes, options: Options, scratch: dict[str, Any], files: Sequence[OutsideFile]
    ) -> Callable[[Sequence[str]], np.ndarray]:
        """Checks and opens a joint dictionary. Returns a function from a batch to its sizes in bits, texts × classes.

        Any finite bits will do, such as −log2 of a probability. With `thread_safe`, threads share the function.
        For a fold's dictionary, `scratch` is that of `train_classes`; for a finished model, it is empty.
        """
        raise NotImplementedError

    @hookspec
    def class_dictionary(self, dictionary: bytes, index: int) -> bytes:
        """Returns the dictionary with which `compress` codes for one class of a joint dictionary."""
        raise NotImplementedError

    @hookspec
    def prepare_phrases(self, dictionary: bytes, options: Options) -> Callable[[str], Phrases]:
        """Opens a joint dictionary, and returns a function that splits a text's sizes among its phrases.

        Without it, reasons come from leaving out each stretch of the text in turn.
        """
        raise NotImplementedError

    @hookspec
    def summarize(self, dictionary: bytes) -> dict[str, Any]:
        """Returns the settings that training chose for a joint dictionary, as plain data. `info` shows them."""
        raise NotImplementedError

    @hookspec
    def vectors(
        self, texts: Sequence[str], options: Options, files: Sequence[OutsideFile], scratch: dict[str, Any], n_jobs: int
    ) -> np.ndarray:
        """Returns a row for each text, such that texts of like meaning have a high cosine.

        A teacher that has it spreads its guesses among neighbouring texts. `scratch` lives until the teaching ends.
        """
        raise NotImplementedError

    @hookspec
    def vocabulary(self, options: Options, files: Sequence[OutsideFile]) -> Sequence[str]:
        """Returns words whose meaning the plugin knows without training. A teacher passes on their classes."""
        raise NotImplementedError

    @hookspec
    def outside_files(self, options: Options, recorded: Sequence[OutsideFile]) -> Sequence[OutsideFile]:
        """Finds the outside files that the sizes depend on, and returns them as they are here and now.

        `recorded` is empty in training. On loading it is what the model saved, and other hashes refuse the model.
        """
        raise NotImplementedError
