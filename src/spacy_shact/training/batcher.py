"""`spacy-shact.Batcher.v1`: batches by words, with some texts in another case."""

import random
from collections.abc import Callable, Iterable

from spacy.attrs import SENT_START
from spacy.tokens import Doc
from spacy.training import Example, minibatch_by_words
from spacy.util import registry

from ..errors import check_range
from .corpus import TAUGHT


# A corpus's augmenter would run only once, as spaCy keeps the Examples for all epochs.
@registry.batchers("spacy-shact.Batcher.v1")
def build_batcher_v1(
    *,
    size: int,
    tolerance: float = 0.2,
    discard_oversize: bool = False,
    recase: float = 0.0,
    gold_from: float = 1.0,
    total_steps: int = 0,
) -> Callable[[Iterable[Example]], Iterable[list[Example]]]:
    """recase: the share of texts that are put all in capitals or all in lower case.
    gold_from: the share of `total_steps` after which a teacher's texts are left out.
    """
    check_range("training.batcher.size", size, 1)
    check_range("training.batcher.recase", recase, 0, 1)
    check_range("training.batcher.gold_from", gold_from, 0, 1)
    n_batches = 0

    def is_wanted(example: Example) -> bool:
        is_late = gold_from < 1 and total_steps > 0 and n_batches >= gold_from * total_steps
        return not (is_late and example.reference.user_data.get(TAUGHT))

    def batches(examples: Iterable[Example]) -> Iterable[list[Example]]:
        nonlocal n_batches
        varied = (_recased(x) if random.random() < recase else x for x in examples if is_wanted(x))
        for batch in minibatch_by_words(varied, size, tolerance, discard_oversize):
            n_batches += 1
            yield batch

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
