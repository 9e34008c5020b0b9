"""Ids of any kind, as values that every output can hold."""

import json
import math
from typing import Any

_MAX_OBJECT_CHARS = 400  # and so 200 levels, which every JSON and msgpack reader can follow


def is_unusable(value: Any) -> bool:
    """JSON has no NaN or infinity, and neither tells two rows apart."""
    return isinstance(value, float) and not math.isfinite(value)


def as_json(value: Any) -> Any:
    """RETURNS the id itself if JSON can hold it, and else its text."""
    if isinstance(value, str | int | float | None):
        return str(value) if is_unusable(value) else value
    if not isinstance(value, dict | list | tuple):
        return str(value)  # such as a date or a decimal from Parquet
    try:
        text = json.dumps(value, ensure_ascii=False, allow_nan=False, default=str)
    except (ValueError, TypeError):
        return str(value)
    return json.loads(text) if len(text) <= _MAX_OBJECT_CHARS else text


def as_text(value: Any) -> str:
    """Half an emoji comes out as the JSON escape that it came in as."""
    is_object = isinstance(value, dict | list)
    text = json.dumps(value, ensure_ascii=False) if is_object else str(value)
    return text.encode(errors="backslashreplace").decode()
