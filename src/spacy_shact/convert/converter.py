"""Files, folders and archives of annotations, in any format, to Docs."""

import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import get_args

from spacy.language import Language
from spacy.tokens import Doc

from ..errors import ShactError, check_choice
from ..formats.base.document import Document, Provenance, check_size
from ..formats.base.input_file import BrokenFile
from ..formats.base.offset_units import UNITS, trim
from ..formats.base.options import Ends, Options
from ..formats.base.suggestions import is_unchanged, is_untouched
from ..formats.readers import FORMATS, read_source
from ..formats.tools.inception import choose_layers
from .agreement import Agreement
from .archives import Unpacker
from .details import choose_details
from .label_map import LabelChoice
from .merge_annotators import Merger
from .to_doc import make_docs
from .unfinished import Empty, finished


@dataclass
class Converter(Options):
    nlp: Language
    labels: str | Iterable[str] | None = None
    annotated_labels: list[str] | None = None
    leave_out: Collection[str] = ()
    empty: Empty | None = None
    ignored: Collection[Path] = ()  # files of a folder that are no input
    agreement: Agreement = field(default_factory=Agreement)

    def __post_init__(self) -> None:
        for flag, value, choices in [
            ("--format", self.file_format, FORMATS),
            ("--offsets", self.offsets, list(UNITS)),
            ("--ends", self.ends, get_args(Ends)),
            ("--empty", self.empty, get_args(Empty)),
        ]:
            if value is not None:
                check_choice(flag, value, choices)

    def read(self, paths: Sequence[Path], *, in_folder: bool = False) -> list[Doc]:
        """in_folder: read each file as one of a folder, where one without marks is one document."""
        choice, log = LabelChoice.parse(self.labels), self.log
        documents = _settled(read_documents(paths, self, self.ignored, in_folder), self)
        merger = Merger(documents, log, self.agreement)
        choice.apply(documents, log)
        choose_details(documents, self.leave_out, log)
        documents = finished(merger.merge(), self.empty, log)
        if not documents or (log.unread and not any(d.mentions for d in documents)):
            cause = "found no annotated document. Check the path and --format."
            if reason := next(iter(log.unread or log.skipped), None):
                kind = (
                    "read no span, though there are annotations"
                    if log.unread
                    else "found no annotated document"
                )
                cause = f"{kind}. Skipped: {reason}."
            raise ShactError(f"{', '.join(map(str, paths))}: {cause}")
        for document in documents if self.annotated_labels is not None else []:
            self._limit_labels(document, self.annotated_labels or [])
        return make_docs(documents, self.nlp, self.spans_key, choice, log)

    def _limit_labels(self, document: Document, labels: list[str]) -> None:
        known = document.annotated_labels
        document.annotated_labels = [x for x in labels if known is None or x in known]
        for mention in document.mentions:
            if mention.label not in labels:
                reason = "span that will not be learned, as --annotated-labels lacks its label"
                self.log.note(reason, mention.place, mention.label)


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
    options = Options(encoding=encoding, text_key=text_key, reads_only_texts=True)
    documents = _settled(read_documents(paths, options, ignored), options)
    documents = Merger([d for d in documents if d.has_gold], options.log).merge()
    return finished(documents, empty, options.log)


def read_documents(
    paths: Sequence[Path], options: Options, ignored: Collection[Path] = (), in_folder: bool = False
) -> list[Document]:
    """RETURNS every version of every text."""
    documents: list[Document] = []
    seen: set[str] = set()
    for path in paths:
        if not path.exists():
            raise ShactError(f"'{path}' does not exist. Name an annotation file or a folder.")
        for source in Unpacker(options).open(path, in_folder=in_folder, ignored=ignored):
            found = list(read_source(source, options))
            if found and found[0].place in seen:  # such as both files of brat's pair
                continue
            seen.update(document.place for document in found[:1])
            _pair_copies(found, source.place)
            documents += found
    choose_layers(documents, options)
    return [document for document in documents if _check(document, options)]


def _settled(documents: list[Document], options: Options) -> list[Document]:
    """Drop the suggestions that nobody has touched, and confirm what shows a person's work."""
    kept = []
    for document in documents:
        if is_untouched(document) and not options.unfinished:
            reason = "suggestion that nobody has changed (--unfinished reads it)"
            options.log.skip(reason, document.place)
            continue
        is_edited = document.mentions or (document.mark and not document.was_in_tool)
        is_review = document.provenance and document.provenance.is_final
        if is_edited and (options.unfinished or is_review or not is_unchanged(document)):
            document.is_confirmed = True
        kept.append(document)
    return kept


def _pair_copies(documents: list[Document], place: str) -> None:
    """A corpus may repeat a sentence. But two files with all the same texts are two annotators'."""
    key = hash(tuple(document.text for document in documents))
    for i, document in enumerate(documents):
        if document.provenance is None and document.doc is None:
            document.provenance = Provenance((key, i, document.text), place)


def _check(document: Document, options: Options) -> bool:
    text, log = document.text, options.log
    if match := re.search("[\ud800-\udfff]", text):
        cause = f"the text has half of an emoji at character {match.start()}. Remove it."
        raise BrokenFile(document.place, cause)
    if not text:
        log.skip("empty document", document.place)
        return False
    if document.has_lost_all:
        log.skip("text none of whose spans fit, which is no negative example", document.place)
        document.is_confirmed = True
        return options.reads_only_texts
    check_size(text, document.mentions, document.place)
    given, document.mentions = document.mentions, []
    for mention in given:
        if (
            document.doc is not None
            or (fragments := trim(text, mention.fragments)) == mention.fragments
        ):
            document.mentions.append(mention)
        elif fragments:
            document.mentions.append(replace(mention, fragments=fragments))
        else:
            log.lose("empty span", mention.place, mention.label)
    return True
