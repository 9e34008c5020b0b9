"""Splitting a long annotated Doc without losing a mention, or what is known of it."""

from collections.abc import Iterator
from itertools import pairwise
from typing import Any

import numpy
from spacy.attrs import SENT_START
from spacy.language import Language
from spacy.pipeline import Sentencizer as SpacySentencizer
from spacy.tokens import Doc, Span, SpanGroup

from ..spans.details import copy_details
from ..spans.keys import fragments_key
from ..spans.provenance import PROVENANCE
from ..text.sentencizer import Sentencizer
from ..text.words import Words

_ANNOTATIONS = ["TAG", "POS", "MORPH", "LEMMA", "DEP", "ENT_IOB", "SENT_START"]


def split_doc(doc: Doc, max_length: int, nlp: Language | None = None) -> Iterator[Doc]:
    """Yield parts of up to `max_length` tokens, cut between sentences and outside all mentions.

    A part is longer where there is no such place. Zero means no limit. If the Doc has no
    sentences of its own, they are those of `nlp`'s sentencizer. A relation across a cut is
    dropped: it joins two sentences, and so is out of reach.
    """
    cuts = _choose_cuts(doc, max_length, nlp) if 0 < max_length < len(doc) else []
    if not cuts:
        yield doc
        return
    # Span.as_doc() would export the whole Doc anew for each part.
    columns = _columns(doc)
    table: Any = doc.to_array(columns).reshape(len(doc), -1)
    groups = {key: list(group) for key, group in doc.spans.items()}
    rows: dict[tuple[str, int], list[int]] = {}
    for key, spans in groups.items():
        parts = numpy.searchsorted(cuts, [span.start for span in spans], side="right")
        for row, part in enumerate(parts.tolist()):
            rows.setdefault((key, part), []).append(row)
    for i, (start, end) in enumerate(pairwise([0, *cuts, len(doc)])):
        tokens = doc[start:end]
        part_doc = Doc(doc.vocab, [t.text for t in tokens], [bool(t.whitespace_) for t in tokens])
        part_doc.from_array(columns, table[start:end])
        part_doc.has_unknown_spaces = doc.has_unknown_spaces
        part_doc.cats = dict(doc.cats)
        for key, group in doc.spans.items():
            kept = rows.get((key, i), [])
            spans = [
                Span(part_doc, s.start - start, s.end - start, s.label, kb_id=s.kb_id, span_id=s.id)
                for s in (groups[key][row] for row in kept)
            ]
            attrs = _cut_attrs(group, kept)
            part_doc.spans[key] = SpanGroup(part_doc, name=key, attrs=attrs, spans=spans)
        copy_details(doc, part_doc, tokens.start_char)
        yield part_doc


def _columns(doc: Doc) -> list[Any]:
    columns = ["NORM", *(name for name in _ANNOTATIONS if doc.has_annotation(name))]
    if "ENT_IOB" in columns:
        columns += ["ENT_TYPE", "ENT_KB_ID", "ENT_ID"]
    if "DEP" in columns:  # the parse holds the sentences, and spaCy refuses to get both
        columns = [name for name in columns if name != "SENT_START"] + ["HEAD"]
    return columns


def _cut_attrs(group: SpanGroup, rows: list[int]) -> dict[str, Any]:
    """Who wrote the spans, and a model's scores for them, hold for the whole Doc only."""
    attrs = {k: v for k, v in group.attrs.items() if k not in (PROVENANCE, "scores", "targets")}
    targets = group.attrs.get("targets")
    # A list of another length is stale: spans were added or removed since.
    if targets is not None and len(targets) == len(group):
        attrs["targets"] = [targets[row] for row in rows]
    return attrs


def _choose_cuts(doc: Doc, max_length: int, nlp: Language | None) -> list[int]:
    allowed = sentence_starts(doc, nlp)
    allowed[0] = False
    for start, end in _mention_extents(doc):
        allowed[start + 1 : end] = False
    cuts = [0]
    for place, following in pairwise([*numpy.flatnonzero(allowed).tolist(), len(doc)]):
        if following - cuts[-1] > max_length:
            cuts.append(place)
    return cuts[1:]


def sentence_starts(doc: Doc, nlp: Language | None) -> numpy.ndarray:
    if doc.has_annotation("SENT_START"):
        return doc.to_array(SENT_START) == 1
    pipes = [pipe for _, pipe in nlp.components] if nlp is not None else []
    rules = [pipe for pipe in pipes if isinstance(pipe, Sentencizer | SpacySentencizer)]
    starts = numpy.array((rules[0] if rules else SpacySentencizer()).predict([doc])[0])
    words = Words.of(doc)
    starts[words.tokens[words.paragraph_starts()]] = True
    return starts


def _mention_extents(doc: Doc) -> Iterator[tuple[int, int]]:
    """Yield every span's tokens, and for a discontinuous mention those from first to last."""
    yield from ((span.start, span.end) for span in doc.ents)
    for key, group in doc.spans.items():
        mentions: dict[int, tuple[int, int]] = {}
        for span in group:
            yield span.start, span.end
            if key.endswith(fragments_key("")) and span.id:
                start, end = mentions.get(span.id, (span.start, span.end))
                mentions[span.id] = min(start, span.start), max(end, span.end)
        yield from mentions.values()
