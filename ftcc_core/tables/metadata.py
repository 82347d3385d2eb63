"""Carries what Parquet inputs say about their columns, such as pandas' types and class names, into an output."""

import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

import pyarrow

from ftcc_core.tables.layout import Layout

_MALFORMED = (KeyError, TypeError, ValueError, AttributeError)


def class_names(schema: Any) -> dict[str, list[str]]:
    """The names of the `ClassLabel` columns that Hugging Face's `datasets` writes, also of lists of them."""
    found = {}
    with suppress(*_MALFORMED):
        for column, feature in _features(schema).items():
            item = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
            if isinstance(item, dict) and item.get("_type") == "ClassLabel" and item.get("names"):
                found[column] = list(map(str, item["names"]))
    return found


def with_metadata(schema: Any, layout: Layout) -> Any:
    """The output's schema, with all that the inputs agree on and that is still true."""
    sources = [source for source in layout.schemas if source is not None]
    if not sources:
        return schema
    renamed = dict(zip(layout.titles, schema.names, strict=False))

    def agreed(notes_of: Callable[[Any], dict[str, Any]]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for source in sources:
            notes = {}
            with suppress(*_MALFORMED):
                notes = notes_of(source)
            for field in source:
                note = notes.get(field.name) if layout.types[field.name] == field.type else None
                if found.setdefault(field.name, note) != note:
                    found[field.name] = None
        return {renamed[name]: note for name, note in found.items() if note}

    metadata = {
        key: value
        for key, value in (sources[0].metadata or {}).items()
        if not _lists_columns(key) and all((source.metadata or {}).get(key) == value for source in sources)
    }
    if features := agreed(_features):
        metadata[b"huggingface"] = json.dumps({"info": {"features": features}})
    if columns := agreed(lambda source: {entry["field_name"]: entry for entry in source.pandas_metadata["columns"]}):
        with suppress(*_MALFORMED):
            metadata[b"pandas"] = json.dumps(_for_pandas(columns, renamed, layout))
    own = agreed(lambda source: {field.name: field.metadata for field in source})
    return pyarrow.schema([field.with_metadata(own.get(field.name, {})) for field in schema], metadata)


def _features(schema: Any) -> dict[str, Any]:
    return dict(json.loads(schema.metadata[b"huggingface"])["info"]["features"])


def _lists_columns(key: bytes) -> bool:
    """Spark, Avro and others take such a list for the file's schema, and would not see the added columns."""
    prefixes = b"org.apache.spark.sql.parquet.", b"parquet."
    return key in (b"pandas", b"huggingface") or key.startswith(prefixes) or key.endswith(b".schema")


def _for_pandas(columns: dict[str, Any], renamed: dict[str, str], layout: Layout) -> dict[str, Any]:
    first, *others = (getattr(source, "pandas_metadata", None) or {} for source in layout.schemas)
    levels = first.get("index_columns", [])
    if all(isinstance(level, str) for level in levels):
        index = [renamed[level] for level in levels]
        holds = columns.keys() >= set(index) and all(other.get("index_columns") == levels for other in others)
    else:
        # A range is stored as its bounds, so it fits only one file's rows in their order.
        index, holds = levels, not others and not layout.reordered
    index = index if holds else []
    entries = [
        {**entry, "field_name": name, "name": None if name in index and entry["name"] is None else name}
        for name, entry in columns.items()
    ]
    # The added columns' names fit neither a header of numbers nor one of several levels.
    return {**first, "index_columns": index, "columns": entries, "column_indexes": []}
