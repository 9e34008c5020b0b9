"""The rows of Parquet files, DataFrames and Hugging Face Datasets, as JSON would hold them.

No library of theirs is imported for an object in memory: it is known by its methods.
"""

import json
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy

from ...errors import ShactError
from ..base.input_file import BrokenFile, InputFile
from .record import Unreadable

_BATCH_ROWS = 256


def is_parquet(source: InputFile) -> bool:
    return source.suffix == ".parquet" or source.data[:4] == source.data[-4:] == b"PAR1"


def parquet_rows(
    source: InputFile, columns: Sequence[str] = (), *, names_classes: bool = True
) -> Iterator[Any]:
    """columns: the only ones that are needed, if the file has all of them but "id"."""
    with _parquet(source) as file:
        names, metadata = file.schema_arrow.names, file.schema_arrow.metadata or {}
        features = json.loads(metadata.get(b"huggingface", "{}")).get("info", {}).get("features")
        if columns and set(columns) - {"id"} <= set(names):
            names = [name for name in names if name in columns]
        for batch in file.iter_batches(_BATCH_ROWS, columns=names):
            for cells in zip(*batch.columns, strict=True):
                try:
                    row = {name: cell.as_py() for name, cell in zip(names, cells, strict=True)}
                except (ValueError, OverflowError) as error:  # such as bytes that are not UTF-8
                    yield Unreadable(f"the row cannot be decoded: {error}")
                else:
                    yield row if columns else _plain(row, features if names_classes else None)


def parquet_size(source: InputFile) -> int:
    """RETURNS about how many bytes its rows take."""
    with _parquet(source) as file:
        groups = [file.metadata.row_group(i) for i in range(file.num_row_groups)]
        columns = [group.column(i) for group in groups for i in range(group.num_columns)]
        # A run of one value takes almost no bytes, so the values are counted too.
        return sum(max(column.total_uncompressed_size, column.num_values) for column in columns)


@contextmanager
def _parquet(source: InputFile) -> Iterator[Any]:
    parquet = source.library("pyarrow.parquet", "parquet", "a Parquet file")
    from pyarrow import ArrowException

    with source.open() as stream:
        try:
            yield parquet.ParquetFile(stream)
        except (ArrowException, OSError, json.JSONDecodeError, AttributeError) as error:
            cause = f"this is not a whole Parquet file ({error}). Download or export it again."
            raise BrokenFile(source.place, cause) from None


def rows_in_memory(data: Any, *, names_classes: bool = True) -> Iterator[Any]:
    """Yield the items of a list or the rows of a table. One dict, or no collection, is one item."""
    features, rows = None, data
    if isinstance(data, Mapping) and any(hasattr(part, "with_format") for part in data.values()):
        raise ShactError(
            f"This {type(data).__name__} holds the splits {list(data)}. Pass one of them, as in "
            f"data[{next(iter(data))!r}]."
        )
    if hasattr(data, "with_format"):  # a Dataset, whatever arrays it was set to give
        features = data.features.to_dict() if data.features and names_classes else None
        rows = data.with_format(None)
    elif hasattr(data, "itertuples"):  # pandas
        rows = data.reset_index(drop=not any(data.index.names)).to_dict("records")
    elif hasattr(data, "to_dicts"):  # Polars
        rows = data.to_dicts()
    elif hasattr(data, "to_pylist"):  # Arrow
        rows = data.to_pylist()
    elif isinstance(data, str | bytes | Mapping) or not isinstance(data, Iterable):
        rows = [data]
    return (_plain(row, features) for row in rows)


def _plain(value: Any, feature: Any = None) -> Any:
    """feature: how Hugging Face describes the value, which has the names of its classes."""
    if isinstance(feature, list):
        feature = {"feature": feature[0]}
    feature = feature if isinstance(feature, dict) else {}
    inner = feature.get("feature", feature)
    if isinstance(value, numpy.ndarray | numpy.generic):
        value = value.tolist()
    if isinstance(value, list | tuple | set):
        return [_plain(item, inner) for item in value]
    if isinstance(value, Mapping):
        return {str(key): _plain(item, inner.get(key)) for key, item in value.items()}
    if isinstance(value, int) and 0 <= value < len(names := feature.get("names") or []):
        return names[value]
    is_missing = type(value).__name__ in ("NAType", "NaTType")  # of pandas
    return None if is_missing or (isinstance(value, float) and math.isnan(value)) else value
