"""Reading an `Annotation` from a Doc: its gold, or a pipeline's results."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy
from spacy.attrs import ENT_IOB, IDX, LENGTH
from spacy.tokens import Doc, Span
from spacy.training import Example

from ..constants import SURE
from ..errors import ShactError
from ..text.letters import letters_before
from .annotation import Annotation
from .char_spans import CharSpan
from .details import read_attributes, read_relations
from .discontinuous import MentionKey, join, pairs
from .groups import Chain, chain_key, changed, read_chains, read_spans
from .keys import ENTS, fragments_key
from .provenance import is_predicted
from .results import read_results, with_pattern_id


def choose_source(references: Iterable[Doc]) -> str:
    """Settle `gold_source = "auto"`. It stays "auto" if there is no gold of either kind."""
    source = "auto"
    for doc in references:
        if len(doc.spans):
            return "spans"
        if doc.has_annotation("ENT_IOB") and len(doc):
            source = ENTS
    return source


def reference_spans(doc: Doc, spans_key: str, source: str) -> Iterable[Span] | None:
    """RETURNS the gold as it stands in the reference, or None if the Doc has none.

    A model's output that nobody has corrected is none.
    """
    if is_predicted(doc, ENTS if source == ENTS else spans_key):
        return None
    if source == ENTS:
        return doc.ents if doc.has_annotation("ENT_IOB") else None
    return doc.spans.get(spans_key)


def count_labels(examples: Iterable[Example], spans_key: str, source: str) -> Counter[str]:
    golds = (gold_of(example.reference, spans_key, source) for example in examples)
    return Counter(mention.label for gold in golds if gold for mention in gold.mentions)


def gold_of(reference: Doc, spans_key: str, source: str) -> Annotation | None:
    """RETURNS the gold in letters, or None for a Doc that was not annotated."""
    if reference_spans(reference, spans_key, source) is None:
        return None
    if source == ENTS:
        return annotation_of(reference, reference.ents, has_unknown=True)
    group = reference.spans[spans_key]
    labels, targets = _annotated_labels(group.attrs), group.attrs.get("targets")
    if targets is not None and len(targets) != len(group):
        raise ShactError(
            f"attrs['targets'] has {len(targets)} scores for {len(group)} spans. Give it one for "
            "each span, or remove it."
        )
    soft = dict(enumerate(targets if targets is not None else []))
    chains = [[span._replace(score=soft.get(i))] for i, span in enumerate(read_spans(group))]
    chains += [changed(chain, score=None) for chain in read_chains(reference, spans_key)]
    if labels is not None:
        strings = reference.vocab.strings
        chains = [chain for chain in chains if strings[chain[0].label] in labels]
    gold = _in_letters(reference, chains, spans_key)
    # A Doc with no fragments has no such mentions, unless its gold is partial or a teacher's.
    is_complete = labels is None and targets is None
    return replace(
        gold,
        mentions=[mention for mention in gold.mentions if gold.scores.get(mention, 1) >= SURE],
        scores={mention: score for mention, score in gold.scores.items() if score < 1},
        annotated_labels=labels,
        knows_discontinuous=is_complete or fragments_key(spans_key) in reference.spans,
        is_taught=targets is not None,
        is_noisy=bool(group.attrs.get("is_noisy")),
    )


def results_of(doc: Doc, spans_key: str) -> Annotation:
    """RETURNS what any pipeline has written under a key, or in `doc.ents`, in letters."""
    chains = list(read_results(doc, spans_key).values())
    for chain in chains:
        if len(chain) == 1:  # a pipeline of rules alone has no scores, and its ids count too
            chain[0] = with_pattern_id(chain[0])
    return _in_letters(doc, chains, spans_key)


def annotation_of(doc: Doc, spans: Iterable[Span], *, has_unknown: bool = False) -> Annotation:
    """RETURNS these spans in letters. has_unknown: tokens with no entity tag say nothing."""
    return _in_letters(doc, _chains(spans), None, has_unknown)


def _chains(spans: Iterable[Span]) -> list[Chain]:
    return [[CharSpan(s.start_char, s.end_char, s.label, s.kb_id, s.id)] for s in spans]


def _in_letters(
    doc: Doc,
    chains: Sequence[Chain],
    spans_key: str | None,
    has_unknown: bool = False,
) -> Annotation:
    letters, strings = letters_before(doc.text), doc.vocab.strings
    unknown = numpy.zeros(letters[-1], dtype=bool)
    if has_unknown:
        table = doc.to_array([IDX, LENGTH, ENT_IOB]).reshape(-1, 3).astype(int)
        for start, length, tag in table.tolist():
            unknown[letters[start] : letters[start + length]] = tag == 0
    found = Annotation([], unknown, source_id=doc.user_data.get("id"))
    for chain in chains:
        found.mentions.append(key := chain_key(chain, strings))
        if chain[0].score is not None:
            found.scores.setdefault(key, float(chain[0].score))
        if kb_id := chain[0].kb_id:
            found.kb_ids.setdefault(key, strings[kb_id])
    if spans_key is not None:
        relations = read_relations(doc, spans_key)
        found.attributes = read_attributes(doc, spans_key)
        found.relations = None if relations is None else list(relations)

    def convert(mention: MentionKey) -> MentionKey:
        cuts = letters[list(mention.cuts)].tolist()
        return MentionKey(join(pairs(cuts)) or (cuts[0], cuts[0]), mention.label)

    return found.converted(convert)


def _annotated_labels(attrs: dict) -> frozenset[str] | None:
    labels = attrs.get("annotated_labels")
    if labels is None:
        return None
    if not isinstance(labels, list | tuple | set) or not all(isinstance(x, str) for x in labels):
        raise ShactError(
            f"attrs['annotated_labels'] is {labels!r}. Set it to a list of labels, "
            "such as ['PER', 'LOC']."
        )
    return frozenset(labels)
