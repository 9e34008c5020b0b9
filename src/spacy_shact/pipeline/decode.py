"""From a model's scores to the mentions that it accepts, and their attributes and relations."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy

from ..batching.arrays import Candidates
from ..batching.mention_arrays import make_mention_arrays
from ..batching.protocol import Predictor
from ..batching.schema import Schema
from ..constants import SCORE_FLOOR
from ..errors import ShactError, check_range
from ..spans.details import Attributes, RelationKey
from ..spans.discontinuous import MentionKey, pairs
from ..text.plain_text import PlainText

DEFAULT_THRESHOLD = 0.5
_PAIRS_AT_ONCE = 4096
# A relation is right only if both its mentions are. On SciERC, this gains a point or two.
_LEAST_JOINT_SCORE = 0.25

Threshold = float | dict[str, float]
Rule = Callable[[PlainText, Candidates], None]  # changes the scores of one whole Doc


def check_threshold(threshold: Threshold) -> None:
    if isinstance(threshold, Mapping):
        for label, value in threshold.items():
            check_range(f"threshold.{label}", value, 0, 1)
    else:
        check_range("threshold", threshold, 0, 1)


def label_thresholds(
    threshold: Threshold, labels: tuple[str, ...], default: float = DEFAULT_THRESHOLD
) -> dict[str, float]:
    """default: for a label that a dict leaves out."""
    if not isinstance(threshold, Mapping):
        return dict.fromkeys(labels, float(threshold))
    if unknown := sorted(set(threshold) - set(labels)):
        raise ShactError(
            f"The setting 'threshold' names {unknown}, which the model has no label for. "
            f"Use its labels: {list(labels)}."
        )
    return {label: float(threshold.get(label, default)) for label in labels}


def without_overlaps(scores: Mapping[MentionKey, float], taken: set[int]) -> list[MentionKey]:
    """Choose greedily: the higher score first, and then the longer mention.

    taken: the places that no mention may cover. Those of the chosen ones are added.
    """
    chosen = []
    for mention in sorted(scores, key=lambda m: (-scores[m], m.start - m.end)):
        places = [place for start, end in pairs(mention.cuts) for place in range(start, end)]
        if taken.isdisjoint(places):
            taken.update(places)
            chosen.append(mention)
    return chosen


@dataclass(frozen=True)
class Decoder:
    schema: Schema
    thresholds: dict[str, float]
    is_flat: bool = False  # whether results must not overlap
    adjust: Callable[[numpy.ndarray], numpy.ndarray] = numpy.asarray  # to the scores that users see
    rules: Sequence[Rule] = ()  # see `whole_doc`
    link_threshold: float = DEFAULT_THRESHOLD  # the least chance at which an id is given

    @property
    def floor(self) -> float:
        """The lowest score worth keeping."""
        return min([SCORE_FLOOR, *self.thresholds.values()])

    def follow_rules(self, plain: PlainText, found: Candidates) -> dict[MentionKey, float]:
        """RETURNS the earlier score of each mention that they moved across its threshold."""
        earlier = found.scores.copy()
        for rule in self.rules:
            rule(plain, found)
        rows, columns = (earlier != found.scores).nonzero()
        before, after = (self.adjust(scores[rows, columns]) for scores in (earlier, found.scores))
        labels = self.schema.labels
        thresholds = numpy.array([self.thresholds[label] for label in labels])[columns]
        return {
            MentionKey(tuple(found.spans[rows[i]].tolist()), labels[columns[i]]): float(before[i])
            for i in numpy.flatnonzero((before >= thresholds) != (after >= thresholds))
        }

    def accept(self, scores: Mapping[MentionKey, float]) -> dict[MentionKey, float]:
        passed = {m: score for m, score in scores.items() if score >= self.thresholds[m.label]}
        if not self.is_flat:
            return passed
        chosen = set(without_overlaps(passed, set()))
        return {mention: score for mention, score in passed.items() if mention in chosen}

    def describe(
        self,
        model: Predictor,
        word_states: Any,
        scores: Mapping[MentionKey, float],
        segment_lengths: numpy.ndarray,
    ) -> tuple[dict[MentionKey, Attributes], dict[RelationKey, float]]:
        """scores: of mentions in the words of the batch that `word_states` is from."""
        schema, mentions = self.schema, sorted(scores)
        arrays = make_mention_arrays(mentions, segment_lengths, schema)
        parts = (
            replace(
                arrays, pairs=arrays.pairs[r], between=arrays.between[r], layouts=arrays.layouts[r]
            )
            for first in range(0, max(len(arrays.pairs), 1), _PAIRS_AT_ONCE)
            for r in [slice(first, first + _PAIRS_AT_ONCE)]
        )
        by_value, by_pair = zip(*(model.describe(word_states, part) for part in parts), strict=True)

        attributes: dict[MentionKey, Attributes] = {}
        values, logits = list(schema.attribute_values), by_value[0]
        # A value must beat its name's other values, and having none, whose logit is zero.
        cells = numpy.argwhere(schema.allows_attribute[arrays.labels] & (logits > 0)).tolist()
        for row, column in sorted(cells, key=lambda cell: -logits[cell[0], cell[1]]):
            attributes.setdefault(mentions[row], {}).setdefault(*values[column])

        relations = {}
        names, logits = list(schema.relation_labels), numpy.concatenate(by_pair)
        head_labels, tail_labels = arrays.labels[arrays.pairs].T
        is_found = schema.allows_relation[head_labels, tail_labels] & (logits > 0)
        for row, column in numpy.argwhere(is_found).tolist():
            head, tail = (mentions[i] for i in arrays.pairs[row])
            score = 1 / (1 + numpy.exp(-float(logits[row, column])))
            if score * scores[head] * scores[tail] > _LEAST_JOINT_SCORE:
                relations[RelationKey(head, tail, names[column])] = float(score)
        return attributes, relations
