"""One update's forward and backward passes, in bounded memory."""

from collections.abc import Iterator

import numpy
from spacy.vocab import Vocab

from ..batching.arrays import BatchArrays
from ..batching.collate import make_batch
from ..batching.preprocess import PreparedDoc
from ..batching.protocol import SpanFinder
from ..batching.schema import Schema
from ..batching.segments import training_segments
from ..batching.targets import make_targets
from ..batching.windows import group_windows, make_windows

# A model with context also meets lone sentences, so this share of Docs trains without.
_SHARE_WITHOUT_CONTEXT = 0.25


def add_gradients(
    docs: list[PreparedDoc],
    model: SpanFinder,
    schema: Schema,
    vocab: Vocab,
    dropout: float,
) -> float:
    """Backpropagate the mean loss per word, pass by pass. RETURNS that loss."""
    traits = model.traits()
    windows, n_words = [], 0
    for doc in docs:
        if doc.gold is not None:
            # Python's own generator is left to order the corpus, which a resume repeats.
            is_alone = not traits.context or numpy.random.random() < _SHARE_WITHOUT_CONTEXT
            boundaries = training_segments(doc, traits.capacity)
            windows += make_windows(
                doc, boundaries, traits.capacity, traits.context * (not is_alone)
            )
            n_words += len(doc.words)

    def batches() -> Iterator[BatchArrays]:
        for group in group_windows(windows, traits):
            batch = make_batch(group, traits, vocab)
            batch.targets = make_targets(group, schema, traits)
            yield batch

    return model.learn(batches(), weight=1 / max(n_words, 1), dropout=dropout)
