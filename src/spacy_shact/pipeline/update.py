"""One update's forward and backward passes, in bounded memory."""

from collections.abc import Iterator

import numpy
from spacy.tokens import Doc
from spacy.vocab import Vocab

from ..batching.collate import make_batch, make_gap_targets, make_targets
from ..batching.protocol import SpanFinder
from ..batching.segments import training_segments
from ..batching.windows import Text, group_windows, make_windows
from ..models.base.batch import Batch
from ..spans.gold import Gold
from ..text.words import Words

# A model with context also meets lone sentences, so this share of Docs trains without.
_SHARE_WITHOUT_CONTEXT = 0.25


def add_gradients(
    docs: list[Doc],
    words: list[Words],
    golds: list[Gold | None],
    model: SpanFinder,
    vocab: Vocab,
    labels: tuple[str, ...],
    dropout: float,
) -> float:
    """Backpropagate the mean loss per word, pass by pass. RETURNS that loss."""
    traits = model.traits()
    capacity = traits.capacity
    with model.read(docs, [w.texts for w in words], [w.tokens for w in words], True) as reading:
        texts = [Text(*parts) for parts in zip(words, reading.pieces, golds, strict=True)]
        windows, n_words = [], 0
        for i, text in enumerate(texts):
            if text.gold is not None:
                offsets = text.pieces.offsets
                boundaries = training_segments(text.words, offsets, capacity, text.gold)
                context = traits.context
                # Python's own generator is left to order the corpus, which a resume repeats.
                if context and numpy.random.random() < _SHARE_WITHOUT_CONTEXT:
                    context = 0
                windows += make_windows(i, boundaries, offsets, capacity, context)
                n_words += len(text.words)

        def batches() -> Iterator[Batch]:
            for group in group_windows(windows, traits):
                batch = make_batch(group, texts, traits, vocab, reading.shared_states)
                batch.targets = make_targets(group, texts, labels, traits.device)
                if traits.has_gaps:
                    batch.targets.gaps = make_gap_targets(group, texts, labels, traits.device)
                yield batch

        return model.learn(batches(), weight=1 / max(n_words, 1), dropout=dropout)
