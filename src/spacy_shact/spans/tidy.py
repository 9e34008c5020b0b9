"""Making a Doc sound again after other components have changed its tokens or our spans."""

from itertools import pairwise
from typing import Any

from spacy.tokens import Doc, SpanGroup

from ..text.words import Words
from .candidates import record_attrs
from .char_spans import CharSpan, TokenOffsets
from .groups import INSIDE_TOKENS, read_all_chains, read_spans, write_chains, write_spans
from .keys import candidates_key, companion_keys, fragments_key
from .provenance import is_predicted, mark_as_predicted, read_provenance
from .results import copy_ids_to_entities, read_results


def tidy_in_pipeline(doc: Doc, *, spans_key: str) -> Doc:
    """What was added since our component ran is the work of rules, and no correction."""
    tidy(doc, spans_key=spans_key)
    if read_provenance(doc, spans_key).claims:
        mark_as_predicted(doc, spans_key)
    return doc


def tidy(doc: Doc, *, spans_key: str = "shact") -> Doc:
    """Move every span group of the Doc to its present tokens, and give the group under
    `spans_key` each span once, with a score. RETURNS the same Doc."""
    tokens = TokenOffsets(doc)
    was_predicted = is_predicted(doc, spans_key) and read_provenance(doc, spans_key).claims
    write_chains(spans_key, read_results(doc, spans_key).values(), tokens)
    if spans_key in doc.spans:
        copy_ids_to_entities(doc, spans_key)
    if was_predicted:  # a linker's ids are in the group now
        mark_as_predicted(doc, spans_key)
    for key in doc.spans.keys() - {spans_key, fragments_key(spans_key)}:
        group = doc.spans[key]
        if "start_chars" in group.attrs and key.endswith(candidates_key("")):
            nodes = [CharSpan(*node) for node in _nodes(group.attrs) if tokens.fit(*node)]
            write_spans(group, nodes, tokens)
        elif INSIDE_TOKENS in group.attrs or not _is_sound(group, tokens):
            write_spans(group, read_spans(group), tokens)
    return doc


def _nodes(attrs: dict[str, Any]) -> list[tuple[int, int]]:
    return list(zip(attrs["start_chars"], attrs["end_chars"], strict=True))


def _is_sound(group: SpanGroup, tokens: TokenOffsets) -> bool:
    try:
        return all(
            tokens.fit(span.start_char, span.end_char)
            and tokens.touched(span.start_char, span.end_char) == (span.start, span.end)
            for span in group
        )
    except IndexError:
        return False


def as_read(doc: Doc, spans_key: str) -> Doc:
    """RETURNS the Doc itself if its tokens are those that the model read. Otherwise a Doc of
    the same text, cut where the results show that they were, with copies of our groups."""
    tokens, attrs = TokenOffsets(doc), record_attrs(doc, spans_key)
    nodes = _nodes(attrs) if attrs else []
    extents = [*nodes, *(span[:2] for chain in read_all_chains(doc, spans_key) for span in chain)]
    # In preorder, a merge is followed by a child that starts where it does.
    leaves = [node for node, after in pairwise([*nodes, (-1, -1)]) if after[0] != node[0]]
    has_tree = bool(attrs and attrs["distances"] is not None)
    starts, ends = set(tokens.start_chars), set(tokens.end_chars)
    if all(start in starts and end in ends for start, end in extents) and (
        not has_tree or len(leaves) == len(Words.of(doc))
    ):
        return doc

    text = doc.text
    cuts = set().union(*leaves) if has_tree else starts.union(ends, *extents)
    pieces = list(pairwise(sorted({0, len(text), *cuts})))
    sentences = {token.idx for token in doc if token.is_sent_start}
    other = Doc(
        doc.vocab,
        [text[start:end] for start, end in pieces],
        [False] * len(pieces),
        sent_starts=[start in sentences for start, _ in pieces],
    )
    for key in (spans_key, *companion_keys(spans_key)):
        if key in doc.spans:
            other.spans[key] = SpanGroup(other).from_bytes(doc.spans[key].to_bytes())
    return tidy(other, spans_key=spans_key)
