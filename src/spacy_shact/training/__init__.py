"""The blocks that `spacy train` resolves, and checkpoints."""
