"""Choosing where a tokenizer must also cut, for the gold to start and end between tokens.

A rule names what stands on either side of a cut, such as a letter and then "+". Rules are
taken greedily: of those that add few tokens for the gold that they free, the one that frees
most.
"""

from collections import Counter
from dataclasses import dataclass, field
from functools import lru_cache

import regex

from ..text.normalize import UNSPACED

# A rule may add this many tokens for each edge of gold that it frees. One that adds more
# is taken only while the goal is missed.
_FAIR_COST = 100
_GOAL = 0.997  # above what we promise, since unseen text fares worse
_KINDS = {
    f"[{UNSPACED}]": "a character of a script without spaces",
    r"\p{Ll}": "a small letter",
    r"\p{Lu}": "a capital",
    r"\p{L}": "a letter",
    r"\d": "a digit",
    r"[\p{P}\p{S}]": "a sign",
}
_LETTERS = regex.compile(r"\p{L}+")
_MAX_LITERAL = 12


@dataclass(frozen=True, order=True)
class Rule:
    """Each side is a regular expression; an empty one stands for anything."""

    before: str
    after: str

    @property
    def pattern(self) -> str:
        return f"(?<={self.before})" * bool(self.before) + f"(?={self.after})" * bool(self.after)


@dataclass
class Sample:
    """What a corpus's tokens hold. A place is a token's text and an offset in it."""

    tokens: Counter[str] = field(default_factory=Counter)
    n_spans: int = 0
    # For each span that is out of reach, the places at which it needs a cut.
    blocked: list[set[tuple[str, int]]] = field(default_factory=list)


def choose_rules(sample: Sample) -> dict[Rule, tuple[str, int]]:
    """RETURNS the rules, best first, each with a place at which the gold needs it."""
    candidates = {r for span in sample.blocked for place in span for r in _rules_at(*place)}
    if not candidates:
        return {}
    places: dict[Rule, set[tuple[str, int]]] = {rule: set() for rule in sorted(candidates)}
    for token in sample.tokens:
        for offset in range(1, len(token)):
            for rule in _rules_at(token, offset):
                if rule in places:
                    places[rule].add((token, offset))
    # Rules that cut ordinary words apart would cost more than the spans that they free.
    ceiling = sample.tokens.total() / 10

    chosen: dict[Rule, tuple[str, int]] = {}
    blocked = sample.blocked
    while blocked:
        needs = Counter(place for span in blocked for place in span)
        is_short = len(blocked) > (1 - _GOAL) * sample.n_spans
        merits = {}
        for rule in {rule for place in needs for rule in _rules_at(*place)}:
            gain = sum(needs[place] for place in places[rule] & needs.keys())
            cost = sum(sample.tokens[token] for token, _ in places[rule])
            is_literal = rule.before.startswith(r"\b") or rule.after.endswith(r"\b")
            is_fair = cost <= _FAIR_COST * gain and (gain > 1 or not is_literal)
            if is_fair or (is_short and cost <= ceiling):
                # The broader a rule, the more it does for unseen text.
                breadth = (gain, cost, -len(rule.pattern)) if is_fair else (gain / cost,)
                merits[rule] = (is_fair, not is_literal, breadth, rule)
        if not merits:
            break
        best = max(merits, key=merits.__getitem__)
        cut = places.pop(best)
        chosen[best] = max(sorted(cut & needs.keys()), key=needs.__getitem__)
        blocked = [rest for span in blocked if (rest := span - cut)]
        for others in places.values():
            others -= cut
    return chosen


def separate_signs(tokens: Counter[str]) -> str:
    """RETURNS the signs that a tokenised corpus keeps apart, as GENIA does in `IL - 2`."""
    glued = Counter[str]()
    for token, n in tokens.items():
        if any(map(str.isalnum, token)):
            glued.update(dict.fromkeys(token, n))
    return "".join(sign for sign in "-/+()[]<>=" if tokens[sign] >= max(20 * glued[sign], 5))


def _rules_at(token: str, offset: int) -> list[Rule]:
    left, right = token[offset - 1], token[offset]
    rules = list(_rules_between(left, right))
    if left.isalpha() and right.isalpha() and len(token) < 4 * _MAX_LITERAL:
        head, tail = token[:offset], token[offset:]
        head, tail = _LETTERS.findall(head)[-1], _LETTERS.findall(tail)[0]
        if 1 < len(head) <= _MAX_LITERAL:
            rules.append(Rule(rf"\b{head}", r"\p{L}"))
        if 1 < len(tail) <= _MAX_LITERAL:
            rules.append(Rule(r"\p{L}", rf"{tail}\b"))
        rules.append(Rule(rf"\b{head}", rf"{tail}\b"))
    return rules


@lru_cache(maxsize=2**16)
def _rules_between(left: str, right: str) -> tuple[Rule, ...]:
    rules = [Rule(before, after) for before in _sides(left) for after in _sides(right)]
    # No general rule cuts an ordinary word or a number.
    return tuple(rule for rule in rules if not _cuts_words(rule))


@lru_cache(maxsize=2**12)
def _sides(char: str) -> list[str]:
    kinds = [kind for kind in _KINDS if regex.match(kind, char)]
    if not char.isalnum() and char.isprintable():
        # In a config, "$" would start a variable.
        kinds.append(r"\x24" if char == "$" else regex.escape(char))
    return [*kinds, ""]


@lru_cache(maxsize=2**12)
def _cuts_words(rule: Rule) -> bool:
    return any(regex.compile(rule.pattern).match(pair, 1) for pair in ("ab", "Ab", "AB", "12"))
