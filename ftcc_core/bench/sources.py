"""Loads a data set from a file, a folder, the `datasets` library, or any text as the 3-gram task."""

import os
import tempfile
from collections.abc import Iterable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ftcc_core.bench.splits import Dataset
from ftcc_core.bench.trigrams import trigram_task
from ftcc_core.data.inputs import check_class_count
from ftcc_core.errors import DataError
from ftcc_core.support.extras import require
from ftcc_core.support.wording import listed
from ftcc_core.tables.labelled import LabelledFile, read_labelled
from ftcc_core.tables.read import read_rows
from ftcc_core.tables.reading import InputFormat, Reading, folded

HUB, TRIGRAMS = "hf:", "trigrams:"
UNLABELLED = -1


def load_dataset(
    source: str | os.PathLike[str],
    *,
    test_share: float | None = None,
    folds: int | None = None,
    in_order: bool = False,
    seed: int = 0,
    **reading: Any,
) -> Dataset:
    """Loads a file, a folder, `hf:NAME[:CONFIG]` or `trigrams:FILE`, and splits it unless it comes with a test part.

    `reading` takes what the command line's options for files do: `text`, `label`, `group`, `time` and so on.
    """
    name, text = os.fspath(source), reading.pop("text", ())
    how = Reading((text,) if isinstance(text, str) else tuple(text), **reading)
    cut = partial(Dataset.cut, name, test_share=test_share, folds=folds, in_order=in_order, seed=seed)
    if name.startswith(TRIGRAMS):
        lines = read_rows(local_path(name), replace(how, input_format=InputFormat.LINES))
        return cut(*trigram_task("\n".join(line for rows in lines for line in rows.texts()), seed=seed))

    train, *test = _from_hub(name, how) if name.startswith(HUB) else _read(_parts(Path(name)), how)
    check_class_count(list(set(train.all_labels)), len(train.all_labels))
    notes = [remark for part in (train, *test) for remark in part.remarks]
    if not test:
        dataset = cut(train.texts, train.labels, groups=train.groups, times=train.times)
    else:
        dataset = Dataset.given(name, (train.texts, train.labels), (test[0].texts, test[0].labels))
        if test_share or folds or in_order or how.group or how.time:
            notes.append("It comes with a test part, so the options for splitting do not apply.")
    return replace(dataset, notes=notes + dataset.notes)


def local_path(source: str) -> Path:
    return Path(source.removeprefix(TRIGRAMS).removeprefix(HUB))


def inputs_of(source: str) -> list[Path]:
    """The paths that `source` reads, which no output may replace."""
    return _parts(local_path(source))


def _parts(path: Path) -> list[Path]:
    """A folder's train and test parts, each a file or a folder of class folders. Anything else is one part."""

    def named(part: str) -> list[Path]:
        entries = (entry for entry in sorted(path.iterdir()) if entry.name.lower().split(".")[0] == part)
        return [entry for entry in entries if entry.is_file() or any(map(Path.is_dir, entry.iterdir()))]

    train, test = (named("train"), named("test")) if path.is_dir() else ([], [])
    if not train and not test:
        return [path]
    if len(train) != 1 or len(test) != 1:
        found = listed(entry.name for entry in train + test)
        raise DataError(f"{path} has {found}. Keep one train file and one test file there, or name one file to split.")
    return train + test


def _read(paths: Iterable[Path], how: Reading) -> list[LabelledFile]:
    parts: list[LabelledFile] = []
    for path in paths:
        parts.append(read_labelled(path, how, list(dict.fromkeys(parts[0].all_labels)) if parts else None))
    return parts


def _from_hub(source: str, how: Reading) -> list[LabelledFile]:
    """Goes through Parquet, so that columns, labels and class names are read as in any file."""
    datasets = require("datasets", "datasets")
    name, _, configuration = source.removeprefix(HUB).partition(":")
    try:
        splits = datasets.load_dataset(name, configuration or None)
    except (OSError, RuntimeError, ValueError, datasets.exceptions.DatasetsError) as error:
        raise DataError(f"Cannot load {source}: {' '.join(str(error).split())}") from None
    if "train" not in splits:
        raise DataError(f"{source} has no train split, only {listed(splits)}. Choose another data set.")
    import pyarrow.parquet

    tables = {part: splits[part].with_format("arrow")[:] for part in ("train", "test", "validation") if part in splits}
    # Many data sets hide their test labels, and leave the validation part to test on.
    parts = ["train", *[part for part in list(tables)[1:] if _has_labels(tables[part], how)][:1]]
    with tempfile.TemporaryDirectory() as folder:
        for part in parts:
            pyarrow.parquet.write_table(tables[part], Path(folder, part))
        try:
            return _read((Path(folder, part) for part in parts), replace(how, input_format=InputFormat.PARQUET))
        except DataError as error:
            raise DataError(str(error).replace(folder + os.sep, f"{source}, part ")) from None


def _has_labels(table: Any, how: Reading) -> bool:
    wanted = [*map(folded, how.label_names)]
    columns = (table[name].to_pylist() for name in table.column_names if folded(name) in wanted)
    return any(label not in (None, UNLABELLED) for column in columns for label in column)
