"""Tag sequences to spans: IOB1, IOB2, BILOU, BIOES, BMES and IO, all by one rule."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import lru_cache
from typing import Any

from .input_file import BrokenFile
from .mention import RawMention
from .skip_log import SkipLog

UNNAMED = "ENTITY"  # the label for a bare B or I
_OUTSIDE = frozenset({"O", "o"})
_BLANK = frozenset({"_", "-"})
_OTHER_OUTSIDE = re.compile("other|out|outside|none|null|nil|no[ _-]?(tag|entity)", re.IGNORECASE)
_PREFIXED = re.compile(r"([BIESLUM])[-_](\S.*)", re.IGNORECASE)
_SUFFIXED = re.compile(r"(\S+)[-_]([BIES])")
_SURELY_PREFIXED = re.compile("[BI]-[A-Z]{3,}")
_CHUNK = re.compile("NP|VP|PP|ADJP|ADVP|SBAR|PRT|CONJP|INTJ|LST|UCP|NC|VC|PC|AP")


@lru_cache(maxsize=4096)
def split_tag(tag: str) -> tuple[str, str] | None:
    """RETURNS the prefix and the label, or None for O and for a bare label."""
    if match := _PREFIXED.fullmatch(tag):
        return match[1].upper(), match[2]
    if match := _SUFFIXED.fullmatch(tag):
        return match[2], match[1]
    return (tag.upper(), UNNAMED) if tag in ("B", "I", "E", "S", "b", "i") else None


def is_tag(cell: str) -> bool:
    """Whether a cell is O or has a prefix. A bare label cannot be told from a word."""
    return cell in _OUTSIDE or split_tag(cell) is not None


def is_outside(cell: str) -> bool:
    return cell in _OUTSIDE or cell in _BLANK


def outside_alias(counts: Mapping[str, int]) -> str | None:
    """RETURNS a word such as OTHER, if it is the commonest value of a column that has no O."""
    commonest = max(counts, key=counts.__getitem__, default="")
    is_alias = _OTHER_OUTSIDE.fullmatch(commonest) and not _OUTSIDE & counts.keys()
    return commonest if is_alias else None


def tags_to_spans(tags: Sequence[str]) -> Iterator[tuple[int, int, str]]:
    """Yield (start, end, label). `B-ORG|B-LOC` stacks layers in one tag, outermost first.

    As in conlleval, an I that continues nothing starts a span. spaCy's iob_to_biluo()
    knows neither E and S nor bare labels, and is quadratic in the sentence's length.
    """
    opened: list[tuple[int, str | None, bool]] = []  # by layer: start, label, is closed
    for i, tag in enumerate([*tags, "O"]):
        stack = tag.split("|")
        opened += [(i, None, False)] * (len(stack) - len(opened))
        for layer, (start, current, is_closed) in enumerate(opened):
            part = stack[layer] if layer < len(stack) else "O"
            prefix, label = split_tag(part) or ("I", None if is_outside(part) else part)
            if label != current or is_closed or prefix in "BSU":
                if current is not None:
                    yield start, i, current
                start = i
            opened[layer] = start, label, prefix in "ELSU"
        del opened[len(stack) :]


def is_valid(tag: str) -> bool:
    return all(is_tag(part) or is_outside(part) for part in tag.split("|"))


def is_bare(counts: Mapping[str, int]) -> bool:
    """Whether a column has labels without prefixes. counts: how often it has each value."""
    inside = {tag: n for tag, n in counts.items() if tag and not is_outside(tag)}
    n_valid = sum(n for tag, n in inside.items() if is_valid(tag))
    # "B-cell" can be a bare label. "B-PER" cannot.
    return sum(inside.values()) > 2 * n_valid and not any(map(_SURELY_PREFIXED.fullmatch, inside))


def is_number(tag: object) -> bool:
    return isinstance(tag, int | float) or bool(re.fullmatch(r"-?\d{1,9}(\.0)?", str(tag), re.A))


def name_tag(number: Any, names: Sequence[str], where: str, place: str) -> str:
    """where: the key or column that has the number."""
    if not names:
        raise BrokenFile(
            place,
            f"the tags in {where} are numbers, and the file does not have their names. List "
            "them in order with --tag-names, such as O,B-PER,I-PER.",
        )
    if not (
        len(str(number)) < 12 and float(number).is_integer() and 0 <= float(number) < len(names)
    ):
        raise BrokenFile(
            place,
            f"the tag {number} in {where} has no name: the {len(names)} names count from 0. "
            "List all of them with --tag-names.",
        )
    return names[int(float(number))]


def tagged_mentions(tags: Sequence[str], place: str) -> list[RawMention]:
    """In words."""
    return [RawMention(label, ((start, end),), place) for start, end, label in tags_to_spans(tags)]


def not_a_tag(tag: str, where: str, place: str) -> BrokenFile:
    return BrokenFile(
        place,
        f"{tag!r:.60} in {where} is not a tag. Write O, or a prefix and a label such as B-PER, "
        "or choose other columns with --columns.",
    )


def skip_broken(errors: Sequence[BrokenFile], n_sentences: int, log: SkipLog) -> None:
    """A few broken sentences are slips. Over a tenth show that the file is not read as meant.

    errors: one for each sentence that is left out.
    """
    if 10 * len(errors) > n_sentences:
        raise errors[0]
    for error in errors:
        log.lose("sentence with a broken row or tag", error)


def is_chunks(counts: Mapping[str, int]) -> bool:
    labels = [(parts[1], n) for tag, n in counts.items() if (parts := split_tag(tag))]
    return sum(n if _CHUNK.fullmatch(label) else -n for label, n in labels) > 0
