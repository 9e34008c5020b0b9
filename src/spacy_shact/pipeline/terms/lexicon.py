"""All that a pipeline knows by name, as the component holds and saves it."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import srsly
from spacy.tokens import Doc

from ...batching.arrays import Candidates
from ...batching.protocol import DamagedWeights
from ...spans.annotation import Annotation
from ...spans.discontinuous import MentionKey
from ...text.abbreviations import ShortForms
from ...text.names import name_key
from ...text.plain_text import PlainText
from ...text.words import Words
from .evidence import Evidence, TermCounts
from .gold_names import GoldNames, hash_of
from .link_scores import DOC_FEATURES, PRIOR
from .linker import GoldDoc, Linker, Name
from .matches import find_matches
from .near import NearNames
from .occurrences import Occurrences
from .term_list import Term, TermList

# In the user data of a reference that was cut from a longer Doc: a number that its parts share.
PART_OF = "shact_part_of"
_ENOUGH_TERMS = 10  # that occur in the gold, to show which labels a list without any is about

Gold = tuple[Doc, Annotation]  # a reference, and its gold in letters


class Lexicon:
    """False, and free, if there is neither a term list nor an id."""

    def __init__(self) -> None:
        self.terms = TermList()
        self.evidence = Evidence()
        self.linker = Linker(self.terms, NearNames(self.terms))

    def __bool__(self) -> bool:
        return bool(self.terms or self.linker.gold)

    @property
    def has_ids(self) -> bool:
        return bool(self.terms.has_ids or self.linker.gold)

    def set_terms(self, terms: TermList | None) -> None:
        """Replace the list, if there is a new one. `learn` then finds what it is worth."""
        if terms is not None and terms.columns != self.terms.columns:
            old = self.linker
            compatible = {pair for pair in old.compatible if pair[1]}
            self.terms, self.evidence = terms, Evidence()
            self.linker = Linker(terms, NearNames(terms), old.gold, compatible=compatible)

    def learn(
        self, references: list[Doc], read: list[Annotation | None], is_whole_corpus: bool
    ) -> None:
        """read: the gold of each reference. A teacher's counts only where there is no other."""
        golds = [(doc, gold) for doc, gold in zip(references, read, strict=True) if gold]
        own = [(doc, gold) for doc, gold in golds if not gold.is_taught]
        if not is_whole_corpus:
            self._add_new_names(own)
        elif self.terms or any(gold.kb_ids for _, gold in golds):
            self._learn_corpus(own or golds)

    def _learn_corpus(self, golds: list[Gold]) -> None:
        # An epoch may have the gold several times.
        distinct = {(doc.text, *gold.mentions): (doc, gold) for doc, gold in golds}.values()
        documents, occurrences = defaultdict(list), Occurrences()
        for (doc, _), (plain, gold) in zip(distinct, in_words(distinct), strict=True):
            documents[doc.user_data.get(PART_OF, doc)].append((plain, gold))
            if self.terms:
                occurrences.add(plain, find_matches(self.terms, plain), gold)
        self.evidence.learn(occurrences)
        self._learn_ids(list(map(_names_and_ids, documents.values())))

    def _learn_ids(self, docs: list[GoldDoc]) -> None:
        mentions = {Term(name.written, name.label, kb_id) for doc in docs for name, kb_id in doc}
        # A mention says that it has no id only where ids were given: in its Doc, and to its label.
        labels = {term.label for term in mentions if term.id}
        docs = [
            Counter({(name, kb_id): n for (name, kb_id), n in doc.items() if name.label in labels})
            for doc in docs
            if any(kb_id for _, kb_id in doc)
        ]
        added = self.linker.add_names(docs)
        self.linker.find_compatible_labels(mentions)
        self._judge_unlabelled_terms()
        self.linker.fit(docs, added)

    def _judge_unlabelled_terms(self) -> None:
        """They give their ids to the labels that their matches have in the gold."""
        n_terms, _, labels = self.evidence.summary("")
        self.linker.compatible |= {(label, "") for label in labels}
        self.linker.knows_unlabelled = n_terms >= _ENOUGH_TERMS

    def _add_new_names(self, golds: list[Gold]) -> None:
        """Those that a stream, or a user's own loop, is the first to show."""
        read = in_words(pair for pair in golds if pair[1].kb_ids)
        named = Counter(pair for part in read for pair in _names_and_ids([part]))
        is_new = self.linker.gold.lacks
        if new := {
            (x, id_): n for (x, id_), n in named.items() if id_ and is_new(x.written, x.label)
        }:
            self.linker.add_names([Counter(new)])

    def raise_scores(
        self,
        plain: PlainText,
        found: Candidates,
        labels: tuple[str, ...],
        strength: float | None = None,
    ) -> None:
        """Where the term list matches. strength: in place of the one that training chose."""
        strength = self.evidence.strength if strength is None else strength
        if self.terms and strength:
            self.evidence.raise_scores(find_matches(self.terms, plain), found, labels, strength)

    def link(
        self, plain: PlainText, mentions: Iterable[MentionKey], threshold: float = 0.5
    ) -> dict[MentionKey, tuple[str, float]]:
        """mentions: all of one Doc. RETURNS the ids that are likelier right than the threshold,
        each with its chance."""
        if not self.has_ids:
            return {}
        (names,) = _names([(plain, list(mentions))])
        links = self.linker.link(names.values())
        sure = {name: link for name, link in links.items() if link[0] and link[1] > threshold}
        return {mention: sure[name] for mention, name in names.items() if name in sure}

    def to_bytes(self) -> bytes:
        evidence, linker = self.evidence, self.linker
        saved = {
            "terms": self.terms.columns,
            "synonyms": linker.near.synonyms,
            "tallies": list(evidence.tallies.items()),
            "densities": evidence.densities,
            "strength": evidence.strength,
            "refuted": sorted(evidence.refuted),
            "hashed_names": sorted(linker.gold.table.rows.items()),
            "compatible_labels": sorted(linker.compatible),
            "link_weights": linker.weights,
        }
        return zlib.compress(srsly.msgpack_dumps(saved), level=3)

    def from_disk(self, path: Path) -> None:
        self.from_bytes(path.read_bytes() if path.exists() else b"")

    def from_bytes(self, data: bytes) -> None:
        try:
            saved: Any = srsly.msgpack_loads(zlib.decompress(data))
        except zlib.error as error:
            raise DamagedWeights("its file of terms and ids cannot be read") from error
        tallies = {tuple(cell): TermCounts(*tally) for cell, tally in saved["tallies"]}
        self.evidence = Evidence(tallies, saved["densities"], strength=saved["strength"])
        if "names" in saved:
            return self._migrate_format_3(saved)
        self.terms, self.evidence.refuted = TermList(saved["terms"]), set(saved["refuted"])
        self.linker = Linker(
            self.terms,
            NearNames(self.terms, saved["synonyms"]),
            GoldNames(saved["hashed_names"]),
            saved["link_weights"],
            set(map(tuple, saved["compatible_labels"])),
        )
        self._judge_unlabelled_terms()

    def _migrate_format_3(self, saved: dict[str, Any]) -> None:
        """It has other keys, no weights, and the gold's names as text, without their Docs."""
        _, *columns = saved["terms"]
        self.terms = TermList.of(map(Term, *columns))
        self.evidence.refuted = {hash_of(name_key(key)) for key in saved["refuted"]}
        compatible = set(map(tuple, saved["kin"]))
        weights = {**PRIOR, **dict.fromkeys(DOC_FEATURES, 0.0)}  # no Doc is there to fit them on
        self.linker = Linker(self.terms, NearNames(self.terms), GoldNames(), weights, compatible)
        by_key: dict[str, GoldDoc] = defaultdict(Counter)
        for text, label, kb_id, count in saved["names"]:
            by_key[name_key(text)][Name(text, label, text), kb_id] = count
        docs = list(by_key.values())
        self._judge_unlabelled_terms()
        self.linker.fit(docs, self.linker.add_names(docs))


