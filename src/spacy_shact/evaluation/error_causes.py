"""Each disagreement with the gold, and its one cause."""

from collections.abc import Iterator
from dataclasses import dataclass

from ..spans.annotation import Annotation
from ..spans.details import RelationKey
from ..spans.discontinuous import MentionKey, is_within_reach
from ..spans.matching import match_attributes, match_ids, match_mentions, match_relations
from .analyzed_doc import AnalyzedDoc

MISSED, FALSE = "missed", "false"
# What is scored apart. But for the first, these are keys of the JSON.
SPANS, DISCONTINUOUS, IDS, ATTRIBUTES, RELATIONS = "spans", "gaps", "ids", "attributes", "relations"
TITLES = {
    DISCONTINUOUS: "discontinuous",
    IDS: "concept ids",
    ATTRIBUTES: "attributes",
    RELATIONS: "relations",
}

_OF_MENTIONS = {
    "rejected": "The classifier scored it below the threshold.",
    "lost to an overlap": "It passed the threshold, and an overlapping span scored higher.",
    "removed": "The model accepted it, and a later component took it out.",
    "wrong label": "Its ends are right, and its label is not.",
    "wrong boundary": "It shares words with a wrong or missed span of the same label.",
    "spurious": "Nothing in the gold accounts for it.",
}
CAUSES = {
    SPANS: {
        "not found": "The pipeline returned nothing like it.",
        "not in the tree": "The tree did not build the gold span.",
        "pruned": "The tree built it, and the quick first check dropped it.",
        **_OF_MENTIONS,
    },
    DISCONTINUOUS: {
        "not learned": "The pipeline has not learned discontinuous mentions.",
        "out of reach": "It is off token boundaries, in two sentences, or too far spread.",
        "fragment not found": "The model missed where a fragment starts or ends.",
        "not linked": "It found a fragment, and not the way to the next.",
        **_OF_MENTIONS,
    },
    IDS: {
        "no id": "The mention was found, and got no concept id.",
        "wrong id": "The mention got the id of another concept.",
    },
    ATTRIBUTES: {
        "not learned": "The pipeline has not learned attributes.",
        "no value": "The mention got no value for this attribute.",
        "wrong value": "The mention got another value than the gold's.",
        "spurious": "In the gold, the mention does not have this attribute.",
    },
    RELATIONS: {
        "not learned": "The pipeline has not learned relations.",
        "out of reach": "Its two mentions lie in different sentences.",
        "mention missed": "Its head or its tail was not found.",
        "false mention": "Its head or its tail is not in the gold.",
        "wrong direction": "The label is right, and head and tail are swapped.",
        "wrong label": "The mentions are right, and the label is not.",
        "rejected": "Both mentions were found, and the pair scored below 0.5.",
        "spurious": "The gold has both mentions, and does not relate them.",
    },
}


@dataclass
class Error:
    topic: str  # a key of CAUSES
    kind: str  # MISSED: only in the gold. FALSE: only in the results.
    mention: MentionKey  # in letters; the head of a relation
    label: str  # of the mention or the relation; else the id, or the attribute with its value
    cause: str
    score: float = 0.0  # the model's; zero if it has none
    other_label: str | None = None  # what the other side has in its place
    tail: MentionKey | None = None


def topic_of(mention: MentionKey) -> str:
    return SPANS if mention.is_continuous else DISCONTINUOUS


def attribute_text(name: str, value: bool | str) -> str:
    return name if value is True else f"{name}={value}"


def find_errors(doc: AnalyzedDoc) -> list[Error]:
    """RETURNS them in reading order, and none if the Doc has no gold."""
    if doc.gold is None:
        return []
    finders = _mention_errors, _id_errors, _attribute_errors, _relation_errors
    errors = [error for find in finders for error in find(doc, doc.gold)]
    return sorted(errors, key=lambda error: (error.mention.start, -error.mention.end))


