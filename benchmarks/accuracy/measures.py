"""The figures for one trained pipeline, ours or a peer's, on one file."""

from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.scorer import PRFScore
from spacy.training import Example

from spacy_shact.pipeline.annotate import add_entities
from spacy_shact.pipeline.calibration import calibration
from spacy_shact.pipeline.scorer import score_spans
from spacy_shact.training.corpus import Corpus

KEY = "shact"


def measure(nlp: Language, path: Path) -> dict[str, Any]:
    """On the file's tokens and sentences, as published figures are."""
    is_ours = "shact_spans" in nlp.pipe_names
    # A peer ignores sentence marks, so it gets parts like those that it was trained on.
    max_length = 0 if is_ours else nlp.config["corpora"]["train"]["max_length"]
    examples = list(Corpus(path, max_length, gold_tokens=True, gold_sentences=True)(nlp))
    for example, doc in zip(examples, nlp.pipe(e.predicted for e in examples), strict=True):
        example.predicted = doc
        # Each peer writes only one of the two results.
        if "ner" in nlp.pipe_names:
            doc.spans[KEY] = list(doc.ents)
        elif "spancat" in nlp.pipe_names and len(doc.spans[KEY]):
            add_entities(doc, doc.spans[KEY])
    scores = score_spans(examples, spans_key=KEY, gold_source="spans")
    figures: dict[str, Any] = {name: scores[f"shact_{name}"] for name in "prf"}
    figures["ents_f"] = scores.get("ents_f") or None
    figures["macro_f"] = scores[f"spans_{KEY}_macro_f"]
    figures["tree_recall"] = scores[f"spans_{KEY}_tree_recall"]
    if is_ours:
        figures |= _from_records(examples)
    percents = {name: round(100 * float(x), 2) for name, x in figures.items() if x is not None}
    return {**percents, **_hard_spans(examples)}


def _triples(spans: Any) -> set[tuple[int, int, str]]:
    return {(span.start, span.end, span.label_) for span in spans}


def _hard_spans(examples: list[Example]) -> dict[str, dict[str, int]]:
    """As counts, so that splits can be added. A span is inner if a gold span is around it."""
    inner, long = PRFScore(), PRFScore()
    for example in examples:
        sides = _triples(example.predicted.spans[KEY]), _triples(example.reference.spans[KEY])
        outer = {span[:2] for span in sides[1]}
        inner.score_set(
            *(
                {
                    x
                    for x in side
                    if any(s <= x[0] and x[1] <= e and (s, e) != x[:2] for s, e in outer)
                }
                for side in sides
            )
        )
        long.score_set(*({x for x in side if x[1] - x[0] > 10} for side in sides))
    kinds = {"inner": inner, "long": long}
    return {name: {"right": x.tp, "false": x.fp, "missed": x.fn} for name, x in kinds.items()}


def _from_records(examples: list[Example]) -> dict[str, float]:
    n_gold = n_pruned = 0
    scored = []
    for example in examples:
        gold = _triples(example.reference.spans[KEY])
        group = example.predicted.spans[f"{KEY}_candidates"]
        spans, labels = [(span.start, span.end) for span in group], group.attrs["labels"]
        pruned = set(spans) - {spans[row] for row in group.attrs["scored"]}
        n_gold += len(gold)
        n_pruned += sum(span[:2] in pruned for span in gold)
        scored += [
            (score, (*spans[row], labels[label]) in gold)
            for row, label, score, _ in group.attrs["label_scores"]
        ]
    return {
        "lost_to_pruning": n_pruned / n_gold,
        "calibration_error": calibration(scored)["error"],
    }
