"""`redact`: a Doc's text without its names.

A name that is left in does far more harm than a word that is masked in vain. So all of these go:
the mentions that any component has found, those that the model nearly accepted, and every other
place where one of their names stands.
"""

import re
from collections import Counter
from collections.abc import Collection, Hashable, Iterable, Iterator
from dataclasses import asdict, dataclass
from itertools import count
from typing import Any, NamedTuple

from spacy.tokens import Doc

from ..constants import RECALL_THRESHOLD
from ..errors import ShactError, check_range
from ..spans.candidates import kept_scores, record_attrs
from ..spans.discontinuous import MentionKey, pairs
from ..spans.keys import ENTS, span_keys
from ..spans.provenance import read_provenance
from ..spans.results import read_results
from .grouping import group_mentions
from .near_misses import near_misses
from .other_places import OtherPlaces, Sought

_PLACEHOLDER = re.compile(r"\[[^][]+_\d+]")
_SPREAD_FROM = 0.2  # a near miss with a lower score is masked, but its name is not sought elsewhere


@dataclass(frozen=True)
class Replacement:
    """One stretch of the original text, and the placeholder that stands for it."""

    placeholder: str
    label: str
    text: str
    start_char: int  # in the original text
    end_char: int
    new_start_char: int  # in the redacted text
    new_end_char: int

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)


@dataclass(repr=False)
class Redaction:
    text: str
    replacements: list[Replacement]  # in reading order. They hold the names.

    def __repr__(self) -> str:
        return f"Redaction({self.text!r:.200}, n_replacements={len(self.replacements)})"


def redact(
    doc: Doc,
    labels: str | Iterable[str] | None = None,
    *,
    threshold: float | None = None,
    spans_key: str | None = None,
) -> Redaction:
    """Replace each entity by one placeholder, such as [PER_1].

    labels: those to mask. By default all are.
    threshold: the lowest score to mask. By default it is the one that training chose for recall.
    spans_key: the only span group to mask. By default all are, and `doc.ents`.
    """
    if not isinstance(doc, Doc):
        raise ShactError(f"This takes a Doc, such as nlp(text); got a {type(doc).__name__}.")
    redactor = Redactor(doc, spans_key)
    if labels is not None:
        labels = parse_labels(labels)
        _check_spelling(labels, redactor.labels)
    return redactor.redact(labels, threshold)


def parse_labels(labels: str | Iterable[str]) -> set[str]:
    given = labels.split(",") if isinstance(labels, str) else labels
    if not (names := {str(label).strip() for label in given} - {""}):
        raise ShactError("No label is named, so nothing would be masked. Name some, or pass none.")
    return names


def _check_spelling(labels: set[str], known: set[str]) -> None:
    """A Doc shows its model's labels, but those of a ruler only if that has found something."""
    others = [label.casefold() for label in known - labels]
    for label in sorted(labels - known):
        name = label.casefold()
        if any(name.startswith(other) or other.startswith(name) for other in others):
            raise unknown_label(label, known)


def unknown_label(label: str, known: Collection[str]) -> ShactError:
    return ShactError(
        f"Nothing gives the label {label!r}, so nothing would be masked for it. The labels are "
        f"{sorted(known)[:50]}."
    )


class _Output(NamedTuple):
    """What one span group says, in characters."""

    results: dict[MentionKey, float | None]
    scores: dict[MentionKey, float]  # all that a model of ours kept
    threshold: float  # that its training chose for recall


class Stretch(NamedTuple):
    start: int
    end: int
    mention: MentionKey  # the widest in it


