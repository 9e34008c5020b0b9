"""CoNLL-U, with tags in an attribute of MISC, and CoNLL-U Plus, with tags in columns of their own.

A row such as 5.1 is no word. Nor is one such as 5-6, unless it has the tag and its parts have
none, as Stanza writes it: then it stands for them. A column in PARSEME's notation, `1:LABEL` on a
mention's first word and `1` on its others, can hold discontinuous mentions.
"""

import re
from collections import Counter
from collections.abc import Iterator

from ..base.bio_tags import is_bare, is_chunks, is_tag, is_valid, not_a_tag, tagged_mentions
from ..base.document import Document, RawMention
from ..base.input_file import BrokenFile, InputFile
from ..base.options import Options
from .sentences import Sentence, blocks, marked_id, to_documents

_STANDARD = ["ID", "FORM", "LEMMA", "UPOS", "XPOS", "FEATS", "HEAD", "DEPREL", "DEPS", "MISC"]
_HEADER = re.compile(r"#\s*global\.columns\s*=(.*)")
_NUMBERED = re.compile(r"\d+(:[^;]+)?(;\d+(:[^;]+)?)*")
_ENTITY_NAME = re.compile(r"(.*[:_])?(NER?|NAME|ENTITY|ENTITIES)([:_].*)?", re.IGNORECASE)
Row = tuple[str, dict[str, str]]  # place, and cells by column or attribute


def recognises(source: InputFile) -> bool:
    if source.suffix in (".conllup", ".cupt") or any(map(_HEADER.match, source.head[:5])):
        return True
    rows = [line.split("\t") for line in source.head if not line.startswith("#")]
    return bool(rows) and all(
        len(row) == 10 and row[0][:1].isdigit() and not is_tag(row[9].strip().split("|")[0])
        and (row[6].isdigit() or row[6] == "_") and not any(map(_is_prefixed, row[5:9]))
        for row in rows
    )  # fmt: skip


def _is_prefixed(cell: str) -> bool:
    return cell == "O" or cell.startswith(("B-", "I-"))


def read(source: InputFile, options: Options) -> Iterator[Document]:
    header = next(filter(None, map(_HEADER.match, source.head[:5])), None)
    names = header[1].upper().split() if header else _STANDARD
    if "FORM" not in names:
        raise BrokenFile(source.place, f"the file has no column of words: no FORM among {names}.")
    parsed = list(_sentences(source, names))
    values: dict[str, Counter[str]] = {}
    for _, cells in (row for _, rows in parsed for row in rows):
        for name, value in cells.items():
            values.setdefault(name, Counter())[value] += 1
    chosen = _choose(values, names, source, options)
    numbered = {name for name in chosen if _is_numbered(values[name])}
    bare = {name for name in chosen if is_bare(values[name])}
    for sentence, given in parsed:
        rows = _words(given, chosen)
        sentence.words = [cells["FORM"] for _, cells in rows]
        for name in chosen:
            if name in numbered:
                sentence.mentions += _numbered_mentions(rows, name)
                continue
            tags = [cells.get(name, "O").replace("*", "O") for _, cells in rows]
            for (place, _), tag in zip(rows, tags, strict=True):
                if not tag or (name not in bare and not is_valid(tag)):
                    raise not_a_tag(tag, name, place)
            sentence.mentions += tagged_mentions(tags, given[0][0])
    return to_documents([sentence for sentence, _ in parsed if sentence.words], source)


def _sentences(source: InputFile, names: list[str]) -> Iterator[tuple[Sentence, list[Row]]]:
    document = None
    for block in blocks(source):
        rows = []
        for number, line in block:
            place, cells = f"{source.place}:{number}", line.strip().split("\t")
            if line.startswith("#") and (names[0] == "ID" or len(cells) != len(names)):
                document = mark if (mark := marked_id(line)) is not None else document
                continue
            cells = line.split() if len(cells) == 1 else [cell.strip() for cell in cells]
            if len(cells) != len(names) or not all(cells):
                cause = f"the row does not have the {len(names)} cells {names}. Write _ for none."
                raise BrokenFile(place, cause)
            row = dict(zip(names, cells, strict=True))
            if "." not in row.get("ID", ""):
                pairs = (part.partition("=") for part in row.pop("MISC", "").split("|"))
                rows.append((place, {**{key: value for key, _, value in pairs if value}, **row}))
        if rows:
            yield Sentence(block[0][0], [], [], document), rows
            document = None


def _words(rows: list[Row], chosen: list[str]) -> list[Row]:
    def is_tagged(cells: dict[str, str]) -> bool:
        return any(cells.get(name, "_") not in ("_", "*", "O") for name in chosen)

    words, n_covered = [], 0
    for i, row in enumerate(rows):
        if match := re.fullmatch(r"(\d{1,9})-(\d{1,9})", row[1].get("ID", "")):
            parts = rows[i + 1 : i + 2 + min(int(match[2]) - int(match[1]), 20)]
            if is_tagged(row[1]) and not any(is_tagged(cells) for _, cells in parts):
                words.append(row)
                n_covered = len(parts)
        elif n_covered:
            n_covered -= 1
        else:
            words.append(row)
    return words


def _choose(
    values: dict[str, Counter[str]], names: list[str], source: InputFile, options: Options
) -> list[str]:
    others = [name for name in values if name not in _STANDARD]
    if asked := options.columns or options.source_keys:
        known = {name.lower(): name for name in values}
        known |= {str(i): name for i, name in enumerate(names, start=1) if name in values}
        if not all(name.lower() in known for name in asked):
            raise BrokenFile(source.place, f"--columns names {asked}, but the file has {others}.")
        return [known[name.lower()] for name in asked]
    chosen = [
        name
        for name in others
        if _has_tags(values[name])
        or (name in names and (_is_numbered(values[name]) or _ENTITY_NAME.fullmatch(name)))
    ]
    if not chosen:
        raise BrokenFile(
            source.place,
            f"found no tags such as B-PER in this CoNLL-U file. Its further columns and "
            f"attributes are {others[:20]}. Name the one with the tags with --columns.",
        )
    return [name for name in chosen if not is_chunks(values[name])] or chosen


def _is_numbered(values: Counter[str]) -> bool:
    inside = [value for value in values if value not in ("*", "_")]
    return any(":" in value for value in inside) and all(map(_NUMBERED.fullmatch, inside))


def _numbered_mentions(rows: list[Row], name: str) -> Iterator[RawMention]:
    labels: dict[str, str] = {}
    words: dict[str, list[int]] = {}
    for i, (_, cells) in enumerate(rows):
        for part in cells[name].split(";") if cells.get(name, "_") not in ("*", "_") else []:
            number, _, label = part.partition(":")
            labels[number] = labels.get(number) or label
            words.setdefault(number, []).append(i)
    for number, indices in words.items():
        place = rows[indices[0]][0]
        if not labels[number]:
            raise BrokenFile(place, f"mention {number} has no label. Write {number}:LABEL.")
        yield RawMention(labels[number], tuple((i, i + 1) for i in indices), place)


def _has_tags(values: Counter[str]) -> bool:
    n_tags = sum(n for tag, n in values.items() if is_valid(tag))
    return 2 * n_tags > values.total() and any(re.match("O$|[BISU]-", tag) for tag in values)
