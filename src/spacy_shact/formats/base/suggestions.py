"""The mark by which a model's suggestions are told from a person's work when they come back.

A mark is a digest of all that a file holds of one text, so any correction changes it:

    v2:3f9a12c4e1d0+7b20aa61    the mentions with their ids and attributes + the relations, if any

Marks of the first kind, such as 97b86a8578c8-5, have only the mentions' words and labels, and
how many ids, attributes and relations go with them. Files that have them are still read.
"""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterable, Sequence

from .document import Document
from .mention import Details, RawMention

MARK = "suggested"  # the field that holds it
ANY_SPANS = "*"  # stands for the mark of a suggestion that is known to be unchanged
_CURRENT = re.compile(r"v2:[0-9a-f]{12}(\+[0-9a-f]{8})?")
_FIRST_KIND = re.compile(r"([0-9a-f]{12})(?:-(\d{1,9}))?")
_BLANK = re.compile(r"[\s\ufeff]+")


def mark(text: str, mentions: Sequence[RawMention]) -> str:
    """What tools change by themselves does not count: order, blanks and the unit of offsets."""
    letters = _letters_before(text, (cut for m in mentions for part in m.fragments for cut in part))
    names: dict[Details, str] = {}
    for mention in mentions:
        # Where two fragments have only blanks between them, their cuts cancel.
        cuts = Counter(letters[cut] for part in mention.fragments for cut in part)
        if edges := sorted(cut for cut, n in cuts.items() if n % 2):
            names[mention.details] = json.dumps([edges, _bare(mention.label)])
    facts = {*names.values(), *(f"{names[d]} {field}" for d in names for field in _fields(d))}
    relations = {
        f"{name} {_bare(link.label)} {names[link.tail]}"
        for details, name in names.items()
        for link in details.links
        if link.tail in names
    }
    suffix = f"+{_digest(relations)[:8]}" if relations else ""
    return f"v2:{_digest(facts)}{suffix}"


def has_relations(given: str) -> bool:
    return bool(_CURRENT.fullmatch(given)) and "+" in given


def without_relations(given: str) -> str:
    """RETURNS what a mark becomes in a tool that holds only spans."""
    return re.sub(r"-\d+$", "-0", given.partition("+")[0])


def is_unchanged(document: Document) -> bool:
    """Whether it went out as a suggestion, and its mark shows no correction."""
    given = str(document.mark)
    if _CURRENT.fullmatch(given):
        return given == mark(document.text, document.mentions)
    if match := _FIRST_KIND.fullmatch(given):
        words = [(_bare(_words(document.text, m)), m.label.strip()) for m in document.mentions]
        return match[1] == _digest(words) and match[2] in (None, str(_n_details(document)))
    return given == ANY_SPANS


def is_corrected(document: Document) -> bool:
    """Whether it went out as a suggestion, and came back as something else."""
    is_mark = _CURRENT.fullmatch(str(document.mark)) or _FIRST_KIND.fullmatch(str(document.mark))
    return bool(is_mark) and not is_unchanged(document)


def is_untouched(document: Document) -> bool:
    """Whether it is a suggestion, with no sign that a person has seen it."""
    return not (document.is_confirmed or document.was_in_tool) and is_unchanged(document)


def may_hide_correction(document: Document) -> bool:
    """A mark of the first kind stays the same if one id, attribute or relation takes the place
    of another, or if a span moves to another occurrence of its words."""
    if not _FIRST_KIND.fullmatch(str(document.mark)):
        return False
    text = document.text
    marked = Counter(_words(text, mention) for mention in document.mentions)
    return _n_details(document) > 0 or any(
        len(re.findall(rf"(?<!\w){re.escape(words)}(?!\w)", text)) > n
        for words, n in marked.items()
    )


def _letters_before(text: str, offsets: Iterable[int]) -> dict[int, int]:
    """RETURNS how many characters that are not blank precede each offset."""
    counts, previous = {0: 0}, 0
    for offset in sorted(set(offsets)):
        counts[offset] = counts[previous] + len(_BLANK.sub("", text[previous:offset]))
        previous = offset
    return counts


def _fields(details: Details) -> list[str]:
    """RETURNS the id and the attributes as a reader takes them, so with no id such as NIL."""
    read = Details()
    read.set_id(details.kb_id)
    for name, value in details.attributes.items():
        read.set_field(name, value)
    values = [("", read.kb_id)] if read.kb_id else []
    return [
        f"{_bare(name)}={sorted(_bare(str(value)).split('|'))}"
        for name, value in [*values, *read.attributes.items()]
    ]


def _n_details(document: Document) -> int:
    details = (mention.details for mention in document.mentions)
    return sum(bool(d.kb_id) + len(d.attributes) + len(d.links) for d in details)


def _words(text: str, mention: RawMention) -> str:
    return "".join(text[start:end] for start, end in mention.fragments)


def _bare(text: str) -> str:
    return "".join(text.split())


def _digest(items: Iterable[str] | Iterable[tuple[str, str]]) -> str:
    return hashlib.sha256(json.dumps(sorted(items)).encode()).hexdigest()[:12]
