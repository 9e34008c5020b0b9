"""Letting another pipeline label raw texts, once, for training."""

import hashlib
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc, DocBin, Span, SpanGroup
from spacy.util import minibatch

from ..atomic import replacing
from ..errors import ShactError
from ..pipeline.component import ShactSpans
from ..spans.candidates import candidates_key
from ..spans.groups import fragments_key
from .corpus_stats import span_keys

_SHARD_TEXTS = 200
_LOWEST_TARGET = 0.05
_ATTRS = ["ORTH", "SPACY", "SENT_START", "ENT_IOB", "ENT_TYPE"]


def label_texts(teacher: Language, texts: Iterable[str], cache: Path) -> Iterator[Doc]:
    """Yield each text as a Doc with the teacher's spans.

    The results are kept in `cache` as they come, so that a second call, or one after a
    kill, has the teacher read no text again.
    """
    folder = cache / _identity(teacher)
    known = {
        doc.text: doc
        for file in sorted(folder.glob("*.spacy"))
        for doc in DocBin().from_disk(file).get_docs(teacher.vocab)
    }
    for _, pipe in teacher.pipeline:
        if isinstance(pipe, ShactSpans):
            pipe.set_candidates = True
    for shard in minibatch(texts, _SHARD_TEXTS):
        if new := [text for text in dict.fromkeys(shard) if text not in known]:
            docs = list(map(_findings, teacher.pipe(new)))
            name = hashlib.sha256("\0".join(new).encode()).hexdigest()[:16]
            with replacing(folder / f"{name}.spacy") as draft:
                DocBin(_ATTRS, docs=docs).to_disk(draft)
            known.update(zip(new, docs, strict=True))
        yield from (known[text] for text in shard)


def _identity(teacher: Language) -> str:
    """Changes when the teacher's files do."""
    files = sorted(teacher.path.rglob("*")) if teacher.path else []
    stamps = [(str(f), f.stat().st_size, f.stat().st_mtime_ns) for f in files if f.is_file()]
    return hashlib.sha256(repr(stamps).encode()).hexdigest()[:16]


def _findings(doc: Doc) -> Doc:
    """Reduce a Doc's groups to spans with attrs["targets"], and make `doc.ents` one of them."""
    groups = {"ents": (list(doc.ents), [_own_score(span) for span in doc.ents])}
    for key in span_keys([doc]):
        groups[key] = _scored(doc, key)
        if fragments_key(key) in doc.spans:
            fragments = list(doc.spans[fragments_key(key)])
            groups[fragments_key(key)] = fragments, [1.0] * len(fragments)
    doc.spans.clear()
    for key, (spans, targets) in groups.items():
        doc.spans[key] = SpanGroup(doc, name=key, spans=spans, attrs={"targets": targets})
    return doc


def _scored(doc: Doc, key: str) -> tuple[list[Span], list[float]]:
    group = doc.spans[key]
    scores = list(group.attrs.get("scores", []))
    if len(scores) != len(group):
        scores = [_own_score(span) for span in group]
    found = {(s.start, s.end, s.label_): score for s, score in zip(group, scores, strict=True)}
    # Ours also tells how near it came with the spans that it left out.
    candidates = doc.spans.get(candidates_key(key))
    if candidates is not None and "label_scores" in candidates.attrs:
        for row, label, score, _ in candidates.attrs["label_scores"]:
            if score >= _LOWEST_TARGET:
                span = candidates[row]
                found.setdefault((span.start, span.end, candidates.attrs["labels"][label]), score)
    return [Span(doc, *span) for span in found], [min(max(float(x), 0), 1) for x in found.values()]


def _own_score(span: Span) -> float:
    """Components such as GLiNER's set `span._.score`."""
    score = span._.score if Span.has_extension("score") else None
    return float(score) if isinstance(score, int | float) and 0 < score <= 1 else 1.0


def choose_teacher_key(docs: list[Doc], wanted: str | None) -> str:
    filled = [key for key in span_keys(docs) if any(doc.spans.get(key) for doc in docs)]
    if not filled:
        raise ShactError(
            "The teacher found nothing in the raw texts. Name a pipeline that writes doc.ents or "
            "a span group, and texts in its language."
        )
    # `doc.ents` beside a group is mostly that group's flat choice.
    choices = [key for key in filled if key != "ents"] or filled
    if wanted in filled or (wanted is None and len(choices) == 1):
        return wanted or choices[0]
    raise ShactError(f"The teacher writes {filled}. Choose one of them with --teacher-key.")


def as_gold(
    docs: list[Doc], teacher_key: str, spans_key: str, labels: Collection[str]
) -> Counter[str]:
    """Leave each Doc only the teacher's chosen spans, under `spans_key`.

    labels: those of the gold, if there is any. The teacher's others are dropped, and it is
        not taken to deny those that it never gives.
    RETURNS how many spans were dropped, by label.
    """
    given = Counter(span.label_ for doc in docs for span in doc.spans.get(teacher_key, []))
    if labels and not given.keys() & labels:
        raise ShactError(
            f"The teacher gives the labels {sorted(given)}, and the gold has {sorted(labels)}. "
            "Rename the gold's with `spacy shact convert --labels`, so that they meet."
        )
    kept = set(given) & set(labels or given) - {""}
    attrs = {"annotated_labels": sorted(kept)} if kept < set(labels) else {}
    for doc in docs:
        group = doc.spans.get(teacher_key)
        fragments = doc.spans.get(fragments_key(teacher_key))
        pairs = zip(group, group.attrs["targets"], strict=True) if group else []
        found = [(span, target) for span, target in pairs if span.label_ in kept]
        doc.spans.clear()
        doc.set_ents([], default="missing")
        own = {**attrs, "targets": [target for _, target in found]}
        doc.spans[spans_key] = SpanGroup(
            doc, name=spans_key, attrs=own, spans=[s for s, _ in found]
        )
        if fragments is not None:
            doc.spans[fragments_key(spans_key)] = [s for s in fragments if s.label_ in kept]
    return Counter({label: n for label, n in given.items() if label not in kept})
