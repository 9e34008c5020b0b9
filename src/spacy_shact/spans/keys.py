"""The names of the span groups that belong together, and the choice among a corpus's groups."""

from collections.abc import Iterable, Sequence

from spacy.tokens import Doc

from ..errors import ShactError

DEFAULT_KEY = "shact"
ENTS = "ents"  # stands for `doc.ents` where a key is chosen


def fragments_key(spans_key: str) -> str:
    return f"{spans_key}_fragments"


def candidates_key(spans_key: str) -> str:
    return f"{spans_key}_candidates"


def attributes_key(spans_key: str) -> str:
    return f"{spans_key}_attributes"


def relations_key(spans_key: str) -> str:
    return f"{spans_key}_relations"


def companion_keys(spans_key: str) -> list[str]:
    return [
        make(spans_key) for make in (fragments_key, candidates_key, attributes_key, relations_key)
    ]


def span_keys(docs: Iterable[Doc]) -> list[str]:
    """RETURNS the keys of the span groups, without those that only accompany another."""
    keys = {key for doc in docs for key in doc.spans}
    return sorted(keys - {other for key in keys for other in companion_keys(key)})


def choose_span_key(
    docs: Sequence[Doc], wanted: str | None, *, place: str, flag: str, prefer: str = DEFAULT_KEY
) -> str:
    """RETURNS the group that is meant, or `ENTS`. Docs with no spans at all give `prefer`.

    wanted: what the user named with `flag`. place: what the Docs are, for a message.
    """
    keys = span_keys(docs)
    has_ents = any(doc.ents for doc in docs)
    if wanted is not None:
        if wanted not in (*keys, ENTS):
            found = keys + [ENTS] * has_ents
            raise ShactError(f"{place} has no {wanted!r}, but {found}. Name one with {flag}.")
        return wanted
    filled = [
        key
        for key in keys
        if any(doc.spans.get(key) or doc.spans.get(fragments_key(key)) for doc in docs)
    ]
    if prefer in filled:
        return prefer
    if len(filled) > 1:
        raise ShactError(f"{place} has the span groups {filled}. Name one with {flag}.")
    # `doc.ents` beside a group is mostly a subset of it.
    return filled[0] if filled else ENTS if has_ents else prefer
