"""A Doc's words: its tokens in their plain form, without blanks and markup."""

import re
from dataclasses import dataclass
from itertools import pairwise

import numpy
from spacy.attrs import IDX, LENGTH, ORTH, SENT_START, SPACY
from spacy.tokens import Doc

from .letters import letters_before
from .line_breaks import HYPHENS, SOFT_HYPHEN, WORD_BREAK, ends_line, ends_paragraph
from .markup import without_markup
from .normalize import INVISIBLE, Edited, plain_edits

_WORD_BREAK = re.compile(WORD_BREAK)


@dataclass
class Words:
    texts: list[str]
    tokens: numpy.ndarray  # (n_words,): the index in the Doc of each word's first token
    starts_sentence: numpy.ndarray  # (n_words,)
    ends: numpy.ndarray  # (n_words,): the index after its last token
    whitespace_before: list[str]  # of each word, after a soft hyphen if there is one
    letter_offsets: numpy.ndarray  # (n_words + 1,): see `letters_before`

    @classmethod
    def of(cls, doc: Doc) -> "Words":
        """Each word is one token. `join_broken_words` makes words of several."""
        table = doc.to_array([ORTH, SPACY, SENT_START, IDX]).reshape(-1, 4)
        orths, spaces, marks, start_chars = table.T
        # Each distinct token is looked at once.
        kinds, kind_of = numpy.unique(orths, return_inverse=True)
        distinct = numpy.array([doc.vocab.strings[orth] for orth in kinds.tolist()], dtype=object)
        texts = originals = distinct[kind_of]
        after = numpy.array(["", " "], dtype=object)[spaces.astype(int)]
        text = "".join(originals + after)
        letters = letters_before(text)[[*start_chars.tolist(), len(text)]]
        is_word = numpy.array([not word.isspace() for word in distinct], dtype=bool)[kind_of]
        if edits := plain_edits(text):
            texts = _plain_tokens(doc, originals, Edited.of(text, edits), numpy.diff(letters))
            is_word = numpy.array([bool(word.strip()) for word in texts])
            for i in numpy.flatnonzero(is_word).tolist():
                if originals[i].endswith(SOFT_HYPHEN):
                    after[i] = SOFT_HYPHEN + after[i]
        tokens = numpy.flatnonzero(is_word)
        # A word's gap runs from the end of the word before it.
        parts = ["", *numpy.where(is_word, after, originals + after).tolist()]
        gaps = ["".join(parts[i:j]) for i, j in pairwise([0, *(tokens + 1).tolist()])]
        # A sentence that starts on whitespace starts at the next word.
        sentence = numpy.cumsum(_sentence_starts(doc, marks == 1, texts))[tokens]
        return cls(
            texts=texts[tokens].tolist(),
            tokens=tokens,
            starts_sentence=numpy.diff(sentence, prepend=-1) > 0,
            ends=tokens + 1,
            whitespace_before=[_plain_gap(gap) for gap in gaps] if edits else gaps,
            letter_offsets=letters[[*tokens.tolist(), len(doc)]],
        )

    def joined(self, joins: list[tuple[int, int, str]]) -> "Words":
        """joins: the start, end and text of stretches that each become one word."""
        texts, ends, is_first = list(self.texts), self.ends.copy(), numpy.ones(len(self), bool)
        for start, end, text in joins:
            texts[start], ends[start], is_first[start + 1 : end] = text, ends[end - 1], False
        kept = numpy.flatnonzero(is_first)
        return Words(
            texts=[texts[i] for i in kept],
            tokens=self.tokens[kept],
            starts_sentence=self.starts_sentence[kept],
            ends=ends[kept],
            whitespace_before=[self.whitespace_before[i] for i in kept],
            letter_offsets=self.letter_offsets[[*kept, len(self)]],
        )

    def __len__(self) -> int:
        return len(self.texts)

    def token_spans(self, spans: numpy.ndarray) -> numpy.ndarray:
        """spans (n_spans, 2): in words. RETURNS them in tokens."""
        return numpy.stack([self.tokens[spans[:, 0]], self.ends[spans[:, 1] - 1]], axis=1)

    def line_starts(self) -> list[int]:
        """RETURNS the words that start a line, but for the first."""
        return [
            i for i, gap in enumerate(self.whitespace_before) if gap != " " and i and ends_line(gap)
        ]

    def paragraph_starts(self) -> list[int]:
        """RETURNS the words after a blank line or a page break, but for the first."""
        return [i for i in self.line_starts() if ends_paragraph(self.whitespace_before[i])]

    def before_hyphen(self, i: int) -> int | None:
        """If word i follows a hyphen that ends a line, RETURNS the word that the hyphen hangs on.

        The hyphen may be that word's end, or a word of its own.
        """
        if not i or not _WORD_BREAK.fullmatch(self.whitespace_before[i].removeprefix(SOFT_HYPHEN)):
            return None
        last = self.texts[i - 1]
        if self.whitespace_before[i].startswith(SOFT_HYPHEN):
            return i - 1
        if last[-1] not in HYPHENS or not self.texts[i][0].isalnum():
            return None
        if len(last) > 1:
            return i - 1 if last[-2].isalnum() else None
        return (
            i - 2
            if i > 1 and not self.whitespace_before[i - 1] and self.texts[i - 2][-1].isalnum()
            else None
        )

    def is_hyphenated(self, i: int) -> bool:
        """Whether word i surely goes on from the line before, as in `dia-` `betes`."""
        first = self.before_hyphen(i)
        if first is None:
            return False
        is_small = self.texts[first].rstrip(HYPHENS)[-1:].islower() and self.texts[i][0].islower()
        return is_small or self.whitespace_before[i].startswith(SOFT_HYPHEN)


def _plain_tokens(
    doc: Doc, originals: numpy.ndarray, plain: Edited, n_letters: numpy.ndarray
) -> numpy.ndarray:
    bounds = plain.starts.searchsorted(doc.to_array([IDX, LENGTH]).cumsum(axis=1).astype(int))
    # An accent that is a token of its own has gone into the letter before it, and stays too.
    texts = [
        plain.text[start:end] or (INVISIBLE.sub("", original) if n else "")
        for (start, end), original, n in zip(bounds.tolist(), originals, n_letters, strict=True)
    ]
    return numpy.array(texts, dtype=object)


def _sentence_starts(doc: Doc, is_start: numpy.ndarray, texts: numpy.ndarray) -> numpy.ndarray:
    """Move the marks that an odd space has drawn to itself, to where a plain one leaves them.

    spaCy's sentencizer starts a sentence at the first token that is no punctuation. A plain
    space is no token, but a no-break space or an invisible character is.
    """
    for i in numpy.flatnonzero(is_start).tolist():
        if i and not texts[i].strip() and not any(char in " \t\r\n\v\f" for char in texts[i]):
            is_start[i] = False
            i += 1
            while i < len(doc) and not is_start[i] and doc[i].is_punct:
                i += 1
            is_start[i : i + 1] = True
    return is_start


def _plain_gap(gap: str) -> str:
    spaces = INVISIBLE.sub("", without_markup(gap))
    return SOFT_HYPHEN + spaces if gap.startswith(SOFT_HYPHEN) and ends_line(gap) else spaces
