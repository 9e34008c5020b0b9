"""The old place of `RULES`."""

from . import RULES

__all__ = ["RULES"]