def _mention_errors(doc: AnalyzedDoc, gold: Annotation) -> Iterator[Error]:
    match = match_mentions(doc.found.mentions, gold)
    false, missed = sorted(match.false), sorted(match.missed)
    # Where the gold has several labels, the one that was missed is the one that was mistaken.
    gold_labels, false_labels = dict([*gold.mentions, *missed]), dict(false)
    false_words, missed_words = (
        {(word, mention.label) for mention in side for word in doc.words_of(mention)}
        for side in (false, missed)
    )
    is_pruned = {(node.start, node.end): node.pruned for node in doc.record.candidates}
    paths = doc.record.paths
    walked = {path.cuts[: n + 1] for path in paths or [] for n in range(len(path.cuts))}

    def touches(mention: MentionKey, words: set[tuple[int, str]]) -> bool:
        return any((word, mention.label) in words for word in doc.words_of(mention))

    def why_unscored(mention: MentionKey) -> str | None:
        cuts, is_aligned = doc.in_words(mention), doc.is_aligned(mention)
        if mention.is_continuous:
            if not doc.has_record:
                return "wrong boundary" if touches(mention, false_words) else "not found"
            if not doc.record.has_tree:
                return None if is_aligned else "wrong boundary"
            if not is_aligned or cuts not in is_pruned:
                return "not in the tree"
            return "pruned" if is_pruned[cuts[0], cuts[1]] else None
        if paths is None:
            return "not learned"
        if not is_aligned or not is_within_reach(cuts, doc.boundaries):
            return "out of reach"
        n_walked = sum(cuts[: n + 1] in walked for n in range(len(cuts)))
        if n_walked == len(cuts):
            return None
        return "not linked" if n_walked and n_walked % 2 == 0 else "fragment not found"

    for mention in false:
        other = gold_labels.get(mention.cuts)
        cause = "wrong boundary" if touches(mention, missed_words) else "spurious"
        cause = cause if other is None else "wrong label"
        score = doc.found.scores.get(mention, 0.0)
        yield Error(topic_of(mention), FALSE, mention, mention.label, cause, score, other)
    for mention in missed:
        other, score = false_labels.get(mention.cuts), doc.scores.get(mention, 0.0)
        if other is not None:
            cause = "wrong label"
        elif mention in doc.accepted:
            cause = "removed"
        elif score and score >= doc.record.thresholds.get(mention.label, 2):
            cause = "lost to an overlap"
        else:
            cause = why_unscored(mention) or "rejected"
        yield Error(topic_of(mention), MISSED, mention, mention.label, cause, score, other)


def _id_errors(doc: AnalyzedDoc, gold: Annotation) -> Iterator[Error]:
    match = match_ids(doc.found, gold)
    given = dict(match.false)
    for mention, kb_id in sorted(match.missed):
        cause = "wrong id" if mention in given else "no id"
        yield Error(IDS, MISSED, mention, kb_id, cause, other_label=given.get(mention))


def _attribute_errors(doc: AnalyzedDoc, gold: Annotation) -> Iterator[Error]:
    match = match_attributes(doc.found, gold)
    false, missed = (
        {(mention, name): attribute_text(name, value) for mention, name, value in side}
        for side in (match.false, match.missed)
    )
    absent = "not learned" if doc.found.attributes is None else "no value"
    for kind, own, others, alone in (
        (FALSE, false, missed, "spurious"),
        (MISSED, missed, false, absent),
    ):
        for key, label in sorted(own.items()):
            cause = "wrong value" if key in others else alone
            yield Error(ATTRIBUTES, kind, key[0], label, cause, other_label=others.get(key))


def _relation_errors(doc: AnalyzedDoc, gold: Annotation) -> Iterator[Error]:
    match = match_relations(doc.found, gold)
    shared = set(doc.found.mentions) & set(gold.mentions)
    for kind, own, others in (
        (FALSE, match.false, match.missed),
        (MISSED, match.missed, match.false),
    ):
        other_labels = {(head, tail): label for head, tail, label in sorted(others)}
        for relation in sorted(own):
            head, tail, label = relation
            if doc.found.relations is None:
                cause = "not learned"
            elif kind == MISSED and doc.segment_of(head) != doc.segment_of(tail):
                cause = "out of reach"
            elif not shared >= {head, tail}:
                cause = "mention missed" if kind == MISSED else "false mention"
            elif RelationKey(tail, head, label) in others:
                cause = "wrong direction"
            elif (head, tail) in other_labels:
                cause = "wrong label"
            else:
                cause = "rejected" if kind == MISSED else "spurious"
            score, other = doc.relation_scores.get(relation) or 0.0, other_labels.get((head, tail))
            yield Error(RELATIONS, kind, head, label, cause, score, other, tail)
