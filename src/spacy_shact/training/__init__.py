"""The blocks that `spacy train` resolves, and checkpoints."""

from . import batcher, callbacks, corpus, logger, lr_schedule  # noqa: F401  (they register names)
