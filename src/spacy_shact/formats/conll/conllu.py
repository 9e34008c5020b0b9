"""CoNLL-U, with tags or brackets in an attribute of MISC, and CoNLL-U Plus, with tags in columns
of their own.

A row such as 5.1 is no word. Nor is one such as 5-6, unless it has the tag and its parts have
none, as Stanza writes it: then it stands for them. A column in PARSEME's notation, `1:LABEL` on a
mention's first word and `1` on its others, can hold discontinuous mentions.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from ..base.bio_tags import TagColumn, is_tag, is_valid
from ..base.document import Document
from ..base.input_file import BrokenFile, InputFile
from ..base.mention import RawMention
from ..base.options import Options
from . import entity_brackets
from .entity_brackets import BracketCell
from .sentences import (
    Block,
    Sentence,
    WordsAndMentions,
    blocks,
    marked_id,
    read_blocks,
    to_documents,
)

_STANDARD = ["ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC"]
_HEADER = re.compile(r"#\s*global\.columns\s*=(.*)")
_NUMBERED = re.compile(r"\d+(:[^;]+)?(;\d+(:[^;]+)?)*")
_ENTITY_NAME = re.compile(r"(.*[:_])?(NER?|NAME|ENTITY|ENTITIES)([:_].*)?", re.IGNORECASE)
_EMPTY = ("_", "*")


class _Node(NamedTuple):
    """One row: a word, a range of words, or an empty node."""

    place: str
    cells: dict[str, str]  # by column, or by attribute of MISC
    entity_fields: list[str]  # as they were last declared


def recognises(source: InputFile) -> bool:
    if source.suffix in (".conllup", ".cupt") or any(map(_HEADER.match, source.head[:5])):
        return True
    rows = [line.split("\t") for line in source.head if not line.startswith("#")]
    return bool(rows) and all(map(_is_standard_row, rows))


def _is_standard_row(cells: list[str]) -> bool:
    """Other tables have ten columns too, but with tags in the last of them."""
    if len(cells) != len(_STANDARD) or not cells[0][:1].isdigit():
        return False
    head, misc = cells[_STANDARD.index("HEAD")], cells[-1].strip()
    ends_in_tag = "=" not in misc and is_tag(misc.split("|")[0])
    has_tag = any(cell == "O" or cell.startswith(("B-", "I-")) for cell in cells[5:-1])
    return (head.isdigit() or head == "_") and not (has_tag or ends_in_tag)


def read(source: InputFile, options: Options) -> Iterator[Document]:
    return to_documents(read_sentences(source, options), source)


def read_sentences(source: InputFile, options: Options) -> list[Sentence]:
    header = next(filter(None, map(_HEADER.match, source.head[:5])), None)
    names = header[1].upper().split() if header else _STANDARD
    if "FORM" not in names:
        raise BrokenFile(source.place, f"the file has no column of words: no FORM among {names}.")
    parsed = list(_blocks(source, names))
    nodes: list[_Node] = [node for block in parsed for node in block.rows]
    values: dict[str, Counter[str]] = defaultdict(Counter)
    for name, value in (item for node in nodes for item in node.cells.items()):
        values[name][value] += 1
    chosen = _choose(values, names, source, options)
    unread = [n for n in values if n not in ("ID", "FORM", *chosen) and values[n].keys() - _EMPTY]
    options.log.not_read("column", unread, source.place)
    bracketed = {name for name in chosen if any(value[0] == "(" for value in values[name])}
    numbered = {name for name in chosen if _is_numbered(values[name])}
    tags = {name: TagColumn(_tags(nodes, name), name, options.tag_names) for name in chosen}

    def read_sentence(block: Block) -> WordsAndMentions:
        words, mentions = _words(block.rows, chosen), list[RawMention]()
        for name in chosen:
            if name in bracketed:
                cells, fields = _bracket_cells(block.rows, words, name), block.rows[0].entity_fields
                mentions += entity_brackets.read_mentions(cells, fields, options.log)
            elif name in numbered:
                mentions += _numbered_mentions(words, name)
            else:
                mentions += tags[name].mentions(_tags(words, name), [word.place for word in words])
        return [word.cells["FORM"] for word in words], mentions

    return read_blocks(parsed, read_sentence, options.log)


def _blocks(source: InputFile, names: list[str]) -> Iterator[Block]:
    document, entity_fields = None, entity_brackets.USUAL_FIELDS
    for lines in blocks(source):
        nodes = []
        for number, line in lines:
            place, cells = f"{source.place}:{number}", line.strip().split("\t")
            if line.startswith("#") and (names[0] == "ID" or len(cells) != len(names)):
                if (mark := marked_id(line)) is not None:
                    document = mark
                elif declared := entity_brackets.DECLARATION.match(line):
                    entity_fields = declared[1].split("-")
                continue
            cells = line.split() if len(cells) == 1 else [cell.strip() for cell in cells]
            if len(cells) != len(names) or not all(cells):
                cause = f"the row does not have the {len(names)} cells {names}. Write _ for none."
                raise BrokenFile(place, cause)
            row = dict(zip(names, cells, strict=True))
            pairs = (part.partition("=") for part in row.pop("MISC", "").split("|"))
            attributes = {key: value for key, _, value in pairs if value}
            nodes.append(_Node(place, attributes | row, entity_fields))
        if nodes:
            yield Block(lines[0][0], nodes, document)
            document = None


def _words(nodes: list[_Node], chosen: list[str]) -> list[_Node]:
    """RETURNS the rows that are words, by the rule at the top of this file."""

    def is_tagged(node: _Node) -> bool:
        return any(node.cells.get(name, "_") not in (*_EMPTY, "O") for name in chosen)

    nodes = [node for node in nodes if "." not in node.cells.get("ID", "")]
    words, n_covered = [], 0
    for i, node in enumerate(nodes):
        if match := re.fullmatch(r"(\d{1,9})-(\d{1,9})", node.cells.get("ID", "")):
            n_parts = min(int(match[2]) - int(match[1]) + 1, 20)
            parts = nodes[i + 1 : i + 1 + n_parts]
            if is_tagged(node) and not any(map(is_tagged, parts)):
                words.append(node)
                n_covered = len(parts)
        elif n_covered:
            n_covered -= 1
        else:
            words.append(node)
    return words


def _choose(
    values: dict[str, Counter[str]], names: list[str], source: InputFile, options: Options
) -> list[str]:
    """RETURNS the columns and attributes that hold the mentions."""
    others = [name for name in values if name not in _STANDARD]
    if asked := options.columns or options.source_keys:
        known = {name.lower(): name for name in values}
        known |= {str(i): name for i, name in enumerate(names, start=1) if name in values}
        if not all(name.lower() in known for name in asked):
            raise BrokenFile(source.place, f"--columns names {asked}, but the file has {others}.")
        return [known[name.lower()] for name in asked]
    tagged = [
        name
        for name in others
        if _has_tags(values[name])
        or (name in names and (_is_numbered(values[name]) or _ENTITY_NAME.fullmatch(name)))
    ]
    entities = [name for name in tagged if not TagColumn(values[name].elements(), name).has_chunks]
    bracketed = [name for name in others if name == entity_brackets.ATTRIBUTE]
    is_declared = any(map(entity_brackets.DECLARATION.match, source.head))
    if not (tagged or bracketed or is_declared or options.reads_only_texts):
        raise BrokenFile(
            source.place,
            f"found no tags such as B-PER in this CoNLL-U file, and no Entity=. Its further "
            f"columns and attributes are {others[:20]}. Name the one with the tags with --columns.",
        )
    return entities or bracketed or tagged


def _has_tags(values: Counter[str]) -> bool:
    n_tags = sum(n for tag, n in values.items() if is_valid(tag))
    return 2 * n_tags > values.total() and any(re.match("O$|[BISU]-", tag) for tag in values)


def _tags(nodes: list[_Node], name: str) -> list[str]:
    return [node.cells.get(name, "O").replace("*", "O") for node in nodes]


def _bracket_cells(nodes: list[_Node], words: list[_Node], name: str) -> Iterator[BracketCell]:
    word_places, n_words = {word.place for word in words}, 0
    for node in nodes:
        start, n_words = n_words, n_words + (node.place in word_places)
        if node.cells.get(name, "_") not in _EMPTY:
            yield BracketCell(node.place, (start, n_words), node.cells[name])


def _is_numbered(values: Counter[str]) -> bool:
    inside = [value for value in values if value not in _EMPTY]
    return any(":" in value for value in inside) and all(map(_NUMBERED.fullmatch, inside))


def _numbered_mentions(words: list[_Node], name: str) -> Iterator[RawMention]:
    labels: dict[str, str] = {}
    members: dict[str, list[int]] = defaultdict(list)
    for i, word in enumerate(words):
        cell = word.cells.get(name, "_")
        for part in [] if cell in _EMPTY else cell.split(";"):
            number, _, label = part.partition(":")
            labels[number] = labels.get(number) or label
            members[number].append(i)
    for number, indices in members.items():
        place = words[indices[0]].place
        if not labels[number]:
            raise BrokenFile(place, f"mention {number} has no label. Write {number}:LABEL.")
        yield RawMention(labels[number], tuple((i, i + 1) for i in indices), place)
