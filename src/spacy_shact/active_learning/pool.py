"""The texts that `suggest` chooses from: each distinct text that is not annotated yet."""

import heapq
import random
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from ..bulk.rows import Row
from .selection import fingerprint


@dataclass
class Pool:
    annotated: set[int] = field(default_factory=set)  # fingerprints
    passed_over: Counter[str] = field(default_factory=Counter)  # by reason
    bad_rows: list[Row] = field(default_factory=list)

    def draw(self, rows: Iterable[Row], sample: int | None) -> list[Row]:
        """RETURNS the rows to choose from, in order. Only a `sample` of them is held in memory."""
        if sample is None:
            return list(self._distinct(rows))
        generator = random.Random(len(self.annotated))  # so that each round has another sample
        n_rows, drawn = 0, list[tuple[float, int, Row]]()
        for n_rows, row in enumerate(self._distinct(rows), start=1):
            push = heapq.heappush if n_rows <= sample else heapq.heappushpop
            push(drawn, (generator.random(), n_rows, row))
        if n_rows > sample:
            self.passed_over["beyond the sample"] = n_rows - sample
        return [row for _, _, row in sorted(drawn, key=lambda entry: entry[1])]

    def describe_bad_rows(self) -> str:
        first = self.bad_rows[0]
        return f"{len(self.bad_rows):,} bad rows, such as {first.place}: {first.fault}"

    def _distinct(self, rows: Iterable[Row]) -> Iterator[Row]:
        seen = set()
        for row in rows:
            if row.fault is not None:
                self.bad_rows.append(row)
            elif not (text := row.text).strip():
                self.passed_over["empty"] += 1
            elif (key := fingerprint(text)) in self.annotated:
                self.passed_over["annotated already"] += 1
            elif key in seen:
                self.passed_over["duplicate"] += 1
            else:
                seen.add(key)
                yield row