class Redactor:
    """Reads a Doc once, for any labels and thresholds."""

    def __init__(self, doc: Doc, spans_key: str | None = None) -> None:
        self._text, self._outputs, self._ids = doc.text, list[_Output](), dict[MentionKey, str]()
        self._places = OtherPlaces(self._text)
        self.parts = self._places.parts
        self.labels: set[str] = set()  # that the Doc shows to exist
        self._without_candidates = False
        keys = span_keys([doc]) + [ENTS] * (doc.has_annotation("ENT_IOB") and ENTS not in doc.spans)
        if spans_key not in (None, *keys) or not keys:
            raise ShactError(
                f"The Doc has no results{f' under {spans_key!r}' if spans_key else ''}, so nothing "
                f"would be masked; its span groups are {keys}. Run a pipeline on it first."
            )
        for key in [spans_key] if spans_key else keys:
            self._read(doc, key)

    def _read(self, doc: Doc, key: str) -> None:
        chains, attrs = read_results(doc, key), record_attrs(doc, key) or {}
        if key == ENTS and self._outputs:  # mostly a subset, whose scores the groups have
            chains = {
                m: x for m, x in chains.items() if all(m not in o.results for o in self._outputs)
            }
        results = {mention: chain[0].score for mention, chain in chains.items()}
        strings = doc.vocab.strings
        self._ids |= {m: strings[chain[0].kb_id] for m, chain in chains.items() if chain[0].kb_id}
        self.labels |= {*attrs.get("labels", []), *(mention.label for mention in results)}
        self._without_candidates |= not attrs and bool(read_provenance(doc, key).claims)
        scores = {mention: score for mention, score, _ in kept_scores(attrs)} if attrs else {}
        self._outputs.append(_Output(results, scores, attrs.get("recall", RECALL_THRESHOLD)))

    @property
    def threshold(self) -> float | None:
        """The default one. None if no model of ours has left its candidates."""
        return min((output.threshold for output in self._outputs if output.scores), default=None)

    def results(self, labels: Collection[str] | None) -> list[MentionKey]:
        found = (mention for output in self._outputs for mention in output.results)
        return [mention for mention in found if labels is None or mention.label in labels]

    def stretches(self, labels: Collection[str] | None, threshold: float | None) -> list[Stretch]:
        """RETURNS what is masked, in reading order."""
        return _unite(list(self._masked(labels, threshold)))

    def _masked(
        self, labels: Collection[str] | None, threshold: float | None
    ) -> dict[MentionKey, Sought | None]:
        """RETURNS the surest first, and each place that was not found itself with its name."""
        if threshold is not None:
            check_range("threshold", threshold, 0, 1)
            if self._without_candidates:
                raise ShactError(
                    "The Doc has no candidates, which a threshold needs. Run the pipeline on it "
                    "with set_candidates = true."
                )
        scores: dict[MentionKey, float] = {}
        for results, kept, chosen in self._outputs:
            sure = {m: 1.0 if p is None else p for m, p in results.items()}
            sure = {m: p for m, p in sure.items() if threshold is None or p >= threshold}
            near = near_misses(kept, chosen if threshold is None else threshold)
            # A result ranks above every near miss, whatever their thresholds.
            for mention, score in (near | {m: 1 + p for m, p in sure.items()}).items():
                if (labels is None or mention.label in labels) and mention.start < mention.end:
                    scores[mention] = max(score, scores.get(mention, 0))
        found = sorted(scores, key=scores.__getitem__, reverse=True)
        names = [mention for mention in found if scores[mention] >= _SPREAD_FROM]
        others = {place: name for place, name in self._places.of(names) if place not in scores}
        return {**dict.fromkeys(found), **others}

    def redact(self, labels: Collection[str] | None, threshold: float | None) -> Redaction:
        text, masked = self._text, self._masked(labels, threshold)
        stretches, entity_of = _unite(list(masked)), self._entities(masked)
        placeholders, new = dict[Hashable, str](), _Placeholders(text)
        pieces, replacements, done, size = [], [], 0, 0
        for start, end, mention in stretches:
            if (group := entity_of[mention]) not in placeholders:
                placeholders[group] = new.next_for(mention.label)
            placeholder, size = placeholders[group], size + start - done
            offsets = start, end, size, size + len(placeholder)
            replacements.append(Replacement(placeholder, mention.label, text[start:end], *offsets))
            pieces += [text[done:start], placeholder]
            done, size = end, size + len(placeholder)
        return Redaction("".join([*pieces, text[done:]]), replacements)

    def _entities(self, masked: dict[MentionKey, Sought | None]) -> dict[MentionKey, Hashable]:
        """Another place of a name is the entity that has this name, if only one has."""
        found = [mention for mention, name in masked.items() if name is None]
        groups = group_mentions(
            self.parts, found, [self._ids.get(mention, "") for mention in found]
        )
        entity_of: dict[MentionKey, Hashable] = {
            found[number]: i for i, group in enumerate(groups) for number in group
        }
        meant: dict[Sought, Hashable] = {}
        for name in filter(None, set(masked.values())):
            own = {entity_of[m] for m in name.sources if m.label == name.sources[0].label}
            meant[name] = own.pop() if len(own) == 1 else name
        return entity_of | {place: meant[name] for place, name in masked.items() if name}


class _Placeholders:
    """Numbered by label. One that the text has already is passed over."""

    def __init__(self, text: str) -> None:
        self._taken, self._last = set(_PLACEHOLDER.findall(text)), Counter[str]()

    def next_for(self, label: str) -> str:
        numbers: Iterator[int] = count(self._last[label] + 1)
        self._last[label] = next(n for n in numbers if f"[{label}_{n}]" not in self._taken)
        return f"[{label}_{self._last[label]}]"


def _unite(mentions: list[MentionKey]) -> list[Stretch]:
    """Join the fragments that overlap. mentions: of equally wide ones, the first counts."""
    fragments = sorted(
        (start, end, rank) for rank, m in enumerate(mentions) for start, end in pairs(m.cuts)
    )
    united: list[tuple[int, int, tuple[int, int]]] = []  # with the best (-width, rank) in each
    for start, end, rank in fragments:
        best = start - end, rank
        if united and start < united[-1][1]:
            start, last_end, other = united.pop()
            end, best = max(end, last_end), min(best, other)
        united.append((start, end, best))
    return [Stretch(start, end, mentions[rank]) for start, end, (_, rank) in united]
