"""spaCy's .iob: a sentence on each line, as word|TAG or word|POS|TAG."""

import re
from collections.abc import Iterator

from ..base.bio_tags import TagColumn, is_tag
from ..base.document import Document
from ..base.input_file import BrokenFile, InputFile
from ..base.options import Options
from ..conll.sentences import Block, WordsAndMentions, read_blocks, to_documents


def recognises(source: InputFile) -> bool:
    lines = [line.split() for line in source.head[:20]]
    items = [item.rpartition("|") for line in lines for item in line]
    n_tagged = sum(bool(word) and is_tag(tag) for word, _, tag in items)
    has_sentence = any(len(line) > 1 and all("|" in item[1:] for item in line) for line in lines)
    return has_sentence and n_tagged > len(items) / 2


def read(source: InputFile, options: Options) -> Iterator[Document]:
    lines = [Block(number, line.split()) for number, line in source.lines() if line.strip()]
    items = source.text.split()
    column = TagColumn((item.rpartition("|")[2] for item in items), "word|TAG")
    # A word may have a bar in it, but then not most words have.
    has_pos = 2 * sum(item.count("|") > 1 for item in items) > len(items)
    if has_pos:
        options.log.not_read("column", ["part of speech"], source.place)

    def read_sentence(block: Block) -> WordsAndMentions:
        place = f"{source.place}:{block.line}"
        words, tags = zip(*(_split(item, has_pos, place) for item in block.rows), strict=True)
        return list(words), column.mentions(tags, [place] * len(tags))

    return to_documents(read_blocks(lines, read_sentence, options.log), source)


def _split(item: str, has_pos: bool, place: str) -> tuple[str, str]:
    """RETURNS the word and its tag."""
    layout = "word|POS|TAG" if has_pos else "word|TAG"
    parts = item.rsplit("|", layout.count("|"))
    has_stray_pos = not has_pos and re.search(r".\|[A-Z$]{2,5}$", parts[0])
    if len(parts) <= layout.count("|") or not parts[0] or has_stray_pos:
        raise BrokenFile(place, f"{item!r:.60} is not {layout}, as the file's other words are.")
    return parts[0], parts[-1]
