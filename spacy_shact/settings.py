"""The checks that settings and flags go through."""

import math


def check_range(name: str, value: float, low: float, high: float = math.inf) -> None:
    """Refuse a setting that is not a number from `low` to `high`, both included."""
    if isinstance(value, bool) or not isinstance(value, int | float) or not low <= value <= high:
        valid = f"of at least {low}" if high == math.inf else f"from {low} to {high}"
        raise ValueError(f"The setting '{name}' is {value!r}. Set it to a number {valid}.")


def check_choice(name: str, value: str, choices: list[str]) -> None:
    if value not in choices:
        raise ValueError(f"The setting '{name}' is {value!r}. Set it to one of {choices}.")
