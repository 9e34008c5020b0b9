"""Precision, recall and F of mentions and of what is on them, and tree recall."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Set
from dataclasses import replace
from statistics import fmean
from typing import Any

from spacy.scorer import PRFScore, get_ner_prf
from spacy.tokens import Doc
from spacy.training import Example

from ..spans.annotation import Annotation
from ..spans.candidates import record_attrs
from ..spans.discontinuous import Cuts
from ..spans.gold import choose_source, gold_of, results_of
from ..spans.keys import ENTS
from ..spans.matching import Match, match_attributes, match_ids, match_mentions, match_relations
from ..spans.provenance import is_predicted
from ..text.letters import letters_before


def _golds(
    examples: list[Example], spans_key: str, source: str, unjudged: Set[str]
) -> Iterator[Annotation | None]:
    if source == "auto":
        source = choose_source(example.reference for example in examples)
    for example in examples:
        gold = gold_of(example.reference, spans_key, source)
        yield gold and replace(gold, unjudged=frozenset(unjudged))


def _nodes(doc: Doc, attrs: dict[str, Any]) -> list[Cuts]:
    """RETURNS the candidates, in letters."""
    letters = letters_before(doc.text)
    starts, ends = (letters[attrs[name]].tolist() for name in ("start_chars", "end_chars"))
    return list(zip(starts, ends, strict=True))


class _Tally:
    def __init__(self) -> None:
        self.by_type: dict[str, PRFScore] = defaultdict(PRFScore)

    def add(self, match: Match, type_of: Callable[[Any], str | None]) -> None:
        """type_of: None for an item that does not count here."""
        for name in {type_of(item) for item in (*match.right, *match.false, *match.missed)}:
            if name is not None:
                self.by_type[name] += match.counts(lambda x, name=name: type_of(x) == name)  # type: ignore[misc]

    @property
    def total(self) -> PRFScore:
        return sum(self.by_type.values(), PRFScore())

    def scores(self, prefix: str, is_scored: bool) -> dict[str, Any]:
        per_type = {name: self.by_type[name].to_dict() for name in sorted(self.by_type)}
        scores = {**self.total.to_dict(), "per_type": per_type}
        return {f"{prefix}_{name}": value if is_scored else None for name, value in scores.items()}


def score_spans(
    examples: Iterable[Example],
    *,
    spans_key: str,
    gold_source: str = "auto",
    gold_key: str | None = None,
    unjudged: Set[str] = frozenset(),
    **kwargs: Any,
) -> dict[str, Any]:
    """Mentions are compared by their letters, so gold that is off the tokens counts as missed.

    gold_key: where the gold is, if not under `spans_key`.
    unjudged: labels that nobody looked for in these examples.
    """
    examples = list(examples)
    continuous, discontinuous, attributes, relations = (_Tally() for _ in range(4))
    in_tree, ids = PRFScore(), PRFScore()
    flat_examples, any_gold = [], False
    golds = _golds(examples, gold_key or spans_key, gold_source, unjudged)
    for example, gold in zip(examples, golds, strict=True):
        if not is_predicted(example.reference, ENTS):
            flat_examples.append(_without_unannotated_entities(example, gold))
        if gold is None:
            continue
        any_gold, doc = True, example.predicted
        found = results_of(doc, spans_key)
        match = match_mentions(found.mentions, gold)
        continuous.add(match, lambda m: m.label if m.is_continuous else None)
        discontinuous.add(match, lambda m: None if m.is_continuous else m.label)
        attributes.add(match_attributes(found, gold), lambda item: item[1])
        relations.add(match_relations(found, gold), lambda relation: relation.label)
        ids += match_ids(found, gold).counts()
        if (attrs := record_attrs(doc, spans_key)) and attrs["distances"] is not None:
            nodes = set(_nodes(doc, attrs))
            is_built = [m.cuts in nodes for m in gold.mentions if m.is_continuous]
            in_tree += PRFScore(tp=sum(is_built), fn=is_built.count(False))

    prefix = f"spans_{spans_key}"
    scores = continuous.scores(prefix, any_gold)
    for name, tally in [
        ("gaps", discontinuous),
        ("attributes", attributes),
        ("relations", relations),
    ]:
        scores |= tally.scores(f"{prefix}_{name}", bool(tally.by_type))
        scores[f"shact_{name}_f"] = scores[f"{prefix}_{name}_f"]  # short enough for spaCy's table
    for name, value in (continuous.total + discontinuous.total).to_dict().items():
        scores[f"{prefix}_all_{name}"] = value if any_gold else None
        scores[f"shact_{name}"] = scores[f"{prefix}_{name}"]
    mean = fmean([score.fscore for score in continuous.by_type.values()] or [0.0])
    scores[f"{prefix}_macro_f"] = mean if any_gold else None
    scores[f"{prefix}_tree_recall"] = in_tree.recall if len(in_tree) else None
    scores[f"{prefix}_id_acc"] = ids.recall if len(ids) else None
    if kwargs.get("set_ents", True) and any(example.reference.ents for example in flat_examples):
        scores.update(get_ner_prf(flat_examples))
    return scores


def _without_unannotated_entities(example: Example, gold: Annotation | None) -> Example:
    if gold is None or (gold.annotated_labels is None and not gold.unjudged):
        return example
    # Span groups that retokenising has left behind cannot be copied.
    docs = [
        Doc(doc.vocab).from_bytes(doc.to_bytes(exclude=["spans", "user_data", "tensor"]))
        for doc in (example.predicted, example.reference)
    ]
    for doc in docs:
        others = [span for span in doc.ents if not gold.looked_for(span.label_)]
        doc.set_ents([], outside=others, default="unmodified")
    return Example(*docs)
