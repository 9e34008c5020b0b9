"""Offsets as tools count them, to and from offsets into a Python string.

Browsers count an emoji as two, doccano can count a letter with its accents as one, and BioC
counts bytes. A file that has moved between systems has other line ends, or a byte order mark,
that its offsets do not know of. So a file takes the way of counting that fits most of its spans,
and the tool's own way where several fit. What still does not fit is skipped, never moved.
"""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from functools import lru_cache
from itertools import product
from typing import NamedTuple

import numpy
import regex

from .document import Document, check_size
from .input_file import BrokenFile
from .mention import Extent, Fragments, RawMention
from .options import Options
from .skip_log import SkipLog

UNITS = {"chars": "", "utf16": "UTF-16 units", "graphemes": "graphemes", "bytes": "bytes"}
_CRLF_AS_ONE, _LF_AS_TWO = "CRLF as one character", "line ends as two characters"
_BOM = "a byte order mark"
_HAS_INK = re.compile(r"\S")
_UNSPACED = regex.compile(r"[\p{Han}\p{Hira}\p{Kana}\p{Hang}\p{Thai}\p{Laoo}\p{Khmr}\p{Mymr}ー]")


class Way(NamedTuple):
    unit: str
    line_ends: str = ""
    mark: str = ""

    def __str__(self) -> str:
        return " and ".join(filter(None, [UNITS[self.unit], self.line_ends, self.mark]))


class _Trial(NamedTuple):
    """One document's mentions under one way of counting."""

    n_misfits: int
    moved: list[Fragments]


def count_units(text: str, unit: str) -> numpy.ndarray:
    """RETURNS the offset in `unit` of each character and of the text's end, (n_chars + 1,)."""
    return _positions(text, Way(unit))


def resolve_offsets(
    documents: list[Document], options: Options, usual: str = "chars", *, is_sure: bool = True
) -> list[Document]:
    """Turn the mentions of one file's documents into characters, in place.

    usual: the tool's unit. is_sure: False if the file may just as well count characters.
    """
    first, is_sure = options.offsets or usual, is_sure or options.reads_only_texts
    units = [first] if options.offsets else list(dict.fromkeys([first, *UNITS]))
    ways = [
        Way(unit, line_ends, mark)
        for mark, line_ends, unit in product(["", _BOM], ["", _CRLF_AS_ONE, _LF_AS_TWO], units)
    ]
    trials = [_try_ways(document, ways, bool(options.offsets)) for document in documents]
    misfits: Counter[Way] = Counter()
    for trial in trials:
        misfits.update({way: tried.n_misfits for way, tried in trial.items()})
    ranked = sorted(ways, key=misfits.__getitem__)  # stable, so the usual way wins a tie
    for document, trial in zip(documents, trials, strict=True):
        if not trial:
            keep_fitting(document, options.log)
            continue
        # A file can mix ways, such as a script's spans and a person's. But one odd span is
        # no proof of that, unless it is quoted or another way fits the whole document.
        way = min(ranked, key=lambda way: trial[way].n_misfits)
        if trial[way].n_misfits and not _has_quotes(document.mentions):
            way = ranked[0]
        n_misfits, moved = trial[way]
        rivals = [  # the other units that fit just as well, and give other spans
            other.unit
            for other in ranked
            if other._replace(unit=way.unit) == way
            and (misfits[other], trial[other].n_misfits) == (misfits[way], n_misfits)
            and trial[other].moved != moved
        ]
        if rivals and not _has_quotes(document.mentions):
            _doubt(document, way, rivals, is_sure, options.log)
        elif moved != [mention.fragments for mention in document.mentions]:
            options.log.note(f"document whose offsets count {way}", document.place)
        keep_fitting(document, options.log, moved)
    return documents


def resolve_ends(documents: list[Document], options: Options) -> list[Document]:
    """Make the ends exclusive, in a file that no tool has signed."""
    is_open = not (options.ends or options.reads_only_texts)
    if options.ends == "inclusive" or (is_open and _has_inclusive_ends(documents, options.log)):
        for document in documents:
            document.mentions = [mention.with_last() for mention in document.mentions]
    return documents


