"""The torch modules, and the Thinc wrapper that spaCy trains and saves."""

from . import architectures, compat  # noqa: F401  (these two register our names)
