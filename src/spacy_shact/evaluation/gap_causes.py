"""Each disagreement about a mention with gaps, and its one cause. Offsets count words."""

from collections.abc import Iterator

from ..spans.annotation import Annotation as Gold
from ..spans.candidates import Trail
from ..spans.discontinuous import Cuts, is_within_reach, pairs
from .error_causes import CAUSES, FALSE, MISSED, Error

GAP_CAUSES = {
    "not learned": "The model was trained without mentions with gaps.",
    "out of reach": "It is off token boundaries, in two sentences, or too far spread.",
    "fragment not found": "The model missed where a fragment starts or ends.",
    "not linked": "It found a fragment, and not the way to the next.",
    "rejected": "It found all fragments, and scored the mention below the threshold.",
    "wrong label": "The fragments are right, and the label is not.",
    "wrong boundary": "It shares words with a missed gold mention with the same label.",
    "spurious": CAUSES["spurious"],
}


def words_of(cuts: Cuts) -> Iterator[int]:
    return (word for start, end in pairs(cuts) for word in range(start, end))


def find_gap_errors(
    trails: list[Trail] | None, gold: Gold, boundaries: list[int], others: list[Error]
) -> list[Error]:
    """trails: None if the model knows no gaps. others: the errors of continuous spans."""
    by_cuts = {trail.cuts: trail for trail in trails or []}
    walked = {cuts[:n] for cuts in by_cuts for n in range(1, len(cuts) + 1)}
    found = {(cuts, label) for cuts, trail in by_cuts.items() for label in trail.labels}
    missed = [mention for mention in gold.gapped if mention not in found]
    gold_labels, expected = dict(gold.gapped), set(gold.gapped)
    lost = [*missed, *gold.gapped_widened]
    lost += [((error.start, error.end), error.label) for error in others if error.kind == MISSED]
    missed_words = {(word, label) for cuts, label in lost for word in words_of(cuts)}

    errors, false_labels = [], {}
    for cuts, label in sorted(found - expected):
        if gold.judges_cuts(cuts, label):
            false_labels[cuts] = label
            if cuts in gold_labels:
                cause = "wrong label"
            elif any((word, label) in missed_words for word in words_of(cuts)):
                cause = "wrong boundary"
            else:
                cause = "spurious"
            score = by_cuts[cuts].labels[label]
            errors.append(_error(FALSE, cuts, label, cause, score, gold_labels.get(cuts)))

    for cuts, label in missed:
        n_walked = sum(cuts[:n] in walked for n in range(1, len(cuts) + 1))
        if trails is None:
            cause = "not learned"
        elif not is_within_reach(cuts, boundaries):
            cause = "out of reach"
        elif n_walked < len(cuts):
            cause = "not linked" if n_walked and n_walked % 2 == 0 else "fragment not found"
        else:
            cause = "wrong label" if cuts in false_labels else "rejected"
        score = by_cuts[cuts].scores.get(label, 0.0) if cuts in by_cuts else 0.0
        errors.append(_error(MISSED, cuts, label, cause, score, false_labels.get(cuts)))
    cause = "not learned" if trails is None else "out of reach"
    errors += [_error(MISSED, *mention, cause, 0.0, None) for mention in gold.gapped_widened]
    return sorted(errors, key=lambda error: (error.start, -error.end))


def _error(kind: str, cuts: Cuts, label: str, cause: str, score: float, other: str | None) -> Error:
    return Error(kind, cuts[0], cuts[-1], label, cause, score, other, cuts)
