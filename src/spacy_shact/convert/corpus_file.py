"""The .spacy files that `convert` writes, and whether one may be written again.

Beside the Docs, such a file has a stamp with the settings of its split. `DocBin` passes over
it, and does not save it again, so a file that has it is as `convert` left it.
"""

import zlib
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from pathlib import Path

import srsly
from spacy.tokens import Doc, DocBin

from ..formats.base.input_file import BrokenFile
from ..formats.spacy_files.docbin import load_docs
from ..spans.details import read_attributes, read_relations

_STAMP = "spacy_shact_convert"


def write_corpus(docs: Iterable[Doc], path: Path, stamp: str) -> None:
    packed = DocBin(docs=docs, store_user_data=True).to_bytes()
    message = srsly.msgpack_loads(zlib.decompress(packed))
    path.write_bytes(zlib.compress(srsly.msgpack_dumps({**message, _STAMP: stamp})))


@dataclass
class EarlierCorpus:
    docs: list[Doc]
    stamp: str | None

    @classmethod
    def at(cls, path: Path) -> "EarlierCorpus | None":
        if not path.is_file():
            return None
        try:
            docs = list(load_docs(data := path.read_bytes(), path))
        except BrokenFile:
            return None
        return cls(docs, srsly.msgpack_loads(zlib.decompress(data)).get(_STAMP))

    def gives_way_to(self, docs: list[Doc], *, is_among_inputs: bool) -> bool:
        """A file in an input folder may be meant as an input, so none of its texts may be lost.
        One without the stamp may be a person's work, so nothing of it may be lost."""
        if self.stamp is None:
            is_like_ours = all("id" in doc.user_data and doc.spans for doc in self.docs)
            return is_like_ours and _contents(self.docs) <= _contents(docs)
        return not is_among_inputs or {doc.text for doc in self.docs} <= {doc.text for doc in docs}


def _contents(docs: list[Doc]) -> set[Hashable]:
    contents: set[Hashable] = set()
    for doc in docs:
        contents.add(text := doc.text)
        for key, group in doc.spans.items():
            for span in group:
                name = (text, key, span.start_char, span.end_char, span.label_)
                contents |= {(*name, ""), (*name, span.kb_id_)}
            contents |= {(text, key, relation) for relation in read_relations(doc, key) or []}
            for mention, values in (read_attributes(doc, key) or {}).items():
                contents |= {(text, key, mention, *item) for item in values.items()}
    return contents
