"""Keeping the dev set apart: a split that holds as a corpus grows, and copies of dev texts."""

import hashlib
import re
import unicodedata
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import accumulate

from spacy.tokens import Doc

from ..errors import ShactError

# A shorter text, such as "Thank you.", stands inside others by chance.
_COPIED_FROM = 40  # characters, without spaces


def text_key(text: str) -> str:
    """RETURNS the same for copies of a text, however they are spaced, tokenised or composed."""
    return "".join(unicodedata.normalize("NFC", text).split())


def split_position(key: str) -> float:
    """RETURNS a number in [0, 1) that is uniform over keys, and depends on this key alone."""
    digest = hashlib.sha256(key.encode(errors="surrogatepass")).digest()
    return int.from_bytes(digest[:6]) / 2**48


def assign_sides(keys: Iterable[str], dev_share: float, test_share: float = 0.0) -> dict[str, int]:
    """RETURNS for each key 0 (train), 1 (dev) or 2 (test).

    Dev is the low end of the positions and test the high end, so that neither depends on the
    other's share. In a corpus so small that a side would be empty, it takes the nearest key.
    """
    ranked = sorted(set(keys), key=split_position)
    positions = [*map(split_position, ranked)]
    least_dev, least_test = int(dev_share > 0), int(test_share > 0)
    if len(ranked) <= least_dev + least_test:
        raise ShactError(
            f"A split needs {least_dev + least_test + 1} different documents or groups, and the "
            f"corpus has only {len(ranked)}. Mark its documents, or put them in files of their own."
        )
    n_spare = len(ranked) - 1
    n_dev = min(max(bisect_right(positions, dev_share), least_dev), n_spare - least_test)
    n_test = len(ranked) - bisect_right(positions, 1 - test_share)
    n_test = min(max(n_test, least_test), n_spare - n_dev)
    sides = [1] * n_dev + [0] * (len(ranked) - n_dev - n_test) + [2] * n_test
    return dict(zip(ranked, sides, strict=True))


def split_train_dev(docs: Sequence[Doc], dev_share: float = 0.1) -> tuple[list[Doc], list[Doc]]:
    """Split as `convert --dev-output` does. Copies of a text stay together."""
    keys = [text_key(doc.text) for doc in docs]
    sides = assign_sides(keys, dev_share)
    train = [doc for doc, key in zip(docs, keys, strict=True) if not sides[key]]
    return train, [doc for doc, key in zip(docs, keys, strict=True) if sides[key]]


def small_dev_warning(dev: Sequence[Doc]) -> str | None:
    if len({text_key(doc.text) for doc in dev}) != 1:
        return None
    return (
        "The dev set is one document, so its scores say little about others. Hold out more with "
        "--dev-share, or give a dev set of your own."
    )


class HeldOut:
    """Finds dev texts in training texts: as copies, as passages of them, or around them."""

    def __init__(self, dev: Iterable[Doc]) -> None:
        texts = {doc.text for doc in dev}
        self._keys = set(map(text_key, texts))
        self._joined = " ".join(self._keys)
        self._openings = {opening for text in texts for _, opening in _openings(text)}
        self._by_opening: dict[str, list[str]] = defaultdict(list)
        for key in self._keys:
            self._by_opening[key[:_COPIED_FROM]].append(key)

    def covers(self, text: str) -> bool:
        """Whether the text is a dev text, or a passage of one."""
        key = text_key(text)
        return key in self._keys or (key[:_COPIED_FROM] in self._openings and key in self._joined)

    def passages(self, text: str) -> list[range]:
        """RETURNS where dev texts stand in `text_key(text)`."""
        key = text_key(text)
        return [
            range(start, start + len(dev_key))
            for start, opening in (_openings(text) if self._keys else ())
            for dev_key in self._by_opening.get(opening, ())
            if key.startswith(dev_key, start)
        ]


def _openings(text: str) -> Iterator[tuple[int, str]]:
    """Yield each place in `text_key(text)` where a word starts, and the characters from there."""
    words = re.findall(r"\w+|\S", unicodedata.normalize("NFC", text))
    key = "".join(words)
    for start in accumulate(map(len, words), initial=0):
        if start + _COPIED_FROM <= len(key):
            yield start, key[start : start + _COPIED_FROM]
