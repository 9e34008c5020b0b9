"""`spacy-shact.Tokenizer.v1`: the language's tokenizer, made fit for real documents."""

import re
import weakref
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from typing import Any

import numpy
from spacy.attrs import IDX, LEMMA, LENGTH, MORPH, NORM, POS, TAG
from spacy.language import Language
from spacy.tokenizer import Tokenizer as RuleTokenizer
from spacy.tokens import Doc
from spacy.util import registry

from .line_breaks import HYPHENS, SOFT_HYPHEN, WORD_BREAK
from .markup import MARKUP_STARTS, Edit
from .normalize import Edited, plain_edits
from .sentencizer import Sentencizer
from .splits import Splits, hash_spelled_out, word_hash
from .words import TOKENIZER_TEXT

NAME = "spacy-shact.Tokenizer.v1"
# spaCy's rules take time with the square of a run without spaces. At this length, they
# cost less than the model does on the run's tokens.
MAX_RUN = 500

_LONG_RUN = re.compile(rf"(?<!\S)\S{{{MAX_RUN + 1},}}")
_BROKEN_WORD = re.compile(rf"[{HYPHENS}{SOFT_HYPHEN}](?<=[^{HYPHENS}\s].)({WORD_BREAK})(?=\w)")
_LAST_SYLLABLE = re.compile(r"[a-z]{2,4}(?=\.(?![\w.]))")
_NOT_SPACE = re.compile(r"\S+")
_INFIXES = re.compile(r"[-/]+")
# What a tokenizer may have set, beside the tokens.
_ATTRS: list[Any] = [NORM, LEMMA, TAG, POS, MORPH]

# The start and end of each token, with the index of the token of the language's own tokenizer
# that it equals, or `_NEW`.
Tokens = dict[tuple[int, int], int]
_NEW = -1


def build_tokenizer_v1(
    *, splits: Sequence[str] = (), word_splits: Sequence[str] = (), keep_whole: bool = False
) -> Callable[[Language], Any]:
    """The language's own tokenizer, run on the plain form of a text.

    splits: regular expressions. A token is also cut at both ends of each match.
    word_splits: cuts in single words, as the hashes that `init` writes.
    keep_whole: whether `splits` spare URLs, e-mail addresses, numbers and abbreviations.
    """

    def create(nlp: Language) -> Tokenizer:
        block = {"tokenizer": nlp.default_config["nlp"]["tokenizer"]}
        base = registry.resolve(block)["tokenizer"](nlp)
        return Tokenizer(base, Splits(splits, word_splits, keep_whole), nlp)

    return create


class Tokenizer:
    """Cuts a text where `base` cuts its plain form, at its markup, and then at `splits`.

    The Doc's text is the original. Other attributes, saving among them, are `base`'s.
    """

    base: Any
    splits: Splits
    _nlp: Callable[[], Language | None] | None

    def __init__(
        self, base: Any, splits: Splits | None = None, nlp: Language | None = None
    ) -> None:
        vars(self).update(base=base, splits=splits or Splits(), _nlp=nlp and weakref.ref(nlp))

    def __getattr__(self, name: str) -> Any:
        return getattr(self.base, name)

    def __setattr__(self, name: str, value: Any) -> None:
        if name in vars(self):
            vars(self)[name] = value
        else:
            setattr(self.base, name, value)

    def __reduce__(self) -> tuple[Any, ...]:
        return Tokenizer, (self.base, self.splits)

    def from_disk(self, path: Any, **options: Any) -> "Tokenizer":
        self.base.from_disk(path, **options)
        if self._nlp and (nlp := self._nlp()):
            _migrate_fitted_words(nlp)
        return self

    def pipe(self, texts: Iterable[str], batch_size: int = 1000) -> Iterator[Doc]:
        return map(self, texts)

    def __call__(self, text: str) -> Doc:
        edits = plain_edits(text)
        doc = self._tokenize(text, edits)
        TOKENIZER_TEXT.put(doc, (text, edits))
        return doc

    def _tokenize(self, text: str, edits: list[Edit]) -> Doc:
        plain = self._simplify(text, edits)
        seen = text if plain is None else plain.text
        doc = self.base(seen)
        if plain is None and not self.splits:
            return doc
        bounds = doc.to_array([IDX, LENGTH]).reshape(-1, 2).cumsum(axis=1).tolist()
        all_cuts = list(self.splits.cuts(seen, bounds)) if self.splits else [[]] * len(bounds)
        if plain is None and not any(all_cuts):
            return doc
        tokens: Tokens = {}
        for i, cuts in enumerate(all_cuts):
            start, end = bounds[i]
            if cuts:
                tokens.update(dict.fromkeys(pairwise([start, *cuts, end]), _NEW))
            else:
                tokens[start, end] = i
        if plain is None:
            return _make_doc(text, tokens, doc)
        return _make_doc(text, _restore(text, plain, tokens), doc)

    def _simplify(self, text: str, edits: list[Edit]) -> Edited | None:
        """RETURNS the text that `base` should see, or None if that is the text itself."""
        edits = sorted([*edits, *_mend_broken_words(text)])
        plain = Edited.of(text, edits) if edits else None
        places = _markup_places(text, edits, plain) if plain else set()
        seen = plain.text if plain else text
        if isinstance(self.base, RuleTokenizer) and _may_have_long_run(seen):
            for run in _LONG_RUN.finditer(seen):
                places.update(range(run.start() + MAX_RUN, run.end(), MAX_RUN))
        if not places:
            return plain
        spaces = [(place, place, " ") for place in sorted(places)]
        return plain.edit(spaces) if plain else Edited.of(text, spaces)


