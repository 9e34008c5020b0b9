"""All that a pipeline knows by name, as the component holds and saves it."""

import zlib
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy
import srsly
from spacy.tokens import Doc

from ...batching.arrays import Candidates
from ...batching.protocol import DamagedWeights
from ...spans.annotation import Annotation
from ...spans.discontinuous import MentionKey
from ...text.names import name_key
from ...text.plain_text import PlainText
from ...text.words import Words
from .evidence import Evidence, Worth
from .hints import Hints
from .linker import LabelPair, Linker
from .matches import Match, find_matches
from .term_list import Term, TermList
from .uses import Uses

Gold = tuple[Doc, Annotation]  # a reference, and its gold in letters


class Lexicon:
    """False, and free, if there is neither a term list nor an id."""

    def __init__(self) -> None:
        self.terms = TermList()
        self.evidence = Evidence()
        self._names: dict[Term, int] = {}  # the gold's mentions with ids, and how often each is
        self._kin: set[LabelPair] = set()
        self._worths: dict[tuple, Worth | None] = {}

    def __bool__(self) -> bool:
        return bool(self.terms or self._names)

    @cached_property
    def has_ids(self) -> bool:
        return bool(self._names) or any(self.terms.ids)

    @cached_property
    def _linker(self) -> Linker:
        return Linker(self._names, self.terms, self._kin)

    @cached_property
    def _senses(self) -> set[tuple[str, str]]:
        return {_sense(term) for term in self._names}

    def _changed(self) -> None:
        self._worths = {}
        for name in ("has_ids", "_linker"):
            self.__dict__.pop(name, None)

    def set_terms(self, terms: TermList | None) -> None:
        """Replace the list, if there is a new one. `learn` then finds what it is worth."""
        if terms is not None and terms.columns != self.terms.columns:
            self.terms, self.evidence = terms, Evidence()
            self._changed()

    def learn(
        self, references: list[Doc], read: list[Annotation | None], is_whole_corpus: bool
    ) -> None:
        """read: the gold of each reference. A teacher's counts only where there is no other."""
        golds = [(doc, gold) for doc, gold in zip(references, read, strict=True) if gold]
        own = [(doc, gold) for doc, gold in golds if not gold.is_taught]
        if is_whole_corpus:
            self._learn_corpus(own or golds)
        else:
            self._learn_batch(own)

    def _learn_corpus(self, golds: list[Gold]) -> None:
        """Its ids replace the earlier ones of the same names only."""
        if not self.terms and not any(gold.kb_ids for _, gold in golds):
            return
        uses, mentions = Uses(), Counter[Term]()
        # An epoch may have the gold several times.
        distinct = {(doc.text, *gold.mentions): (doc, gold) for doc, gold in golds}
        for plain, gold in in_words(distinct.values()):
            mentions.update(_named(plain, gold))
            if self.terms:
                uses.add(plain, find_matches(self.terms, plain), gold)
        self.evidence.learn(uses)
        new = Counter({term: count for term, count in mentions.items() if term.id})
        renamed = set(map(_sense, new))
        self._names = {t: n for t, n in self._names.items() if _sense(t) not in renamed}
        self._add(new)
        self._kin |= self._linker.find_kin(mentions.keys())

    def _learn_batch(self, golds: list[Gold]) -> None:
        """Only the names that a stream, or a user's own loop, is the first to show."""
        read = in_words(pair for pair in golds if pair[1].kb_ids)
        named = (term for plain, gold in read for term in _named(plain, gold) if term.id)
        if new := Counter(term for term in named if _sense(term) not in self._senses):
            self._add(new)

    def _add(self, names: Counter[Term]) -> None:
        self._names |= names
        self._senses.update(map(_sense, names))
        self._changed()

    def hints(
        self, plain: PlainText, labels: tuple[str, ...], strength: float | None = None
    ) -> Hints:
        strength = self.evidence.strength if strength is None else strength
        matches = find_matches(self.terms, plain) if self.terms and strength else []
        return Hints(matches, lambda match: self._worth(match, labels), strength)

    def _worth(self, match: Match, labels: tuple[str, ...]) -> Worth | None:
        if match.key in self.evidence.refuted:
            return None
        if (key := (match.kind, match.labels, len(labels))) not in self._worths:
            each = [self.evidence.worth(match.kind, listed, labels) for listed in match.labels]
            best = numpy.max(each, axis=0)
            self._worths[key] = Worth(*best) if best.any() else None
        return self._worths[key]

    def raise_scores(self, plain: PlainText, found: Candidates, labels: tuple[str, ...]) -> None:
        self.hints(plain, labels).apply(found, slice(0, len(plain.words)))

    def link(
        self, plain: PlainText, mentions: Iterable[MentionKey], threshold: float = 0.5
    ) -> dict[MentionKey, tuple[str, float]]:
        """RETURNS each id with the chance that it is right."""
        ids = self._linker.link(plain, mentions) if self.has_ids else {}
        return {mention: (kb_id, 1.0) for mention, kb_id in ids.items()}

    def to_bytes(self) -> bytes:
        evidence = self.evidence
        saved = {
            "terms": self.terms.columns,
            "tallies": list(evidence.tallies.items()),
            "densities": evidence.densities,
            "refuted": sorted(evidence.refuted),
            "strength": evidence.strength,
            "names": [[*term, count] for term, count in self._names.items()],
            "kin": sorted(self._kin),
        }
        return zlib.compress(srsly.msgpack_dumps(saved), level=3)

    def from_disk(self, path: Path) -> None:
        self.from_bytes(path.read_bytes() if path.exists() else b"")

    def from_bytes(self, data: bytes) -> None:
        try:
            saved: Any = srsly.msgpack_loads(zlib.decompress(data))
        except zlib.error as error:
            raise DamagedWeights("its file of terms and ids cannot be read") from error
        self.terms = TermList(saved["terms"])
        self.evidence = Evidence(
            {tuple(cell): tally for cell, tally in saved["tallies"]},
            saved["densities"],
            set(saved["refuted"]),
            saved["strength"],
        )
        self._names = {Term(*term): count for *term, count in saved["names"]}
        self._kin = set(map(tuple, saved["kin"]))
        self.__dict__.pop("_senses", None)
        self._changed()


def in_words(golds: Iterable[Gold]) -> Iterator[tuple[PlainText, Annotation]]:
    for reference, gold in golds:
        words = Words.of(reference)
        yield PlainText(words), gold.in_words(words)


def _named(plain: PlainText, gold: Annotation) -> Iterator[Term]:
    for mention in gold.mentions:
        if name_key(text := plain.of(mention.cuts)):
            yield Term(text, mention.label, gold.kb_ids.get(mention, ""))


def _sense(term: Term) -> tuple[str, str]:
    return name_key(term.text), term.label
