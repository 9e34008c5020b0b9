"""Whatever a user passes as annotated data, to Docs: `spacy_shact.read`."""

import os
import warnings
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import spacy
from spacy.language import Language
from spacy.tokens import Doc, DocBin
from spacy.training import Example

from ..constants import SURE
from ..errors import ShactError
from ..flags import keywords_of, sorted_into
from ..formats.base.document import Document
from ..formats.base.options import Options, ReadOptions
from ..formats.base.skip_log import SkipLog
from ..formats.readers import read_records
from ..formats.records.frames import rows_in_memory
from ..formats.records.stream import as_records, numbered
from ..formats.spacy_files.docbin import read_docs
from ..quick_msgpack import quick_msgpack
from ..spans.keys import ENTS
from .agreement import AnnotatorAgreement
from .converter import gold_documents, read_files
from .to_doc import make_docs

# Paths, Docs, dicts or (text, annotations) pairs; a DataFrame; a Hugging Face Dataset.
Data = str | os.PathLike[str] | Doc | DocBin | Iterable[Any]


@dataclass
class Conversion:
    docs: list[Doc]
    spans_key: str  # of their gold
    log: SkipLog
    agreement: AnnotatorAgreement

    def warn(self, verbose: bool = False) -> None:
        """Tell the caller of a public function what was skipped."""
        if not self.log.is_complete:
            warnings.warn("\n".join(self.log.describe(verbose)), stacklevel=3)


@quick_msgpack()
def to_docs(
    data: Data,
    flags: ReadOptions,
    *,
    nlp: Language | None = None,
    ignored: Collection[Path] = (),
    keeps_key: bool = False,
    taught_texts: Mapping[str, str] | None = None,
) -> Conversion:
    """Docs that are given are copied, and not changed.

    nlp: its vocab and tokenizer make the Docs; by default those of `flags.lang`.
    ignored: resolved paths of files that lie in an input folder and are no input.
    keeps_key: the gold of Docs and .spacy files stays in its own span group, if it has one.
    taught_texts: given for a teacher's labels, all of which are read, with their scores. By id, it
        has the texts of any records that lack theirs.
    """
    options, agreement = Options(**vars(flags)), AnnotatorAgreement()
    if taught_texts is not None:
        options = replace(options, is_taught=True, texts=taught_texts, unfinished=True)
        options.empty = options.empty or "keep"
    nlp = nlp or blank_pipeline(flags.lang)
    paths, docs, rows = _by_kind(data, nlp, options)
    documents = read_files(paths, options, ignored)
    if docs:
        documents += read_docs([doc.copy() for doc in docs], "Docs", "Docs", options)
    documents += read_records(as_records(numbered(rows)), options)
    own_keys = {document.spans_key for document in documents} - {None, ENTS}
    if keeps_key and len(own_keys) == 1:
        options.spans_key = str(own_keys.pop())
    place = ", ".join(map(str, paths)) or ("Docs" if docs else "records")
    documents = gold_documents(documents, options, agreement, place)
    for document in documents if options.is_taught else ():
        _set_targets(document)
    return Conversion(make_docs(documents, nlp, options), options.spans_key, options.log, agreement)


def _set_targets(document: Document) -> None:
    document.attrs["targets"] = []
    for details in (mention.details for mention in document.mentions):
        if details.target is None:
            details.target = min(max(details.score or 1, SURE), 1)


def _by_kind(data: Data, nlp: Language, options: Options) -> tuple[list[Path], list[Doc], list]:
    """RETURNS the paths, the Docs and the records."""
    if isinstance(data, DocBin):
        data = data.get_docs(nlp.vocab)
    elif isinstance(data, Doc) or (isinstance(data, tuple) and [*map(type, data)] == [str, dict]):
        data = [data]
    paths, docs, rows = [], [], []
    for item in rows_in_memory(data, names_classes=not options.tag_names):
        if isinstance(item, str | os.PathLike):
            paths.append(Path(item))
        elif isinstance(item, Doc | Example):
            docs.append(item if isinstance(item, Doc) else item.reference)
        elif isinstance(item, dict | list):
            rows.append(item)
        else:
            raise _not_data(f"has an item of the type {type(item).__name__}")
    if not (paths or docs or rows):
        raise _not_data("is empty")
    return paths, docs, rows


def _not_data(fault: str) -> ShactError:
    return ShactError(
        f"The data {fault}. Pass paths, annotated Docs, dicts, (text, annotations) pairs, a "
        "DataFrame or a Hugging Face Dataset."
    )


@keywords_of(ReadOptions)
def read(paths: Data, **keywords: Any) -> list[Doc]:
    """Read annotations as Docs, as `spacy shact convert` does.

    paths: files, folders or archives. Or data in memory: Docs; dicts or (text, annotations)
        pairs, in any layout that a JSON file may have; a DataFrame; or a Hugging Face Dataset.

    The keywords are the flags of `convert`, but for those that name and split its outputs.
    Where a flag takes names with commas between them, its keyword also takes a list, and
    `labels` a dict from old to new names.

    Whatever is skipped is listed in one `UserWarning`, with every place if `verbose`.
    Data that cannot be read raises `ShactError`.
    """
    (flags,) = sorted_into(keywords, ReadOptions)
    conversion = to_docs(paths, flags)
    conversion.warn(flags.verbose)
    return conversion.docs


def blank_pipeline(lang: str) -> Language:
    try:
        return spacy.blank(lang)
    except ImportError as error:
        cure = "Name a language code such as de, or xx for any language."
        raise ShactError(f"--lang {lang!r} cannot be used. {cure} {error}") from None
