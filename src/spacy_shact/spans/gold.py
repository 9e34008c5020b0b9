"""An Example's gold spans, in terms of the words that the model sees."""

from bisect import bisect_left
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import repeat

import numpy
from spacy.attrs import ENT_IOB
from spacy.tokens import Doc, Span
from spacy.training import Example

from ..constants import SURE
from ..errors import ShactError
from ..text.words import Words
from .discontinuous import Cuts, Gapped, join, pairs, read_fragments
from .groups import fragments_key

WordSpan = tuple[int, int, str]  # start, end, label


@dataclass
class Gold:
    spans: list[WordSpan]  # distinct and sorted
    unaligned: list[Span]  # of the reference: they start or end inside a word, or are blank
    widened: list[WordSpan]  # the same spans, each as the whole words that it touches
    annotated_labels: frozenset[str] | None  # None: all labels were looked for
    unknown: numpy.ndarray  # (n_words,): True for a word that has no annotation
    # A teacher's scores, sorted. Those of `SURE` or more belong to spans in `spans`.
    soft: list[tuple[WordSpan, float]] = field(default_factory=list)
    gapped: list[Gapped] = field(default_factory=list)  # distinct and sorted
    gapped_widened: list[Gapped] = field(default_factory=list)  # as `widened`
    knows_gaps: bool = False  # whether a mention with gaps that is not listed is wrong
    unjudged: frozenset[str] = frozenset()  # labels that the whole data set leaves out
    source_id: str | int | None = None  # what the Doc was called in the annotation tool

    @property
    def extents(self) -> list[tuple[int, int]]:
        """What no segment should end in: each mention, from its first word to its last."""
        return [span[:2] for span in self.spans] + [(c[0], c[-1]) for c, _ in self.gapped]

    @property
    def labels(self) -> set[str]:
        return {span[2] for span in self.spans} | {label for _, label in self.gapped}

    def with_targets(self, scores: dict[WordSpan, float]) -> "Gold":
        sure = {span for span, score in scores.items() if score >= SURE}
        soft = sorted({**dict(self.soft), **scores}.items())
        return replace(self, spans=sorted({*self.spans, *sure}), soft=soft)

    def targets_within(self, start: int, end: int) -> list[tuple[WordSpan, float]]:
        low, high = (bisect_left(self.soft, ((word,),)) for word in (start, end))
        soft = {span: score for span, score in self.soft[low:high] if span[1] <= end}
        return list((dict.fromkeys(self.within(start, end), 1.0) | soft).items())

    def within(self, start: int, end: int) -> list[WordSpan]:
        low, high = (bisect_left(self.spans, (word,)) for word in (start, end))
        return [span for span in self.spans[low:high] if span[1] <= end]

    def judges(self, start: int, end: int, label: str) -> bool:
        """Whether the gold can say that a span is wrong."""
        is_annotated = self.annotated_labels is None or label in self.annotated_labels
        return is_annotated and label not in self.unjudged and not self.unknown[start:end].any()

    def judges_cuts(self, cuts: Cuts, label: str) -> bool:
        return self.judges(cuts[0], cuts[-1], label)


def choose_source(references: Iterable[Doc]) -> str:
    """Settle `gold_source = "auto"`. It stays "auto" if there is no gold of either kind."""
    source = "auto"
    for doc in references:
        if len(doc.spans):
            return "spans"
        if doc.has_annotation("ENT_IOB") and len(doc):
            source = "ents"
    return source


def reference_spans(doc: Doc, spans_key: str, source: str) -> Iterable[Span] | None:
    """RETURNS the gold as it stands in the reference, or None if the Doc has none."""
    if source == "ents":
        return doc.ents if doc.has_annotation("ENT_IOB") else None
    return doc.spans.get(spans_key)


def read_gold(example: Example, words: Words, spans_key: str, source: str) -> Gold | None:
    """words: those of `example.predicted`. RETURNS None for a Doc that was not annotated."""
    return gold_of(example.reference, words, spans_key, source)


def gold_of(reference: Doc, words: Words, spans_key: str, source: str) -> Gold | None:
    given = reference_spans(reference, spans_key, source)
    if given is None:
        return None
    if source == "ents":
        return align_gold(given, reference, words, are_ents=True)
    chains = read_fragments(reference, spans_key)
    gold = align_gold(given, reference, words, are_ents=False, chains=chains)
    # A Doc with no fragments group has no such mentions, unless its gold is partial or a teacher's.
    is_complete = (
        gold.annotated_labels is None and "targets" not in reference.spans[spans_key].attrs
    )
    gold.knows_gaps = is_complete or fragments_key(spans_key) in reference.spans
    return gold


