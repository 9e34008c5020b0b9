"""What a Doc keeps of the model's reasoning, in the candidates group and its `attrs`.

Format 1. The group lists the candidates by start, longest first, so a tree's nodes
stand in preorder. Its `attrs` hold plain lists, which survive `DocBin`:

    format_version
    start_chars, end_chars  per candidate; these count, as retokenising does not move the group
    distances               per candidate, zero for a word; None if the model has no tree
    scored                  the candidates that were not pruned
    labels                  the model's labels
    thresholds              one for each label; absent from Docs of earlier releases
    recall                  the threshold for redaction; absent from Docs of earlier releases
    label_scores            [candidate, label, score, is_accepted] for each kept score
    alone                   [candidate, label, score] for each that the rest of the Doc moved across
                            its threshold, with the score before; absent in earlier releases
    trails                  [cuts, [[label, score, is_accepted], ...]] for each discontinuous
                            mention that was scored, or followed part of the way; absent if the
                            model has learned none
"""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from spacy.tokens import Doc, SpanGroup

from ..errors import ShactError
from .discontinuous import Cuts, MentionKey
from .keys import candidates_key

FORMAT_VERSION = 1


@dataclass
class Candidate:
    cuts: Cuts  # in characters
    distance: float = 0.0
    pruned: bool = False
    scores: dict[str, float] = field(default_factory=dict)  # best first
    labels: dict[str, float] = field(default_factory=dict)  # the accepted ones
    alone: dict[str, float] = field(default_factory=dict)

    @property
    def start(self) -> int:
        return self.cuts[0]

    @property
    def end(self) -> int:
        return self.cuts[-1]


@dataclass
class CandidateRecord:
    candidates: list[Candidate]
    has_tree: bool
    labels: list[str]
    # The discontinuous candidates. One that was followed only part of the way has no scores.
    paths: list[Candidate] | None
    thresholds: dict[str, float] = field(default_factory=dict)


def holds_tree(group: SpanGroup | None) -> bool:
    return group is not None and group.attrs.get("distances") is not None


def read_record(doc: Doc, spans_key: str) -> CandidateRecord:
    key = candidates_key(spans_key)
    if key not in doc.spans:
        raise ShactError(
            f"The Doc has no span group {key!r}; it has {sorted(doc.spans)}. Run a pipeline "
            "with a shact_spans component on it, with set_candidates = true, and pass that "
            "component's spans_key."
        )
    group = doc.spans[key]
    attrs = group.attrs
    if "format_version" not in attrs:
        raise ShactError(
            f"The span group {key!r} has lost its attrs, which Doc.from_docs() drops. Run the "
            "pipeline on this Doc again."
        )
    if attrs["format_version"] > FORMAT_VERSION:
        raise ShactError(
            f"The span group {key!r} has format {attrs['format_version']}, and this spacy-shact "
            f"reads up to {FORMAT_VERSION}. Upgrade spacy-shact."
        )
    has_tree = holds_tree(group)
    distances = attrs["distances"] if has_tree else [0.0] * len(attrs["start_chars"])
    extents = zip(attrs["start_chars"], attrs["end_chars"], strict=True)
    candidates = [Candidate(*row, pruned=True) for row in zip(extents, distances, strict=True)]
    for row in attrs["scored"]:
        candidates[row].pruned = False
    labels = list(attrs["labels"])
    for row, label, score in attrs.get("alone", []):
        candidates[row].alone[labels[label]] = score

    verdicts = [(candidates[row], *verdict) for row, *verdict in attrs["label_scores"]]
    paths = []
    for cuts, own in attrs.get("trails", []):
        paths.append(Candidate(tuple(cuts)))
        verdicts += [(paths[-1], *verdict) for verdict in own]
    for candidate, label, score, is_accepted in sorted(verdicts, key=lambda row: -row[2]):
        candidate.scores[labels[label]] = score
        if is_accepted:
            candidate.labels[labels[label]] = score
    thresholds = dict(zip(labels, attrs.get("thresholds", []), strict=False))
    return CandidateRecord(
        candidates, has_tree, labels, paths if "trails" in attrs else None, thresholds
    )


def record_attrs(doc: Doc, spans_key: str) -> dict[str, Any] | None:
    """RETURNS None unless the Doc has a record that can be read."""
    group = doc.spans.get(candidates_key(spans_key))
    if group is None or group.attrs.get("format_version") != FORMAT_VERSION:
        return None
    return group.attrs


def accepted_scores(doc: Doc, spans_key: str) -> dict[MentionKey, float] | None:
    """RETURNS the scores of the mentions that the model accepted; None without a record."""
    if (attrs := record_attrs(doc, spans_key)) is None:
        return None
    return {mention: score for mention, score, is_accepted in kept_scores(attrs) if is_accepted}


def kept_scores(attrs: dict[str, Any]) -> Iterator[tuple[MentionKey, float, bool]]:
    """Yield each mention that the model scored, with its score and whether it was accepted."""
    starts, ends, labels = attrs["start_chars"], attrs["end_chars"], attrs["labels"]
    verdicts = [((starts[row], ends[row]), verdict) for row, *verdict in attrs["label_scores"]]
    verdicts += [(cuts, verdict) for cuts, own in attrs.get("trails", []) for verdict in own]
    for cuts, (label, score, is_accepted) in verdicts:
        yield MentionKey(tuple(cuts), labels[label]), score, is_accepted
