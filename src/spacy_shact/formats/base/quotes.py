"""Spans that are given by their words alone, as a language model gives them."""

from collections import defaultdict
from dataclasses import replace

import regex

from ...text.name_search import Parts, fold, is_word
from ...text.normalize import UNSPACED
from .document import Document, check_size
from .mention import Extent, RawMention
from .skip_log import SkipLog

NOT_IN_TEXT = "quote that is not in the text"
_UNSPACED = regex.compile(f"[{UNSPACED}]")


def place_quotes(document: Document, log: SkipLog) -> None:
    """Give each mention without fragments every place where its quote stands, on whole words.

    A place inside a longer span counts only if the quote has no other: "York" is not meant in "New
    York", unless that is all there is.
    """
    check_size(document.text, document.mentions, document.place)
    listed: dict[str, list[RawMention]] = defaultdict(list)  # by the quote
    for mention in document.mentions:
        if not mention.fragments:
            listed[" ".join(str(mention.quote).split())].append(mention)
    if not listed:
        return
    placed = [mention for mention in document.mentions if mention.fragments]
    places = _find(Parts(document.text), list(listed))
    taken = bytearray(len(document.text))
    for mention in placed:
        _take(taken, mention.start, mention.end)
    seen = set(placed)
    for quote in sorted(listed, key=len, reverse=True):
        free = [place for place in places[quote] if 0 in taken[slice(*place)]]
        for mention, (start, end) in _assign(listed[quote], free or places[quote], log):
            new = RawMention(mention.label, ((start, end),), mention.place, None, mention.details)
            if new not in seen:
                seen.add(new)
                placed.append(replace(new, quote=document.text[start:end]))
                _take(taken, start, end)
    document.has_lost_all |= not placed
    document.mentions = placed


def _take(taken: bytearray, start: int, end: int) -> None:
    taken[start:end] = b"\1" * len(taken[start:end])


def _find(parts: Parts, quotes: list[str]) -> dict[str, list[Extent]]:
    """RETURNS each quote's places: those that are written as it is, or else all."""
    written = {quote: Parts(quote).texts for quote in quotes}
    keys = {quote: "".join(map(fold, own)) for quote, own in written.items()}
    found = defaultdict(list)
    for key, first, last in parts.find(filter(None, keys.values()), skips_marks=False):
        if not (_is_inside_word(parts, first) or _is_inside_word(parts, last)):
            found[key].append((first, last))
    places = {}
    for quote, key in keys.items():
        alike = [(a, b) for a, b in found[key] if _is_alike(written[quote], parts.texts[a:b])]
        places[quote] = [parts.chars(*place) for place in alike or found[key]]
    return places


def _is_inside_word(parts: Parts, i: int) -> bool:
    """As between the letters and the digit of "IL2"."""
    pair = parts.texts[i - 1 : i + 1]
    return parts.is_glued(i) and all(map(is_word, pair)) and not _UNSPACED.search("".join(pair))


def _is_alike(quote: list[str], text: list[str]) -> bool:
    """The text may have more capitals, as a heading does. With fewer, "US" would be "us"."""
    if len(quote) > 1:
        return True
    pairs = zip(quote[0], text[0], strict=False)
    return len(text) == 1 and all(theirs.isupper() for ours, theirs in pairs if ours.isupper())


def _assign(
    listed: list[RawMention], places: list[Extent], log: SkipLog
) -> list[tuple[RawMention, Extent]]:
    """listed: those with one quote."""
    first, by_label = listed[0], {mention.label: mention for mention in reversed(listed)}
    if len(listed) == len(places):
        return list(zip(listed, places, strict=True))
    if not places or (len(by_label) > 1 and len(places) > 1):
        reason = "quote with several labels, and nothing to say which place has which"
        for mention in listed:
            log.lose(reason if places else NOT_IN_TEXT, mention.place, f"{first.quote!r:.60}")
        return []
    # Relations stay with the first place.
    further = [replace(first, details=replace(first.details, links=[])) for _ in places[1:]]
    return [*((x, places[0]) for x in by_label.values()), *zip(further, places[1:], strict=True)]
