"""WebAnno TSV 3, from INCEpTION and WebAnno.

    #T_SP=de.tudarmstadt.ukp.dkpro.core.api.ner.type.NamedEntity|value
    #Text=Tolvik Ferry
    1-1    0-6     Tolvik   ORG[1]|LOC[2]
    1-2    7-12    Ferry    ORG[1]

Each feature of each layer has a column. The number in brackets tells spans apart. Offsets count
UTF-16 units, and a row such as 1-2.1 is a part of the token above it.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from ..base.document import Document, Extent, RawMention, padding
from ..base.input_file import BrokenFile, InputFile
from ..base.offset_units import count_units
from ..base.options import Options
from .inception import is_span_layer, layer_key, layered_document

_ROW = re.compile(r"(\d+)-\d+(\.\d+)?\t(\d{1,12})-(\d{1,12})\t([^\t]*)\t?(.*)", re.DOTALL)
_VALUE = re.compile(r"((?:[^\\|\[]|\\.|\[(?!\d+\]))++)(?:\[(\d+)\])?")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "f": "\f"}


@dataclass
class _Text:
    """The text, rebuilt token by token. The file does not have what lies between sentences."""

    parts: list[str] = field(default_factory=list)
    tokens: list[Extent] = field(default_factory=list)
    sentence_starts: list[int] = field(default_factory=list)
    sentence: str = ""
    position: int = 0  # in `sentence`
    units: Extent = (0, 0)  # the last token's offsets, as the file has them
    is_new_sentence: bool = True

    def add_token(self, cell: str, units: Extent, place: str) -> Extent:
        if not (word := _unescape(cell)):
            raise BrokenFile(place, "the row has no token in its third cell.")
        if len(cell) == units[1] - units[0]:  # other tools write this format, and do not escape
            word = cell
        blanks = padding(max(units[0] - self.units[1], 0), place)
        given = self.sentence[self.position : self.position + len(blanks)]
        if not self.is_new_sentence:
            blanks = given if len(given) == len(blanks) else blanks
            self.position += len(blanks)
        if not self.sentence.startswith(word, self.position):
            self.sentence = ""
        self.position += len(word)
        start = (self.tokens[-1][1] if self.tokens else 0) + len(blanks)
        self.parts += [blanks, word]
        self.tokens.append((start, start + len(word)))
        self.sentence_starts += [start] * self.is_new_sentence
        self.units, self.is_new_sentence = units, False
        return self.tokens[-1]

    def part_of_token(self, units: Extent, place: str) -> Extent:
        if not (self.tokens and self.units[0] <= units[0] <= units[1] <= self.units[1]):
            raise BrokenFile(place, "the row is not a part of the token above it.")
        inside = [edge - self.units[0] for edge in units]
        start, end = count_units(self.parts[-1], "utf16").searchsorted(inside).tolist()
        return self.tokens[-1][0] + start, min(self.tokens[-1][0] + end, self.tokens[-1][1])


def recognises(source: InputFile) -> bool:
    return bool(source.head) and source.head[0].startswith("#FORMAT=WebAnno TSV 3")


def read(source: InputFile, options: Options) -> Iterator[Document]:
    text, columns, quoted = _Text(), list[str | None](), list[str]()
    spans: dict[tuple[str, object], list[RawMention]] = {}
    for number, line in source.lines():
        place = f"{source.place}:{number}"
        if line.startswith("#T_"):
            columns += _columns(line, place, options)
        elif line.startswith("#Text="):
            quoted.append(_unescape(line.removeprefix("#Text=")))
        elif match := _ROW.fullmatch(line):
            if quoted:
                text.sentence, text.position, text.is_new_sentence = "\n".join(quoted), 0, True
                quoted = []
            units = int(match[3]), int(match[4])
            extent = (
                text.part_of_token(units, place)
                if match[2]
                else text.add_token(match[5], units, place)
            )
            cells = match[6].rstrip().split("\t") if match[6].strip() else []
            if len(cells) != len(columns):
                cause = (
                    f"the row has {len(cells)} annotations, and the header names {len(columns)}."
                )
                raise BrokenFile(place, cause)
            for key, cell in zip(columns, cells, strict=False):
                for i, (label, name) in enumerate(_values(cell) if key else []):
                    rows = spans.setdefault((str(key), name or (number, i)), [])
                    if match[2] and rows and rows[-1].fragments[0] == text.tokens[-1]:
                        rows.pop()  # a span with a part of a token can stand on the whole too
                    rows.append(RawMention(label, (extent,), place))
        elif line.strip() and not line.startswith("#"):
            raise BrokenFile(place, f"{line[:60]!r} is not a row of WebAnno TSV 3.")

    layers: dict[str, list[RawMention]] = {}
    for (key, _), rows in spans.items():
        extent = min(row.start for row in rows), max(row.end for row in rows)
        layers.setdefault(key, []).append(RawMention(rows[0].label, (extent,), rows[0].place))
    document = layered_document("".join(text.parts), layers, source)
    document.tokens, document.sentence_starts = text.tokens, text.sentence_starts
    yield document


def _columns(line: str, place: str, options: Options) -> list[str | None]:
    """RETURNS for each of a layer's columns its key, or None if it cannot hold labels."""
    layer, *features = line.strip().partition("=")[2].rstrip("|").split("|")
    if not line.startswith("#T_SP"):
        options.log.skip("layer of relations or chains", place, layer)
    if not (line.startswith("#T_SP") and is_span_layer(layer)):
        return [None] * max(len(features), 1)
    # A link to another span takes two columns: its role, and the type of its target.
    keys = [None if "." in name else layer_key(layer, name) for name in features]
    return keys or [layer_key(layer, "value")]


def _values(cell: str) -> Iterator[tuple[str, str | None]]:
    """Yield each label, "" for a span without one, and the number of its span."""
    for match in _VALUE.finditer(cell) if cell != "_" else []:
        yield "" if match[1] in ("*", "true", "false") else _unescape(match[1]), match[2]


def _unescape(text: str) -> str:
    return re.sub(r"\\([\\\[\]|_;*ntrf]|->)", lambda m: _ESCAPES.get(m[1], m[1]), text)
