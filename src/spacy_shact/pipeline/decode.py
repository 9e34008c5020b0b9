"""From a model's scores to the mentions that it accepts, and their attributes and relations."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy

from ..batching.arrays import Candidates, SearchPaths
from ..batching.mention_arrays import make_mention_arrays
from ..batching.protocol import Predictor
from ..batching.schema import Schema
from ..constants import SCORE_FLOOR
from ..errors import ShactError, check_range
from ..spans.details import Attributes, RelationKey
from ..spans.discontinuous import Cuts, MentionKey, pairs
from ..text.plain_text import PlainText
from ..text.words import Words

DEFAULT_THRESHOLD = 0.5
_PAIRS_AT_ONCE = 4096
# A relation is right only if both its mentions are. On SciERC, this gains a point or two.
_LEAST_JOINT_SCORE = 0.25

Threshold = float | dict[str, float]
Rule = Callable[[PlainText, Candidates], None]  # changes the scores of one whole Doc


class Verdicts(NamedTuple):
    """The scores of continuous candidates that are worth keeping. Each is (n_verdicts,)."""

    rows: numpy.ndarray  # of the candidates
    labels: numpy.ndarray  # as numbers
    scores: numpy.ndarray
    is_accepted: numpy.ndarray


@dataclass
class Prediction:
    """All that a model says of one Doc, in its `words`."""

    words: Words
    # The candidates: parents before their children, in reading order.
    spans: numpy.ndarray  # (n_spans, 2)
    pruned: numpy.ndarray  # (n_spans,)
    distances: numpy.ndarray | None  # (n_spans,), if the spans are the nodes of trees
    verdicts: Verdicts
    accepted: dict[MentionKey, float]  # in reading order, the continuous ones first
    # The discontinuous candidates, sorted, with their scores by label, if the model has any.
    paths: dict[Cuts, dict[str, float]] | None = None
    # (row, label, score before) for each that the rest of the Doc moved across its threshold.
    alone: list[tuple[int, int, float]] = field(default_factory=list)
    kb_ids: dict[MentionKey, str] = field(default_factory=dict)
    kb_scores: dict[MentionKey, float] = field(default_factory=dict)
    # Each of these two is None unless the model has learned its kind.
    attributes: dict[MentionKey, Attributes] | None = None
    relations: dict[RelationKey, float] | None = None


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
    for mention in sorted(scores, key=lambda m: (-scores[m], m.cuts[0] - m.cuts[-1])):
        places = range(*mention.cuts) if len(mention.cuts) == 2 else _places(mention.cuts)
        if taken.isdisjoint(places):
            taken.update(places)
            chosen.append(mention)
    return chosen


def _places(cuts: Cuts) -> list[int]:
    return [place for start, end in pairs(cuts) for place in range(start, end)]


@dataclass(frozen=True)
class Decoder:
    schema: Schema
    thresholds: dict[str, float]
    is_flat: bool = False  # whether results must not overlap
    adjust: Callable[[numpy.ndarray], numpy.ndarray] = numpy.asarray  # to the scores that users see
    rules: Sequence[Rule] = ()  # see `whole_doc`
    link_threshold: float = DEFAULT_THRESHOLD  # the least chance at which an id is given

    @cached_property
    def _floor(self) -> float:
        """The lowest score worth keeping."""
        return min([SCORE_FLOOR, *self.thresholds.values()])

    @cached_property
    def _bars(self) -> numpy.ndarray:
        """(n_labels,): the thresholds. A label without one is never accepted."""
        return numpy.array([self.thresholds.get(label, numpy.inf) for label in self.schema.labels])

    def decode(self, plain: PlainText, found: Candidates) -> Prediction:
        """The rules change the candidates' scores in place."""
        earlier = found.scores.copy()
        for rule in self.rules:
            rule(plain, found)
        cells = numpy.flatnonzero(earlier + found.scores)
        rows, labels = numpy.divmod(cells, len(self._bars))
        before, scores = self.adjust(numpy.array([earlier.take(cells), found.scores.take(cells)]))
        bars = self._bars[labels]
        passes = (scores >= bars) & (scores > 0)
        moved = ((before >= bars) != (scores >= bars)).nonzero()[0]
        alone = list(zip(*(x[moved].tolist() for x in (rows, labels, before)), strict=True))

        passed = self._by_mention(found.spans[rows[passes]], labels[passes], scores[passes])
        paths = None if found.paths is None else self._scored_paths(found.paths)
        others = {MentionKey(cuts, x): p for cuts in paths or () for x, p in paths[cuts].items()}  # type: ignore[index]
        accepted = self.accept(passed | others)
        if self.is_flat:
            passes[passes] = [mention in accepted for mention in passed]
        is_kept = (scores >= self._floor) & (scores > 0)
        verdicts = Verdicts(rows[is_kept], labels[is_kept], scores[is_kept], passes[is_kept])
        candidates = found.spans, found.pruned, found.distances
        return Prediction(plain.source, *candidates, verdicts, accepted, paths, alone)

    def _by_mention(
        self, spans: numpy.ndarray, labels: numpy.ndarray, scores: numpy.ndarray
    ) -> dict[MentionKey, float]:
        names, table = self.schema.labels, (spans.tolist(), labels.tolist(), scores.tolist())
        return {
            MentionKey((start, end), names[label]): score
            for (start, end), label, score in zip(*table, strict=True)
        }

    def _scored_paths(self, found: SearchPaths) -> dict[Cuts, dict[str, float]]:
        walked = [tuple(cut for cut in row if cut >= 0) for row in found.cuts.tolist()]
        # Those that led nowhere are kept too: they explain a miss.
        paths: dict[Cuts, dict[str, float]] = {
            cuts: {} for cuts in set(walked) - {cuts[:-1] for cuts in walked}
        }
        rows, labels = found.scores.nonzero()
        scores = self.adjust(found.scores[rows, labels]).tolist()
        for row, label, score in zip(rows.tolist(), labels.tolist(), scores, strict=True):
            if score >= self._floor and score > 0:
                paths.setdefault(walked[row], {})[self.schema.labels[label]] = score
        return {cuts: dict(sorted(paths[cuts].items())) for cuts in sorted(paths)}

    def accept(self, scores: Mapping[MentionKey, float]) -> dict[MentionKey, float]:
        bars = self.thresholds
        passed = {m: score for m, score in scores.items() if score >= bars.get(m.label, numpy.inf)}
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