def align_gold(
    given: Iterable[Span],
    reference: Doc,
    words: Words,
    *,
    are_ents: bool,
    chains: Sequence[list[Span]] = (),
) -> Gold:
    """are_ents: the spans are `reference.ents`, whose tokens can be marked as missing.
    chains: the fragments of each mention with gaps."""
    annotated_labels = _annotated_labels(given)
    theirs = Words.of(reference)
    ours, offsets = words.letter_offsets(), theirs.letter_offsets()
    if ours[-1] != offsets[-1]:
        raise ShactError(
            f"The gold belongs to another text: {reference.text[:60]!r}, and not "
            f"{' '.join(words.texts[:12])!r}. Make both Docs from the same text."
        )
    letters_before = offsets[theirs.tokens.searchsorted(numpy.arange(len(reference) + 1))].tolist()
    word_at = {offset: word for word, offset in enumerate(ours.tolist())}

    spans, soft, unaligned = set(), {}, {}
    for span, target in zip(given, span_targets(given), strict=False):
        if annotated_labels is not None and span.label_ not in annotated_labels:
            continue
        first, last = letters_before[span.start], letters_before[span.end]
        if first in word_at and last in word_at and first < last:
            if target < 1:
                soft[word_at[first], word_at[last], span.label_] = target
            else:
                spans.add((word_at[first], word_at[last], span.label_))
        elif target >= SURE:
            unaligned[first, last, span.label_] = span

    def widen(first: int, last: int) -> tuple[int, int]:
        return int(ours.searchsorted(first, side="right")) - 1, int(ours.searchsorted(last))

    gapped, gapped_widened = set(), {}
    for chain in chains:
        label = chain[0].label_
        if annotated_labels is not None and label not in annotated_labels:
            continue
        letters = join((letters_before[part.start], letters_before[part.end]) for part in chain)
        is_aligned = all(letter in word_at for letter in letters)
        if len(letters) > 2 and is_aligned:
            gapped.add((tuple(word_at[letter] for letter in letters), label))
        elif len(letters) > 2:
            cuts = join(widen(*fragment) for fragment in pairs(letters))
            gapped_widened[letters, label] = cuts, label
        elif letters and is_aligned:  # nothing but whitespace lies between its fragments
            spans.add((word_at[letters[0]], word_at[letters[1]], label))
        elif letters:
            whole = Span(reference, chain[0].start, chain[-1].end, label)
            unaligned[letters[0], letters[1], label] = whole

    unknown = numpy.zeros(len(words), dtype=bool)
    if are_ents and len(words):
        is_missing = reference.to_array(ENT_IOB)[theirs.tokens] == 0
        unknown = is_missing[offsets.searchsorted(ours[:-1], side="right") - 1]
    widened = [(*widen(first, last), label) for first, last, label in unaligned]
    gold = Gold(sorted(spans), list(unaligned.values()), widened, annotated_labels, unknown)
    gold.gapped, gold.gapped_widened = sorted(gapped), list(gapped_widened.values())
    gold.source_id = reference.user_data.get("id")
    return gold.with_targets(soft) if soft else gold


def span_targets(group: Iterable[Span]) -> Iterable[float]:
    """A teacher's group has a score from 0 to 1 for each span, in attrs["targets"]."""
    targets = getattr(group, "attrs", {}).get("targets")
    if targets is None:
        return repeat(1.0)
    if len(targets) != len(list(group)):
        raise ShactError(
            f"attrs['targets'] has {len(targets)} scores for {len(list(group))} spans. Give it "
            "one for each span, or remove it."
        )
    return targets


def _annotated_labels(group: Iterable[Span]) -> frozenset[str] | None:
    labels = getattr(group, "attrs", {}).get("annotated_labels")
    if labels is None:
        return None
    if not isinstance(labels, list | tuple | set) or not all(isinstance(x, str) for x in labels):
        raise ShactError(
            f"attrs['annotated_labels'] is {labels!r}. Set it to a list of labels, "
            "such as ['PER', 'LOC']."
        )
    return frozenset(labels)
