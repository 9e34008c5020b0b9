"""What `initialize` learns from the gold, and what it warns cannot be learned."""

from collections import Counter
from collections.abc import Iterator, Sequence

from spacy.training import Example

from ..batching.preprocess import PreparedDoc, read_words
from ..batching.protocol import Predictor, Traits
from ..batching.segments import training_segments
from ..constants import MAX_FRAGMENTS, MULTILINGUAL_ENCODER, REACH
from ..spans.annotation import Annotation
from ..spans.discontinuous import MentionKey, is_within_reach, pairs
from ..spans.mentions import GAP
from ..text.letters import Letters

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
    "kind": (
        "are discontinuous, or have attributes or relations, which this model does not learn",
        "Use spacy-shact.Shact.v2, or spacy-shact.Hitrans.v2 with its language model.",
    ),
    "spread": (
        f"have more than {MAX_FRAGMENTS} fragments, or a gap or a fragment above {REACH} words",
        "Annotate their parts as separate mentions.",
    ),
    "apart": (
        "have a relation to a mention in another sentence, which is out of reach",
        "Only relations within a sentence are learned and found.",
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


def report_unlearnable(
    examples: Sequence[Example],
    golds: Sequence[Annotation | None],
    model: Predictor,
    spans_key: str,
) -> str | None:
    """RETURNS one report with a count, an example and the cure per cause, if there is any."""
    traits = model.traits()
    labels = Counter(mention.label for gold in golds if gold for mention in gold.mentions)
    rare = {label: n for label, n in labels.items() if n < _FEW_EXAMPLES}
    found: dict[str, list[str]] = {kind: [] for kind in _ADVICE}
    n_pieces = n_unknown = 0
    for example, gold in zip(examples, golds, strict=True):
        if gold is None:
            continue
        words = read_words(example.predicted, model)
        doc = PreparedDoc(words, model.split(words.texts), gold.in_words(words))
        n_pieces, n_unknown = n_pieces + len(doc.pieces.ids), n_unknown + doc.pieces.n_unknown
        for kind, quote in _problems(doc, example, traits, rare):
            found[kind].append(quote)
        for span in example.reference.spans.get(spans_key, []):
            if not gold.looked_for(span.label_):
                found["unlisted"].append(f"{span.text!r} ({span.label_})")
    lines = [
        f"- {len(found[kind])} {problem}, such as {found[kind][0]}. {cure}"
        for kind, (problem, cure) in _ADVICE.items()
        if found[kind]
    ]
    heading = f"Of {labels.total()} gold spans, some cannot be learned, or not well:"
    parts = [heading, *lines] if lines else []
    if n_unknown > _MOST_UNKNOWN * n_pieces:
        parts.append(
            f"The encoder cannot read this text: {n_unknown / n_pieces:.0%} of the wordpieces are "
            "unknown to it. Choose an encoder for the text's language, as in "
            f"`python -m spacy shact init cpu --encoder {MULTILINGUAL_ENCODER}`."
        )
    return "\n".join(parts) or None


def _problems(
    doc: PreparedDoc, example: Example, traits: Traits, rare: dict[str, int]
) -> Iterator[tuple[str, str]]:
    """Yield a key of `_ADVICE`, and the mention that it holds for."""
    gold, texts = doc.gold, doc.words.texts
    assert gold is not None

    def quote(mention: MentionKey) -> str:
        fragments = [" ".join(texts[start:end]) for start, end in pairs(mention.cuts)]
        shown = GAP.join(fragments).split()
        if len(shown) > 12:
            shown = [*shown[:6], "...", *shown[-3:]]
        return f"{' '.join(shown)!r} ({mention.label})"

    if gold.unaligned:
        letters = Letters(example.reference.text)
        for widened, original in gold.unaligned:
            shown = GAP.join(letters.quote(original.cuts))
            around = " ".join(texts[widened.start : widened.end])
            yield "unaligned", f"{shown!r} ({original.label}) in {around!r}"
    if traits.has_tree:
        for first, second in _crossing([m for m in gold.mentions if m.is_continuous]).items():
            yield "crossing", f"{quote(first)} and {quote(second)}"
    cuts = training_segments(doc, traits.capacity)
    for mention in gold.mentions:
        if not mention.is_continuous and not traits.has_discontinuous:
            yield "kind", quote(mention)
        elif not mention.is_continuous and not is_within_reach(mention.cuts, [0, len(texts)]):
            yield "spread", quote(mention)
        elif mention.end > cuts[cuts.searchsorted(mention.start, side="right")]:
            yield "long", quote(mention)
        if mention.label in rare:
            yield "rare", f"{quote(mention)}; labels and counts: {rare}"
    if not traits.has_details:
        described = {*(gold.attributes or ()), *(r.head for r in gold.relations or ())}
        yield from (("kind", quote(mention)) for mention in sorted(described))
    for head, tail, label in gold.relations or []:
        if len(set(cuts.searchsorted([head.start, tail.start], side="right"))) > 1:
            yield "apart", f"{quote(head)} {label} {quote(tail)}"


def _crossing(spans: list[MentionKey]) -> dict[MentionKey, MentionKey]:
    """RETURNS each span that crosses another, with one that it crosses."""
    partners: dict[MentionKey, MentionKey] = {}
    open_spans: list[MentionKey] = []
    for span in spans:
        open_spans = [other for other in open_spans if other.end > span.start]
        for other in open_spans:
            if other.start < span.start and other.end < span.end:
                partners.setdefault(other, span)
                partners.setdefault(span, other)
        open_spans.append(span)
    return partners
