"""A term list, and where its terms stand in a text."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple

from ...text.names import name_key


class Term(NamedTuple):
    text: str
    label: str = ""
    id: str = ""


class TermList:
    """Columns, sorted by key. Loading builds no index: bisection finds keys and their prefixes.

    It is no dataclass, as spaCy would pass one to `initialize` as a dict.
    """

    def __init__(self, columns: Iterable[Iterable[str]] = ()) -> None:
        self.columns = list(map(list, columns)) or [[], [], [], []]
        self.keys, self.texts, self.labels, self.ids = self.columns

    @classmethod
    def of(cls, terms: Iterable[Term]) -> "TermList":
        """Terms with one key keep their order."""
        rows = [(key, *term) for term in dict.fromkeys(terms) if (key := name_key(term[0]))]
        return cls(zip(*sorted(rows, key=lambda row: row[0]), strict=True))

    def __len__(self) -> int:
        return len(self.keys)

    @cached_property
    def distinct_labels(self) -> set[str]:
        return set(self.labels)

    @cached_property
    def has_ids(self) -> bool:
        return any(self.ids)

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
