"""Splitting a corpus, so that no text and no group of documents is on two sides."""

import math
import random
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, get_args

from spacy.tokens import Doc

from ..errors import ShactError, check_choice
from ..flags import flag
from ..formats.base.skip_log import SkipLog
from ..training.dev_split import assign_sides, text_key

SplitBy = Literal["hash", "order"]
SPLITTING = "Splitting"


@dataclass(kw_only=True)
class SplitOptions:
    """The flags that shape a dev set."""

    dev_share: float = flag(0.1, "The share of documents for the dev set", panel=SPLITTING)
    group: str | None = flag(
        None, "A regex: documents whose ids match alike stay on one side", panel=SPLITTING
    )
    split_by: SplitBy = flag(
        "hash",
        "hash keeps a text's side when the corpus grows; order gives exact shares",
        panel=SPLITTING,
    )

    def split(self, *, has_dev: bool = True, test_share: float | None = None) -> "Split":
        check_choice("--split-by", self.split_by, get_args(SplitBy))
        for name, share in [("--dev-share", self.dev_share), ("--test-share", test_share)]:
            if share is not None and not 0 < share < 1:
                raise ShactError(f"{name} is {share}. Use a share between 0 and 1, such as 0.1.")
        dev_share = self.dev_share if has_dev else 0.0
        return Split(dev_share, test_share or 0.0, self.group, self.split_by)


@dataclass(frozen=True)
class Split:
    """Its sides are 0 (train), 1 (dev) and 2 (test). One that is not wanted has no share."""

    dev_share: float = 0.0
    test_share: float = 0.0
    group: str | None = None
    by: SplitBy = "hash"

    def __post_init__(self) -> None:
        if self.dev_share + self.test_share >= 1:
            raise ShactError("--dev-share and --test-share leave nothing to train on. Lower them.")
        if self.group is not None and not self.shares:
            raise ShactError("--group shapes a split. Add --dev-output or --test-output.")

    @property
    def shares(self) -> dict[int, float]:
        return {side: x for side, x in [(1, self.dev_share), (2, self.test_share)] if x}

    def apply(
        self, docs: list[Doc], earlier: Mapping[int, Sequence[Doc]], log: SkipLog
    ) -> dict[int, list[Doc]]:
        """earlier: the sides of this split before the corpus grew. Their texts stay there."""
        if not self.shares:
            return {0: docs}
        texts = [text_key(doc.text) for doc in docs]
        units = texts if self.group is None else group_names(docs, self.group, log)
        sides = assign_sides(units, self.dev_share, self.test_share)
        if self.by == "order":
            sides = self._in_order(units)
        elif earlier.keys() - {0}:
            sides = _as_before(sides, zip(texts, units, strict=True), earlier)

        last_side: dict[str, int] = {}
        for text, unit in zip(texts, units, strict=True):
            last_side[text] = max(last_side.get(text, 0), sides[unit])
        parts: dict[int, list[Doc]] = {side: [] for side in [0, *self.shares]}
        for doc, text, unit in zip(docs, texts, units, strict=True):
            if sides[unit] == last_side[text]:
                parts[sides[unit]].append(doc)
            else:
                log.skip("copy of a text that is held out with another group", doc.user_data["id"])
        if not all(parts.values()):
            raise ShactError("With this --group, one side has only copies of the texts of another.")
        return parts

    def _in_order(self, given: list[str]) -> dict[str, int]:
        """Groups are dealt by name, the last side first: of ten, the tenth and then the ninth.
        Single texts are drawn by their place in the corpus."""
        units = sorted(set(given)) if self.group else list(dict.fromkeys(given))
        sides, generator = dict.fromkeys(units, 0), random.Random(0)
        waiting = sorted(self.shares, reverse=bool(self.group))
        while waiting:
            side, free = waiting.pop(0), [unit for unit in units if not sides[unit]]
            n_spare = len(free) - len(waiting) - 1  # training and each later side need one
            n = min(max(round(self.shares[side] * len(units)), 1), n_spare)
            if self.group:  # the last of each of n equal stretches
                chosen = [math.ceil(i * len(free) / n) - 1 for i in range(1, n + 1)]
            else:
                chosen = generator.sample(range(len(free)), n)
            sides.update((free[i], side) for i in chosen)
        return sides


def _as_before(
    sides: dict[str, int], units: Iterable[tuple[str, str]], earlier: Mapping[int, Sequence[Doc]]
) -> dict[str, int]:
    """units: each text with its unit, which takes the last side that any of its texts was on."""
    was = {text_key(doc.text): side for side in sorted(earlier) for doc in earlier[side]}
    known = sorted((was[text], unit) for text, unit in units if text in was)
    kept = sides | {unit: side for side, unit in known}
    leaves_a_side_empty = set(kept.values()) != set(sides.values())
    return sides if leaves_a_side_empty else kept


def group_names(docs: Sequence[Doc], pattern: str, log: SkipLog) -> list[str]:
    ids = [str(doc.user_data.get("id", "")) for doc in docs]
    try:
        matches = [re.search(pattern, id) for id in ids]
    except re.error as error:
        raise ShactError(f"--group {pattern!r} is not a regular expression: {error}.") from None
    if not any(matches):
        raise ShactError(f"--group {pattern!r} matches no id. The first is {ids[0]!r:.80}.")
    names = []
    for id, match in zip(ids, matches, strict=True):
        if match is None:
            log.note("id that --group does not match, which is a group of its own", id)
        names.append("\0".join((match.groups("") or [match[0]]) if match else [id, "unmatched"]))
    return names
