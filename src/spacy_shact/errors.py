"""The error for a user's mistake, and the checks that raise it."""

import math
from collections.abc import Sequence


class ShactError(ValueError):
    """Input or a setting that cannot be used. The message names the cause and the cure."""


def check_range(name: str, value: float, low: float, high: float = math.inf) -> None:
    """Refuse a setting that is not a number from `low` to `high`, both included."""
    if isinstance(value, bool) or not isinstance(value, int | float) or not low <= value <= high:
        valid = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
        raise ShactError(f"The setting '{name}' is {value!r}. Set it to a number {valid}.")


def check_choice(name: str, value: str, choices: Sequence[str]) -> None:
    if value not in choices:
        raise ShactError(f"The setting '{name}' is {value!r}. Set it to one of {list(choices)}.")


def is_refusal(error: BaseException) -> bool:
    """Whether the message is all that a user needs, with no traceback."""
    return isinstance(error, ShactError | OSError | MemoryError)


def one_line(error: BaseException) -> str:
    if isinstance(error, MemoryError):
        return f"The machine ran out of memory. {error}".strip()
    return " ".join(str(error).split()) or type(error).__name__
