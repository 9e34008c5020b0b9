"""Running a teacher on texts, once, and storing what it finds as gold with soft targets."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from spacy.language import Language
from spacy.tokens import Doc, DocBin, Span
from spacy.util import minibatch

from ..constants import SURE
from ..fingerprint import fingerprint
from ..pipeline.load import span_components
from ..spans.annotation import Annotation
from ..spans.candidates import read_record
from ..spans.char_spans import TokenOffsets
from ..spans.discontinuous import MentionKey
from ..spans.gold import results_of
from ..spans.keys import ENTS, candidates_key, fragments_key, span_keys
from ..spans.mentions import Mention, Relation, write_mentions
from ..text.letters import Letters
from .config_files import write_docs

_SHARD_TEXTS = 200
_LOWEST_TARGET = 0.05


def label_texts(teacher: Language, texts: Iterable[str], cache: Path | None) -> Iterator[Doc]:
    """Yield each text as a Doc with the teacher's span groups, of which `doc.ents` becomes one.

    The results are kept in any `cache` as they come, so that a second call, or one after a
    kill, has the teacher read no text again.
    """
    folder = cache and cache / fingerprint(teacher.path)[:16]
    known = {
        doc.text: doc
        for file in (sorted(folder.glob("*.spacy")) if folder else [])
        for doc in DocBin().from_disk(file).get_docs(teacher.vocab)
    }
    for pipe in span_components(teacher):
        pipe.set_candidates = True
    for shard in minibatch(texts, _SHARD_TEXTS):
        if new := [text for text in dict.fromkeys(shard) if text not in known]:
            # Tokenised afresh, as the teacher may have merged tokens.
            docs = [teacher.make_doc(text) for text in new]
            for doc, result in zip(docs, teacher.pipe(new), strict=True):
                for key in sorted({ENTS, *span_keys([result])}):
                    write_taught(doc, key, _findings(result, key))
            if folder:
                write_docs(folder / f"{fingerprint(new)[:16]}.spacy", docs)
            known.update(zip(new, docs, strict=True))
        yield from (known[text] for text in shard)


def _findings(doc: Doc, key: str) -> Annotation:
    """The scores are cut at `SURE`, to agree with what the teacher accepted."""
    found, letters = results_of(doc, key), Letters(doc.text)

    def mention(start_char: int, end_char: int, label: str) -> MentionKey:
        return MentionKey(letters.from_chars((start_char, end_char)), label)

    scores = dict(found.scores)
    if Span.has_extension("score"):  # as GLiNER's component sets it
        for span in doc.spans.get(key, doc.ents):
            if isinstance(score := span._.score, int | float) and 0 < score <= 1:
                scores[mention(span.start_char, span.end_char, span.label_)] = score
    targets = {m: min(max(float(scores.get(m, 1)), SURE), 1) for m in found.mentions}
    if candidates_key(key) in doc.spans:  # ours also tells of its near misses
        for candidate in read_record(doc, key).candidates:
            for label, score in candidate.scores.items():
                if score >= _LOWEST_TARGET:
                    near = mention(candidate.start, candidate.end, label)
                    targets.setdefault(near, min(score, SURE - 0.01))
    return replace(found, scores=targets, knows_discontinuous=fragments_key(key) in doc.spans)


def write_taught(doc: Doc, spans_key: str, found: Annotation) -> None:
    """found: in letters, with a score for each near miss."""
    letters, tokens, written = Letters(doc.text), TokenOffsets(doc), {}
    for key in dict.fromkeys([*found.mentions, *found.scores]):
        if key.label and key.start < key.end:
            spans = [doc[slice(*tokens.touched(*pair))] for pair in letters.to_chars(key.cuts)]
            values = (found.attributes or {}).get(key, {})
            written[key] = Mention(key.label, None, spans, found.kb_ids.get(key), values)
    links = [
        Relation(written[head], written[tail], label)
        for head, tail, label in found.relations or []
        if head in written and tail in written
    ]
    attrs: dict = {"targets": [found.scores.get(key, 1.0) for key in written if key.is_continuous]}
    if found.annotated_labels is not None:
        attrs["annotated_labels"] = sorted(found.annotated_labels)
    write_mentions(
        doc,
        spans_key,
        list(written.values()),
        None if found.relations is None else links,
        has_fragments=found.knows_discontinuous,
        has_attributes=found.attributes is not None,
        attrs=attrs,
    )
