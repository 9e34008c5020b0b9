"""The three file formats of the pretraining corpora, as sentences."""

import gzip
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from zipfile import ZipFile

from spacy.training.iob_utils import iob_to_biluo, tags_to_entities

from spacy_shact.formats.base.input_file import InputFile
from spacy_shact.formats.base.options import Options
from spacy_shact.formats.conll import conllu


class LabelledSentence(NamedTuple):
    words: list[str]
    spans: list[tuple[int, int, str]]  # first word, the word after the last, label


def read_bio(path: Path) -> Iterator[LabelledSentence]:
    """A word first on each line, and its tag last."""
    for block in gzip.decompress(path.read_bytes()).decode().split("\n\n"):
        lines = [line for line in block.split("\n") if not line.startswith("# id ")]
        if rows := [row for row in map(str.split, lines) if len(row) > 1]:
            entities = tags_to_entities(iob_to_biluo([row[-1] for row in rows]))
            spans = [(first, last + 1, label) for label, first, last in entities]
            yield LabelledSentence([row[0] for row in rows], spans)


def read_gum(path: Path) -> Iterator[LabelledSentence]:
    """CoNLL-U with the brackets of `Entity=`."""
    for name, text in _members(path, ".conllu").items():
        source = InputFile(name, PurePosixPath(name), text.encode())
        for sentence in conllu.read_sentences(source, Options()):
            yield LabelledSentence(
                sentence.words, [(m.start, m.end, m.label) for m in sentence.mentions]
            )


def read_bionlp(path: Path) -> Iterator[LabelledSentence]:
    """Abstracts with standoff `.a1` files. Words part at every mark, and at a mention's ends."""
    texts = _members(path, ".txt")
    for name, standoff in _members(path, ".a1").items():
        text = texts[name]
        fields = [line.split("\t")[1].split() for line in standoff.splitlines()]
        mentions = [(int(start), int(end), label) for label, start, end in fields]
        edges = {edge for mention in mentions for edge in mention[:2]}
        ends = [m.end() for m in re.finditer(r"\n|(?<=[.?])\s+(?=[A-Z])|\Z", text)]
        ends = [end for end in ends if not any(a < end < b for a, b, _ in mentions)]
        for start, end in zip([0, *ends], ends, strict=False):
            cuts = {start + x for m in re.finditer(r"\w+|\S", text[start:end]) for x in m.span()}
            places = sorted(cuts | {edge for edge in edges if start <= edge <= end})
            words = [(a, b) for a, b in zip(places, places[1:], strict=False) if text[a:b].strip()]
            first, after = ({w[side]: i + side for i, w in enumerate(words)} for side in (0, 1))
            spans = [(first[a], after[b], x) for a, b, x in mentions if a in first and b in after]
            if words:
                yield LabelledSentence([text[a:b] for a, b in words], spans)


def _members(path: Path, suffix: str) -> dict[str, str]:
    with ZipFile(path) as archive:
        names = sorted(name for name in archive.namelist() if name.endswith(suffix))
        return {name.removesuffix(suffix): archive.read(name).decode() for name in names}
