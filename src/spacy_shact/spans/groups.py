"""The groups that hold results and gold, whatever has happened to them since.

    doc.spans[key]              continuous spans; attrs["scores"] has one score for each
    doc.spans[key_fragments]    one span for each fragment of a discontinuous mention, with
                                the mention's label, id, concept id and score

A span that merged tokens can no longer show leaves its group when the Doc is tidied, and is
kept in attrs["inside_tokens"] as [start_char, end_char, label, kb_id, id, score].
"""

from collections.abc import Iterable
from typing import Any

from spacy.strings import StringStore
from spacy.tokens import Doc, SpanGroup

from ..errors import ShactError
from .char_spans import CharSpan, TokenOffsets, place
from .discontinuous import MentionKey, pairs
from .keys import fragments_key

INSIDE_TOKENS = "inside_tokens"


Chain = list[CharSpan]  # the fragments of one mention, in reading order


def read_spans(group: SpanGroup) -> list[CharSpan]:
    """Spans that were appended after the scores were written have none."""
    spans, scores = place(group), group.attrs.get("scores", [])
    if len(scores) <= len(spans):  # else nothing says which spans were removed
        for number, score in enumerate(scores):
            spans[number] = spans[number]._replace(score=float(score))
    strings = group.doc.vocab.strings
    for start, end, *names, score in group.attrs.get(INSIDE_TOKENS, []):
        label, kb_id, id_ = (strings.add(name) if isinstance(name, str) else name for name in names)
        spans.append(CharSpan(start, end, label, kb_id, id_, score))
    return spans


def write_spans(group: SpanGroup, placed: list[CharSpan], tokens: TokenOffsets) -> None:
    """Put the spans on today's tokens, in a group that has the attrs of `group`."""
    doc, strings = tokens.doc, tokens.doc.vocab.strings
    keys = [key for key, other in doc.spans.items() if other is group]
    broken = set()  # the fragments of a mention stay together
    if any(key.endswith(fragments_key("")) for key in keys):
        broken = {span.id for span in placed if not tokens.fit(*span[:2])}
    spans, scores, inside = [], [], []
    for span in placed:
        if tokens.fit(*span[:2]) and span.id not in broken:
            spans.append(tokens.span(span))
            scores.append(span.score)
        else:
            # As strings, since a DocBin keeps only the strings of spans.
            names = (strings[name] if name in strings else name for name in span[2:5])  # type: ignore[operator]  # noqa: SIM401
            inside.append([*span[:2], *names, span.score])
    attrs = {name: value for name, value in group.attrs.items() if name != INSIDE_TOKENS}
    if any(score is not None for score in scores) or "scores" in attrs:
        attrs["scores"] = scores[: scores.index(None)] if None in scores else scores
    if inside:
        attrs[INSIDE_TOKENS] = inside
    rewritten = SpanGroup(doc, name=group.name, attrs=attrs, spans=spans)
    for key in keys:
        doc.spans[key] = rewritten


def read_chains(doc: Doc, spans_key: str) -> list[Chain]:
    """RETURNS the discontinuous mentions."""
    key = fragments_key(spans_key)
    chains: dict[tuple[int, int], dict[tuple[int, int], CharSpan]] = {}
    for span in read_spans(doc.spans[key]) if key in doc.spans else []:
        if not span.id:
            raise ShactError(
                f"The span {doc.text[span.start_char : span.end_char]!r} in doc.spans[{key!r}] has "
                "no id. Give the fragments of one mention the same id, as in "
                "Span(doc, 0, 1, 'Condition', span_id='T1')."
            )
        chains.setdefault((span.id, span.label), {}).setdefault(span[:2], span)
    return [[chain[extent] for extent in sorted(chain)] for chain in chains.values()]


def read_all_chains(doc: Doc, spans_key: str) -> list[Chain]:
    """RETURNS the continuous mentions as their group lists them, and then the others."""
    spans = read_spans(doc.spans[spans_key]) if spans_key in doc.spans else []
    return [[span] for span in spans] + read_chains(doc, spans_key)


def write_chains(spans_key: str, chains: Iterable[Chain], tokens: TokenOffsets) -> None:
    """Make these the mentions of the Doc that has the `tokens`. Its groups keep their attrs."""
    groups, chains = tokens.doc.spans, list(chains)
    continuous = [chain[0] for chain in chains if len(chain) == 1]
    fragments = [span for chain in chains if len(chain) > 1 for span in chain]
    for key, spans in [(spans_key, continuous), (fragments_key(spans_key), fragments)]:
        if spans or key in groups:
            write_spans(groups.setdefault(key), spans, tokens)


def fragments_id(mention: MentionKey) -> str:
    """Made of its characters, so that ids stay apart when Docs are joined."""
    return f"{mention.label} " + ";".join(f"{start} {end}" for start, end in pairs(mention.cuts))


def changed(chain: Chain, **fields: Any) -> Chain:
    """RETURNS the mention with another score or id, which each of its fragments holds."""
    return [span._replace(**fields) for span in chain]


def chain_key(chain: Chain, strings: StringStore) -> MentionKey:
    """RETURNS the mention that has these fragments, in characters."""
    cuts = tuple(cut for span in chain for cut in span[:2])
    return MentionKey(cuts, strings[chain[0].label])
