"""Each disagreement with the gold, and its one cause. Offsets count words."""

from collections import defaultdict
from dataclasses import dataclass

from ..spans.annotation import Annotation as Gold
from ..spans.candidates import Candidate

MISSED, FALSE = "missed", "false"
CAUSES = {
    "not in the tree": "The tree did not build the gold span.",
    "pruned": "The tree built it, and the quick first check dropped it.",
    "rejected": "The classifier scored it below the threshold.",
    "wrong label": "The span is right, and its label is not.",
    "wrong boundary": "It overlaps a missed gold span with the same label.",
    "spurious": "Nothing in the gold accounts for it.",
}


@dataclass
class Error:
    kind: str  # MISSED: only in the gold. FALSE: only in the prediction.
    start: int
    end: int
    label: str
    cause: str
    score: float  # the model's for this span and label; zero if it has none
    other_label: str | None = None  # the other side's, for a wrong label
    cuts: tuple[int, ...] = ()  # of a mention with gaps


def find_errors(candidates: list[Candidate], has_tree: bool, gold: Gold) -> list[Error]:
    by_extent = {(c.start, c.end): c for c in candidates}
    expected = set(gold.spans)
    gold_labels: dict[tuple[int, int], list[str]] = defaultdict(list)
    for start, end, label in gold.spans:
        gold_labels[start, end].append(label)
    found = {(c.start, c.end, label) for c in candidates for label in c.labels}
    missed = [span for span in gold.spans if span not in found]
    missed_words = {
        (i, label) for start, end, label in missed + gold.widened for i in range(start, end)
    }

    errors = []
    false_labels: dict[tuple[int, int], str] = {}
    for (start, end), candidate in by_extent.items():
        for label, score in candidate.labels.items():
            if (start, end, label) in expected or not gold.judges(start, end, label):
                continue
            false_labels.setdefault((start, end), label)
            other = next(iter(gold_labels.get((start, end), [])), None)
            if other is not None:
                cause = "wrong label"
            elif any((word, label) in missed_words for word in range(start, end)):
                cause = "wrong boundary"
            else:
                cause = "spurious"
            errors.append(Error(FALSE, start, end, label, cause, score, other))

    for start, end, label in missed:
        node, other = by_extent.get((start, end)), false_labels.get((start, end))
        if node is None:
            cause = "not in the tree" if has_tree else "rejected"
        else:
            cause = "pruned" if node.pruned else "wrong label" if other else "rejected"
        score = node.scores.get(label, 0.0) if node else 0.0
        errors.append(Error(MISSED, start, end, label, cause, score, other))
    cause = "not in the tree" if has_tree else "wrong boundary"
    errors += [Error(MISSED, *span, cause, 0.0) for span in gold.widened]
    return sorted(errors, key=lambda error: (error.start, -error.end))
