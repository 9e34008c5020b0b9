"""Moved to formats/terms."""

from .terms.reader import build_terms_v1  # noqa: F401
