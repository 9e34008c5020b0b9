"""`spacy-shact.Tokenizer.v1`: the language's tokenizer, made fit for real documents."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy
import regex
from spacy.attrs import IDX, LEMMA, LENGTH, MORPH, NORM, POS, TAG
from spacy.language import Language
from spacy.tokenizer import Tokenizer as RuleTokenizer
from spacy.tokens import Doc
from spacy.util import registry

from ..errors import ShactError
from .line_breaks import HYPHENS, SOFT_HYPHEN, WORD_BREAK
from .markup import Edit
from .normalize import Edited, plain_edits

NAME = "spacy-shact.Tokenizer.v1"
# spaCy's rules take time with the square of a run without spaces. At this length, they
# cost less than the model does on the run's tokens.
MAX_RUN = 500

_LONG_RUN = re.compile(rf"(?<!\S)\S{{{MAX_RUN + 1},}}")
_BROKEN_WORD = re.compile(rf"[{HYPHENS}{SOFT_HYPHEN}](?<=[^{HYPHENS}\s].)({WORD_BREAK})(?=\w)")
_LAST_SYLLABLE = re.compile(r"[a-z]{2,4}(?=\.(?![\w.]))")
_NOT_SPACE = re.compile(r"\S+")
# What a tokenizer may have set, beside the tokens.
_ATTRS: list[Any] = [NORM, LEMMA, TAG, POS, MORPH]

Bounds = list[tuple[int, int]]  # of tokens, in characters


def build_tokenizer_v1(*, splits: Sequence[str] = ()) -> Callable[[Language], Any]:
    """splits: regular expressions. A token is also cut at both ends of each match."""

    def create(nlp: Language) -> Tokenizer:
        block = {"tokenizer": nlp.default_config["nlp"]["tokenizer"]}
        return Tokenizer(registry.resolve(block)["tokenizer"](nlp), splits)

    return create


class Tokenizer:
    """Cuts a text where `base` cuts its plain form, and then at `splits`.

    The Doc's text is the original. Other attributes, saving among them, are `base`'s.
    """

    base: Any
    splits: list[regex.Pattern]

    def __init__(self, base: Any, splits: Sequence[str] = ()) -> None:
        if isinstance(splits, str):
            raise ShactError(f"The tokenizer's splits are {splits!r}. Put them in a list.")
        try:
            patterns = [regex.compile(split) for split in splits]
        except regex.error as error:
            raise ShactError(
                f"The tokenizer's split {error.pattern!r} is no regular expression: {error}. "
                "Correct it under [nlp.tokenizer]."
            ) from None
        vars(self).update(base=base, splits=patterns)

    def __getattr__(self, name: str) -> Any:
        return getattr(self.base, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in vars(self):
            vars(self)[name] = value
        else:
            setattr(self.base, name, value)

    def __reduce__(self) -> tuple[Any, ...]:
        return Tokenizer, (self.base, [split.pattern for split in self.splits])

    def pipe(self, texts: Iterable[str], batch_size: int = 1000) -> Iterator[Doc]:
        return map(self, texts)

    def __call__(self, text: str) -> Doc:
        plain = self._simplify(text)
        doc = self.base(text if plain is None else plain.text)
        if plain is None and not self.splits:
            return doc
        table = doc.to_array([IDX, LENGTH]).reshape(-1, 2).tolist()
        whole = {(start, start + length): i for i, (start, length) in enumerate(table)}
        bounds = self._split(text if plain is None else plain.text, list(whole))
        if plain is None and len(bounds) == len(doc):
            return doc
        sources = dict.fromkeys(bounds, -1) | {b: whole[b] for b in bounds if b in whole}
        return _make_doc(text, sources if plain is None else _restore(text, plain, sources), doc)

    def _simplify(self, text: str) -> Edited | None:
        """RETURNS the text that `base` should see, or None if that is the text itself."""
        edits = [(*match.span(1), "") for match in _BROKEN_WORD.finditer(text)]
        # Without a space, the end of "Mexi-co." would be read as the abbreviation "co.".
        stops = (_LAST_SYLLABLE.match(text, end) for _, end, _ in edits)
        edits = edits + [(stop.end(), stop.end(), " ") for stop in stops if stop]
        edits = sorted(edits + plain_edits(text))
        plain = Edited.of(text, edits) if edits else None
        if isinstance(self.base, RuleTokenizer):
            spaces: list[Edit] = [
                (place, place, " ")
                for run in _LONG_RUN.finditer(text if plain is None else plain.text)
                for place in range(run.start() + MAX_RUN, run.end(), MAX_RUN)
            ]
            if spaces:
                return Edited.of(text, spaces) if plain is None else plain.edit(spaces)
        return plain

    def _split(self, text: str, tokens: Bounds) -> Bounds:
        cuts = {edge for rule in self.splits for m in rule.finditer(text) for edge in m.span()}
        if not cuts:
            return tokens
        bounds: Bounds = []
        for start, end in tokens:
            inner = [i for i in range(start + 1, end) if i in cuts and not text[i].isspace()]
            bounds += pairwise([start, *inner, end])
        return bounds


def _restore(
    text: str, plain: Edited, tokens: dict[tuple[int, int], int]
) -> dict[tuple[int, int], int]:
    """Move tokens from the plain text to the original. The values are as in `_make_doc`."""
    starts, ends = plain.starts.tolist(), plain.ends.tolist()
    restored: dict[tuple[int, int], int] = {}
    last_start = last_end = before = 0
    was_alnum = False
    for (first, last), source in tokens.items():
        word = plain.text[first:last]
        if word.isspace():
            continue
        start, end = starts[first], ends[last - 1]
        # One letter cannot be cut, and a long word is mended where only its length cut it.
        was_sliced = start == last_end and first > before and was_alnum and word.isalnum()
        if start < last_end or was_sliced:
            del restored[last_start, last_end]
            restored[last_start, end] = -1
        else:
            is_broken = " " not in word and not _NOT_SPACE.fullmatch(text, start, end)
            if is_broken:
                restored.update({part.span(): -1 for part in _NOT_SPACE.finditer(text, start, end)})
            else:
                restored[start, end] = source
            last_start = next(reversed(restored))[0]
        last_end, before, was_alnum = end, last, word.isalnum()
    return restored


def _make_doc(text: str, tokens: dict[tuple[int, int], int], model: Doc) -> Doc:
    """tokens: for each, the token of `model` whose attributes it takes, or -1.

    What lies between them, whitespace and invisible characters, gets tokens of its own.
    """
    words: list[str] = []
    spaces: list[bool] = []
    sources: list[int] = []
    done = 0
    for (start, end), source in [*tokens.items(), ((len(text), len(text)), -1)]:
        if words and done < start and text[done] == " ":
            spaces[-1] = True
            done += 1
        for word, origin in ((text[done:start], -1), (text[start:end], source)):
            if word:
                words.append(word)
                spaces.append(False)
                sources.append(origin)
        done = end
    doc = Doc(model.vocab, words, spaces)
    table = model.to_array(_ATTRS).reshape(-1, len(_ATTRS))
    blank = numpy.zeros((1, len(_ATTRS)), dtype=table.dtype)
    rows: Any = numpy.concatenate([table, blank])[sources]
    return doc.from_array(_ATTRS, rows) if words else doc
