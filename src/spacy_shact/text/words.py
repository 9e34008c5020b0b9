"""A Doc's words: its tokens in their plain form, without blanks and markup."""

import re
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any, Generic, NamedTuple, TypeVar
from weakref import WeakKeyDictionary

import numpy
from spacy.attrs import IDX, LENGTH, ORTH, SENT_START, SPACY
from spacy.lang.lex_attrs import is_punct
from spacy.tokens import Doc

from .letters import letters_before
from .line_breaks import HYPHENS, SOFT_HYPHEN, WORD_BREAK, ends_line, ends_paragraph
from .markup import Edit
from .normalize import INVISIBLE, Edited, plain_edits

_WORD_BREAK = re.compile(WORD_BREAK)
_GAPS = numpy.array(["", " "], object)  # by a token's SPACY
_Value = TypeVar("_Value")


class Handover(Generic[_Value]):
    """Passes what one step of a pipeline has worked out about a Doc to the next step.

    Nothing is stored on the Doc, and the value is dropped if a component in between changes
    the Doc's tokens or sentences.
    """

    def __init__(self) -> None:
        self._values: WeakKeyDictionary[Doc, tuple[int, _Value]] = WeakKeyDictionary()

    def put(self, doc: Doc, value: _Value) -> None:
        self._values[doc] = state_of(doc), value

    def take(self, doc: Doc) -> _Value | None:
        state, value = self._values.pop(doc, (None, None))
        return value if state is not None and state == state_of(doc) else None


def state_of(doc: Doc) -> int:
    """Changes with the Doc's tokens and sentences."""
    return hash(doc.to_array([ORTH, SPACY, SENT_START]).tobytes())


TOKENIZER_TEXT: Handover[tuple[str, list[Edit]]] = Handover()  # with its `plain_edits`
SENTENCIZER_WORDS: "Handover[Words]" = Handover()


class Join(NamedTuple):
    """A stretch of words that becomes one word."""

    start: int
    end: int
    text: str


@dataclass
class Words:
    text: str  # the Doc's own
    texts: list[str]  # of each word, in its plain form
    whitespace_before: list[str]  # of each word, after a soft hyphen if that ends a line
    tokens: numpy.ndarray  # (n_words,): the index in the Doc of each word's first token
    ends: numpy.ndarray  # (n_words,): the index after its last token
    chars: numpy.ndarray  # (n_words, 2): its start and end in `text`
    starts_sentence: numpy.ndarray  # (n_words,)
    is_edited: bool  # whether the text differs from its plain form

    @classmethod
    def of(cls, doc: Doc) -> "Words":
        """Each word is one token. `join_broken_words` makes words of several."""
        text, edits = TOKENIZER_TEXT.take(doc) or (text := _text_of(doc), plain_edits(text))
        table = doc.to_array([IDX, LENGTH, SPACY]).reshape(-1, 3).view(numpy.int64)
        chars = table[:, :2].copy()
        chars[:, 1] += chars[:, 0]
        if edits:
            edited = Edited.of(text, edits)
            plain, bounds = edited.text, edited.starts.searchsorted(chars)
            texts = _plain_tokens(text, edited, chars, bounds)
            tokens = numpy.array([i for i, token in enumerate(texts) if token.strip()], dtype=int)
            texts = [texts[i] for i in tokens.tolist()]
            starts, ends = bounds[tokens].T.tolist()
            gaps = [plain[a:b] for a, b in zip([0, *ends], starts, strict=False)]
        else:
            texts = [text[start:end] for start, end in zip(*chars.T.tolist(), strict=True)]
            tokens = numpy.arange(len(texts))
            gaps = [*[""][: len(texts)], *_GAPS[table[:-1, 2]].tolist()]
            if any(map(str.isspace, texts)):
                tokens, texts, gaps = _without_blanks(texts, gaps)
        words = cls(
            text=text,
            texts=texts,
            whitespace_before=gaps,
            tokens=tokens,
            ends=tokens + 1,
            chars=chars[tokens],
            starts_sentence=sentence_starts(doc, tokens),
            is_edited=bool(edits),
        )
        if SOFT_HYPHEN in text:
            words._keep_soft_hyphens()
        return words

    def _keep_soft_hyphens(self) -> None:
        for i in self.line_starts():
            end = self.chars[i - 1, 1]
            if SOFT_HYPHEN in self.text[end - 1 : end + 1]:  # in the token, or right after it
                self.whitespace_before[i] = SOFT_HYPHEN + self.whitespace_before[i]

    def joined(self, joins: list[Join]) -> "Words":
        if not joins:
            return self
        texts, is_first = list(self.texts), numpy.ones(len(self), dtype=bool)
        for start, end, text in joins:
            texts[start], is_first[start + 1 : end] = text, False
        firsts = numpy.flatnonzero(is_first)
        lasts = numpy.append(firsts[1:], len(self)) - 1
        return Words(
            text=self.text,
            texts=[texts[i] for i in firsts],
            whitespace_before=[self.whitespace_before[i] for i in firsts],
            tokens=self.tokens[firsts],
            ends=self.ends[lasts],
            chars=numpy.stack([self.chars[firsts, 0], self.chars[lasts, 1]], axis=1),
            starts_sentence=self.starts_sentence[firsts],
            is_edited=self.is_edited,
        )

    def __len__(self) -> int:
        return len(self.texts)

    def token_spans(self, spans: numpy.ndarray) -> numpy.ndarray:
        """spans (n_spans, 2): in words. RETURNS them in tokens."""
        return numpy.stack([self.tokens[spans[:, 0]], self.ends[spans[:, 1] - 1]], axis=1)

    @cached_property
    def letter_offsets(self) -> numpy.ndarray:
        """(n_words + 1,): where each word starts, and the last ends. See `letters_before`."""
        return letters_before(self.text)[[*self.chars[:, 0].tolist(), len(self.text)]]

    def touched(self, start: int, end: int) -> tuple[int, int]:
        """start, end: in letters. RETURNS the whole words that they touch."""
        offsets = self.letter_offsets
        return int(offsets.searchsorted(start, side="right")) - 1, int(offsets.searchsorted(end))

    def after_markup(self) -> list[int]:
        """RETURNS the words that only markup parts from the word before, as in `<b>L</b>eeds`."""
        if not self.is_edited:
            return []
        distances = self.chars[1:, 0] - self.chars[:-1, 1]
        return [i for i in (distances.nonzero()[0] + 1).tolist() if not self.whitespace_before[i]]

    def line_starts(self) -> list[int]:
        """RETURNS the words that start a line, but for the first."""
        breaks = set(filter(ends_line, set(self.whitespace_before)))
        if not breaks:
            return []
        return [i for i, gap in enumerate(self.whitespace_before) if gap in breaks and i]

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
        is_attached = i > 1 and not self.whitespace_before[i - 1]
        return i - 2 if is_attached and self.texts[i - 2][-1].isalnum() else None

    def is_hyphenated(self, i: int) -> bool:
        """Whether word i surely goes on from the line before, as in `dia-` `betes`."""
        first = self.before_hyphen(i)
        if first is None:
            return False
        is_small = self.texts[first].rstrip(HYPHENS)[-1:].islower() and self.texts[i][0].islower()
        return is_small or self.whitespace_before[i].startswith(SOFT_HYPHEN)


