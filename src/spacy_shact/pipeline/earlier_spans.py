"""Keeping the spans that other components have put under our key.

A Doc does not say who wrote a span: a ruler's look like gold. So what a Doc brings is kept
if a component before ours may have written it, and is replaced otherwise.
"""

import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc

from ..spans.candidates import accepted_scores
from ..spans.char_spans import TokenOffsets
from ..spans.groups import RULE_SCORE, distinct, distinct_chains, read_entries, write_entries
from ..spans.keys import fragments_key

_KNOWN_PACKAGES = ("spacy", "spacy_transformers", __name__.partition(".")[0])


class Upstream:
    """The components before ours."""

    def __init__(self, nlp: Language | None = None) -> None:
        self._nlp = nlp and weakref.ref(nlp)

    def __getstate__(self) -> dict[str, Any]:
        return {"nlp": self._nlp and self._nlp()}  # `n_process` sends the whole pipeline anyway

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._nlp = state["nlp"] and weakref.ref(state["nlp"])

    def may_have_written(self, doc: Doc, ours: object, spans_key: str) -> bool:
        nlp = self._nlp and self._nlp()
        pipes = [pipe for _, pipe in nlp.pipeline] if nlp and nlp.vocab is doc.vocab else []
        if ours not in pipes:
            # spaCy does not tell a sourced component of its new pipeline. An id marks our gold.
            return "id" not in doc.user_data
        return any(_may_write(pipe, spans_key) for pipe in pipes[: pipes.index(ours)])


def _may_write(pipe: Any, spans_key: str) -> bool:
    if key := getattr(pipe, "spans_key", None) or getattr(pipe, "key", None):
        return key == spans_key
    module = getattr(getattr(pipe, "func", pipe), "__module__", None) or ""
    return module.partition(".")[0] not in _KNOWN_PACKAGES


@contextmanager
def keeping_earlier_spans(doc: Doc, spans_key: str, *, with_our_own: bool) -> Iterator[None]:
    """Put back what the groups held before the results were written, each mention once.

    with_our_own: also the results of an earlier run on this Doc.
    """
    stale = {} if with_our_own else accepted_scores(doc, spans_key)
    keys = [spans_key, fragments_key(spans_key)] if with_our_own or stale is None else [spans_key]
    earlier = {key: doc.spans[key] for key in keys if key in doc.spans}
    yield
    for key, group in earlier.items():
        ours = doc.spans.setdefault(key)
        theirs = [e for e in read_entries(group) if e.span.id or e.span[:3] not in (stale or ())]
        merge = distinct if key == spans_key else distinct_chains
        ours.attrs = {**group.attrs, **ours.attrs}
        write_entries(ours, merge(read_entries(ours) + theirs, RULE_SCORE), TokenOffsets(doc))
