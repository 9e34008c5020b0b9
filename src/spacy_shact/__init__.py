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
    from .postprocess.entities import Entity, entities
    from .postprocess.redaction import Redaction, Replacement, redact
    from .postprocess.trees import Node, trees
    from .spans.mentions import Mention, Relation, mentions, relations
    from .spans.tidy import tidy
    from .viz.svg import render

__all__ = [
    "Entity",
    "LearningCurve",
    "Mention",
    "Node",
    "Redaction",
    "Relation",
    "Replacement",
    "Report",
    "ShactError",
    "apply",
    "entities",
    "evaluate",
    "export",
    "mentions",
    "read",
    "redact",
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
    **dict.fromkeys(["Node", "trees"], ".postprocess.trees"),
    **dict.fromkeys(["Entity", "entities"], ".postprocess.entities"),
    **dict.fromkeys(["Redaction", "Replacement", "redact"], ".postprocess.redaction"),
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