def _has_inclusive_ends(documents: list[Document], log: SkipLog) -> bool:
    """Only quotes settle that. If whole words alone speak for it, the user must."""
    inclusive: list[RawMention] = []  # the spans that fit only this way
    exclusive: list[RawMention] = []
    for document in documents:
        check_size(document.text, document.mentions, document.place)
        for m in document.mentions:
            as_given = _fits(document.text, m.fragments, m.quote)
            if as_given != _fits(document.text, m.with_last().fragments, m.quote):
                (exclusive if as_given else inclusive).append(m)
    unquoted = [mention for mention in inclusive if mention.quote is None]
    if len(inclusive) - len(unquoted) > sum(mention.quote is not None for mention in exclusive):
        log.note("file whose quotes show that its ends are inclusive", documents[0].place)
        return True
    n_spans, n_short = sum(len(document.mentions) for document in documents), len(unquoted)
    has_empty_spans = n_short > 1 and any(m.start == m.end for m in inclusive)
    if n_short > len(exclusive) and (2 * n_short > n_spans or has_empty_spans):
        raise BrokenFile(
            documents[0].place,
            f"the ends look inclusive: {n_short:,} of {n_spans:,} spans stop one character "
            "short of a word's end. Pass --ends inclusive, or else --ends exclusive.",
        )
    return False


def _doubt(document: Document, way: Way, rivals: list[str], is_sure: bool, log: SkipLog) -> None:
    unit = UNITS[way.unit] or "characters"
    if not is_sure:
        raise BrokenFile(
            document.place,
            f"the text does not show which unit the offsets count, and {way.unit} gives other "
            f"spans than {rivals[0]}. Name the unit with --offsets. doccano counts utf16, and "
            "Python chars.",
        )
    log.note(
        f"document whose offsets are taken to count {unit}, though the text does not show it "
        "(--offsets sets the unit)",
        document.place,
    )


def _has_quotes(mentions: list[RawMention]) -> bool:
    return all(mention.quote is not None for mention in mentions)


def _try_ways(document: Document, ways: list[Way], is_given: bool) -> dict[Way, _Trial]:
    """ways: the usual one first. RETURNS {} if none can matter."""
    text, mentions = document.text, document.mentions
    check_size(text, mentions, document.place)
    is_plain = text.isascii() and "\r" not in text
    has_quotes = _has_quotes(mentions)
    if not mentions or (
        is_plain and (not has_quotes or all(_fits(text, m.fragments, m.quote) for m in mentions))
    ):
        return {}
    trials: dict[Way, _Trial] = {}
    by_positions: dict[bytes, _Trial] = {}
    for way in ways:
        if usual := trials.get(ways[0]):
            # Nothing in the text hints at these, so only quotes can show them.
            needs_quotes = (
                is_given or way.mark or way.line_ends == _LF_AS_TWO or way.unit == "bytes"
            )
            is_ruled_out = not usual.n_misfits if has_quotes else needs_quotes
            if is_ruled_out:
                trials[way] = _Trial(len(mentions), usual.moved)
                continue
        positions = _positions(text, way)
        if (key := positions.tobytes()) not in by_positions:
            moved = _move(mentions, positions)
            n_fits = sum(_fits(text, f, m.quote) for f, m in zip(moved, mentions, strict=True))
            by_positions[key] = _Trial(len(mentions) - n_fits, moved)
        trials[way] = by_positions[key]
    return trials


def _positions(text: str, way: Way) -> numpy.ndarray:
    codes = numpy.frombuffer(text.encode("utf-32-le", "surrogatepass"), dtype="<u4")
    widths = numpy.ones(len(codes), dtype=int)
    if way.unit == "utf16":
        widths += codes > 0xFFFF
    elif way.unit == "bytes":
        widths += numpy.searchsorted([0x80, 0x800, 0x10000], codes, side="right")
    elif way.unit == "graphemes":
        widths[:] = 0
        widths[_grapheme_ends(text)] = 1
    is_cr, is_lf = codes == ord("\r"), codes == ord("\n")
    if way.line_ends == _CRLF_AS_ONE:
        widths[:-1][is_cr[:-1] & is_lf[1:]] = 0
    elif way.line_ends == _LF_AS_TWO:
        widths += is_lf & ~numpy.roll(is_cr, 1)
    return numpy.concatenate([[bool(way.mark)], widths]).cumsum()


@lru_cache(maxsize=1)
def _grapheme_ends(text: str) -> list[int]:
    # \X alone is quadratic in a run of flags, as it looks back to pair their halves.
    return [match.end() - 1 for match in regex.finditer(r"\p{RI}{2}(?=\p{RI})|\X", text)]


