"""The mark by which a model's suggestions are told from a person's work when they come back."""

import hashlib
import json
from collections.abc import Iterable, Sequence

from .document import Document, RawMention
from .export import ExportDoc, ExportSpan

MARK = "suggested"  # the field that holds it
ANY_SPANS = "*"  # stands for the mark of a suggestion that has none


def mark(text: str, spans: Iterable[ExportSpan], n_relations: int = 0) -> str:
    """RETURNS a digest of the spans, and how many ids, attributes and relations go with them."""
    spans = list(spans)
    n_details = n_relations + sum(bool(span.kb_id) + len(span.attributes) for span in spans)
    return f"{_digest(text, spans)}-{n_details}"


def mark_of(text: ExportDoc) -> str:
    return mark(text.text, text.mentions, len(text.relations or []))


def is_untouched(document: Document) -> bool:
    """Whether it is a suggestion, with no sign that a person has seen it."""
    return not (document.is_confirmed or document.was_in_tool) and is_unchanged(document)


def is_unchanged(document: Document) -> bool:
    """Whether it went out as a suggestion, with the same spans, and nothing has been added."""
    if not isinstance(document.mark, str) or document.mark == ANY_SPANS:
        return document.mark == ANY_SPANS
    digest, _, n_details = document.mark.partition("-")
    details = (mention.details for mention in document.mentions)
    n_now = sum(bool(d.kb_id) + len(d.attributes) + len(d.links) for d in details)
    return digest == _digest(document.text, document.mentions) and (
        not n_details.isdecimal() or n_now <= int(n_details)
    )


def _digest(text: str, spans: Sequence[ExportSpan] | Sequence[RawMention]) -> str:
    """Of letters and not of offsets, which tools count in their own ways."""
    words = (("".join(text[s:e] for s, e in span.fragments), span.label) for span in spans)
    letters = sorted(("".join(quote.split()), label.strip()) for quote, label in words)
    return hashlib.sha256(json.dumps(letters).encode()).hexdigest()[:12]
