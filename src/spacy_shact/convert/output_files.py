"""The files that `convert` writes, and whether one may be written again.

Beside the Docs, a .spacy file has a stamp with the settings of its split. `DocBin` passes over
it, and does not save it again, so a file that has it is as `convert` left it.
"""

import zlib
from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass
from pathlib import Path

import srsly
from spacy.tokens import Doc, DocBin

from ..atomic import replacing, replacing_folder
from ..errors import ShactError
from ..formats.base.document import DISPUTED
from ..formats.base.input_file import BrokenFile
from ..formats.base.options import Options
from ..formats.base.suggestions import is_untouched
from ..formats.spacy_files.docbin import load_docs
from ..formats.standoff.brat import MARKS
from ..formats.writers import write
from ..spans.details import read_attributes, read_relations
from .agreement import AnnotatorAgreement
from .converter import read_documents
from .raw_texts import read_texts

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


def write_disputed(agreement: AnnotatorAgreement, path: Path) -> tuple[str, Counter[str]]:
    """Write the texts that annotators differ on. RETURNS the tool, and what it cannot hold."""
    # The tool that the texts came from, or else the one that the file's suffix suggests.
    tool = {".json": "label-studio", ".jsonl": "doccano"}.get(path.suffix.lower(), "brat")
    used = (name for name, _ in agreement.tools.most_common())
    tool = next((name for name in used if name in ("doccano", "label-studio", "prodigy")), tool)
    with (replacing_folder if tool == "brat" else replacing)(path) as draft:
        return tool, write(tool, agreement.disputed, draft)


def is_unreviewed(path: Path) -> bool:
    """Whether it is an earlier file of disputed texts, in which nobody has worked."""
    try:
        if path.is_dir():
            stems = {"annotation", "visual", "suggested", *(f.stem for f in path.glob("*.ann"))}
            is_ours = (path / MARKS).exists() and all(f.stem in stems for f in path.iterdir())
        else:
            fields = (text.fields for text in read_texts(path))
            is_ours = all(DISPUTED in f or DISPUTED in str(f.get("meta")) for f in fields)
        return is_ours and all(map(is_untouched, read_documents([path], Options())))
    except ShactError:
        return False
