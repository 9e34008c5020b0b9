"""Nested entities, flat entities and chunks for spaCy."""

from .corpus import training as _training  # noqa: F401  (these imports register our names)
from .pipeline import factory as _factory  # noqa: F401
