"""A term list, and where its terms stand in a text."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from ...text.names import name_key


class Term(NamedTuple):
    text: str
    label: str = ""
    id: str = ""


@dataclass
class TermList:
    """Columns, sorted by key. Loading builds no index: bisection finds keys and their prefixes."""

    keys: list[str] = field(default_factory=list)
    texts: list[str] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)
    ids: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, terms: Iterable[Term]) -> "TermList":
        """Terms with one key keep their order."""
        rows = [(key, *term) for term in dict.fromkeys(terms) if (key := name_key(term[0]))]
        return cls(*map(list, zip(*sorted(rows, key=lambda row: row[0]), strict=True)))

    def __len__(self) -> int:
        return len(self.keys)

    def rows(self, key: str) -> range:
        first = bisect_left(self.keys, key)
        return range(first, bisect_right(self.keys, key, first))

    def find(self, word_keys: list[str]) -> Iterator[tuple[int, int, range]]:
        """Yield the start, the end and the rows of every match, nested ones too."""
        keys = self.keys
        for start, key in enumerate(word_keys):
            row, end = 0, start + 1
            while key and (row := bisect_left(keys, key, row)) < len(keys):
                if keys[row] == key:
                    yield start, end, range(row, bisect_right(keys, key, row))
                elif not keys[row].startswith(key + " "):
                    break
                while end < len(word_keys) and not word_keys[end]:
                    end += 1
                if end == len(word_keys):
                    break
                key, end = f"{key} {word_keys[end]}", end + 1
