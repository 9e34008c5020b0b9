"""The gold's names and their ids, kept so that a saved pipeline holds neither as text.

A name is hashed whole: hashes of single words could be looked up in a dictionary. Its ids are
encrypted with that name, since an id such as "Ada_Lovelace" would give it away. Whoever guesses
a name can still test the guess, as the linker does.
"""

import json
import re
import zlib
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from hashlib import shake_256
from typing import NamedTuple

from ...text.names import content_words, name_key, stem, unordered_key
from .term_list import Term

_HASH_BYTES = 12
_DIGITS = re.compile(r"\d+")


class GoldName(NamedTuple):
    """What is kept of a name. The checksums tell it from others with the same stems."""

    label: str
    id: str  # empty where the annotators gave it none
    text_sum: int
    key_sum: int
    words_sum: int  # of its content words, in any order

    @classmethod
    def of(cls, term: Term) -> "GoldName":
        key = name_key(term.text)
        forms = term.text, key, unordered_key(content_words(key))
        return cls(term.label, term.id, *map(checksum, forms))


def hash_of(key: str) -> bytes:
    return shake_256(key.encode()).digest(_HASH_BYTES)


def checksum(text: str) -> int:
    return zlib.crc32(text.encode())


class HashedCounts:
    """A table from keys to counts of tuples, in which only a row's own key can read the row.

    Of a key's hash, the first bytes name the row, and the others encrypt it.
    """

    def __init__(self, rows: Iterable[tuple[bytes, bytes]] = ()) -> None:
        self.rows = dict(rows)

    def get(self, key: str) -> Counter[tuple]:
        if (row := self.rows.get(hash_of(key))) is None:
            return Counter()
        return Counter({tuple(item): n for item, n in json.loads(self._xor(key, row))})

    def add(self, key: str, item: tuple, n: int) -> None:
        """n: negative to take some away."""
        counts = self.get(key)
        counts[item] += n
        if kept := sorted((+counts).items()):
            self.rows[hash_of(key)] = self._xor(key, json.dumps(kept).encode())
        else:
            self.rows.pop(hash_of(key), None)

    @staticmethod
    def _xor(key: str, data: bytes) -> bytes:
        pad = shake_256(key.encode()).digest(_HASH_BYTES + len(data))[_HASH_BYTES:]
        return (int.from_bytes(data) ^ int.from_bytes(pad)).to_bytes(len(data))


class GoldNames:
    """Counts are of documents."""

    def __init__(self, rows: Iterable[tuple[bytes, bytes]] = ()) -> None:
        self.table = HashedCounts(rows)

    def __bool__(self) -> bool:
        return bool(self.table.rows)

    def add(self, names: Mapping[Term, int]) -> None:
        for term, n in names.items():
            self._add(_row_of(term.text), GoldName.of(term), n)

    def forget(self, text: str, label: str) -> None:
        for name, n in self.named(text).items():
            if name.label == label:
                self._add(_row_of(text), name, -n)

    @contextmanager
    def without(self, names: Mapping[Term, int]) -> Iterator[None]:
        self.add({term: -n for term, n in names.items()})
        try:
            yield
        finally:
            self.add(names)

    def _add(self, row: str, name: GoldName, n: int) -> None:
        self.table.add(row, name, n)
        if name.id:
            prefix, local = _split(name.id)
            self.table.add(f"id:{local}", (prefix, name.label), n)
            if "|" not in name.id and "+" not in name.id:  # those name several concepts
                self.table.add(f"shape:{_shape(local)}", (prefix,), n)

    def named(self, text: str) -> dict[GoldName, int]:
        """RETURNS the names with this one's key."""
        key_sum, alike = checksum(name_key(text)), self._names(_row_of(text))
        return {name: n for name, n in alike.items() if name.key_sum == key_sum}

    def lacks(self, text: str, label: str) -> bool:
        return all(name.label != label for name in self.named(text))

    def with_stems(self, stems: Iterable[str]) -> dict[GoldName, int]:
        return self._names(f"name:{unordered_key(stems)}")

    def _names(self, row: str) -> dict[GoldName, int]:
        return {GoldName(*name): n for name, n in self.table.get(row).items()}

    def labels_of(self, kb_id: str) -> Counter[str]:
        """RETURNS how often each label has this id."""
        prefix, local = _split(kb_id)
        uses = self.table.get(f"id:{local}")
        return Counter({label: n for (own, label), n in uses.items() if own == prefix})

    def respell(self, listed: str) -> str:
        """Write a term list's id as the gold does.

        A list may give several ids for one concept, with or without their source's prefix:
        "C567755|613097" where the gold has "OMIM:613097", or "MESH:D003924" for "D003924".
        """
        if not self or self.labels_of(listed):
            return listed
        choices = self._choices(listed)
        return max(choices, key=self._preference) if len(choices) > 1 else choices[0]

    def _choices(self, listed: str) -> list[str]:
        return [self._with_usual_prefix(part.strip()) for part in listed.split("|")]

    def _with_usual_prefix(self, kb_id: str) -> str:
        prefix, local = _split(kb_id)
        usual = [own for (own,) in self.table.get(f"shape:{_shape(local)}")]
        if len(usual) != 1:  # only this very id can show which source it is from
            usual = [own for own, _ in self.table.get(f"id:{local}") if not prefix]
        # Two prefixes are two sources, whose numbers may look alike.
        same = (own for own in usual if not own or prefix.casefold() in ("", own.casefold()))
        return next(same, prefix) + local

    def note_choice(self, listed: str, kb_id: str) -> None:
        """Count which kind of id the gold took, if the list gave it a choice."""
        choices = self._choices(listed)
        for choice in choices if len(choices) > 1 and kb_id in choices else ():
            self.table.add(f"choice:{_shape(choice)}", (choice == kb_id,), 1)

    def _preference(self, kb_id: str) -> tuple[int, float, int]:
        """RETURNS how often the gold has this id, prefers its kind, and has its kind."""
        prefix, local = _split(kb_id)
        was_taken = self.table.get(f"choice:{_shape(kb_id)}")
        return (
            self.labels_of(kb_id).total(),
            (was_taken[True,] + 1) / (was_taken.total() + 2),
            self.table.get(f"shape:{_shape(local)}")[prefix,],
        )


def _row_of(text: str) -> str:
    return f"name:{unordered_key(map(stem, content_words(name_key(text))))}"


def _split(kb_id: str) -> tuple[str, str]:
    """ "OMIM:613097" -> "OMIM:", "613097" """
    prefix, colon, local = kb_id.rpartition(":")
    return prefix + colon, local


def _shape(local: str) -> str:
    return _DIGITS.sub("0", local)
