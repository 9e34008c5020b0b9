"""Distillation: a teacher labels texts once, and the gold decides what a student learns of that."""

import random
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from spacy.language import Language
from spacy.scorer import PRFScore
from spacy.tokens import Doc, DocBin, Span
from spacy.util import minibatch
from tqdm import tqdm

from ..constants import SURE
from ..errors import ShactError
from ..fingerprint import fingerprint
from ..pipeline.component import ShactSpans
from ..pipeline.load import is_exported, span_components
from ..spans.annotation import Annotation
from ..spans.candidates import read_record
from ..spans.char_spans import TokenOffsets
from ..spans.discontinuous import MentionKey
from ..spans.gold import choose_source, gold_of, results_of
from ..spans.keys import (
    DEFAULT_KEY,
    ENTS,
    candidates_key,
    choose_span_key,
    fragments_key,
    span_keys,
)
from ..spans.matching import match_mentions
from ..spans.mentions import Mention, Relation, write_mentions
from ..text.letters import Letters
from ..training.dev_split import text_key
from .config_files import write_docs
from .corpora import CorpusStats

_JUDGED_WORDS = 10_000  # of the gold, on which the teacher is tried
# A label is not taught if, of at least this many spans on the gold, less than this share is right.
_FEWEST_JUDGED, _LOWEST_PRECISION = 10, 0.2
_TRUSTED_F = 0.85  # as from a model that was trained on this gold
_SHARD_TEXTS = 200
_LOWEST_TARGET = 0.05


@dataclass
class Distilled:
    docs: list[Doc]
    notes: list[str]  # what the user should know
    is_trusted: bool  # whether the teacher should be as good as a student of the gold alone


def unlabelled_texts(raw: Iterable[str], annotated: list[Doc]) -> tuple[list[str], list[str]]:
    """RETURNS the distinct texts that are not annotated, and a note on any others."""
    known = {text_key(doc.text) for doc in annotated}
    given = list(dict.fromkeys(text for text in raw if text.strip()))
    texts = [text for text in given if text_key(text) not in known]
    if not texts:
        raise ShactError("--raw has no text beside the annotated ones. Name others.")
    n_known = len(given) - len(texts)
    return texts, [f"{n_known:,} raw texts are annotated already, and left out."] if n_known else []


def distill(
    teacher: Language,
    texts: list[str],
    gold: list[Doc],
    spans_key: str,
    teacher_key: str | None,
    cache: Path | None,
    student_width: int,
) -> Distilled:
    """Label the texts, as far as the teacher agrees with the gold."""
    if len(longest := max(texts, key=len)) > teacher.max_length:
        raise ShactError(
            f"The raw text {longest[:40]!r} has {len(longest):,} characters, and the teacher reads "
            f"at most {teacher.max_length:,}. Split it."
        )
    labelled = _label_texts(teacher, texts, cache)
    docs = list(tqdm(labelled, "Teacher", len(texts), leave=False, unit="text", delay=2))
    key = _choose_key(docs, teacher_key)
    taught, stats = CorpusStats.of(docs, key), CorpusStats.of(gold, spans_key)
    given, labels = taught.labels, set(stats.labels)
    if not given:
        raise ShactError(
            "The teacher found nothing in the raw texts. Name a pipeline that writes doc.ents or "
            "a span group, and texts in its language."
        )
    if labels and not given.keys() & labels:
        raise ShactError(
            f"The teacher gives the labels {sorted(given)}, and the gold has {sorted(labels)}. "
            "Rename the gold's with --labels of `train` or `convert`, so that they meet."
        )
    notes, kept, is_trusted = [], set(given), True
    if labels:
        if foreign := sorted(kept - labels):
            notes.append(
                f"{sum(given[label] for label in foreign):,} of the teacher's spans are dropped, "
                f"as the gold lacks their labels: {', '.join(map(repr, foreign))}."
            )
        scores = _judge(teacher, key, gold, spans_key, cache, kept & labels)
        total = sum(scores.values(), PRFScore())
        pipes = [] if is_exported(teacher) else span_components(teacher)  # of a known width
        is_large = any(p.spans_key == key and encoder_width(p) >= student_width for p in pipes)
        is_trusted = is_large and total.fscore >= _TRUSTED_F
        notes.append(
            f"On the gold, the teacher has precision {total.precision:.0%} and recall "
            f"{total.recall:.0%}. "
            + (
                "If it was trained on that gold, expect less on other text."
                if is_trusted
                else "It may be worse than the gold alone, so it only pretrains."
            )
        )
        kept = {label for label, score in scores.items() if not _is_mostly_wrong(score)}
        if wrong := sorted(scores.keys() - kept):
            notes.append(f"It is mostly wrong on {', '.join(wrong)}, so it does not teach those.")
    if not kept:
        return Distilled([], notes, is_trusted)
    for doc in docs:
        found = gold_of(doc, key, "spans")
        doc.spans.clear()
        if found is not None:
            _write_taught(
                doc, spans_key, _limited(found, kept, stats if labels else taught, taught)
            )
    summary = f"The teacher's {key!r}: {CorpusStats.of(docs, spans_key).describe()}."
    return Distilled(docs, [summary, *notes], is_trusted)


