"""Precision, recall, F and tree recall."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Set
from dataclasses import replace
from statistics import fmean
from typing import Any

from spacy.scorer import PRFScore, get_ner_prf
from spacy.tokens import Doc, Span
from spacy.training import Example
from spacy.util import registry

from ..spans.candidates import candidates_key, holds_tree, record_attrs
from ..spans.discontinuous import join, read_fragments
from ..spans.gold import Gold, WordSpan, choose_source, read_gold
from ..spans.tidy import as_read
from ..text.words import Words
from .calibration import Outcome


@registry.scorers("spacy-shact.scorer.v1")
def build_scorer_v1() -> Callable[..., dict[str, Any]]:
    return score_spans


def _in_words(spans: Iterable[Span], words: Words) -> list[WordSpan]:
    spans = list(spans)
    offsets = words.tokens.searchsorted([(span.start, span.end) for span in spans]).tolist()
    return [(start, end, span.label_) for (start, end), span in zip(offsets, spans, strict=True)]


def _judge(
    examples: list[Example], spans_key: str, source: str, unjudged: Set[str]
) -> Iterator[tuple[Doc, Words, Gold | None]]:
    """Yield each predicted Doc, in the tokens that the model read, with its words and gold."""
    if source == "auto":
        source = choose_source(example.reference for example in examples)
    for example in examples:
        doc = as_read(example.predicted, spans_key)
        words = Words.of(doc)
        gold = read_gold(example, words, spans_key, source)
        yield doc, words, gold and replace(gold, unjudged=frozenset(unjudged))


def score_spans(
    examples: Iterable[Example],
    *,
    spans_key: str,
    gold_source: str = "auto",
    unjudged: Set[str] = frozenset(),
    **kwargs: Any,
) -> dict[str, Any]:
    """Gold that is off the pipeline's token boundaries counts as missed.

    unjudged: labels that nobody looked for in these examples.
    """
    examples = list(examples)
    by_label: dict[str, PRFScore] = defaultdict(PRFScore)
    in_tree, gaps = PRFScore(), PRFScore()
    flat_examples, any_gold = [], False
    judged = _judge(examples, spans_key, gold_source, unjudged)
    for example, (doc, words, gold) in zip(examples, judged, strict=True):
        flat_examples.append(_without_unannotated_entities(example, gold))
        if gold is None:
            continue
        any_gold = True
        found = {
            span for span in _in_words(doc.spans.get(spans_key, []), words) if gold.judges(*span)
        }
        expected = set(gold.spans)
        for label in {label for _, _, label in found | expected}:
            sets = ({span for span in side if span[2] == label} for side in (found, expected))
            by_label[label].score_set(*sets)
        for span in gold.unaligned:
            by_label[span.label_].fn += 1
        if holds_tree(candidates := doc.spans.get(candidates_key(spans_key))):
            nodes = {(start, end) for start, end, _ in _in_words(candidates or [], words)}
            n_built = sum((start, end) in nodes for start, end, _ in expected)
            in_tree += PRFScore(tp=n_built, fn=len(expected) + len(gold.unaligned) - n_built)
        gaps += _score_gaps(doc, spans_key, words, gold)

    prefix, continuous = f"spans_{spans_key}", sum(by_label.values(), PRFScore())
    scores: dict[str, Any] = {}
    for name, value in continuous.to_dict().items():
        scores[f"{prefix}_{name}"] = scores[f"shact_{name}"] = value if any_gold else None
        scores[f"{prefix}_gaps_{name}"] = gaps.to_dict()[name] if len(gaps) else None
        scores[f"{prefix}_all_{name}"] = (continuous + gaps).to_dict()[name] if any_gold else None
    scores["shact_gaps_f"] = scores[f"{prefix}_gaps_f"]  # short enough for spaCy's table
    per_type = {label: by_label[label].to_dict() for label in sorted(by_label)}
    scores[f"{prefix}_per_type"] = per_type if any_gold else None
    mean = fmean(score.fscore for score in by_label.values()) if by_label else 0.0
    scores[f"{prefix}_macro_f"] = mean if any_gold else None
    scores[f"{prefix}_tree_recall"] = in_tree.recall if len(in_tree) else None
    if kwargs.get("set_ents", True) and any(example.reference.ents for example in examples):
        scores.update(get_ner_prf(flat_examples))
    return scores


def _score_gaps(doc: Doc, spans_key: str, words: Words, gold: Gold) -> PRFScore:
    found = {
        (join(span[:2] for span in _in_words(chain, words)), chain[0].label_)
        for chain in read_fragments(doc, spans_key)
    }
    score = PRFScore(fn=len(gold.gapped_widened))
    score.score_set({m for m in found if m[0] and gold.judges_cuts(*m)}, set(gold.gapped))
    return score


def _without_unannotated_entities(example: Example, gold: Gold | None) -> Example:
    if gold is None or (gold.annotated_labels is None and not gold.unjudged):
        return example
    # Span groups that retokenising has left behind cannot be copied.
    docs = [
        Doc(doc.vocab).from_bytes(doc.to_bytes(exclude=["spans", "user_data", "tensor"]))
        for doc in (example.predicted, example.reference)
    ]
    for doc in docs:
        others = [span for span in doc.ents if not gold.judges(0, 0, span.label_)]
        doc.set_ents([], outside=others, default="unmodified")
    return Example(*docs)


def list_outcomes(
    examples: list[Example], spans_key: str, source: str, unjudged: Set[str]
) -> list[Outcome]:
    """RETURNS each score of a continuous span that the Docs keep and the gold can judge."""
    outcomes = []
    for doc, words, gold in _judge(examples, spans_key, source, unjudged):
        if gold is None or spans_key not in doc.spans:
            continue
        if attrs := record_attrs(doc, spans_key):
            nodes = _in_words(doc.spans[candidates_key(spans_key)], words)
            rows = attrs["label_scores"]
            scored = [((*nodes[i][:2], attrs["labels"][label]), s) for i, label, s, _ in rows]
        else:
            group = doc.spans[spans_key]
            scored = list(zip(_in_words(group, words), group.attrs.get("scores", []), strict=False))
        expected = set(gold.spans)
        outcomes += [(score, span in expected) for span, score in scored if gold.judges(*span)]
    return outcomes
