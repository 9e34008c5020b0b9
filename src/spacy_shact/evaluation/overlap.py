"""Scores that give credit for a span with the wrong ends or label: those of SemEval 2013, task 9.1,
which nervaluate computes too."""

from collections import Counter
from collections.abc import Callable, Iterator
from typing import Any

from ..spans.discontinuous import MentionKey
from .analyzed_doc import AnalyzedDoc

Fits = Callable[[MentionKey, MentionKey], bool]
# When a result that overlaps a gold span is correct, and else what it counts as.
SCHEMES: dict[str, tuple[Fits, str]] = {
    "strict": (lambda found, gold: found == gold, "incorrect"),
    "exact": (lambda found, gold: found.cuts == gold.cuts, "incorrect"),
    "partial": (lambda found, gold: found.cuts == gold.cuts, "partial"),
    "type": (lambda found, gold: found.label == gold.label, "incorrect"),
}
OUTCOMES = ("correct", "incorrect", "partial", "missed", "spurious")


def measure_overlap(docs: list[AnalyzedDoc]) -> dict[str, dict[str, Any]]:
    """Of continuous spans."""
    counts = {name: Counter[str]() for name in SCHEMES}
    for doc in docs:
        assert doc.gold is not None
        gold = [mention for mention in doc.gold.mentions if mention.is_continuous]
        found = [m for m in doc.found.mentions if m.is_continuous and doc.gold.judges(m)]
        # The most alike first, so that among nested spans each finds its own.
        pairs = sorted(_overlapping(found, gold), key=_difference)
        for name, (fits, otherwise) in SCHEMES.items():
            outcomes = list(_pair_off(pairs, fits, otherwise))
            counts[name].update(outcomes)
            counts[name].update(
                missed=len(gold) - len(outcomes), spurious=len(found) - len(outcomes)
            )
    return {name: _scores(own) for name, own in counts.items()}


def _overlapping(
    found: list[MentionKey], gold: list[MentionKey]
) -> Iterator[tuple[MentionKey, MentionKey]]:
    unfinished: list[list[MentionKey]] = [[], []]  # of each side
    for mention, side in sorted([*((m, 0) for m in found), *((m, 1) for m in gold)]):
        others = unfinished[1 - side] = [m for m in unfinished[1 - side] if m.end > mention.start]
        yield from ((other, mention) if side else (mention, other) for other in others)
        unfinished[side].append(mention)


def _difference(pair: tuple[MentionKey, MentionKey]) -> tuple[int, bool]:
    found, gold = pair
    return abs(found.start - gold.start) + abs(found.end - gold.end), found.label != gold.label


def _pair_off(
    pairs: list[tuple[MentionKey, MentionKey]], fits: Fits, otherwise: str
) -> Iterator[str]:
    """Each span is used once, and correct pairs come first. Yield each pair's outcome."""
    used_found, used_gold = set(), set()
    for found, gold in sorted(pairs, key=lambda pair: not fits(*pair)):
        if found not in used_found and gold not in used_gold:
            used_found.add(found)
            used_gold.add(gold)
            yield "correct" if fits(found, gold) else otherwise


def _scores(counts: Counter[str]) -> dict[str, Any]:
    credit, total = counts["correct"] + counts["partial"] / 2, counts.total()
    n_found, n_gold = total - counts["missed"], total - counts["spurious"]
    shares = {
        "p": credit / max(n_found, 1),
        "r": credit / max(n_gold, 1),
        "f": 2 * credit / max(n_found + n_gold, 1),
    }
    return shares | {outcome: counts[outcome] for outcome in OUTCOMES}
