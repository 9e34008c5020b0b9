"""`spacy-shact.Batcher.v1`: batches by words, with some texts in another case."""

import random
from collections.abc import Callable, Iterable

from spacy.attrs import SENT_START
from spacy.tokens import Doc
from spacy.training import Example, minibatch_by_words
from spacy.util import registry

from ..errors import check_range


# A corpus's augmenter would run only once, as spaCy keeps the Examples for all epochs.
@registry.batchers("spacy-shact.Batcher.v1")
def build_batcher_v1(
    *, size: int, tolerance: float = 0.2, discard_oversize: bool = False, recase: float = 0.0
) -> Callable[[Iterable[Example]], Iterable[list[Example]]]:
    """recase: the share of texts that are put all in capitals or all in lower case."""
    check_range("training.batcher.size", size, 1)
    check_range("training.batcher.recase", recase, 0, 1)

    def batches(examples: Iterable[Example]) -> Iterable[list[Example]]:
        varied = (_recased(x) if random.random() < recase else x for x in examples)
        return minibatch_by_words(varied, size, tolerance, discard_oversize)

    return batches


def _recased(example: Example) -> Example:
    """The gold Doc stays as it is, for every component: aligning the two ignores case."""
    case, doc = random.choice([str.upper, str.lower]), example.predicted

    def change(word: str) -> str:
        new = case(word)  # not where that changes the letters, as from ß to SS
        return new if len(new) == len(word) and new.lower() == word.lower() else word

    copy = Doc(doc.vocab, [change(t.text) for t in doc], [bool(t.whitespace_) for t in doc])
    copy.from_array([SENT_START], doc.to_array(SENT_START))  # type: ignore[arg-type]
    return Example(copy, example.reference)
