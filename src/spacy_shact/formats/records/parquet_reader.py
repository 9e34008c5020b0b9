"""Parquet files as records. Hugging Face keeps the names of integer tags in the schema."""

import json
from collections.abc import Iterator
from typing import Any

from ..base import limits
from ..base.input_file import BrokenFile, InputFile
from ..base.options import Options
from .json_reader import Record


def recognises(source: InputFile) -> bool:
    return source.suffix == ".parquet" or source.data[:4] == source.data[-4:] == b"PAR1"


def read_records(source: InputFile, options: Options) -> Iterator[Record]:
    parquet = source.library("pyarrow.parquet", "parquet", "a Parquet file")
    import pyarrow

    try:
        file = parquet.ParquetFile(pyarrow.BufferReader(source.data))
        groups = [file.metadata.row_group(i) for i in range(file.num_row_groups)]
        # A run of one value takes almost no bytes, so the values are counted too.
        columns = [group.column(i) for group in groups for i in range(group.num_columns)]
        size = sum(max(column.total_uncompressed_size, column.num_values) for column in columns)
        if size > limits.UNPACKED_BYTES:
            raise BrokenFile(source.place, limits.TOO_LARGE)
        metadata = (file.schema_arrow.metadata or {}).get(b"huggingface", b"{}").decode()
        features = json.loads(metadata).get("info", {}).get("features", {})
        rows = (row for batch in file.iter_batches() for row in batch.to_pylist())
        for number, row in enumerate(rows, start=1):
            fields = {k: _plain(v, features.get(k), options) for k, v in row.items()}
            yield Record(fields, source, str(number))
    except (
        pyarrow.ArrowException,
        OSError,
        json.JSONDecodeError,
        AttributeError,
        RecursionError,
    ) as error:
        cause = f"this is not a whole Parquet file ({error}). Download or export it again."
        raise BrokenFile(source.place, cause) from None


def _plain(value: Any, feature: Any, options: Options) -> Any:
    """Name the classes, and turn a struct of lists into the list of structs that it stands for."""
    if isinstance(feature, list):
        feature = {"feature": feature[0]}
    feature = feature or {}
    inner = feature.get("feature", feature)
    if isinstance(value, list):
        return [_plain(item, inner, options) for item in value]
    if isinstance(value, dict):
        value = {key: _plain(item, inner.get(key), options) for key, item in value.items()}
        lengths = {len(item) if isinstance(item, list) else None for item in value.values()}
        if len(lengths) == 1 and None not in lengths and "label" in value:
            return [dict(zip(value, row, strict=True)) for row in zip(*value.values(), strict=True)]
    elif isinstance(value, int) and not options.tag_names:
        names = feature.get("names") or []
        return names[value] if 0 <= value < len(names) else value
    return value
