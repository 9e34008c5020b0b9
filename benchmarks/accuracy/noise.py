"""Simulated teachers: the gold, with errors that fall on each mention independently."""

import random
from collections.abc import Iterator
from typing import Any, Literal

from spacy.tokens import Doc

Noise = Literal["dropped", "wrong"]
Marked = tuple[int, int, str]  # in tokens
_DROPPED_SHARE, _WRONG_SHARE, _FALSE_SHARE = 1 / 3, 0.15, 0.15
_LONGEST_FALSE = 3  # words


def noisy_records(docs: list[Doc], noise: Noise, seed: int) -> Iterator[dict[str, Any]]:
    chance = random.Random(seed)
    labels = sorted({span.label_ for doc in docs for span in doc.spans["shact"]})
    for doc in docs:
        spans = [(span.start, span.end, span.label_) for span in doc.spans["shact"]]
        if noise == "dropped":
            spans = [span for span in spans if chance.random() >= _DROPPED_SHARE]
        else:
            spans = _with_errors(spans, len(doc), labels, chance)
        yield {"tokens": [token.text for token in doc], "spans": [*map(list, sorted(spans))]}


def _with_errors(
    gold: list[Marked], n_tokens: int, labels: list[str], chance: random.Random
) -> list[Marked]:
    """A wrong label is any other. A false span has any label, and lies on unmarked words."""
    spans, taken = [], {i for start, end, _ in gold for i in range(start, end)}
    for start, end, label in gold:
        is_wrong = chance.random() < _WRONG_SHARE
        others = [other for other in labels if other != label]
        spans.append((start, end, chance.choice(others) if is_wrong else label))
        if chance.random() < _FALSE_SHARE:
            size = chance.randint(1, _LONGEST_FALSE)
            free = [i for i in range(n_tokens - size + 1) if taken.isdisjoint(range(i, i + size))]
            if free:
                first = chance.choice(free)
                spans.append((first, first + size, chance.choice(labels)))
                taken.update(range(first, first + size))
    return spans
