"""Working out how a column file is laid out: separator, header, and each column's role."""

import csv
import re
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from itertools import pairwise

from ..base import limits
from ..base.bio_tags import is_bare, is_chunks, is_number, is_tag, outside_alias
from ..base.input_file import BrokenFile
from ..base.options import Options
from .sentences import DOCUMENT_MARK

_SEPARATORS = ["\t", " ", ",", ";", "|"]
_BLANKS = " \t"
_SAMPLE_LINES = 500
_NUMBER = "[ _-]?(#|id|idx|index|no|nr|num|number)"
_TAG = "tag|label|ner|ne|entity|entities|iob|iob2|bio|layer"
_HEADINGS = {
    role: re.compile(pattern, re.IGNORECASE)
    for role, pattern in {
        "word": r"(word|token|form)s?([ _]?text)?",
        "text": r"texts?",
        "tag": rf"(.{{0,40}}[ _-])?({_TAG})s?([ _-].*|\d+)?",
        "syntax": r"([ux]?pos|chunk)s?([ _-]?tags?)?",
        "sentence": rf"sent(ence)?({_NUMBER})?",
        "document": rf"doc(ument)?({_NUMBER})?",
        "other": rf"(word|token|row)?{_NUMBER}|start|end|offset|dep(rel)?|head",
    }.items()
}
_INDEX = re.compile(r"\d+([-.]\d+)?")
_PART_OF_SPEECH = re.compile(
    r"NNP?S?|VB[DGNPZ]?|JJ[RS]?|RB[RS]?|PRP\$?|DT|IN|TO|CC|CD|MD|POS|W(DT|P|RB)|[.,:_-]|-X-"
    r"|NOUN|PROPN|VERB|AD[JPV]|DET|PRON|AUX|NUM|PUNCT|[CS]CONJ|PART"
)
_QUOTED = re.compile(r'"(?:[^"]|"")*+"')


@dataclass
class Layout:
    separator: str
    is_quoted: bool
    first_line: int  # index of the first line below the header
    width: int
    word: int
    tags: dict[int, Counter[str]]  # the tag columns, and their values
    aliases: dict[int, str]  # what a column has in the place of O
    bare: set[int]  # those without prefixes
    numbered: set[int]  # those with numbers for tags
    index: int | None  # a column that counts the words of each sentence
    sentence: int | None  # columns whose change starts a sentence or a document
    document: int | None


def split_row(line: str, separator: str, is_quoted: bool) -> list[str]:
    """RETURNS the cells without trailing empty ones: none at all for a blank row."""
    if separator == " " or (separator == "\t" and "\t" not in line.strip(" ")):
        cells = re.split(f"[{_BLANKS}]+", line.strip(_BLANKS))
    elif not is_quoted or '"' not in line:
        cells = line.split(separator)
    else:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    cells = [cell.strip(_BLANKS) for cell in cells]
    while cells and not cells[-1].strip():
        cells.pop()
    return cells


