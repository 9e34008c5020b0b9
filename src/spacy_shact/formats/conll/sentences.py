"""What the files of tagged sentences share: where their documents start, and their ids."""

import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from ..base.bio_tags import read_each
from ..base.document import Document, from_words, join
from ..base.input_file import InputFile
from ..base.mention import RawMention
from ..base.skip_log import SkipLog

_DOCUMENT_MARK = re.compile(
    r"\s*+(?:\"?-DOCSTART-|###MEDLINE:?(\S*)|#\s*+(?:newdoc|begin document)\b(?:\s*+id\s*+=)?(.*))",
    re.IGNORECASE,
)
WordsAndMentions = tuple[list[str], list[RawMention]]


class Block(NamedTuple):
    """A sentence that is not read yet."""

    line: int
    rows: Any  # as its format has them
    document: str | None = None  # if it starts one: its id, or "" if it has none


class Sentence(NamedTuple):
    line: int
    words: list[str]  # none if the sentence is left out
    mentions: list[RawMention]  # in words
    document: str | None = None


def read_blocks(
    given: list[Block], read: Callable[[Block], WordsAndMentions], log: SkipLog
) -> list[Sentence]:
    """A broken sentence has no words, but still starts its document."""
    pairs = zip(given, read_each(given, read, log), strict=True)
    return [Sentence(block.line, *(parts or ([], [])), block.document) for block, parts in pairs]


def marked_id(line: str) -> str | None:
    """RETURNS None unless the line starts a document."""
    match = _DOCUMENT_MARK.match(line)
    return (match[1] or match[2] or "").strip() if match else None


def blocks(source: InputFile) -> Iterator[list[tuple[int, str]]]:
    """Yield the numbered lines between blank ones."""
    block: list[tuple[int, str]] = []
    for number, line in [*source.lines(), (0, "")]:
        if line.strip():
            block.append((number, line))
        elif block:
            yield block
            block = []


def to_documents(sentences: list[Sentence], source: InputFile) -> Iterator[Document]:
    """Without marks, a file of a folder is one document, and each sentence of a lone file."""
    is_marked = any(sentence.document is not None for sentence in sentences)
    groups: list[list[Sentence]] = []
    for sentence in sentences:
        if not groups or sentence.document is not None or not (is_marked or source.in_folder):
            groups.append([])
        groups[-1].append(sentence)
    for group in groups:
        name = f"{source.name}:{group[0].line}" if len(groups) > 1 else str(source.name)
        kept = [sentence for sentence in group if sentence.words]
        parts = [from_words(s.words, s.mentions, f"{source.place}:{s.line}", None) for s in kept]
        if parts:
            yield join(parts, group[0].document or name)
