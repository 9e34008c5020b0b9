"""Files with one token per row: CoNLL and its relatives, and CSV."""

import re
from collections.abc import Iterator

from ..base.bio_tags import is_tag
from ..base.document import Document
from ..base.input_file import BrokenFile, InputFile
from ..base.options import Options
from ..base.table import Table, TableRow, n_of_one_width, open_table
from .detect_columns import TokenColumns, detect_columns
from .sentences import Block, WordsAndMentions, marked_id, read_blocks, to_documents

_MISTYPED_TAG = re.compile(r"[BI]\W?[A-Z]{2,}|[A-Z]-[A-Z]+|[BI]-|0")
_NO_WORD = re.compile(r"\d+[-.]\d+")  # CoNLL-U's index for two words that are written as one


def read(source: InputFile, options: Options) -> Iterator[Document]:
    path = source.place
    table = open_table(source.text, path, _n_tagged_rows, has_token_rows=True)
    rows = list(map(_split_untabbed, table.rows()) if table.delimiter == "\t" else table.rows())
    columns = detect_columns([row for row in rows if _is_surely_data(row)], path, options)
    blocks = list(_blocks(rows, columns, table.delimiter))
    sentences = read_blocks(blocks, lambda b: _read(b.rows, columns, path, options), options.log)
    return to_documents(sentences, source)


def _n_tagged_rows(table: Table) -> int:
    rows = filter(_is_surely_data, table.head)
    return n_of_one_width(row for row in rows if any(map(is_tag, row.cells)))


def _is_surely_data(row: TableRow) -> bool:
    return bool(row.cells) and not _starts_with_hash(row) and marked_id(row.text) is None


def _starts_with_hash(row: TableRow) -> bool:
    return row.text.lstrip().startswith("#")


def _split_untabbed(row: TableRow) -> TableRow:
    """A row that was corrected in an editor may have spaces, where the others have tabs."""
    if row.cells and "\t" not in row.text:
        return row._replace(cells=re.split(" +", row.cells[0]))
    return row


def _blocks(rows: list[TableRow], columns: TokenColumns, delimiter: str) -> Iterator[Block]:
    block: list[TableRow] = []
    document: str | None = None
    last_ids: dict[int | None, str] = {}

    def new_id(row: TableRow, column: int | None) -> str | None:
        """An id may stand in every row, or only in the first of its sentence."""
        if row.cell(column) in ("", last_ids.get(column)):
            return None
        last_ids[column] = row.cell(column)
        return last_ids[column]

    for row in rows:
        if row.line <= columns.header_line:
            continue
        if (new_document := marked_id(row.text)) is not None:
            row = row._replace(cells=[])
        elif _NO_WORD.fullmatch(row.cell(columns.index)) or (
            _starts_with_hash(row) and _is_comment(row, columns, delimiter, bool(block))
        ):
            continue
        new_document = new_id(row, columns.document) or new_document
        ends_sentence = not row.cells if columns.sentence is None else new_id(row, columns.sentence)
        if block and (ends_sentence or new_document is not None):
            yield Block(block[0].line, block, document)
            block, document = [], None
        if new_document is not None:
            document = new_document
        if row.cells:
            block.append(row)
    if block:
        yield Block(block[0].line, block, document)


def _is_comment(row: TableRow, columns: TokenColumns, delimiter: str, in_sentence: bool) -> bool:
    """For a line that starts with #, as a word can too. A word's broken row is no comment."""
    first, tags = row.cells[0], {column: row.cell(column.index) for column in columns.tags}
    if columns.word > 0:  # then a word's row starts with an index or an id
        return not (columns.fits(row) and any(map(is_tag, tags.values())))
    is_only_hashes = not first.strip("#")
    if len(row.cells) == 1:
        is_hashtag = in_sentence and first[1:].isalnum()
        return not is_hashtag
    if not columns.fits(row):
        return is_only_hashes or not _is_like_tag(row.cells[-1])
    if any(tag in column.counts or _is_like_tag(tag) for column, tag in tags.items()):
        return False
    # It has as many cells as a word's row, and no tag. That may be by chance.
    is_prose = row.text.lstrip().startswith("# ") or (is_only_hashes and not in_sentence)
    is_setting = first.endswith((":", "=")) or "=" in row.cells
    return is_prose or is_setting or delimiter not in row.text.strip()


def _is_like_tag(cell: str) -> bool:
    return is_tag(cell) or bool(_MISTYPED_TAG.fullmatch(cell))


def _read(
    rows: list[TableRow], columns: TokenColumns, path: str, options: Options
) -> WordsAndMentions:
    for row in rows:
        if not columns.fits(row):
            raise BrokenFile(
                f"{path}:{row.line}",
                f"the row {row.cells[:8]!s:.200} has {len(row.cells)} cells, but the file has "
                f"{columns.width} columns. Give every row a word and all its tags, with O for no "
                "entity.",
            )
        if not row.cells[columns.word]:
            options.log.skip("row without a word", f"{path}:{row.line}")
    rows = [row for row in rows if row.cells[columns.word]]
    places, mentions = [f"{path}:{row.line}" for row in rows], []
    for column in columns.tags:
        mentions += column.mentions([row.cells[column.index] for row in rows], places)
    return [row.cells[columns.word] for row in rows], mentions
