"""Keeps each finished cell in a file of its own, so that a run can be resumed."""

import hashlib
import json
import warnings
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path

import numpy as np

from ftcc_core.bench.grid import Cell, dependencies_of
from ftcc_core.bench.measure import Measurement, Speed
from ftcc_core.bench.splits import Dataset
from ftcc_core.errors import FtccWarning
from ftcc_core.support.atomic import atomic_write


class Journal:
    """With no folder, it keeps nothing."""

    def __init__(self, folder: Path | None, dataset: Dataset) -> None:
        self.folder = folder and self.folder_for(folder, dataset)

    @staticmethod
    def folder_for(cache: Path, dataset: Dataset) -> Path:
        return cache / dataset.fingerprint[:32]

    def _path(self, folder: Path, split: int, cell: Cell) -> Path:
        key = json.dumps([version("ftcc"), split, asdict(cell), [*map(dependencies_of, cell.members)]])
        return folder / f"{hashlib.sha256(key.encode()).hexdigest()[:32]}.json"

    def get(self, split: int, cell: Cell) -> Measurement | None:
        if self.folder is None:
            return None
        try:
            predicted, top, seconds, speed, size = json.loads(self._path(self.folder, split, cell).read_bytes())
            return Measurement(predicted, top and np.array(top), seconds, Speed(*speed), size)
        except OSError, TypeError, ValueError:
            return None

    def put(self, split: int, cell: Cell, found: Measurement) -> None:
        if self.folder is None:
            return
        state = [found.predicted, found.top_probability, found.fit_seconds, found.speed, found.size]
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            with atomic_write(self._path(self.folder, split, cell)) as file:
                file.write(json.dumps(state, default=np.ndarray.tolist).encode())
        except OSError as error:
            warnings.warn(f"This run cannot be resumed ({error}). Choose another cache folder.", FtccWarning, 2)
            self.folder = None
