"""Nested entities, flat entities and chunks for spaCy.

The names in `__all__` are the only public ones. All modules are private.

spaCy imports this package for every pipeline, also for one that has no component of ours. So a
name is imported when it is first used, and a registered block when a config names it.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from .errors import ShactError
from .pipeline.factory import register as _register

if TYPE_CHECKING:
    from .api import (
        LearningCurve,
        Report,
        apply,
        evaluate,
        export,
        read,
        suggest,
        train,
        train_curve,
    )
    from .spans.mentions import Mention, Relation, mentions, relations
    from .spans.tidy import tidy
    from .spans.trees import Node, trees
    from .viz.svg import render

__all__ = [
    "LearningCurve",
    "Mention",
    "Node",
    "Relation",
    "Report",
    "ShactError",
    "apply",
    "evaluate",
    "export",
    "mentions",
    "read",
    "relations",
    "render",
    "suggest",
    "tidy",
    "train",
    "train_curve",
    "trees",
]
# Reading a Doc's results needs no model. All other names are those of `api`.
_MODULES = {
    **dict.fromkeys(["Mention", "Relation", "mentions", "relations"], ".spans.mentions"),
    **dict.fromkeys(["Node", "trees"], ".spans.trees"),
    "tidy": ".spans.tidy",
    "render": ".viz.svg",
}


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(_MODULES.get(name, ".api"), __name__), name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


_register()
