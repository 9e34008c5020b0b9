"""Distillation: a teacher labels texts once, and the gold decides what a student learns of that."""

import random
from collections.abc import Iterable
from dataclasses import dataclass, replace

from spacy.scorer import PRFScore
from spacy.tokens import Doc
from tqdm import tqdm

from ..convert.label_map import LabelChoice
from ..errors import ShactError
from ..pipeline.component import ShactSpans
from ..pipeline.load import is_exported, span_components
from ..spans.annotation import Annotation
from ..spans.discontinuous import MentionKey
from ..spans.gold import choose_source, gold_of
from ..spans.keys import DEFAULT_KEY, ENTS, choose_span_key, span_keys
from ..spans.matching import match_mentions
from ..training.corpus_stats import CorpusStats
from ..training.dev_split import text_key
from .taught_docs import write_taught
from .teachers import PipelineTeacher, Teacher

_JUDGED_WORDS = 10_000  # of the gold, on which the teacher is tried
# A label is not taught if, of at least this many spans on the gold, less than this share is right.
_FEWEST_JUDGED, _LOWEST_PRECISION = 10, 0.2
_TRUSTED_F = 0.85  # as from a model that was trained on this gold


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
        raise ShactError("The teacher gets no text beside the annotated ones. Name others.")
    n_known = len(given) - len(texts)
    return texts, [f"{n_known:,} raw texts are annotated already, and left out."] if n_known else []


def distill(
    teacher: Teacher,
    texts: list[str],
    gold: list[Doc],
    spans_key: str,
    *,
    teacher_key: str | None = None,
    renaming: LabelChoice | None = None,
    student_width: int = 0,
) -> Distilled:
    """Label the texts, as far as the teacher agrees with the gold. renaming: of its labels."""
    labelled = tqdm(teacher.label(texts), "Teacher", len(texts), leave=False, unit="text", delay=2)
    docs = [doc for doc in labelled if doc is not None]
    reader = _Reader(_choose_key(docs, teacher_key), renaming or LabelChoice({}))
    if not (own := CorpusStats.of(docs, reader.key).labels):
        raise ShactError(
            "The teacher found nothing in the texts. Name a pipeline that writes doc.ents or a "
            "span group, or terms that occur, and texts in their language."
        )
    for doc in docs:
        reader.move(doc, spans_key)
    taught, stats = CorpusStats.of(docs, spans_key), CorpusStats.of(gold, spans_key)
    given, labels = taught.labels, set(stats.labels)
    if not given or (labels and not given.keys() & labels):
        wanted = f"the gold has {sorted(labels)}" if given else "--labels keeps none of them"
        raise ShactError(
            f"The teacher gives the labels {sorted(given or own)}, and {wanted}. Rename the "
            "teacher's with --labels, as in '*,PERSON=PER'."
        )
    notes, kept, is_trusted, width = [], set(given), True, _width_of(teacher, reader.key)
    if labels:
        if foreign := sorted(kept - labels):
            notes.append(
                f"{sum(given[label] for label in foreign):,} of the teacher's spans are dropped, "
                f"as the gold lacks their labels: {', '.join(map(repr, foreign))}."
            )
        scores = _judge(teacher, reader, gold, spans_key, kept & labels)
        total = sum(scores.values(), PRFScore())
        is_large = width is not None and width >= student_width
        is_trusted = is_large and total.fscore >= _TRUSTED_F
        notes.append(_verdict(total, is_trusted))
        kept = {label for label, score in scores.items() if not _is_mostly_wrong(score)}
        if wrong := sorted(scores.keys() - kept):
            notes.append(f"It is mostly wrong on {', '.join(wrong)}, so it does not teach those.")
    if not kept:
        return Distilled([], notes, is_trusted)
    for doc in docs:
        if (found := gold_of(doc, spans_key, "spans")) is not None:
            found.is_noisy = width is None
            write_taught(doc, spans_key, _limited(found, kept, stats if labels else taught, taught))
    summary = f"From the teacher's {reader.key!r}: {CorpusStats.of(docs, spans_key).describe()}."
    return Distilled(docs, [summary, *notes], is_trusted)


@dataclass
class _Reader:
    """Of a teacher's Docs."""

    key: str  # of the span group
    renaming: LabelChoice

    def read(self, doc: Doc) -> Annotation | None:
        if (found := gold_of(doc, self.key, "spans")) is None:
            return None

        def rename(mention: MentionKey) -> MentionKey | None:
            label = self.renaming.rename(mention.label)
            return MentionKey(mention.cuts, label) if label else None

        # Where two labels become one, the higher score is the last, and so stays.
        scores = dict.fromkeys(found.mentions, 1.0) | found.scores
        found.scores = dict(sorted(scores.items(), key=lambda item: item[1]))
        return found.converted(rename)

    def move(self, doc: Doc, spans_key: str) -> None:
        """Leave only this group, under the student's key."""
        found = self.read(doc)
        doc.spans.clear()
        if found is not None:
            write_taught(doc, spans_key, found)


def _width_of(teacher: Teacher, key: str) -> int | None:
    """RETURNS that of its encoder, or None unless the teacher is a trained model of ours."""
    if not isinstance(teacher, PipelineTeacher) or is_exported(teacher.nlp):
        return None
    pipes = (pipe for pipe in span_components(teacher.nlp) if pipe.spans_key == key)
    return max(map(encoder_width, pipes), default=None)


def _verdict(total: PRFScore, is_trusted: bool) -> str:
    weak = "It may be worse than the gold alone, so it only pretrains."
    if not len(total):
        return f"The teacher has labelled none of the gold's texts, and so is not scored. {weak}"
    trusted = "If it was trained on that gold, expect less on other text."
    return (
        f"On the gold, the teacher has precision {total.precision:.0%} and recall "
        f"{total.recall:.0%}. {trusted if is_trusted else weak}"
    )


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
    teacher: Teacher, reader: _Reader, docs: list[Doc], spans_key: str, labels: set[str]
) -> dict[str, PRFScore]:
    """RETURNS the teacher's scores on a sample of the gold, by label."""
    source, sample, n_words = choose_source(docs), {}, 0
    for doc in random.Random(0).sample(docs, len(docs)):
        if n_words < _JUDGED_WORDS and (gold := gold_of(doc, spans_key, source)):
            sample[doc.text] = gold
            n_words += len(doc)
    scores = {label: PRFScore() for label in labels}
    for gold, labelled in zip(sample.values(), teacher.label(list(sample)), strict=True):
        if labelled is None or (found := reader.read(labelled)) is None:
            continue
        match = match_mentions(found.mentions, gold)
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