def in_words(golds: Iterable[Gold]) -> Iterator[tuple[PlainText, Annotation]]:
    for reference, gold in golds:
        words = Words.of(reference)
        yield PlainText(words), gold.in_words(words)


def _names_and_ids(parts: list[tuple[PlainText, Annotation]]) -> GoldDoc:
    """parts: of one Doc. Each name counts once."""
    names = _names([(plain, gold.mentions) for plain, gold in parts])
    named = (
        (name, gold.kb_ids.get(mention, ""))
        for own, (_, gold) in zip(names, parts, strict=True)
        for mention, name in own.items()
    )
    return Counter(dict.fromkeys(named, 1))


def _names(parts: list[tuple[PlainText, list[MentionKey]]]) -> Iterator[dict[MentionKey, Name]]:
    """parts: of one Doc, with their mentions. Mere punctuation is no name."""
    long_forms: dict[str, str] = {}
    for plain, mentions in parts:
        for short, long in _long_forms(plain, mentions):
            long_forms.setdefault(short, long)
    short_forms = ShortForms(long_forms)
    for plain, mentions in parts:
        texts = {mention: plain.of(mention.cuts) for mention in mentions}
        yield {
            mention: Name(short_forms.spell_out(text, long_forms), mention.label, text)
            for mention, text in texts.items()
            if name_key(text)
        }


def _long_forms(plain: PlainText, mentions: list[MentionKey]) -> Iterator[tuple[str, str]]:
    """A mention before the brackets knows where a long form starts better than its letters do."""
    starts = defaultdict(list)
    for mention in mentions:
        if mention.is_continuous:
            starts[plain.end_char(mention.end)].append(plain.start_char(mention.start))
    for short, (start, end) in plain.definitions.items():
        first = max((own for own in starts[end] if own <= start), default=start)
        yield short, plain.text[first:end]