def find_layout(path: str, lines: list[str], options: Options) -> Layout:
    numbered = [
        (i, line)
        for i, line in enumerate(lines)
        if line.strip() and not line.lstrip().startswith("#") and not DOCUMENT_MARK.match(line)
    ]
    if not numbered:
        raise BrokenFile(f"{path}:1", "the file has no tokens. Check that it is the right file.")
    sample = [line for _, line in numbered[:_SAMPLE_LINES]]
    quoting = {s: _is_quoted([line for _, line in numbered if '"' in line], s) for s in _SEPARATORS}
    separators = _SEPARATORS if any("\t" in line for line in sample) else _SEPARATORS[1:]
    separator = max(separators, key=lambda option: _fit(sample, option, quoting[option]))
    is_quoted = quoting[separator]
    rows = [(i, cells) for i, line in numbered if (cells := split_row(line, separator, is_quoted))]
    first_line, headings = _find_header(rows, options)
    for i, cells in rows:
        if i < first_line - 1:
            options.log.skip("line above the header", f"{path}:{i + 1}", repr(" ".join(cells)[:40]))
    body = [cells for i, cells in rows if i >= first_line]
    place = f"{path}:{max(first_line, numbered[0][0] + 1)}"
    if not body:
        raise BrokenFile(place, "the file has a header but no tokens below it.")

    widths = Counter(map(len, body))
    width = len(headings) or max(widths, key=lambda n: (widths[n], n > 1, -n))
    if width > limits.COLUMNS:
        raise BrokenFile(place, f"{_NO_TAGS} A table has at most {limits.COLUMNS:,} columns.")
    table = [[cells[c] if c < len(cells) else "" for cells in body] for c in range(width)]
    roles = {
        role: [c for c, name in enumerate(headings) if pattern.fullmatch(name)]
        for role, pattern in _HEADINGS.items()
    }
    values = [Counter(column) for column in table]
    aliases = {c: alias for c in range(width) if (alias := outside_alias(values[c]))}
    for c, alias in aliases.items():
        values[c]["O"] = values[c].pop(alias)
    tagged = [c for c in range(width) if _count(values[c], is_tag) > len(body) / 2]
    counting = [c for c in range(width - 1) if _count(values[c], _INDEX.fullmatch) == len(body)]
    repeated = [c for c in range(width) if _holds_sentences(table[c])]
    if options.text_key:
        word = _column_index("--text-key", options.text_key, headings, width, place)
    else:
        constant = [c for c in range(width - 2) if len(body) > 3 and _mostly_repeats(table[c])]
        word = _choose_word(values, roles, {*tagged, *counting, *repeated, *constant}, place)

    if options.columns:
        tags = [
            _column_index("--columns", name, headings, width, place) for name in options.columns
        ]
    else:
        tags = _choose_tags(word, tagged, values, roles, bool(options.tag_names))
        if tags and all(is_chunks(values[c]) for c in tags):
            options.log.note("chunk column read, as there is no entity column", place)
    if not tags or word in tags:
        raise BrokenFile(place, _NO_TAGS)
    before = [c for c in counting if c < word]
    repeating = [c for c in before if any(a == b for a, b in pairwise(table[c]))]
    is_id = [
        c
        for c in repeating
        if not headings and all(map(str.isdigit, values[c]))
        and table[c] == sorted(table[c], key=lambda number: (len(number), number))
    ]  # fmt: skip
    has_blanks = any(b - a > 1 for (a, _), (b, _) in pairwise(rows) if a >= first_line)
    return Layout(
        separator=separator,
        is_quoted=is_quoted,
        first_line=first_line,
        width=width,
        word=word,
        tags={c: values[c] for c in tags},
        aliases={c: alias for c, alias in aliases.items() if c in tags},
        bare={c for c in tags if is_bare(values[c])},
        numbered={c for c in tags if _count(values[c], is_number) == len(body)},
        index=next((c for c in before if c not in repeating and values[c]["1"]), None),
        sentence=next(iter(roles["sentence"] + is_id + ([] if has_blanks else repeated)), None),
        document=next(iter(roles["document"]), None),
    )


_NO_TAGS = (
    "found no column of words with a column of tags such as B-PER, I-PER and O. Name the tag "
    "columns with --columns, or the file's format with --format."
)


def _is_quoted(lines: list[str], separator: str) -> bool:
    """In a tab file a quotation mark is a token, unless a spreadsheet wrote the whole file."""
    if separator != "\t":
        return True
    rows = [line.strip(" ").split("\t") for line in lines]
    cells = [cell for row in rows for cell in row if '"' in cell]
    return all(map(_QUOTED.fullmatch, cells)) and (
        any(re.search('[",]', cell[1:-1]) for cell in cells)
        or any(sum('"' in cell for cell in row) > 1 and is_tag(row[-1][1:-1]) for row in rows)
    )


