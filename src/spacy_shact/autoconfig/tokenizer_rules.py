"""Choosing where a tokenizer must also cut, for the gold to start and end between tokens.

A corpus shows where a cut is needed, but not what a rule would do to other text. So each place
gets the narrowest rule of its kind, such as "at a slash between a letter and a digit", and no
such rule cuts a URL, an e-mail address, a number or an abbreviation. What is left gets a rule
for that one word.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import regex

from ..text.normalize import UNSPACED
from ..text.splits import Splits, cut_hashes, protected_offsets

# Signs that stand inside ordinary words, as in O'Neill, AT&T and COVID-19.
_JOINERS = "-.'’&/_@"
_OTHER_SIGNS = rf"(?![{_JOINERS}])[\p{{P}}\p{{S}}]"
_UNSPACED = f"[{UNSPACED}]"
_CASE_CHANGES = [(r"\d", r"\p{L}"), (r"\p{L}", r"\d"), (r"\p{Ll}", r"\p{Lu}")]
# A rule that would cut ordinary words needs gold in this many different tokens.
_MIN_TOKENS = 5
# Gold that needs this many of the other signs will need those that it has not met, too.
_MANY_SIGNS = 3
# A rule may add this many tokens to the corpus for each edge of gold that it frees.
_MAX_COST = 100


class Place(NamedTuple):
    token: str
    offset: int
    prefix: str = ""  # a hyphen that the token hangs on, with the character before that

    @property
    def pair(self) -> str:
        """The characters on either side."""
        return self.token[self.offset - 1 : self.offset + 1]


class Rule(NamedTuple):
    pattern: str
    cuts_words: bool  # whether it would cut some ordinary words, such as McCoy or and/or


@dataclass
class FittedSplits:
    patterns: list[str]
    word_hashes: list[str]
    examples: list[Place]  # one for each rule


def choose_splits(needs: Counter[Place], tokens: Counter[str]) -> FittedSplits:
    """needs: how often gold starts or ends at each place. tokens: all of the corpus's."""
    signs = {sign for place in needs for sign in regex.findall(_OTHER_SIGNS, place.pair)}
    by_rule: dict[Rule, list[Place]] = defaultdict(list)
    for place, _ in needs.most_common():
        if rule := _general_rule(place, all_signs=len(signs) >= _MANY_SIGNS):
            by_rule[rule].append(place)
    fit = FittedSplits([], [], [])
    for rule, places in by_rule.items():
        if rule.cuts_words and len({place.token for place in places}) < _MIN_TOKENS:
            continue
        splits = Splits([rule.pattern], keep_whole=True)
        cost = sum(n * len(_cuts(splits, token)) for token, n in tokens.items())
        if rule.pattern == _UNSPACED or cost <= _MAX_COST * sum(needs[place] for place in places):
            fit.patterns.append(rule.pattern)
            fit.examples.append(places[0])

    splits = Splits(fit.patterns, keep_whole=True)
    for place, n in needs.most_common():
        token, offset, prefix = place
        # One wrong offset must not cut a word that is mostly whole.
        is_safe = not place.pair.isalnum() or 2 * n >= tokens[token]
        if is_safe and offset not in _cuts(splits, token, prefix):
            fit.word_hashes += cut_hashes(token, offset)[:1]
            fit.examples.append(place)
    fit.word_hashes = sorted(set(fit.word_hashes))
    return fit


def separate_signs(tokens: Counter[str]) -> str:
    """RETURNS the signs that a tokenised corpus keeps apart, as GENIA does in `IL - 2`."""
    glued = Counter[str]()
    for token, n in tokens.items():
        if any(map(str.isalnum, token)):
            glued.update(dict.fromkeys(token, n))
    return "".join(sign for sign in "-/+()[]<>=" if tokens[sign] >= max(20 * glued[sign], 5))


def _cuts(splits: Splits, token: str, prefix: str = "") -> list[int]:
    text, start = prefix + token, len(prefix)
    return [cut - start for cut in next(splits.cuts(text, [(start, len(text))]))]


def _general_rule(place: Place, all_signs: bool) -> Rule | None:
    """RETURNS the rule that cuts here and at like places in other words, if any may."""
    (token, offset, prefix), pair = place, place.pair
    if len(prefix) + offset in protected_offsets(prefix + token, len(prefix), len(prefix + token)):
        return None
    if regex.search(_UNSPACED, pair):
        return Rule(_UNSPACED, cuts_words=False)
    if sign := regex.search(_OTHER_SIGNS, pair):
        escaped = regex.escape(sign[0]).replace("$", "x24")  # in a config, "$" starts a variable
        return Rule(_OTHER_SIGNS if all_signs else escaped, cuts_words=False)
    for i in (i for i in (offset - 1, offset) if token[i] in _JOINERS):
        before, after = _kind(token[i - 1 : i]), _kind(token[i + 1 : i + 2])
        left = f"(?<={before})" if before else r"(?<!\w)"
        right = f"(?={after})" if after else r"(?!\w)"
        if before or after:
            return Rule(left + regex.escape(token[i]) + right, cuts_words=bool(before and after))
    for before, after in _CASE_CHANGES:
        if regex.match(before + after, pair):
            return Rule(f"(?<={before})(?={after})", cuts_words=True)
    return None


def _kind(char: str) -> str | None:
    return r"\d" if char.isdecimal() else r"\p{L}" if char.isalpha() else None
