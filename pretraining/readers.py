"""The three file formats of the pretraining corpora, as sentences."""

import gzip
import json
import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import NamedTuple
from zipfile import ZipFile

from spacy.training.iob_utils import iob_to_biluo, tags_to_entities

from spacy_shact.formats.base.input_file import InputFile
from spacy_shact.formats.base.options import Options
from spacy_shact.formats.conll import conllu

_HEADINGS = ("# id ", "-DOCSTART-")


class LabelledSentence(NamedTuple):
    words: list[str]
    spans: list[tuple[int, int, str]]  # first word, the word after the last, label


def read_bio(path: Path) -> Iterator[LabelledSentence]:
    """A word first on each line, and its tag last."""
    for block in gzip.decompress(path.read_bytes()).decode().split("\n\n"):
        lines = [line for line in block.split("\n") if not line.startswith(_HEADINGS)]
        if rows := [row for row in map(str.split, lines) if len(row) > 1]:
            entities = tags_to_entities(iob_to_biluo([row[-1] for row in rows]))
            spans = [(first, last + 1, label) for label, first, last in entities]
            yield LabelledSentence([row[0] for row in rows], spans)


def read_gum(path: Path) -> Iterator[LabelledSentence]:
    """CoNLL-U with the brackets of `Entity=`."""
    for name, content in _members(path, ".conllu").items():
        source = InputFile(name, PurePosixPath(name), content)
        for sentence in conllu.read_sentences(source, Options()):
            yield LabelledSentence(
                sentence.words, [(m.start, m.end, m.label) for m in sentence.mentions]
            )


def read_snips(path: Path) -> Iterator[LabelledSentence]:
    """JSON with each request as a list of stretches of text, some of which have a label."""
    for content in _members(path, ".json").values():
        (requests,) = json.loads(content).values()
        for request in requests:
            sentence = LabelledSentence([], [])
            for stretch in request["data"]:
                start = len(sentence.words)
                sentence.words.extend(
                    re.findall(r"['’]s\b|\w+|[^\s\ud800-\udfff]", stretch["text"])
                )
                if "entity" in stretch and start < len(sentence.words):
                    sentence.spans.append((start, len(sentence.words), stretch["entity"]))
            yield sentence


def _members(path: Path, suffix: str) -> dict[str, bytes]:
    with ZipFile(path) as archive:
        names = sorted(name for name in archive.namelist() if name.endswith(suffix))
        return {name: archive.read(name) for name in names}
