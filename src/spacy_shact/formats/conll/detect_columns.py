"""Which column of a table with a word on each row holds what."""

import re
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from ..base.bio_tags import NEARLY_ALL, TagColumn, is_tag
from ..base.input_file import BrokenFile
from ..base.options import Options
from ..base.table import MAX_COLUMNS, TableRow, find_column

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
_NO_TAGS = (
    "found no column of words with a column of tags such as B-PER, I-PER and O. Name the tag "
    "columns with --columns, or the file's format with --format."
)


class Column(TagColumn):
    """Any column of the table, since each may turn out to hold tags."""

    def __init__(self, index: int, heading: str, rows: list[TableRow], options: Options) -> None:
        self.index, self.heading, self.roles = index, heading, _roles(heading)
        self.cells = [row.cell(index) for row in rows]
        super().__init__(self.cells, f"column {index + 1}", options.tag_names)

    @cached_property
    def mostly_repeats(self) -> bool:
        """Whether a cell is mostly empty or the same as the one above, as a sentence's id is."""
        return 2 * sum(b in (a, "") for a, b in pairwise(self.cells)) >= len(self.cells) > 1

    @property
    def has_sentences(self) -> bool:
        """Whether each row has its whole sentence, or only the first row of each does."""
        return any(" " in cell for cell in self.cells[:50]) and self.mostly_repeats


@dataclass
class TokenColumns:
    header_line: int  # 0 if there is no header
    width: int
    word: int
    tags: list[Column]
    index: int | None  # a column that counts the words of each sentence
    sentence: int | None  # columns whose change starts a sentence or a document
    document: int | None

    def fits(self, row: TableRow) -> bool:
        """Whether the row has a word and all its tags, and no cell too many."""
        return max(self.word, *(tag.index for tag in self.tags)) < len(row.cells) <= self.width


def detect_columns(rows: list[TableRow], path: str, options: Options) -> TokenColumns:
    """rows: without blank ones, comments and document marks."""
    if not rows:
        raise BrokenFile(f"{path}:1", "the file has no tokens. Check that it is the right file.")
    header = _find_header(rows, options)
    header_line, headings = (header.line, header.cells) if header else (0, [])
    for row in rows[:10]:
        if row.line < header_line:
            options.log.skip("line above the header", f"{path}:{row.line}", repr(row.text[:40]))
    body = [row for row in rows if row.line > header_line]
    place = f"{path}:{header_line or rows[0].line}"
    if not body:
        raise BrokenFile(place, "the file has a header but no tokens below it.")
    widths = Counter(len(row.cells) for row in body)
    width = len(headings) or max(widths, key=lambda n: (widths[n], n > 1, -n))
    if width > MAX_COLUMNS:
        raise BrokenFile(place, f"{_NO_TAGS} A table has at most {MAX_COLUMNS:,} columns.")
    columns = [Column(c, header.cell(c) if header else "", body, options) for c in range(width)]

    def named(flag: str, name: str) -> Column:
        return columns[find_column(flag, name, headings, width, place)]

    counting = [c for c in columns[:-1] if c.share(_INDEX.fullmatch) > NEARLY_ALL]
    if options.text_key:
        word = named("--text-key", options.text_key)
    else:
        word = _choose_word(columns, counting, place)
    tags = [named("--columns", name) for name in options.columns]
    if not tags:
        tags = _choose_tags(columns, word)
        if tags and all(c.has_chunks for c in tags):
            options.log.note("chunk column read, as there is no entity column", place)
    if not tags or word in tags:
        raise BrokenFile(place, _NO_TAGS)

    # Numbers before the word count either the words or, where they repeat, the sentences.
    counting = [c for c in counting if c.index < word.index]
    repeating = [c for c in counting if any(a == b for a, b in pairwise(c.cells))]
    word_numbers = [c for c in counting if c not in repeating and c.counts["1"]]
    sentence_ids = [c for c in columns if "sentence" in c.roles]
    sentence_ids += [c for c in repeating if not header and _counts_up(c.cells)]
    if all(below.line == row.line + 1 for row, below in pairwise(body)):  # no blank lines
        sentence_ids += [c for c in columns if c.has_sentences]
    document_ids = [c for c in columns if "document" in c.roles]
    index, sentence, document = (
        found[0].index if found else None for found in (word_numbers, sentence_ids, document_ids)
    )
    for c in columns:
        is_read = c in tags or c.index in (word.index, index, sentence, document)
        is_declined = options.columns and c.share(is_tag) > 0.5
        if not (is_read or is_declined) and c.counts.keys() - {"", "_", "-"}:
            options.log.not_read("column", [c.heading or c.index + 1], path)
    return TokenColumns(header_line, width, word.index, tags, index, sentence, document)


