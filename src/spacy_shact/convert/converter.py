"""From the documents of files to the gold: one document for each text, with what is chosen."""

import os
import re
from collections.abc import Collection, Sequence
from pathlib import Path

from ..errors import ShactError
from ..formats.base.document import Authorship, Document, check_size
from ..formats.base.input_file import BrokenFile
from ..formats.base.offset_units import keep_fitting
from ..formats.base.options import Empty, Options
from ..formats.readers import read_source
from ..formats.tools.inception import choose_layers
from .agreement import AnnotatorAgreement
from .archives import Unpacker
from .label_map import LabelChoice
from .merge_annotators import Merger
from .merge_details import choose_details
from .unfinished import finished, settle


def gold_documents(
    versions: list[Document], options: Options, agreement: AnnotatorAgreement, place: str
) -> list[Document]:
    """versions: all that the readers gave. place: what they read, for a message."""
    log = options.log
    documents = settle([d for d in versions if _check(d, options)], options)
    merger = Merger(documents, log, agreement)
    LabelChoice.parse(options.labels).apply(documents, log)
    choose_details(documents, options.leave_out, log)
    documents = finished(merger.merge(), options.empty, log)
    if log.losses and not any(document.mentions for document in documents):
        cause = f"read no span, though there are annotations. Skipped: {log.losses[0]}."
        raise ShactError(f"{place}: {cause}")
    if not documents:
        cause = next((f"Skipped: {x}." for x in log.skipped), "Check the path and --format.")
        raise ShactError(f"{place}: found no annotated document. {cause}")
    if options.annotated_labels:
        for document in documents:
            _limit_labels(document, options)
    return documents


def _limit_labels(document: Document, options: Options) -> None:
    known, labels = document.annotated_labels, options.annotated_labels
    document.annotated_labels = [x for x in labels if known is None or x in known]
    for mention in document.mentions:
        if mention.label not in labels:
            reason = "span that will not be learned, as --annotated-labels lacks its label"
            options.log.note(reason, mention.place, mention.label)


def finished_documents(
    paths: Sequence[Path],
    *,
    encoding: str = "utf-8",
    text_key: str | None = None,
    empty: Empty | None = None,
    ignored: Collection[Path] = (),
) -> list[Document]:
    """RETURNS the texts that an annotator has dealt with, rejected ones too.

    It takes no flag to say what their spans mean, so only the texts and sentences are sure.
    """
    options = Options(encoding=encoding, text_key=text_key, empty=empty, reads_only_texts=True)
    documents = settle(read_documents(paths, options, ignored), options)
    documents = Merger([d for d in documents if d.has_gold], options.log).merge()
    return finished(documents, empty, options.log)


def read_documents(
    paths: Sequence[Path], options: Options, ignored: Collection[Path] = ()
) -> list[Document]:
    """RETURNS every version of every text."""
    return [d for d in read_files(paths, options, ignored) if _check(d, options)]


def read_files(
    paths: Sequence[Path], options: Options, ignored: Collection[Path] = ()
) -> list[Document]:
    documents: list[Document] = []
    seen: set[str] = set()
    for path in paths:
        if not os.path.exists(path):
            raise ShactError(
                f"'{path!s:.300}' does not exist. Name an annotation file or a folder."
            )
        for source in Unpacker(options).open(path, ignored=ignored):
            found = list(read_source(source, options))
            if found and found[0].place in seen:  # such as both files of brat's pair
                continue
            seen.update(document.place for document in found[:1])
            _pair_copies(found, source.place)
            documents += found
    choose_layers(documents, options)
    return documents


def _pair_copies(documents: list[Document], place: str) -> None:
    """A corpus may repeat a sentence. But two files with all the same texts are two annotators'."""
    key = hash(tuple(document.text for document in documents))
    for i, document in enumerate(documents):
        if document.provenance is None and document.doc is None:
            document.provenance = Authorship((key, i, document.text), place)


def _check(document: Document, options: Options) -> bool:
    text, log = document.text, options.log
    if match := re.search("[\ud800-\udfff]", text):
        cause = f"the text has half of an emoji at character {match.start()}. Remove it."
        raise BrokenFile(document.place, cause)
    if not text:
        log.skip("empty document", document.place)
        return False
    check_size(text, document.mentions, document.place)
    if document.doc is None:
        keep_fitting(document, log)
    if document.has_lost_all:
        log.skip("text none of whose spans fit, which is no negative example", document.place)
        document.is_confirmed = True
        return options.reads_only_texts
    return True