def encoder_width(pipe: ShactSpans) -> int:
    return pipe.model.network.encoder.width  # type: ignore[attr-defined]


def _is_mostly_wrong(score: PRFScore) -> bool:
    return score.tp + score.fp >= _FEWEST_JUDGED and score.precision < _LOWEST_PRECISION


def _choose_key(docs: list[Doc], wanted: str | None) -> str:
    groups = [k for k in span_keys(docs) if k != ENTS and any(doc.spans.get(k) for doc in docs)]
    prefer = groups[0] if len(groups) == 1 else DEFAULT_KEY  # `doc.ents` is mostly its subset
    return choose_span_key(
        docs, wanted, place="The teacher's output", flag="--teacher-key", prefer=prefer
    )


def _judge(
    teacher: Language,
    key: str,
    docs: list[Doc],
    spans_key: str,
    cache: Path | None,
    labels: set[str],
) -> dict[str, PRFScore]:
    """RETURNS the teacher's scores on a sample of the gold, by label."""
    source, sample, n_words = choose_source(docs), {}, 0
    for doc in random.Random(0).sample(docs, len(docs)):
        if n_words < _JUDGED_WORDS and (gold := gold_of(doc, spans_key, source)):
            sample[doc.text] = gold
            n_words += len(doc)
    scores = {label: PRFScore() for label in labels}
    for gold, doc in zip(sample.values(), _label_texts(teacher, sample, cache), strict=True):
        found = gold_of(doc, key, "spans")
        match = match_mentions(found.mentions if found else [], gold)
        for label in labels:
            scores[label] += match.counts(lambda mention: mention.label == label)  # noqa: B023
    return scores


def _limited(
    found: Annotation, labels: set[str], wanted: CorpusStats, taught: CorpusStats
) -> Annotation:
    """Leave the labels and kinds that are wanted. The teacher does not deny those it lacks."""
    found = found.converted(
        lambda m: m if m.label in labels and (m.is_continuous or wanted.is_discontinuous) else None
    )
    attributes = found.attributes and {
        mention: {name: value for name, value in values.items() if name in wanted.attributes}
        for mention, values in found.attributes.items()
    }
    relations = found.relations and [r for r in found.relations if r.label in wanted.relations]
    return replace(
        found,
        annotated_labels=frozenset(labels) if labels < set(wanted.labels) else None,
        knows_discontinuous=wanted.is_discontinuous and taught.is_discontinuous,
        kb_ids=found.kb_ids if wanted.has_ids else {},
        attributes=attributes if wanted.attributes & taught.attributes else None,
        relations=relations if wanted.relations & taught.relations else None,
    )


def _label_texts(teacher: Language, texts: Iterable[str], cache: Path | None) -> Iterator[Doc]:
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
                    _write_taught(doc, key, _findings(result, key))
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


def _write_taught(doc: Doc, spans_key: str, found: Annotation) -> None:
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
