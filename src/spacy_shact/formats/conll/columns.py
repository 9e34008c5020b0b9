"""Files with one token per row: CoNLL and its relatives, and CSV."""

import csv
import re
from collections.abc import Iterator

from ..base.bio_tags import is_number, is_tag, is_valid, name_tag, not_a_tag, tags_to_spans
from ..base.document import Document, RawMention
from ..base.input_file import BrokenFile, InputFile, split_lines
from ..base.options import Options
from .detect_columns import Layout, find_layout, split_row
from .sentences import Sentence, marked_id, to_documents

Row = tuple[int, list[str]]  # line number, cells
_MISTYPED_TAG = re.compile(r"[BI]\W?[A-Z]{2,}|[A-Z]-[A-Z]+|[BI]-|0")


def read(source: InputFile, options: Options) -> Iterator[Document]:
    lines = split_lines(source.text)
    try:
        layout = find_layout(source.place, lines, options)
        sentences = [
            _sentence(rows, document, layout, source.place, options)
            for document, rows in _sentences(source.place, lines, layout, options)
        ]
    except csv.Error as error:
        raise BrokenFile(source.place, f"this is not a table of tokens ({error}).") from None
    return to_documents(sentences, source)


def _sentence(
    rows: list[Row], document: str | None, layout: Layout, path: str, options: Options
) -> Sentence:
    mentions = []
    for column in layout.tags:
        tags = [cells[column] for _, cells in rows]
        if column in layout.numbered:
            tags = [
                name_tag(cells[column], options.tag_names, f"column {column + 1}", f"{path}:{line}")
                for line, cells in rows
            ]
        mentions += [
            RawMention(label, ((start, end),), f"{path}:{rows[start][0]}")
            for start, end, label in tags_to_spans(tags)
        ]
    return Sentence(rows[0][0], [cells[layout.word] for _, cells in rows], mentions, document)


def _sentences(
    path: str, lines: list[str], layout: Layout, options: Options
) -> Iterator[tuple[str | None, list[Row]]]:
    """Yield each sentence, after the id of the document that it starts, if it starts one."""
    rows: list[Row] = []
    document: str | None = None
    ids: dict[int, str] = {}

    def change(column: int | None, cells: list[str]) -> str | None:
        """An id may stand in every row, or only in the first of its sentence."""
        if column is None or column >= len(cells) or cells[column] in ("", ids.get(column)):
            return None
        ids[column] = cells[column]
        return cells[column]

    for number, line in enumerate(lines[layout.first_line :], start=layout.first_line + 1):
        marked = marked_id(line)
        cells = [] if marked is not None else split_row(line, layout.separator, layout.is_quoted)
        if layout.aliases:
            cells = ["O" if layout.aliases.get(c) == cell else cell for c, cell in enumerate(cells)]
        if line.lstrip().startswith("#") and cells and _is_comment(line, cells, layout, bool(rows)):
            continue
        if layout.index is not None and re.fullmatch(
            r"\d+[-.]\d+", "".join(cells[layout.index :][:1])
        ):
            continue  # CoNLL-U's row for two words that are written as one
        if cells:
            _check(cells, layout, f"{path}:{number}")
        new_document = change(layout.document, cells) or marked
        new_sentence = change(layout.sentence, cells) or (not cells and layout.sentence is None)
        if rows and (new_sentence or new_document is not None):
            yield document, rows
            rows, document = [], None
        document = document if new_document is None else new_document
        if cells and not cells[layout.word]:
            options.log.skip("row without a word", f"{path}:{number}")
        elif cells:
            rows.append((number, cells))
    if rows:
        yield document, rows


def _is_comment(line: str, cells: list[str], layout: Layout, is_in_sentence: bool) -> bool:
    """For a line that starts with #, which a token can too. A broken row is no comment."""
    if layout.word > 0:
        return not _has_width(cells, layout) or not any(is_tag(cells[c]) for c in layout.tags)
    is_hashes = not cells[0].strip("#")
    if _has_width(cells, layout):
        tags = [(cells[c], known) for c, known in layout.tags.items()]
        if any(tag in known or is_tag(tag) or _MISTYPED_TAG.fullmatch(tag) for tag, known in tags):
            return False
        is_split_alike = layout.separator in line.strip()
        is_words = line.lstrip().startswith("# ") or (is_hashes and not is_in_sentence)
        return is_words or not is_split_alike or cells[0].endswith((":", "=")) or "=" in cells
    if len(cells) == 1:
        return is_hashes or not is_in_sentence or not cells[0][1:].isalnum()
    return is_hashes or not (is_tag(cells[-1]) or _MISTYPED_TAG.fullmatch(cells[-1]))


def _has_width(cells: list[str], layout: Layout) -> bool:
    return max(layout.word, *layout.tags) < len(cells) <= layout.width


def _check(cells: list[str], layout: Layout, place: str) -> None:
    if not _has_width(cells, layout):
        raise BrokenFile(
            place,
            f"the row {cells[:8]!s:.200} has {len(cells)} cells, but the file has {layout.width} "
            "columns. Give every row a word and all its tags, with O for no entity.",
        )
    for column in layout.tags:
        tag = cells[column]
        if column in layout.numbered:
            is_right = is_number(tag)
        else:
            is_right = bool(tag) if column in layout.bare else tag == "O" or is_valid(tag)
        if not is_right:
            raise not_a_tag(tag, f"column {column + 1}", place)