def _fit(lines: list[str], separator: str, is_quoted: bool) -> tuple[int, bool, int]:
    """How many rows have one width, and a cell that is wholly a tag. In `Ada, B-PER` a space
    does as well by that count as the comma, which wins."""
    try:
        rows = [cells for line in lines if len(cells := split_row(line, separator, is_quoted)) > 1]
    except csv.Error:
        return 0, False, 0
    with_tags = Counter(len(cells) for cells in rows if any(map(is_tag, cells)))
    n_padded = sum(bool(re.search(rf"\S *{re.escape(separator)} ", line)) for line in lines)
    return (
        max(with_tags.values(), default=0),
        separator != " " and n_padded > len(lines) / 2,
        max(Counter(map(len, rows)).values(), default=0),
    )


def _find_header(rows: list[tuple[int, list[str]]], options: Options) -> tuple[int, list[str]]:
    """RETURNS the index of the line below the header and the headings, or 0 and none."""
    asked = {name.lower() for name in [*options.columns, options.text_key or ""]}
    for i, cells in rows[:10]:
        if any(map(is_tag, cells)):
            break
        roles = [r for cell in cells for r, name in _HEADINGS.items() if name.fullmatch(cell)]
        is_asked = any(cell.lower() in asked and cell and not cell.isdigit() for cell in cells)
        # A heading such as "label" could be a bare label, but then it would come again.
        is_over_tags = "tag" in roles and not any(row[-1] == cells[-1] for j, row in rows if j > i)
        if len(cells) > 1 and (
            len(roles) > 1 or {"word", "text"} & set(roles) or is_asked or is_over_tags
        ):
            return i + 1, cells
    return 0, []


def _mostly_repeats(column: list[str]) -> bool:
    return 2 * sum(b in (a, "") for a, b in pairwise(column)) >= len(column) > 1


def _holds_sentences(column: list[str]) -> bool:
    """Whether each row has its whole sentence, or only the first row of each does."""
    return any(" " in cell for cell in column[:50]) and _mostly_repeats(column)


def _choose_word(
    values: list[Counter[str]], roles: dict[str, list[int]], taken: set[int], place: str
) -> int:
    named = [*roles["word"], *roles["text"]]
    for role in ("tag", "syntax", "sentence", "document", "other"):
        taken.update(c for c in roles[role] if c not in named)
    total = values[0].total()
    free = [
        c
        for c, counts in enumerate(values)
        if c not in taken
        and counts[""] < total / 2
        # Words in capitals can be parts of speech, but hardly all of them.
        and (_count(counts, _PART_OF_SPEECH.fullmatch) < 0.9 * total or total < 3)
    ]
    word = next(iter([c for c in named if c not in taken] or roles["word"] or free), None)
    if word is None:
        raise BrokenFile(
            place,
            "found no column of words: each has tags, numbers, parts of speech or whole "
            "sentences. Add the words, or name their column with --text-key.",
        )
    return word


def _choose_tags(
    word: int,
    tagged: list[int],
    values: list[Counter[str]],
    roles: dict[str, list[int]],
    has_names: bool,
) -> list[int]:
    after = range(word + 1, len(values))
    headed = [c for c in roles["tag"] if c != word]
    tags = sorted(
        {c for c in tagged if c != word} | {c for c in headed if _count(values[c], is_tag)}
    )
    if not tags:
        tags = [c for c in after if values[c]["O"]][-1:] or [
            c for c in after[-1:] if _count(values[c], is_tag)
        ]
    if not tags:
        numbers = [c for c in headed or after if all(map(is_number, values[c]))]
        tags = [c for c in numbers if c not in roles["syntax"] and (headed or has_names)][-1:]
    entities = [c for c in tags if c not in roles["syntax"] and not is_chunks(values[c])]
    return entities or [c for c in tags if is_chunks(values[c])]


def _count(values: Counter[str], test: Callable[[str], object]) -> int:
    return sum(n for value, n in values.items() if test(value))


def _column_index(flag: str, name: str, headings: list[str], width: int, place: str) -> int:
    lower = [heading.lower() for heading in headings]
    if name.lower() in lower:
        return lower.index(name.lower())
    if name.isdecimal() and 1 <= int(name) <= width:
        return int(name) - 1
    choices = f"numbers from 1 to {width}" + (f", or {headings}" if headings else "")
    raise BrokenFile(place, f"{flag} names {name!r}, but the file's columns are {choices}.")