def _roles(heading: str) -> set[str]:
    return {role for role, pattern in _HEADINGS.items() if pattern.fullmatch(heading)}


def _find_header(rows: list[TableRow], options: Options) -> TableRow | None:
    """It stands above the first tag, and may have a title above it."""
    asked = {name.lower() for name in [*options.columns, options.text_key or ""]}
    for i, row in enumerate(rows[:10]):
        if any(map(is_tag, row.cells)):
            break
        roles = [role for cell in row.cells for role in _roles(cell)]
        is_asked = any(cell.lower() in asked and cell and not cell.isdigit() for cell in row.cells)
        # A heading such as "label" could be a bare label, but then it would come again.
        is_over_tags = "tag" in roles and all(r.cells[-1] != row.cells[-1] for r in rows[i + 1 :])
        names_words = "word" in roles or "text" in roles
        if len(row.cells) > 1 and (len(roles) > 1 or names_words or is_asked or is_over_tags):
            return row
    return None


def _counts_up(cells: list[str]) -> bool:
    numbers = [int(cell) for cell in cells if cell.isdecimal() and len(cell) < 20]
    return numbers == sorted(numbers)


def _choose_word(columns: list[Column], counting: list[Column], place: str) -> Column:
    """RETURNS the column that is headed so, or else the first that can hold words."""

    def has_other_content(c: Column) -> bool:
        # Such as a file's name on each row. It leaves room for a word and a tag after it.
        is_constant = c.index < len(columns) - 2 and len(c.cells) > 3 and c.mostly_repeats
        return c.share(is_tag) > 0.5 or c in counting or c.has_sentences or is_constant

    def looks_like_words(c: Column) -> bool:
        # Words in capitals can be parts of speech, but hardly all of them.
        is_syntax = c.share(_PART_OF_SPEECH.fullmatch) >= NEARLY_ALL and len(c.cells) > 2
        return not (is_syntax or 2 * c.counts[""] >= len(c.cells) or has_other_content(c))

    as_words, as_text = ([c for c in columns if role in c.roles] for role in ("word", "text"))
    found = (
        [c for c in as_words + as_text if not has_other_content(c)]
        or as_words
        or [c for c in columns if not c.roles and looks_like_words(c)]
    )
    if not found:
        raise BrokenFile(
            place,
            "found no column of words: each has tags, numbers, parts of speech or whole "
            "sentences. Add the words, or name their column with --text-key.",
        )
    return found[0]


def _choose_tags(columns: list[Column], word: Column) -> list[Column]:
    """RETURNS the columns of entities, or those of chunks if there are none."""
    after = columns[word.index + 1 :]
    headed = [c for c in columns if "tag" in c.roles and c is not word]
    # One tag is enough under a heading for tags. Elsewhere, most cells must be tags.
    prefixed = [
        c for c in columns if c is not word and c.share(is_tag) > (0 if c in headed else 0.5)
    ]
    # Failing those, the last column with bare labels such as `person`, or else with numbers.
    bare = [c for c in after if c.counts["O"]] or [c for c in after[-1:] if c.share(is_tag)]
    may_be_numbered = headed or [c for c in after if c.tag_names]
    numbered = [c for c in may_be_numbered if c.has_numbers and "syntax" not in c.roles]
    tags = prefixed or bare[-1:] or numbered[-1:]
    entities = [c for c in tags if "syntax" not in c.roles and not c.has_chunks]
    return entities or [c for c in tags if c.has_chunks]
