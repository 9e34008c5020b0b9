"""Which Docs each model of a learning curve trains on, and which it is tested on."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import numpy
from spacy.tokens import Doc

from ..errors import ShactError
from ..training.dev_split import split_position, text_key

_LEAST_TO_TRAIN = 2  # documents: training holds one out as its dev set


@dataclass(frozen=True)
class Fold:
    """Documents are given by their number in `Folds.documents`."""

    test: list[int]
    train: list[list[int]]  # for each size, from the smallest; each holds the one before it


@dataclass(frozen=True)
class Folds:
    documents: list[list[Doc]]  # the Docs that stay together: copies of a text, or a group
    folds: list[Fold]

    @property
    def n_sizes(self) -> int:
        return len(self.folds[0].train)

    def docs(self, numbers: Sequence[int]) -> list[Doc]:
        return [doc for number in numbers for doc in self.documents[number]]


def make_folds(
    docs: Sequence[Doc], groups: Sequence[str] | None, n_folds: int, n_sizes: int
) -> Folds:
    """Every document is tested once. Each size has about half the words of the next.

    groups: a name for each Doc, if some belong together. A corpus that is too small for
    `n_sizes` gets fewer.
    """
    documents = _documents(docs, groups)
    n_words = numpy.array([sum(map(len, own)) for own in documents])
    rests = [[i for i in range(len(documents)) if i % n_folds != fold] for fold in range(n_folds)]
    least = min(map(len, rests))
    n_sizes = min(n_sizes, (least // _LEAST_TO_TRAIN).bit_length())
    if n_sizes < 2 or len(documents) < n_folds:
        needed = max(n_folds, -(-2 * _LEAST_TO_TRAIN * n_folds // (n_folds - 1)))
        raise ShactError(
            f"A curve with {n_folds} folds needs {needed} different annotated documents or groups, "
            f"and the corpus has {len(documents)}. Divide it into its documents or paragraphs, or "
            "annotate more."
        )
    folds, rng = [], numpy.random.default_rng(0)
    for fold, rest in enumerate(rests):
        order = rng.permutation(rest)
        totals, counts = n_words[order].cumsum(), [len(order)]
        for n_left in reversed(range(n_sizes - 1)):
            nearest = int(numpy.abs(totals - totals[counts[0] - 1] / 2).argmin()) + 1
            counts.insert(0, min(max(nearest, _LEAST_TO_TRAIN + n_left), counts[0] - 1))
        test = list(range(fold, len(documents), n_folds))
        folds.append(Fold(test, [order[:count].tolist() for count in counts]))
    return Folds(documents, folds)


def _documents(docs: Sequence[Doc], groups: Sequence[str] | None) -> list[list[Doc]]:
    """RETURNS them in an order that owes nothing to the corpus's."""
    texts = [text_key(doc.text) for doc in docs]
    first_names: dict[str, str] = {}
    documents = defaultdict(list)
    for doc, text, name in zip(docs, texts, groups or texts, strict=True):
        # A text that is in two groups, such as a standard clause, goes with the first.
        documents[first_names.setdefault(text, name)].append(doc)
    return [documents[name] for name in sorted(documents, key=split_position)]
