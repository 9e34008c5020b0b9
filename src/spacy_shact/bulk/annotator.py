"""Any pipeline that finds spans, as `apply`, `suggest` and `serve` run it."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc, Span, SpanGroup

from ..errors import ShactError
from ..formats.tools.label_studio_config import Vocabulary
from ..pipeline.load import find_pipe, span_components
from ..spans.keys import DEFAULT_KEY, ENTS, fragments_key, relations_key, span_keys
from ..spans.provenance import PROVENANCE, mark_as_predicted, mark_entities_as_predicted
from ..spans.results import given_scores

TRIAL_TEXT = "A fault of the pipeline shows here, and is not taken for a bad row."


class Annotator:
    """`key` is the span group that has its results, once `adopt` has seen the Doc."""

    def __init__(self, nlp: Language, spans_key: str | None) -> None:
        self.nlp, self.components, trial = nlp, span_components(nlp), nlp(TRIAL_TEXT)
        ours = [pipe.spans_key for pipe in self.components]
        is_ours = ours and (spans_key is None or spans_key in ours)
        self.pipe = find_pipe(nlp, spans_key) if is_ours else None
        self._source = self.pipe.spans_key if self.pipe else _source_of(nlp, trial, spans_key)
        self.key = DEFAULT_KEY if self._source == ENTS else self._source
        self.has_discontinuous = fragments_key(self.key) in trial.spans
        self.has_relations = relations_key(self.key) in trial.spans

    @property
    def labels(self) -> list[str]:
        """Of all components that write spans, as far as they tell. The model's come first."""
        nlp, labels = self.nlp, list(self.pipe.labels if self.pipe else ())
        for name, pipe in nlp.pipeline:
            if {"doc.ents", "doc.spans"}.intersection(nlp.get_pipe_meta(name).assigns):
                labels += getattr(pipe, "labels", ())
        return list(dict.fromkeys(labels))

    def vocabulary(self) -> Vocabulary:
        if self.pipe is None:
            return Vocabulary(self.labels)
        schema, has_ids = self.pipe.schema, self.pipe.lexicon.has_ids
        return Vocabulary(self.labels, schema.attribute_values, schema.relation_labels, has_ids)

    def adopt(self, doc: Doc) -> Doc:
        """Write another component's results as ours are written, and record them as a model's."""
        if self.pipe is None and PROVENANCE not in getattr(doc.spans.get(self.key), "attrs", {}):
            found: Any = doc.ents if self._source == ENTS else doc.spans.get(self._source, [])
            # A ruler's pattern id is a concept id.
            spans = [Span(doc, s.start, s.end, s.label, kb_id=s.kb_id or s.id) for s in found]
            attrs = {} if (scores := given_scores(found)) is None else {"scores": scores}
            doc.spans[self.key] = SpanGroup(doc, name=self.key, attrs=attrs, spans=spans)
            mark_as_predicted(doc, self.key)
            mark_entities_as_predicted(doc, self.key, doc.ents)
        return doc

    @contextmanager
    def setting(self, *, candidates: bool, threshold: float | None = None) -> Iterator[None]:
        """For our components. The pipeline may be a caller's, so their settings are put back."""
        before = [(pipe, pipe.set_candidates, pipe.threshold) for pipe in self.components]
        for pipe in self.components:
            pipe.set_candidates = candidates
        if self.pipe is not None and threshold is not None:
            self.pipe.threshold = threshold
        try:
            yield
        finally:
            for pipe, *settings in before:
                pipe.set_candidates, pipe.threshold = settings  # type: ignore[assignment]


def _source_of(nlp: Language, trial: Doc, wanted: str | None) -> str:
    """RETURNS the span group that another's pipeline writes, or `ENTS`."""
    assigned = {name for pipe in nlp.pipe_names for name in nlp.get_pipe_meta(pipe).assigns}
    keys = span_keys([trial])
    if "doc.ents" in assigned or trial.has_annotation("ENT_IOB"):
        keys.append(ENTS)
    if wanted is not None and (wanted in keys or not keys):
        return wanted  # a component of the user's own may write only where it finds something
    if not keys:
        raise ShactError(
            f"The pipeline writes no span group, and no doc.ents; it has {nlp.pipe_names}. Name "
            "one that does, or say where it writes with --spans-key."
        )
    # A `span_ruler` may copy its group to doc.ents, but `ner` has findings of its own.
    if wanted is None and (len(keys) == 1 or (keys[1:] == [ENTS] and "doc.ents" not in assigned)):
        return keys[0]
    raise ShactError(f"The pipeline writes {keys}. Choose one with --spans-key.")
