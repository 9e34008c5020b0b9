"""Nested entities, flat entities and chunks for spaCy.

`mentions`, `tidy`, `trees` and `render` are the only public Python names. All modules are private.
"""

from .pipeline import factory as _factory  # noqa: F401
from .spans.mentions import mentions
from .spans.tidy import tidy
from .spans.trees import trees
from .training import corpus as _corpus  # noqa: F401  (these two register our names)
from .viz.svg import render

__all__ = ["mentions", "render", "tidy", "trees"]
