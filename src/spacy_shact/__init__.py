"""Nested entities, flat entities and chunks for spaCy.

The names in `__all__` are the only public ones. All modules are private.
"""

from . import training as _training  # noqa: F401  (these register our names)
from .api import Report, evaluate, read, suggest, train
from .errors import ShactError
from .formats import term_table as _term_table  # noqa: F401
from .models import architectures as _architectures  # noqa: F401
from .pipeline.factory import register as _register
from .spans.mentions import Mention, Relation, mentions, relations
from .spans.tidy import tidy
from .spans.trees import Node, trees
from .viz.svg import render

__all__ = [
    "Mention",
    "Node",
    "Relation",
    "Report",
    "ShactError",
    "evaluate",
    "mentions",
    "read",
    "relations",
    "render",
    "suggest",
    "tidy",
    "train",
    "trees",
]

_register()
