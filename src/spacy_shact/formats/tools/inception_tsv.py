"""WebAnno TSV 3, from INCEpTION and WebAnno.

    #T_SP=de.tudarmstadt.ukp.dkpro.core.api.ner.type.NamedEntity|value
    #Text=Tolvik Ferry
    1-1    0-6     Tolvik   ORG[1]|LOC[2]
    1-2    7-12    Ferry    ORG[1]

Each feature of each layer has a column. The number in brackets tells spans apart. Offsets count
UTF-16 units, and a row such as 1-2.1 is a part of the token above it. A relation stands on the
first row of its tail, and names its head's, as in 1-1[2_3] from span 2 to span 3.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ..base.document import Document, LayerSpan, padding
from ..base.input_file import BrokenFile, InputFile
from ..base.mention import Extent, relate
from ..base.offset_units import count_units
from ..base.options import Options
from .inception import is_span_layer, layered_document, relation_label

_ROW = re.compile(r"(\d+-\d+)(\.\d+)?\t(\d{1,12})-(\d{1,12})\t([^\t]*)\t?(.*)", re.DOTALL)
_VALUE = re.compile(r"((?:[^\\|\[]|\\.|\[(?!\d+\]))++)(?:\[(\d+)\])?")
_HEAD = re.compile(r"(\d+-[\d.]+)(?:\[(\d+)_(\d+)\])?")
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
        if self.is_new_sentence:
            self.sentence_starts.append(start)
        self.units, self.is_new_sentence = units, False
        return self.tokens[-1]

    def part(self, units: Extent, place: str) -> Extent:
        if not (self.tokens and self.units[0] <= units[0] <= units[1] <= self.units[1]):
            raise BrokenFile(place, "the row is not a part of the token above it.")
        inside = [edge - self.units[0] for edge in units]
        start, end = count_units(self.parts[-1], "utf16").searchsorted(inside).tolist()
        return self.tokens[-1][0] + start, min(self.tokens[-1][0] + end, self.tokens[-1][1])


@dataclass
class _LayerColumns:
    name: str
    features: list[str]
    is_relation: bool
    is_read: bool


def recognises(source: InputFile) -> bool:
    return bool(source.head) and source.head[0].startswith("#FORMAT=WebAnno TSV 3")


def read(source: InputFile, options: Options) -> Iterator[Document]:
    text, header, quoted = _Text(), list[_LayerColumns](), list[str]()
    spans: dict[tuple[str, str], LayerSpan] = {}  # by layer, and number or else row
    relations: list[tuple[object, object, str, str]] = []
    for number, line in source.lines():
        place = f"{source.place}:{number}"
        if line.startswith("#T_"):
            header.append(_layer(line, place, options))
        elif line.startswith("#Text="):
            quoted.append(_unescape(line.removeprefix("#Text=")))
        elif match := _ROW.fullmatch(line):
            if quoted:
                text.sentence, text.position, text.is_new_sentence = "\n".join(quoted), 0, True
                quoted = []
            units = int(match[3]), int(match[4])
            is_part = bool(match[2])
            extent = text.part(units, place) if is_part else text.add_token(match[5], units, place)
            cells = match[6].rstrip().split("\t") if match[6].strip() else []
            if len(cells) != (n_columns := sum(len(layer.features) for layer in header)):
                cause = f"the row has {len(cells)} annotations, and the header names {n_columns}."
                raise BrokenFile(place, cause)
            row, rest = match[1] + (match[2] or ""), iter(cells)
            for layer in header:
                own = dict(zip(layer.features, rest, strict=False))
                if layer.is_read and layer.is_relation:
                    relations += [(*found, place) for found in _relations(layer, own, row)]
                elif layer.is_read:
                    for name, features in _spans(own, row).items():
                        new = LayerSpan(layer.name, extent, place, features)
                        span = spans.setdefault((layer.name, name), new)
                        # A span with a part of a token can stand on the whole token too.
                        is_within = is_part and span.extent == text.tokens[-1]
                        span.extent = extent[0] if is_within else span.extent[0], extent[1]
        elif line.strip() and not line.startswith("#"):
            raise BrokenFile(place, f"{line[:60]!r} is not a row of WebAnno TSV 3.")

    named = {name: span.details for name, span in spans.items()}
    for relation in relations:
        relate(named, *relation, options.log)
    document = layered_document("".join(text.parts), list(spans.values()), source)
    document.tokens, document.sentence_starts = text.tokens, text.sentence_starts
    yield document


def _layer(line: str, place: str, options: Options) -> _LayerColumns:
    name, *features = line.strip().partition("=")[2].rstrip("|").split("|")
    is_relation = line.startswith("#T_RL")
    base = features[-1].removeprefix("BT_") if is_relation and features else name
    if line.startswith("#T_CH") or any(feature.startswith("ROLE_") for feature in features):
        options.log.skip("chains or link features of a layer", place, name)
    is_read = not line.startswith("#T_CH") and is_span_layer(base)
    if not is_span_layer(base):
        options.log.not_read("layer", [name.rpartition(".")[2]], place)
    return _LayerColumns(name, features or ["value"], is_relation, is_read)


def _spans(cells: dict[str, str], row: str) -> dict[str, dict[str, list[str]]]:
    """RETURNS the features of each span in a row, by its number, or else by the row."""
    spans: dict[str, dict[str, list[str]]] = {}
    for feature, cell in cells.items():
        # A link to another span takes two columns, whose names have dots.
        for value, number in _values(cell) if "." not in feature else []:
            spans.setdefault(number or row, {}).setdefault(feature, []).append(value)
    return spans


def _relations(
    layer: _LayerColumns, cells: dict[str, str], row: str
) -> Iterator[tuple[Any, Any, str]]:
    """Yield the names of the head and the tail, and the label. 0 is a span without a number."""
    column, heads = cells.popitem()
    base, values = column.removeprefix("BT_"), [_values(cell) for cell in cells.values()]
    for i, (head_row, head, tail) in enumerate(_HEAD.findall(heads)):
        label = relation_label(layer.name, (own[i][0] for own in values if i < len(own)))
        yield (base, head.lstrip("0") or head_row), (base, tail.lstrip("0") or row), label


def _values(cell: str) -> list[tuple[str, str]]:
    """RETURNS each value, "" for a span without one, and the number of its span."""
    found = _VALUE.findall(cell) if cell != "_" else []
    return [("" if value == "*" else _unescape(value), number) for value, number in found]


def _unescape(text: str) -> str:
    return re.sub(r"\\([\\\[\]|_;*ntrf]|->)", lambda m: _ESCAPES.get(m[1], m[1]), text)
