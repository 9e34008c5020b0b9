"""One update: the check of its gold, and its forward and backward passes in bounded memory."""

from collections.abc import Iterator
from contextlib import suppress

import numpy
from spacy.vocab import Vocab

from ..batching.arrays import BatchArrays
from ..batching.collate import make_batch
from ..batching.preprocess import PreparedDoc
from ..batching.protocol import PassHalved, SpanFinder
from ..batching.schema import Schema
from ..batching.segments import training_segments
from ..batching.targets import make_targets
from ..batching.windows import group_windows, make_windows
from ..errors import ShactError
from ..spans.annotation import Annotation

# A model with context also meets lone sentences, so this share of Docs trains without.
_SHARE_WITHOUT_CONTEXT = 0.25


def check_room(name: str, model: SpanFinder, schema: Schema, golds: list[Annotation]) -> None:
    """Refuse gold that the model has no outputs for, unless its architecture never could."""
    traits, new = model.traits(), schema.lacks(golds)
    lacking = [f"the labels {list(new.labels)}"] if new.labels else []
    if traits.grows_heads:
        lacking += [f"{key} = {value!r} on {label}" for label, key, value in new.attribute_types]
        lacking += [f"{label!r} from {head} to {tail}" for head, label, tail in new.relation_types]
        if not traits.has_discontinuous and any(gold.has_discontinuous for gold in golds):
            lacking.append("discontinuous mentions")
    if lacking:
        raise ShactError(
            f"'{name}' has no room for {', '.join(lacking[:5])}. Before the first update, call "
            f"nlp.get_pipe({name!r}).adapt(examples) with the whole corpus; for a label, "
            "add_label() will do. To fine-tune with `spacy train`, write the config with `spacy "
            "shact init --from MODEL --train FILE`. A streamed corpus must show each kind of "
            "annotation near its start."
        )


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
        """`learn` draws them, so the traits are those of a model in training."""
        for rows in group_windows(windows, model.traits()):
            group = [windows[row] for row in rows]
            batch = make_batch(group, traits, vocab)
            batch.targets = make_targets(group, schema, traits)
            yield batch

    while True:
        with suppress(PassHalved):
            return model.learn(batches(), weight=1 / max(n_words, 1), dropout=dropout)
