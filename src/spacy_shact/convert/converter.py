"""Files, folders and archives of annotations, in any format, to Docs."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc, Span

from ..formats.base.document import Document, Provenance, check_size
from ..formats.base.input_file import BrokenFile
from ..formats.base.offset_units import tidy
from ..formats.base.options import Options
from ..formats.raw_text import plain_texts
from ..formats.readers import read_source
from ..formats.tools.inception import choose_layers
from .agreement import Agreement
from .archives import Unpacker
from .label_map import LabelChoice
from .merge_annotators import Merger
from .to_doc import make_doc


@dataclass
class Converter(Options):
    nlp: Language
    labels: str | None = None
    annotated_labels: list[str] | None = None
    keeps_empty: bool = True
    ignored: set[Path] = field(default_factory=set)  # files of a folder that are no input
    agreement: Agreement = field(default_factory=Agreement)

    def read(self, paths: Sequence[Path], *, in_folder: bool = False) -> list[Doc]:
        """in_folder: read each file as one of a folder, where one without marks is one document."""
        choice = LabelChoice.parse(self.labels)
        documents = _read_documents(paths, self, in_folder, self.ignored)
        merger = Merger(documents, self.log, self.agreement)
        choice.apply(documents, self.log)
        documents = [document for document in merger.merge() if self._is_kept(document)]
        if self.annotated_labels is not None:
            for document in documents:
                self._limit_labels(document, self.annotated_labels)
        has_gaps = any(len(m.fragments) > 1 for d in documents for m in d.mentions)
        docs = [
            make_doc(d, self.nlp, self.spans_key, self.log, has_gaps=has_gaps) for d in documents
        ]
        self._set_ents(docs, documents, choice)
        return docs

    def _is_kept(self, document: Document) -> bool:
        if not document.mentions and not self.keeps_empty:
            self.log.skip("text without spans", document.place)
            return False
        if not document.mentions and not document.is_confirmed:
            reason = "text without spans, kept as a negative example (--empty skip drops it)"
            self.log.note(reason, document.place)
        return True

    def _limit_labels(self, document: Document, labels: list[str]) -> None:
        known = document.annotated_labels
        document.annotated_labels = [x for x in labels if known is None or x in known]
        for mention in document.mentions:
            if mention.label not in labels:
                reason = "span that will not be learned, as --annotated-labels lacks its label"
                self.log.note(reason, mention.place, mention.label)

    def _set_ents(self, docs: list[Doc], documents: list[Document], choice: LabelChoice) -> None:
        """Flat data serves spaCy's ner too, and gets `ents_f` in training."""
        if any(doc.has_annotation("ENT_IOB") for doc in docs):  # they came with a .spacy file
            for doc in (doc for doc in docs if choice.names and doc.ents):
                renamed = [(e.start, e.end, choice.rename(e.label_)) for e in doc.ents]
                kept = [Span(doc, start, end, label) for start, end, label in renamed if label]
                outside = [doc[start:end] for start, end, label in renamed if not label]
                doc.set_ents(kept, outside=outside, default="unmodified")
            return
        groups = [list(doc.spans.get(self.spans_key, [])) for doc in docs]
        if all(a.end <= b.start for group in groups for a, b in pairwise(group)):
            for doc, document, group in zip(docs, documents, groups, strict=True):
                if document.has_gold:
                    doc.set_ents(group, default="missing" if document.is_partial else "outside")


def annotated_texts(
    paths: Sequence[Path], *, encoding: str = "utf-8", text_key: str | None = None
) -> Iterator[str]:
    """Yield every text that an annotator has dealt with, and its sentences where it has them.

    If the files have no annotations at all, yield all of their texts.
    """
    options = Options(encoding=encoding, text_key=text_key, reads_only_texts=True)
    fault = None
    try:
        documents = [d for d in _read_documents(paths, options, False, set()) if d.has_gold]
    except BrokenFile as error:
        documents, fault = [], error
    for document in documents:
        yield document.text
        if len(starts := document.sentence_starts) > 1:
            yield from (document.text[a:b] for a, b in pairwise([*starts, len(document.text)]))
    for path in [] if documents else paths:
        for source in Unpacker(options).open(path, in_folder=False, ignored=set()):
            texts = plain_texts(source, options)
            if fault and not texts:
                raise fault
            yield from texts


def _read_documents(
    paths: Sequence[Path], options: Options, in_folder: bool, ignored: set[Path]
) -> list[Document]:
    documents: list[Document] = []
    seen: set[str] = set()
    for path in paths:
        for source in Unpacker(options).open(path, in_folder=in_folder, ignored=ignored):
            found = list(read_source(source, options))
            if found and found[0].place in seen:  # such as both files of brat's pair
                continue
            seen.update(document.place for document in found[:1])
            _pair_copies(found, source.place)
            documents += found
    if not options.reads_only_texts:
        choose_layers(documents, options)
    return [document for document in documents if _check(document, options)]


def _pair_copies(documents: list[Document], place: str) -> None:
    """A corpus may repeat a sentence. But two files with all the same texts are two annotators'."""
    key = hash(tuple(document.text for document in documents))
    for i, document in enumerate(documents):
        if document.work is None and document.doc is None:
            document.work = Provenance((key, i, document.text), place)


def _check(document: Document, options: Options) -> bool:
    text = document.text
    if match := re.search("[\ud800-\udfff]", text):
        cause = f"the text has half of an emoji at character {match.start()}. Remove it."
        raise BrokenFile(document.place, cause)
    if not text:
        options.log.skip("empty document", document.place)
        return False
    if document.has_lost_all and not options.reads_only_texts:
        options.log.skip(
            "text none of whose spans fit, which is no negative example", document.place
        )
        return False
    check_size(text, document.mentions, document.place)
    if document.doc is None:
        mentions = []
        for mention in document.mentions:
            if fragments := tidy(text, mention.fragments):
                mentions.append(
                    replace(mention, fragments=fragments)
                    if fragments != mention.fragments
                    else mention
                )
            else:
                options.log.lose("empty span", mention.place, mention.label)
        document.mentions = mentions
    return True
