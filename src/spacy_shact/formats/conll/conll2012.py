"""CoNLL-2012, as in OntoNotes: the word in column 4, and entities as brackets in column 11."""

import re
from collections.abc import Iterator

from ..base.document import Document
from ..base.input_file import BrokenFile, InputFile
from ..base.mention import RawMention
from ..base.options import Options
from .sentences import Block, WordsAndMentions, blocks, read_blocks, to_documents

_WORD, _ENTITIES = 3, 10
_OTHER_COLUMNS = ["part of speech", "parse", "predicates", "speaker", "coreference"]
_CELL = re.compile(r"((?:\([^()*]+)*)\*?(\)*)")
_BEGIN = re.compile(r"#\s*begin document\s*\(?([^)]*)\)?;?\s*(?:part\s+(\d+))?")


def recognises(source: InputFile) -> bool:
    rows = [line.split() for line in source.head if not line.startswith("#")]
    return bool(rows) and all(
        len(row) > _ENTITIES and row[2].isdigit() and re.fullmatch(r"\(\S+|\*\)*", row[_ENTITIES])
        for row in rows[:3]
    )


def read(source: InputFile, options: Options) -> Iterator[Document]:
    if not all(name.isdigit() and int(name) for name in options.columns):
        raise BrokenFile(source.place, "--columns takes numbers from 1 here, such as 11.")
    columns = [int(name) - 1 for name in options.columns] or [_ENTITIES]

    def read_sentence(block: Block) -> WordsAndMentions:
        mentions = [mention for column in columns for mention in _brackets(block.rows, column)]
        return [cells[_WORD] for _, cells in block.rows], mentions

    options.log.not_read("column", _OTHER_COLUMNS, source.place)
    return to_documents(read_blocks(list(_blocks(source)), read_sentence, options.log), source)


def _blocks(source: InputFile) -> Iterator[Block]:
    document = None
    for lines in blocks(source):
        rows = []
        for number, line in lines:
            if match := _BEGIN.match(line):
                document = match[1].strip() + (f":{match[2]}" if int(match[2] or 0) else "")
            elif not line.startswith("#"):
                rows.append((f"{source.place}:{number}", line.split()))
        if rows:
            yield Block(lines[0][0], rows, document)
            document = None


def _brackets(rows: list[tuple[str, list[str]]], column: int) -> Iterator[RawMention]:
    opened: list[tuple[int, str, str]] = []
    for i, (place, cells) in enumerate(rows):
        cell = cells[column] if len(cells) > max(column, _WORD) else ""
        match = _CELL.fullmatch("*" if cell in ("-", "_") else cell)
        if not cell or not match:
            cause = (
                f"column {column + 1} has {cell!r:.40}, and not brackets such as (PER*, * or *)."
            )
            raise BrokenFile(place, cause)
        opened += [(i, label, place) for label in match[1].split("(")[1:]]
        if len(match[2]) > len(opened):
            raise BrokenFile(place, f"{cell!r:.40} closes a bracket that is not open.")
        for _ in match[2]:
            start, label, first_place = opened.pop()
            yield RawMention(label, ((start, i + 1),), first_place)
    if opened:
        raise BrokenFile(opened[0][2], f"the bracket of {opened[0][1]!r:.40} is never closed.")
