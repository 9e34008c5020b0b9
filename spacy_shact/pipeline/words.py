"""A Doc's words: its tokens without the whitespace ones."""

from dataclasses import dataclass

import numpy
from spacy.attrs import SENT_START
from spacy.tokens import Doc


@dataclass
class Words:
    texts: list[str]
    tokens: numpy.ndarray  # (n_words,): each word's index in the Doc
    starts_sentence: numpy.ndarray  # (n_words,)

    @classmethod
    def of(cls, doc: Doc) -> "Words":
        texts = [token.text for token in doc]
        tokens = numpy.flatnonzero([not text.isspace() for text in texts])
        # A sentence that starts on whitespace starts at the next word.
        sentence = numpy.cumsum(doc.to_array(SENT_START) == 1)[tokens]
        return cls([texts[i] for i in tokens], tokens, numpy.diff(sentence, prepend=-1) > 0)

    def __len__(self) -> int:
        return len(self.texts)

    def letter_offsets(self) -> numpy.ndarray:
        """RETURNS (n_words + 1,): how many characters, whitespace aside, precede each word.

        Two tokenisations of one text agree on these even if their spaces differ.
        """
        return numpy.cumsum([0, *(len("".join(text.split())) for text in self.texts)])
