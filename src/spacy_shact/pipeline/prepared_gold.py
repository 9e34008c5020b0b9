"""Each training example's words and gold, worked out in the first epoch and kept for the others."""

from dataclasses import dataclass
from typing import Any
from weakref import WeakKeyDictionary

from spacy.attrs import ENT_IOB, ENT_KB_ID, ENT_TYPE, ORTH
from spacy.tokens import Doc
from spacy.training import Example

from ..batching.preprocess import read_words
from ..batching.protocol import Predictor
from ..spans.annotation import Annotation
from ..spans.char_spans import place
from ..text.words import Words, state_of


@dataclass
class _Known:
    state: int  # of the reference
    in_letters: Annotation | None
    # With the state of the Doc that is read, and whether spans cross paragraphs.
    in_words: tuple[tuple[int, bool], Words, Annotation | None] | None = None


class PreparedGold:
    """It is kept by the reference, as spaCy copies the other Doc for each update. If anyone changes
    either, it is worked out again."""

    def __init__(self) -> None:
        self._known: WeakKeyDictionary[Doc, _Known] = WeakKeyDictionary()

    def __reduce__(self) -> tuple[Any, ...]:
        return PreparedGold, ()

    def is_new(self, example: Example) -> bool:
        known = self._known.get(example.reference)
        return known is None or known.state != _annotations_of(example.reference)

    def add(self, example: Example, gold: Annotation | None) -> None:
        self._known[example.reference] = _Known(_annotations_of(example.reference), gold)

    def in_words(
        self, example: Example, model: Predictor, cross_paragraphs: bool
    ) -> tuple[Words, Annotation | None]:
        """Of an example that has been added."""
        doc, known = example.predicted, self._known[example.reference]
        state = state_of(doc), cross_paragraphs
        if known.in_words is None or known.in_words[0] != state:
            words = read_words(doc, model, cross_paragraphs=cross_paragraphs)
            known.in_words = state, words, known.in_letters and known.in_letters.in_words(words)
        return known.in_words[1:]


def _annotations_of(reference: Doc) -> int:
    tokens = reference.to_array([ORTH, ENT_IOB, ENT_TYPE, ENT_KB_ID]).tobytes()
    groups = ((key, *place(group), repr(group.attrs)) for key, group in reference.spans.items())
    return hash((tokens, *groups))
