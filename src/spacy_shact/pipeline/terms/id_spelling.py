"""Writing a term list's ids as the gold writes them."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping

_DIGITS = re.compile(r"\d+")


class IdSpelling:
    """A list may give several ids for one concept, with or without their source's prefix:
    "C567755|613097" where the gold has "OMIM:613097", or "MESH:D003924" for "D003924"."""

    def __init__(self, counts: Mapping[str, int]) -> None:
        """counts: of the gold's ids."""
        self._counts = counts
        self._spellings = defaultdict(list)
        self._prefixes: dict[str, Counter[str]] = defaultdict(Counter)  # by shape
        for kb_id in counts:
            if "|" not in kb_id and "+" not in kb_id:  # those name several concepts
                prefix, local = _split(kb_id)
                self._spellings[local].append(kb_id)
                self._prefixes[_shape(local)][prefix] += 1

    def __call__(self, listed: str) -> str:
        if not self._counts or listed in self._counts:
            return listed
        return max((self._respell(part.strip()) for part in listed.split("|")), key=self._use)

    def _respell(self, kb_id: str) -> str:
        prefix, local = _split(kb_id)
        usual = self._prefixes.get(_shape(local), ())
        if len(usual) != 1:
            return next((own for own in self._spellings.get(local, ()) if not prefix), kb_id)
        (theirs,) = usual
        # Two prefixes are two sources, whose numbers may look alike.
        is_same_source = not prefix or not theirs or prefix.casefold() == theirs.casefold()
        return theirs + local if is_same_source else kb_id

    def _use(self, kb_id: str) -> tuple[int, int]:
        prefix, local = _split(kb_id)
        return self._counts.get(kb_id, 0), self._prefixes.get(_shape(local), Counter())[prefix]


def _split(kb_id: str) -> tuple[str, str]:
    prefix, colon, local = kb_id.rpartition(":")
    return prefix + colon, local


def _shape(local: str) -> str:
    return _DIGITS.sub("0", local)
