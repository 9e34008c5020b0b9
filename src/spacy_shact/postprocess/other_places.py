"""Where else a name stands, once it has been found in one place."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import product

from ..spans.discontinuous import MentionKey
from ..text.name_search import Parts, fold, is_word, spell_out
from .name_forms import LEGAL_FORMS, LINKS, bare_words, is_pronoun, name_form

_LONGEST_NAME = 200  # letters
_SHORTEST_PART = 4  # letters of a name's first or last word, for that to be sought by itself
_IN_ADDRESS = frozenset("@._/\\=#")


@dataclass(eq=False)
class Sought:
    """A name, and the mentions that it comes from."""

    needs_capital: bool
    whole: list[MentionKey] = field(default_factory=list)
    shortened: list[MentionKey] = field(default_factory=list)

    @property
    def sources(self) -> list[MentionKey]:
        return self.whole or self.shortened


class OtherPlaces:
    """For one text, and any number of searches."""

    def __init__(self, text: str) -> None:
        self.parts = parts = Parts(text)
        # A link's address or a tag's attribute is not shown, but it gives a name away as well.
        self._readings = [parts, *([Parts(text, reads_markup=True)] if parts.is_edited else [])]
        running = (part for i, part in enumerate(parts.texts) if not _is_in_address(parts, i))
        self._common_words = {fold(part) for part in running if part.islower()}
        words = {word for reading in self._readings for word in reading.texts}
        has_umlauts = any(spell_out(word) != fold(word) for word in words)
        self._foldings = [spell_out, fold] if has_umlauts else [fold]

    def of(self, mentions: Iterable[MentionKey]) -> Iterator[tuple[MentionKey, Sought]]:
        """mentions: in characters, the surest first. Yield all places of their names."""
        sought: dict[str, Sought] = {}  # by its letters
        for mention in mentions:
            texts = self.parts.of_mention(mention.cuts)
            for letters, words, is_whole in () if is_pronoun(texts) else self._folded(texts):
                if 1 < len(letters) <= _LONGEST_NAME:
                    is_short = len(words) == 1 or len(letters) < _SHORTEST_PART
                    name = sought.setdefault(letters, Sought(is_short and not words[0].islower()))
                    (name.whole if is_whole else name.shortened).append(mention)
        plurals = {f"{x}s": name for x, name in sought.items() if len(x) >= _SHORTEST_PART}
        sought = plurals | sought  # those are also German's genitives
        for parts, folding in product(self._readings, self._foldings) if sought else []:
            for letters, first, last in parts.find(sought, skips_marks=True, folding=folding):
                name = sought[letters]
                if parts.texts[last - 1] == "s" and letters[:-1] in sought:
                    continue  # the "'s" of a possessive stays
                if not name.needs_capital or _looks_like_name(parts, first, last):
                    yield MentionKey(parts.chars(first, last), name.sources[0].label), name

    def _folded(self, texts: Sequence[str]) -> Iterator[tuple[str, list[str], bool]]:
        """As `_spellings`, with the letters that each is sought by."""
        for words, is_whole in self._spellings(texts):
            for letters in dict.fromkeys("".join(map(f, words)) for f in self._foldings):
                yield letters, words, is_whole

    def _spellings(self, texts: Sequence[str]) -> Iterator[tuple[list[str], bool]]:
        """Yield the words of a name and of its shorter forms, and whether they are all of it."""
        yield [text for text in texts if is_word(text)], True
        words = [word for word in bare_words(texts)[0] if is_word(word)]
        yield words, True
        if not (form := name_form(words)).is_proper:
            return
        if len(words) > 1 and form.words[-1] in LEGAL_FORMS:
            yield (words := words[:-1]), False
        if len(words) > 1 and LINKS.isdisjoint(form.words):
            for word in (words[0], words[-1]):
                if len(word) >= _SHORTEST_PART and fold(word) not in self._common_words:
                    yield [word], False


def _looks_like_name(parts: Parts, first: int, last: int) -> bool:
    """ "Rose" and "ROSE" do, and so does "rose@example.org". "prices rose" does not."""
    texts = parts.texts[first:last]
    if is_pronoun(texts):
        return False
    return not texts[0].islower() or _is_in_address(parts, first) or _is_in_address(parts, last - 1)


def _is_in_address(parts: Parts, i: int) -> bool:
    """Whether part i is tied to another word, as in an e-mail address, a URL or a file's name."""
    texts = parts.texts
    is_tied_before = parts.is_glued(i) and texts[i - 1] in _IN_ADDRESS
    is_tied_after = parts.is_glued(i + 1) and parts.is_glued(i + 2) and texts[i + 1] in _IN_ADDRESS
    return is_tied_before or (is_tied_after and is_word(texts[i + 2]))
