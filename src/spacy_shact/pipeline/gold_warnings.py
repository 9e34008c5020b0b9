"""What `initialize` learns from the gold, and what it warns cannot be learned."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from spacy.training import Example

from ..batching.preprocess import read_words
from ..batching.protocol import SpanFinder
from ..batching.segments import training_segments
from ..constants import MAX_FRAGMENTS, MULTILINGUAL_ENCODER, REACH, SURE
from ..spans.discontinuous import Gapped, is_within_reach, pairs, read_fragments
from ..spans.gold import WordSpan, read_gold, reference_spans, span_targets
from ..spans.mentions import GAP
from ..text.words import Words

_FEW_EXAMPLES = 5
_MOST_UNKNOWN = 0.1  # the share of pieces above which an encoder does not suit the text

_ADVICE = {
    "unaligned": (
        "start or end inside a token",
        "Add a tokenizer rule that splits there, or correct the offsets.",
    ),
    "crossing": (
        "cross another gold span",
        "A tree holds only one of two such spans; spacy-shact.Hitrans.v2 can return both.",
    ),
    "long": (
        "do not fit one window",
        "Raise model.encoder.max_pieces, with an encoder that allows it, or split them.",
    ),
    "gaps": (
        "have gaps, which this model does not learn",
        "Use spacy-shact.Shact.v2, or spacy-shact.Hitrans.v2 with its language model.",
    ),
    "spread": (
        f"have more than {MAX_FRAGMENTS} fragments, or a gap or a fragment above {REACH} words",
        "Annotate their parts as separate mentions.",
    ),
    "rare": (
        f"have a label with fewer than {_FEW_EXAMPLES} examples",
        "Annotate more, or check the label's spelling.",
    ),
    "unlisted": (
        "have a label that their group's annotated_labels leaves out",
        "They are ignored; list the label to use them.",
    ),
}


def count_labels(examples: Iterable[Example], spans_key: str, source: str) -> Counter[str]:
    counts: Counter[str] = Counter()
    for example in examples:
        spans = reference_spans(example.reference, spans_key, source)
        targets = zip(spans or [], span_targets(spans or []), strict=False)
        counts.update(span.label_ for span, target in targets if target >= SURE)
        if spans is not None and source != "ents":
            counts.update(chain[0].label_ for chain in read_fragments(example.reference, spans_key))
    return counts


@dataclass
class _Findings:
    counts: Counter[str] = field(default_factory=Counter)
    first: dict[str, str] = field(default_factory=dict)

    def add(self, kind: str, example: str) -> None:
        self.counts[kind] += 1
        self.first.setdefault(kind, example)


def report_unlearnable(
    examples: Iterable[Example],
    model: SpanFinder,
    spans_key: str,
    source: str,
    labels: Counter[str],
) -> str | None:
    """RETURNS one report with a count, an example and the cure per cause, if there is any."""
    findings, traits = _Findings(), model.traits()
    rare = {label: n for label, n in labels.items() if n < _FEW_EXAMPLES}
    n_pieces = n_unknown = 0
    for example in examples:
        words = read_words(example.predicted, model)
        gold = read_gold(example, words, spans_key, source)
        if gold is None:
            continue
        for span in gold.unaligned:
            around = example.predicted.char_span(
                span.start_char, span.end_char, alignment_mode="expand"
            )
            place = f" in {around.text!r}" if around is not None else ""
            findings.add("unaligned", f"{span.text!r} ({span.label_}){place}")
        if gold.annotated_labels is not None:
            for span in example.reference.spans[spans_key]:
                if span.label_ not in gold.annotated_labels:
                    findings.add("unlisted", f"{span.text!r} ({span.label_})")
        if traits.has_tree:
            for first, second in _crossing(gold.spans):
                findings.add("crossing", f"{_quote(first, words)} and {_quote(second, words)}")
        pieces = model.split(words.texts)
        n_pieces, n_unknown = n_pieces + len(pieces.ids), n_unknown + pieces.n_unknown
        cuts = training_segments(words, pieces.offsets, traits.capacity, gold)
        for item in gold.spans:
            if item[1] > cuts[cuts.searchsorted(item[0], side="right")]:
                findings.add("long", _quote(item, words))
            if item[2] in rare:
                findings.add("rare", f"{_quote(item, words)}; labels and counts: {rare}")
        for mention in gold.gapped_widened:
            findings.add("unaligned" if traits.has_gaps else "gaps", _quote_gapped(mention, words))
        for mention in gold.gapped:
            if not traits.has_gaps:
                findings.add("gaps", _quote_gapped(mention, words))
            elif not is_within_reach(mention[0], [0, len(words)]):
                findings.add("spread", _quote_gapped(mention, words))
            elif not is_within_reach(mention[0], cuts.tolist()):
                findings.add("long", _quote_gapped(mention, words))
    lines = [
        f"- {findings.counts[kind]} {problem}, such as {findings.first[kind]}. {cure}"
        for kind, (problem, cure) in _ADVICE.items()
        if kind in findings.counts
    ]
    heading = f"Of {labels.total()} gold spans, some cannot be learned, or not well:"
    parts = [heading, *lines] if lines else []
    if n_unknown > _MOST_UNKNOWN * n_pieces:
        parts.append(
            f"The encoder cannot read this text: {n_unknown / n_pieces:.0%} of the word pieces are "
            "unknown to it. Choose an encoder for the text's language, as in "
            f"`python -m spacy shact init cpu --encoder {MULTILINGUAL_ENCODER}`."
        )
    return "\n".join(parts) or None


def _crossing(spans: list[WordSpan]) -> list[tuple[WordSpan, WordSpan]]:
    """RETURNS each span that crosses another, once, with one that it crosses."""
    partners: dict[WordSpan, WordSpan] = {}
    open_spans: list[WordSpan] = []
    for span in spans:
        open_spans = [other for other in open_spans if other[1] > span[0]]
        for other in open_spans:
            if other[0] < span[0] and other[1] < span[1]:
                partners.setdefault(other, span)
                partners.setdefault(span, other)
        open_spans.append(span)
    return list(partners.items())


def _quote(span: WordSpan, words: Words) -> str:
    return _quote_gapped((span[:2], span[2]), words)


def _quote_gapped(mention: Gapped, words: Words) -> str:
    cuts, label = mention
    shown = GAP.join(" ".join(words.texts[start:end]) for start, end in pairs(cuts)).split(" ")
    if len(shown) > 12:
        shown = [*shown[:6], "...", *shown[-3:]]
    return f"{' '.join(shown)!r} ({label})"
