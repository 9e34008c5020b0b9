"""Saving and reading many Docs, without srsly's search for its hooks.

For each message, srsly searches all installed entry points and all of spaCy's registries. A Doc
has a message for each span group, so on short Docs that search takes most of the time.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import srsly


@contextmanager
def quick_msgpack() -> Iterator[None]:
    """Inside the block, the hooks are those that srsly had at its start."""
    registries = [srsly.msgpack_encoders, srsly.msgpack_decoders]
    searched = [registry for registry in registries if "get_all" not in vars(registry)]
    for registry in searched:
        vars(registry)["get_all"] = registry.get_all().copy
    try:
        yield
    finally:
        for registry in searched:
            vars(registry).pop("get_all", None)