def _move(mentions: list[RawMention], positions: numpy.ndarray) -> list[Fragments]:
    """An offset that is no character's, such as half way through an emoji, becomes -1."""
    last = int(positions[-1])
    given = [min(max(i, -1), last + 1) for m in mentions for part in m.fragments for i in part]
    found = positions.searchsorted(given).clip(max=len(positions) - 1)
    edges = iter(numpy.where(positions[found] == given, found, -1).tolist())
    return [tuple((next(edges), next(edges)) for _ in m.fragments) for m in mentions]


def _fits(text: str, fragments: Fragments, quote: str | None) -> bool:
    """Without a quote, the only evidence is whether the span looks like whole words."""
    if not all(0 <= start < end <= len(text) for start, end in fragments):
        return False
    if quote is not None:
        return matches_quote(text, fragments, quote)
    return not any(
        _is_odd_edge(text[start]) or _is_odd_edge(text[end - 1]) or _is_in_word(text, edge)
        for start, end in fragments
        for edge in (start, end)
    )


def matches_quote(text: str, fragments: Fragments, quote: str) -> bool:
    """Tools write line breaks and fragments in their own ways, so space does not count."""
    readings = {"".join(text[start:end] for start, end in fragments)}
    quotes = {quote, quote.replace("\\n", "").replace("\\r", "")}
    if len(fragments) > 1:
        readings.add("".join(text[start:end] for start, end in sorted(fragments)))
        readings.add(text[min(fragments)[0] : max(fragments)[1]])
        quotes.add(quote.replace("...", ""))
    return bool(_bare(readings) & _bare(quotes))


def n_matching_quotes(mentions: Iterable[RawMention], text: str) -> int:
    return sum(matches_quote(text, m.fragments, m.quote) for m in mentions if m.quote)


def _bare(texts: Iterable[str]) -> set[str]:
    # NCBI Disease quotes a quotation mark as a space.
    return {"".join(text.replace('"', "").split()) for text in texts}


def _is_odd_edge(char: str) -> bool:
    return char.isspace() or char in ",;:!?。，、；：！？" or unicodedata.category(char) == "So"


def _is_in_word(text: str, i: int) -> bool:
    if not 0 < i < len(text):
        return False
    pair = text[i - 1 : i + 1]
    is_joined = unicodedata.category(pair[1]) in ("Mn", "Mc", "Me") or "\u200d" in pair
    after_mark = unicodedata.category(pair[0]) in ("Mn", "Mc") and pair[0] != "\ufe0f"
    is_letters = pair[1].isalnum() and (pair[0].isalnum() or after_mark)
    return is_joined or (is_letters and not _UNSPACED.search(pair))


def keep_fitting(document: Document, log: SkipLog, moved: list[Fragments] | None = None) -> None:
    """Keep the mentions that lie in the text and match their quote, without outer spaces.

    moved: their fragments in characters, if they have them in another unit.
    """
    text, mentions, kept = document.text, document.mentions, []
    for i, mention in enumerate(mentions):
        fragments = moved[i] if moved else mention.fragments
        if not all(0 <= start <= end <= len(text) for start, end in fragments):
            log.lose("span outside the text", mention.place, _as_given(mention))
        elif mention.quote is not None and not matches_quote(text, fragments, mention.quote):
            found = " ".join(text[start:end] for start, end in fragments)
            detail = f"{mention.quote[:40]!r}, but the text has {found[:40]!r}"
            log.lose("span that does not match its quoted text", mention.place, detail)
        elif not (trimmed := trim(text, fragments)):
            log.lose("empty span", mention.place, _as_given(mention))
        else:
            kept.append(RawMention(mention.label, trimmed, mention.place, None, mention.details))
            if len(fragments) == 1 and trimmed != fragments:
                log.note("span trimmed of spaces", mention.place, kept[-1].describe(text))
    document.mentions = kept
    document.has_lost_all |= bool(mentions) and not kept


def _as_given(mention: RawMention) -> str:
    return f"{mention.label} " + ";".join(f"{start}-{end}" for start, end in mention.fragments[:5])


def trim(text: str, fragments: Iterable[Extent]) -> Fragments:
    """Sort and trim fragments, and join those with only whitespace between them."""
    trimmed: list[Extent] = []
    for start, end in sorted(fragments):
        found = text[start:end]
        start, end = end - len(found.lstrip()), start + len(found.rstrip())
        if start >= end:
            continue
        if trimmed and not _HAS_INK.search(text, trimmed[-1][1], max(start, trimmed[-1][1])):
            trimmed[-1] = (trimmed[-1][0], max(end, trimmed[-1][1]))
        else:
            trimmed.append((start, end))
    return tuple(trimmed)
