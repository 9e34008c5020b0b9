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
from .candidates import accepted_scores
from .char_spans import CharSpan, TokenOffsets, place
from .discontinuous import MentionKey
from .keys import fragments_key

# Of a span that a component without scores has added, such as a ruler.
RULE_SCORE = 1.0
INSIDE_TOKENS = "inside_tokens"


class Entry(NamedTuple):
    span: CharSpan
    score: float | None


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


def read_results(doc: Doc, spans_key: str) -> list[Entry]:
    """RETURNS each span and label once. The scores are None only if no model's are left.

    The truth about the model's own scores is in the candidates, which go by characters.
    attrs["scores"] goes by position, and serves for other spans, or if there are no candidates.
    """
    group = doc.spans[spans_key]
    entries, recorded = read_entries(group), accepted_scores(doc, spans_key)
    if recorded is None:
        has_scores = "scores" in group.attrs and len(group.attrs["scores"]) <= len(group)
        return distinct(entries, RULE_SCORE if has_scores else None)
    taken = set(recorded.values())
    scored = (
        Entry(span, recorded.get(span[:3], None if score in taken else score))
        for span, score in entries
    )
    return distinct(scored, RULE_SCORE)


def distinct(entries: Iterable[Entry], default_score: float | None) -> list[Entry]:
    """Of equal spans, the first score counts. A ruler's id overrules the model's."""
    merged: dict[tuple[int, ...], Entry] = {}
    for new, new_score in entries:
        new = new if default_score is None else with_pattern_id(new)
        span, score = merged.get(new[:3], (new, new_score))
        kb_id = new.kb_id if new.kb_id and new.id else span.kb_id or new.kb_id
        merged[span[:3]] = Entry(
            span._replace(kb_id=kb_id, id=span.id or new.id), new_score if score is None else score
        )
    return [
        Entry(span, default_score if score is None else score) for span, score in merged.values()
    ]


def read_chains(doc: Doc, spans_key: str) -> list[list[Entry]]:
    """RETURNS the fragments of each discontinuous mention, in reading order."""
    key = fragments_key(spans_key)
    entries = read_entries(doc.spans[key]) if key in doc.spans else []
    for span, _ in entries:
        if not span.id:
            raise ShactError(
                f"The span {doc.text[slice(*span[:2])]!r} in doc.spans[{key!r}] has no id. Give "
                "the fragments of one mention the same id, as in "
                "Span(doc, 0, 1, 'Condition', span_id='T1')."
            )
    return _chains(entries)


def entity_ids(doc: Doc) -> dict[MentionKey, str]:
    """RETURNS the concept ids in `doc.ents`, by characters. An `entity_linker` or an
    `entity_ruler` writes its ids there alone."""
    ids = {MentionKey((e.start_char, e.end_char), e.label_): e.kb_id_ or e.id_ for e in doc.ents}
    return {key: kb_id for key, kb_id in ids.items() if kb_id not in ("", "NIL")}


def with_pattern_id(span: CharSpan) -> CharSpan:
    """Among results, a ruler's pattern id is a concept id."""
    is_named = span.id >= 2**32  # a string's hash, and not a number
    return span._replace(kb_id=span.kb_id or span.id) if is_named else span


def chain_key(chain: list[Entry], strings: StringStore) -> MentionKey:
    """RETURNS the mention that has these fragments, in characters."""
    cuts = tuple(cut for span, _ in chain for cut in span[:2])
    return MentionKey(cuts, strings[chain[0].span.label])


def distinct_chains(entries: Iterable[Entry], default_score: float) -> list[Entry]:
    """Of mentions with equal fragments and labels, the first counts."""
    kept: dict[tuple, list[Entry]] = {}
    for chain in _chains(entries):
        kept.setdefault(tuple(entry.span[:3] for entry in chain), chain)
    return [
        Entry(span, default_score if score is None else score)
        for chain in kept.values()
        for span, score in chain
    ]


def _chains(entries: Iterable[Entry]) -> list[list[Entry]]:
    chains: dict[tuple[int, int], dict[CharSpan, Entry]] = {}
    for entry in entries:
        chain = chains.setdefault((entry.span.id, entry.span.label), {})
        chain.setdefault(entry.span, entry)
    return [[chain[span] for span in sorted(chain)] for chain in chains.values()]