def _may_have_long_run(text: str) -> bool:
    """Far quicker than `_LONG_RUN`. Such a run covers a whole stretch of half its length."""
    step = MAX_RUN // 2
    return any(" " not in text[i : i + step] for i in range(0, len(text) - step + 1, step))


def _migrate_fitted_words(nlp: Language) -> None:
    """Formats 1 to 3 have no `word_splits`, and spell out the words that were fitted.

    Hash those in the loaded config, which saving, fine-tuning and exporting all start from.
    """
    block = nlp.config["nlp"]["tokenizer"]
    if block["@tokenizers"] != NAME or "word_splits" in block:
        return
    filled = nlp.config.interpolate()
    patterns = filled["nlp"]["tokenizer"].get("splits", [])
    block["splits"], block["word_splits"] = hash_spelled_out(patterns)
    for name, pipe in nlp.components:
        if isinstance(pipe, Sentencizer):
            words = filled["components"][name].get("abbreviations", [])
            hashes = [word_hash(word.removesuffix(".")) for word in words]
            nlp.get_pipe_config(name)["abbreviations"] = hashes


def _mend_broken_words(text: str) -> Iterator[Edit]:
    for match in _BROKEN_WORD.finditer(text) if not text.isprintable() else ():
        yield match.start(1), match.end(1), ""
        # Without a space, the end of "Mexi-co." would be read as the abbreviation "co.".
        if syllable := _LAST_SYLLABLE.match(text, match.end()):
            yield syllable.end(), syllable.end(), " "


def _markup_places(text: str, edits: list[Edit], plain: Edited) -> set[int]:
    """RETURNS where the plain text needs a space, so that no token runs across markup."""
    removed = [start for start, _, shown in edits if not shown and text[start] in MARKUP_STARTS]
    places = set(plain.starts.searchsorted(removed).tolist())
    # spaCy cuts at the hyphen of "Leeds-born", but not of "Leeds -born" or "Leeds- born".
    for infix in _INFIXES.finditer(plain.text) if places else ():
        if places.intersection(infix.span()):
            places.update(infix.span())
    inner = (place for place in places if 0 < place < len(plain.text))
    return {place for place in inner if _NOT_SPACE.fullmatch(plain.text, place - 1, place + 1)}


def _restore(text: str, plain: Edited, tokens: Tokens) -> Tokens:
    """Move tokens from the plain text to the original."""
    starts, ends = plain.starts.tolist(), plain.ends.tolist()
    restored: Tokens = {}
    previous, previous_end = "", 0  # in the plain text
    for (plain_start, plain_end), source in tokens.items():
        word = plain.text[plain_start:plain_end]
        if word.isspace():
            continue
        start, end = starts[plain_start], ends[plain_end - 1]
        last_start, last_end = next(reversed(restored), (0, 0))
        is_inside_letter = start < last_end  # as between the f and the i of a ligature
        # A long word is mended where only `MAX_RUN` has cut it.
        was_sliced = start == last_end and plain_start > previous_end
        if is_inside_letter or (was_sliced and previous.isalnum() and word.isalnum()):
            del restored[last_start, last_end]
            restored[last_start, end] = _NEW
        elif " " not in word and not _NOT_SPACE.fullmatch(text, start, end):  # a broken word
            restored.update({part.span(): _NEW for part in _NOT_SPACE.finditer(text, start, end)})
        else:
            restored[start, end] = source
        previous, previous_end = word, plain_end
    return restored


def _make_doc(text: str, tokens: Tokens, base: Doc) -> Doc:
    """What lies between the tokens, such as whitespace and markup, gets tokens of its own."""
    words: list[str] = []
    spaces: list[bool] = []
    sources: list[int] = []
    done = 0
    for (start, end), source in [*tokens.items(), ((len(text), len(text)), _NEW)]:
        if words and done < start and text[done] == " ":
            spaces[-1] = True
            done += 1
        for word, origin in ((text[done:start], _NEW), (text[start:end], source)):
            if word:
                words.append(word)
                spaces.append(False)
                sources.append(origin)
        done = end
    doc = Doc(base.vocab, words, spaces)
    table = base.to_array(_ATTRS).reshape(-1, len(_ATTRS))
    blank = numpy.zeros((1, len(_ATTRS)), dtype=table.dtype)  # the last row, which `_NEW` indexes
    rows: Any = numpy.concatenate([table, blank])[sources]
    return doc.from_array(_ATTRS, rows) if words else doc
