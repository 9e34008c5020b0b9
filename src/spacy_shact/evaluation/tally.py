"""Counting what is right, false and missed, by document, for each row of a table of scores."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import numpy
from spacy.scorer import PRFScore

from ..spans.annotation import Annotation
from ..spans.discontinuous import MentionKey
from ..spans.matching import Match, match_attributes, match_ids, match_mentions, match_relations
from .error_causes import ATTRIBUTES, IDS, RELATIONS, SPANS, topic_of
from .intervals import f_interval

ALL = "all_mentions"
RIGHT = 0  # the columns of counts: right, false, missed
RowKey = tuple[str, str | None]  # a table, and a label in it or None for its total
Counted = tuple[RowKey, int, MentionKey]  # with a column, and the mention that it is about


def count_matches(found: Annotation, gold: Annotation) -> Iterator[Counted]:
    """Yield each item of the match once for every row that it counts in."""
    for column, mention in _columns(match_mentions(found.mentions, gold)):
        yield (ALL, None), column, mention
        yield (topic_of(mention), None), column, mention
        if mention.is_continuous:
            yield (SPANS, mention.label), column, mention
    for column, (mention, _) in _columns(match_ids(found, gold)):
        yield (IDS, None), column, mention
    for column, (mention, name, _) in _columns(match_attributes(found, gold)):
        yield from (((ATTRIBUTES, row), column, mention) for row in (None, name))
    for column, (head, _, label) in _columns(match_relations(found, gold)):
        yield from (((RELATIONS, row), column, head) for row in (None, label))


def _columns(match: Match) -> Iterable[tuple[int, Any]]:
    sides = match.right, match.false, match.missed
    return ((column, item) for column, side in enumerate(sides) for item in side)


class Tally:
    def __init__(self, n_columns: int = 3) -> None:
        # By row and then by document, where the counts are not all zero.
        self.rows: dict[RowKey, dict[int, numpy.ndarray]] = defaultdict(
            lambda: defaultdict(lambda: numpy.zeros(n_columns, int))
        )
        self._n_columns = n_columns

    def counts(self, row: RowKey) -> numpy.ndarray:
        """RETURNS (n_docs, n_columns), for the documents that have any."""
        return numpy.array(list(self.rows.get(row, {}).values()), int).reshape(-1, self._n_columns)

    def names(self, table: str) -> list[str]:
        return sorted(name for other, name in self.rows if other == table and name is not None)


def prf(right: int, false: int, missed: int) -> dict[str, float]:
    return PRFScore(tp=right, fp=false, fn=missed).to_dict()


def row_scores(counts: numpy.ndarray) -> dict[str, Any]:
    """counts (n_docs, 3). RETURNS a row of the JSON."""
    right, false, missed = counts.sum(axis=0).tolist()
    interval = f_interval(counts[counts.any(axis=1)])
    return {**prf(right, false, missed), "gold": right + missed, "interval": interval}
