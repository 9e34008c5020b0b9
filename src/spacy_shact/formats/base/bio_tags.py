"""Tag sequences to spans: IOB1, IOB2, BILOU, BIOES, BMES and IO, all by one rule."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property, lru_cache
from typing import TypeVar

from .input_file import BrokenFile
from .mention import RawMention
from .skip_log import SkipLog

T = TypeVar("T")
R = TypeVar("R")
NEARLY_ALL = 0.9  # of a column's cells, so that a few broken rows do not change what it holds
UNNAMED = "ENTITY"  # the label for a bare B or I
_OUTSIDE = frozenset({"O", "o"})
_NO_SPAN = _OUTSIDE | {"_", "-"}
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


def is_valid(tag: str) -> bool:
    return all(part in _NO_SPAN or split_tag(part) for part in tag.split("|"))


def is_number(cell: str) -> bool:
    return bool(re.fullmatch(r"-?\d{1,9}(\.0)?", cell, re.ASCII))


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
            prefix, label = split_tag(part) or ("I", None if part in _NO_SPAN else part)
            if label != current or is_closed or prefix in "BSU":
                if current is not None:
                    yield start, i, current
                start = i
            opened[layer] = start, label, prefix in "ELSU"
        del opened[len(stack) :]


class TagColumn:
    """The tags of one column, or of one field of records. Together they show what each means."""

    def __init__(self, cells: Iterable[str], name: str, tag_names: Sequence[str] = ()) -> None:
        """name: for messages. tag_names: what numbers stand for."""
        self.name, self.counts = name, Counter(cells)
        self.outside = _word_for_outside(self.counts)
        if self.outside != "O":
            self.counts["O"] = self.counts.pop(self.outside)
        outside = _word_for_outside(Counter(tag_names))
        self.tag_names = ["O" if name == outside else name for name in tag_names]

    def share(self, test: Callable[[str], object]) -> float:
        """RETURNS the share of the cells that pass the test."""
        return sum(n for cell, n in self.counts.items() if test(cell)) / (self.counts.total() or 1)

    @cached_property
    def has_numbers(self) -> bool:
        return self.share(is_number) > NEARLY_ALL

    @cached_property
    def has_bare_labels(self) -> bool:
        bare = self.share(lambda tag: tag and not is_valid(tag))
        prefixed = self.share(lambda tag: tag not in _NO_SPAN and is_valid(tag))
        # "B-cell" can be a bare label. "B-PER" cannot.
        return bare > prefixed and not self.share(_SURELY_PREFIXED.fullmatch)

    @property
    def has_chunks(self) -> bool:
        labels = [(parts[1], n) for tag, n in self.counts.items() if (parts := split_tag(tag))]
        return sum(n if _CHUNK.fullmatch(label) else -n for label, n in labels) > 0

    def mentions(self, cells: Sequence[str], places: Sequence[str]) -> list[RawMention]:
        """cells, places: of each word of one sentence. RETURNS its mentions, in words."""
        tags = list(map(self._tag, cells, places))
        return [RawMention(label, ((s, e),), places[s]) for s, e, label in tags_to_spans(tags)]

    def _tag(self, cell: str, place: str) -> str:
        if cell in ("O", self.outside):
            return "O"
        if self.has_numbers and is_number(cell):
            return self._named(int(float(cell)), place)
        if cell and not self.has_numbers and (self.has_bare_labels or is_valid(cell)):
            return cell
        raise BrokenFile(
            place,
            f"{cell!r:.60} in {self.name} is not a tag. Write O, or a prefix and a label such as "
            "B-PER, or choose other columns with --columns.",
        )

    def _named(self, number: int, place: str) -> str:
        if 0 <= number < len(self.tag_names):
            return self.tag_names[number]
        raise BrokenFile(
            place,
            f"the tag {number} in {self.name} has no name. List the names of all numbers from 0 "
            "with --tag-names, such as O,B-PER,I-PER.",
        )


def _word_for_outside(counts: Counter[str]) -> str:
    """RETURNS a word such as OTHER if it is the commonest and there is no O, or else O."""
    commonest = max(counts, key=counts.__getitem__, default="O")
    stands_for_o = _OTHER_OUTSIDE.fullmatch(commonest) and not _OUTSIDE & counts.keys()
    return commonest if stands_for_o else "O"


def read_each(sentences: Sequence[T], read: Callable[[T], R], log: SkipLog) -> list[R | None]:
    """RETURNS None for a broken sentence. A few of those are slips, but over a tenth show that
    the file is not read as it was meant."""
    results: list[R | None] = []
    errors = []
    for sentence in sentences:
        try:
            results.append(read(sentence))
        except BrokenFile as error:
            results.append(None)
            errors.append(error)
    if 10 * len(errors) > len(sentences):
        raise errors[0]
    for broken in errors:
        log.lose("sentence with a broken row or tag", broken)
    return results
