"""A block of the config that holds plain settings."""

from typing import Any, TypeVar

from ...errors import ShactError

_Settings = TypeVar("_Settings")


def parse_block(kind: type[_Settings], name: str, block: Any) -> _Settings:
    """kind: a dataclass with a default for each setting."""
    defaults = vars(kind())
    if not isinstance(block, dict):
        raise ShactError(f"The setting '{name}' is {block!r}. Set it to a block: {defaults}.")
    if unknown := sorted(set(block) - set(defaults)):
        raise ShactError(f"'{name}' has no setting {unknown[0]!r}. Use one of {list(defaults)}.")
    return kind(**block)
