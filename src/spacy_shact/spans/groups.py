"""The groups that hold results and gold, whatever has happened to them since.

    doc.spans[key]              continuous spans; attrs["scores"] has one score for each
    doc.spans[key_fragments]    one span for each fragment of a discontinuous mention, with
                                the mention's label, id, concept id and score

A span that merged tokens can no longer show leaves its group when the Doc is tidied, and is
kept in attrs["inside_tokens"] as [start_char, end_char, label, kb_id, id, score].
"""

from collections.abc import Iterable
from typing import NamedTuple

from spacy.strings import StringStore
from spacy.tokens import Doc, SpanGroup

from ..errors import ShactError
from .char_spans import CharSpan, TokenOffsets, place
from .discontinuous import MentionKey
from .keys import fragments_key

INSIDE_TOKENS = "inside_tokens"


class Entry(NamedTuple):
    span: CharSpan
    score: float | None


Chain = list[Entry]  # the fragments of one mention, in reading order


def read_entries(group: SpanGroup) -> list[Entry]:
    """Spans that were appended after the scores were written have none."""
    spans = place(group)
    scores = [float(score) for score in group.attrs.get("scores", [])]
    if len(scores) > len(spans):  # nothing says which spans were removed
        scores = []
    padded = [*scores, *[None] * (len(spans) - len(scores))]
    entries = [Entry(*pair) for pair in zip(spans, padded, strict=True)]
    strings = group.doc.vocab.strings
    for start, end, *names, score in group.attrs.get(INSIDE_TOKENS, []):
        hashes = (strings.add(name) if isinstance(name, str) else name for name in names)
        entries.append(Entry(CharSpan(start, end, *hashes), score))
    return entries


def write_entries(group: SpanGroup, entries: list[Entry], tokens: TokenOffsets) -> None:
    """Put the entries on today's tokens, in a group that has the attrs of `group`."""
    doc, strings = tokens.doc, tokens.doc.vocab.strings
    keys = [key for key, other in doc.spans.items() if other is group]
    broken = set()  # the fragments of a mention stay together
    if any(key.endswith(fragments_key("")) for key in keys):
        broken = {span.id for span, _ in entries if not tokens.fit(*span[:2])}
    spans, scores, inside = [], [], []
    for span, score in entries:
        if tokens.fit(*span[:2]) and span.id not in broken:
            spans.append(tokens.span(span))
            scores.append(score)
        else:
            # As strings, since a DocBin keeps only the strings of spans.
            names = (strings[name] if name in strings else name for name in span[2:])  # type: ignore[operator]  # noqa: SIM401
            inside.append([*span[:2], *names, score])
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
    chains: dict[tuple[int, int], dict[CharSpan, Entry]] = {}
    for entry in read_entries(doc.spans[key]) if key in doc.spans else []:
        if not entry.span.id:
            raise ShactError(
                f"The span {doc.text[slice(*entry.span[:2])]!r} in doc.spans[{key!r}] has no id. "
                "Give the fragments of one mention the same id, as in "
                "Span(doc, 0, 1, 'Condition', span_id='T1')."
            )
        chains.setdefault((entry.span.id, entry.span.label), {}).setdefault(entry.span, entry)
    return [[chain[span] for span in sorted(chain)] for chain in chains.values()]


def read_all_chains(doc: Doc, spans_key: str) -> list[Chain]:
    """RETURNS the continuous mentions as their group lists them, and then the others."""
    entries = read_entries(doc.spans[spans_key]) if spans_key in doc.spans else []
    return [[entry] for entry in entries] + read_chains(doc, spans_key)


def write_chains(spans_key: str, chains: Iterable[Chain], tokens: TokenOffsets) -> None:
    """Make these the mentions of the Doc that has the `tokens`. Its groups keep their attrs."""
    groups, chains = tokens.doc.spans, list(chains)
    continuous = [chain[0] for chain in chains if len(chain) == 1]
    fragments = [entry for chain in chains if len(chain) > 1 for entry in chain]
    for key, entries in [(spans_key, continuous), (fragments_key(spans_key), fragments)]:
        if entries or key in groups:
            write_entries(groups.setdefault(key), entries, tokens)


def chain_key(chain: Chain, strings: StringStore) -> MentionKey:
    """RETURNS the mention that has these fragments, in characters."""
    cuts = tuple(cut for span, _ in chain for cut in span[:2])
    return MentionKey(cuts, strings[chain[0].span.label])