def sentence_starts(doc: Doc, tokens: numpy.ndarray) -> numpy.ndarray:
    """tokens (n_words,): those that are words. RETURNS (n_words,): which start a sentence."""
    is_start = doc.to_array(SENT_START) == 1
    if len(tokens) == len(is_start):
        is_start[:1] = True
        return is_start
    on_blanks = is_start.copy()
    on_blanks[tokens] = on_blanks[:1] = False
    # spaCy's sentencizer starts a sentence at the first token that is no punctuation. A plain
    # space is no token, but a no-break space or an invisible character is, and takes the mark.
    for i in numpy.flatnonzero(on_blanks).tolist():
        if not any(char in " \t\r\n\v\f<" for char in doc[i].text):
            is_start[i] = False
            i += 1
            while i < len(doc) and not is_start[i] and is_punct(doc[i].text):
                i += 1
            is_start[i : i + 1] = True
    # A sentence that starts on whitespace starts at the next word.
    return numpy.diff(is_start.cumsum()[tokens], prepend=-1) > 0


def _without_blanks(
    texts: list[str], gaps: list[str]
) -> tuple[numpy.ndarray, list[str], list[str]]:
    """texts, gaps: of all tokens. RETURNS the numbers of the others, their texts and their gaps."""
    is_word = ~numpy.fromiter(map(str.isspace, texts), bool, len(texts))
    for blank in (~is_word[:-1]).nonzero()[0].tolist():
        gaps[blank + 1] = gaps[blank] + texts[blank] + gaps[blank + 1]
    kept = is_word.tolist()
    return is_word.nonzero()[0], list(compress(texts, kept)), list(compress(gaps, kept))


def _text_of(doc: Doc) -> str:
    """As `doc.text`, which is several times slower."""
    strings = doc.vocab.strings
    table: Any = doc.to_array([ORTH, SPACY]).reshape(-1, 2).tolist()
    return "".join([strings[orth] + " " * has_space for orth, has_space in table])


def _plain_tokens(
    text: str, plain: Edited, chars: numpy.ndarray, bounds: numpy.ndarray
) -> list[str]:
    """chars, bounds (n_tokens, 2): where each token lies in the text, and in its plain form."""
    texts = []
    for (start_char, end_char), (start, end) in zip(chars.tolist(), bounds.tolist(), strict=True):
        token = plain.text[start:end]
        # An accent that is a token of its own has gone into the letter before it. It stays a
        # word too, as gold can start or end there.
        is_merged = not token and start > 0 and plain.ends[start - 1] > start_char
        if is_merged and not plain.text[start - 1].isspace():
            token = INVISIBLE.sub("", text[start_char:end_char])
        texts.append(token)
    return texts
