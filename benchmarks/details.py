"""Attributes and relations: what they score beside a trivial baseline, and what they cost.

    python -m benchmarks.details train NAME DATA with|without [--encoder MODEL]
    python -m benchmarks.details score NAME DATA with|without dev|test
    python -m benchmarks.details time NAME DATA

NAME names the run. DATA is a folder with train.spacy, dev.spacy and test.spacy.
"""

from collections import Counter, defaultdict
from collections.abc import Callable
from pathlib import Path

import typer
from spacy.tokens import Doc

import spacy_shact
from spacy_shact import Mention, Relation
from spacy_shact.pipeline.scorer import score_spans
from spacy_shact.spans.mentions import write_mentions
from spacy_shact.training.corpus import Corpus

from .ablation import Ablation
from .meters import keep

app = typer.Typer(add_completion=False)
_SCORES = ["f", "all_f", *(f"{kind}_{m}" for kind in ("attributes", "relations") for m in "prf")]


def _ablation(name: str, data: Path) -> Ablation:
    return Ablation("details", name, data, ["shact_attributes", "shact_relations"])


def _baseline(train: list[Doc]) -> Callable[[Doc], None]:
    """RETURNS what gives a Doc's mentions the commonest attributes for their words, and relates
    each to the nearest in its sentence whose label fits, by the commonest relation of the two."""
    values: dict[tuple[str, str], Counter] = defaultdict(Counter)
    links: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for doc in train:
        for m in spacy_shact.mentions(doc):
            values[m.text.lower(), m.label][frozenset(m.attributes.items())] += 1
        for relation in spacy_shact.relations(doc):
            links[relation.head.label, relation.tail.label][relation.label] += 1

    def nearest(head: Mention, mentions: list[Mention]) -> list[Relation]:
        sentence = head.fragments[0].sent
        tails = [
            tail
            for tail in mentions
            if tail is not head
            and (head.label, tail.label) in links
            and sentence.start_char <= tail.start_char < sentence.end_char
        ]
        tails.sort(key=lambda t: max(t.start_char - head.end_char, head.start_char - t.end_char))
        return [
            Relation(head, t, links[head.label, t.label].most_common(1)[0][0]) for t in tails[:1]
        ]

    def annotate(doc: Doc) -> None:
        mentions = spacy_shact.mentions(doc)
        for m in mentions:
            seen = values.get((m.text.lower(), m.label))
            m.attributes = dict(seen.most_common(1)[0][0]) if seen else {}
        related = [relation for head in mentions for relation in nearest(head, mentions)]
        write_mentions(doc, "shact", mentions, related, has_attributes=True)

    return annotate


@app.command()
def train(name: str, data: Path, kind: str, encoder: str | None = None) -> None:
    _ablation(name, data).train(kind, encoder=encoder)


@app.command()
def score(name: str, data: Path, kind: str, split: str) -> None:
    """On the file's sentences, if it has any. The baseline starts from the model's mentions."""
    ablation = _ablation(name, data)
    nlp = ablation.load(kind)
    examples = list(Corpus(data / f"{split}.spacy", gold_sentences=True)(nlp))
    for example, doc in zip(examples, nlp.pipe(e.predicted for e in examples), strict=True):
        example.predicted = doc

    def figures() -> dict[str, float]:
        scores = score_spans(examples, spans_key="shact")
        found = {name: scores[f"spans_shact_{name}"] for name in _SCORES}
        return {name: round(100 * x, 2) for name, x in found.items() if x is not None}

    ours, annotate = figures(), _baseline(ablation.docs("train"))
    for example in examples:
        annotate(example.predicted)
    result = {**ablation.training(kind), **ours, "baseline": figures()}
    keep("details", f"{name}-{split}-{kind}", result)


@app.command("time")
def time_pipe(name: str, data: Path) -> None:
    """One model, and the same with its head for these kinds taken away."""
    ablation = _ablation(name, data)
    bare = ablation.load("with")
    bare.get_pipe("shact_spans").model.network.details = None  # type: ignore[attr-defined]
    ablation.time_pipe({"with": ablation.load("with"), "without": bare}, f"{name}-time")


if __name__ == "__main__":
    app()
