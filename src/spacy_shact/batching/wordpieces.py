"""Words to the encoder's pieces."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy

N_CASES = 4
_LOWER, _TITLE, _UPPER, _MIXED = range(N_CASES)  # a script without case counts as lower
_MAX_WORD_PIECES = 24
_MAX_WORD_CHARS = 96
_KNOWN_WORDS = 2**16
# Corpora and tokenizers disagree on whether these split a word. Splitting always
# gives "IL-2" and "IL - 2" the same pieces, so a model trained on one reads the other.
_JOINERS = re.compile(r"([-/()\[\]])")


@dataclass
class Pieces:
    """The pieces of one Doc."""

    ids: numpy.ndarray  # (n_pieces,)
    cases: numpy.ndarray  # (n_pieces,)
    offsets: numpy.ndarray  # (n_words + 1,): word i has offsets[i]:offsets[i + 1]
    n_unknown: int = 0  # pieces that stand for text which the encoder cannot read

    def between(self, before: "Pieces", after: "Pieces") -> "Pieces":
        """RETURNS these with others around them, which belong to none of the words."""
        parts = before, self, after
        return Pieces(
            numpy.concatenate([part.ids for part in parts]),
            numpy.concatenate([part.cases for part in parts]),
            self.offsets + len(before.ids),
            self.n_unknown,
        )


class _Known(dict[str, bytes]):
    """A cache whose hits run no Python. When it is full, it starts afresh."""

    def __init__(self, encode: Callable[[str], bytes]) -> None:
        self._encode = encode

    def __missing__(self, word: str) -> bytes:
        if len(self) >= _KNOWN_WORDS:
            self.clear()
        codes = self._encode(_keep_ends(word, _MAX_WORD_CHARS))
        if len(word) <= _MAX_WORD_CHARS:
            self[word] = codes
        return codes


class Splitter:
    """Gives every word at least one piece, and at most `_MAX_WORD_PIECES`."""

    def __init__(self, tokenizer_json: str, unknown_id: int, max_pieces: int) -> None:
        from tokenizers import Tokenizer

        self._arguments = (tokenizer_json, unknown_id, max_pieces)
        self._tokenizer = Tokenizer.from_str(tokenizer_json)
        self._tokenizer.no_padding()
        self._tokenizer.no_truncation()
        self._tokenizer.encode_special_tokens = True  # "[SEP]" in a text is text
        self._unknown_id = unknown_id
        self._known = _Known(self._encode)

        example = self._tokenizer.encode("a")
        in_text = [i for i, part in enumerate(example.sequence_ids) if part is not None]
        self.prefix: list[int] = example.ids[: in_text[0]]
        self.suffix: list[int] = example.ids[in_text[-1] + 1 :]
        normalizer = self._tokenizer.normalizer
        self.drops_case: bool = normalizer is not None and "A" not in normalizer.normalize_str("A")
        # Two places stay free for the markers of the per-candidate classifier.
        self.capacity = max_pieces - len(self.prefix) - len(self.suffix) - 2
        self._word_limit = min(_MAX_WORD_PIECES, self.capacity)

    def __reduce__(self) -> tuple[Any, ...]:
        return Splitter, self._arguments

    def __call__(self, words: list[str]) -> Pieces:
        split = list(map(self._known.__getitem__, words))
        codes = numpy.frombuffer(b"".join(split), numpy.int64)
        offsets = numpy.zeros(len(words) + 1, numpy.int64)
        numpy.fromiter(map(len, split), numpy.int64, len(words)).cumsum(out=offsets[1:])
        ids, cases = numpy.divmod(codes, N_CASES)
        n_unknown = int(numpy.count_nonzero(ids == self._unknown_id))
        return Pieces(ids, cases, offsets // codes.itemsize, n_unknown)

    def _encode(self, word: str) -> bytes:
        """RETURNS one int64 per piece: its id times `N_CASES`, plus its case."""
        # The space makes byte-level encoders see the start of a word.
        text = " " + " ".join(_JOINERS.sub(r" \1 ", word).split())
        encoding = self._tokenizer.encode(text, add_special_tokens=False)
        codes = tuple(
            piece_id * N_CASES + _case(text[start:end])
            for piece_id, (start, end) in zip(encoding.ids, encoding.offsets, strict=True)
        )
        kept = _keep_ends(codes, self._word_limit) or (self._unknown_id * N_CASES,)
        return numpy.array(kept, numpy.int64).tobytes()


def _keep_ends(items: Any, limit: int) -> Any:
    """Drop the middle of a string or tuple: a span is read at its ends."""
    if len(items) <= limit:
        return items
    n_last = limit // 2
    return items[: limit - n_last] + items[len(items) - n_last :]


def _case(text: str) -> int:
    if text == text.lower():
        return _LOWER
    return _TITLE if text.istitle() else _UPPER if text.isupper() else _MIXED
