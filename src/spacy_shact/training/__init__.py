"""The blocks that `spacy train` resolves, and checkpoints."""

# They register names.
from . import batcher, calibrate, callbacks, corpus, hooks, logger, lr_schedule  # noqa: F401
