"""Two pipelines on the same gold: their scores, and the mentions on which they differ.

The two may tokenise differently. So a place is a count of letters: the characters before it,
whitespace aside.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy
from spacy.language import Language
from spacy.tokens import Doc

from ..errors import ShactError
from ..pipeline.component import ShactSpans
from ..spans.gold import reference_spans
from ..spans.groups import fragments_key, read_chains
from ..spans.mentions import GAP, Mention, mentions
from .analyzed_doc import Case
from .bootstrap import N_DRAWS, f_scores, intervals

ENTS = "ents"
_ENOUGH_DOCS = 10
_CONTEXT_CHARS = 50

Key = tuple[tuple[tuple[int, int], ...], str]  # the fragments in letters, and the label


@dataclass
class Pair:
    case: Case  # the first pipeline's, with gold
    reference: Doc
    second: Doc


class _Letters:
    def __init__(self, doc: Doc) -> None:
        self.text = doc.text
        # Each letter's character, and one for the end.
        self.chars = numpy.flatnonzero([not char.isspace() for char in f"{self.text}."])

    def key(self, fragments: Iterable[tuple[int, int]], label: str) -> Key:
        return tuple(map(tuple, self.chars.searchsorted(list(fragments)).tolist())), label

    def scored(self, found: list[Mention]) -> dict[Key, float | None]:
        return {
            self.key(((s.start_char, s.end_char) for s in m.fragments), m.label): m.score
            for m in found
        }

    def quote(self, key: Key) -> dict[str, Any]:
        starts = self.chars
        parts = [
            (int(starts[a]), int(starts[b - 1] + 1 if a < b else starts[a])) for a, b in key[0]
        ]
        start, end = parts[0][0], parts[-1][1]
        return {
            "start_char": start,
            "end_char": end,
            "before": self.text[max(0, start - _CONTEXT_CHARS) : start],
            "text": GAP.join(self.text[a:b] for a, b in parts),
            "after": self.text[end : end + _CONTEXT_CHARS],
        }


def choose_key(nlp: Language, docs: list[Doc], name: str, asked: str | None, usual: str) -> str:
    """Find where the second pipeline has put its results. RETURNS a span key, or ENTS."""
    groups = {key for doc in docs for key in doc.spans}
    groups -= {f"{key}_{part}" for key in groups for part in ("candidates", "fragments")}
    keys = sorted(groups) + [ENTS] * any(doc.has_annotation("ENT_IOB") for doc in docs)
    if not keys:
        raise ShactError(
            f"The pipeline {name!r} wrote no span group, and no doc.ents. Pass one that does to "
            "--against."
        )
    if asked is not None:
        if asked not in keys:
            raise ShactError(f"The pipeline {name!r} writes {keys}. Pass one to --against-key.")
        return asked
    if usual in keys:
        return usual
    ours = [pipe.spans_key for _, pipe in nlp.pipeline if isinstance(pipe, ShactSpans)]
    likely = ours or [key for key in keys if any(_found(doc, key) for doc in docs)] or keys[:1]
    if len(likely) > 1:
        raise ShactError(f"The pipeline {name!r} writes {likely}. Choose one with --against-key.")
    return likely[0]


def _found(doc: Doc, key: str) -> list[Mention]:
    if key in doc.spans or fragments_key(key) in doc.spans:
        return mentions(doc, spans_key=key)
    return [Mention(span.label_, None, [span]) for span in doc.ents] if key == ENTS else []


def _sides(pair: Pair, spans_key: str, gold_source: str, second_key: str) -> list[dict[Key, Any]]:
    """RETURNS the gold, the first's and the second's mentions, as far as the gold can judge."""
    gold, first = pair.case.gold, pair.case.doc
    assert gold is not None
    theirs, ours, others = map(_Letters, (pair.reference, first, pair.second))
    if len(others.chars) != len(theirs.chars):
        raise ShactError(
            f"The second pipeline changed the text {theirs.text[:60]!r}, so its spans cannot be "
            "compared. Use a pipeline that keeps the text."
        )
    given = reference_spans(pair.reference, spans_key, gold_source) or []
    expected = [theirs.key([(span.start_char, span.end_char)], span.label_) for span in given]
    for chain in read_chains(pair.reference, spans_key):
        label = pair.reference.vocab.strings[chain[0].span.label]
        expected.append(theirs.key((entry.span[:2] for entry in chain), label))
    word_starts = pair.case.words.letter_offsets

    def is_judged(key: Key) -> bool:
        start = word_starts.searchsorted(key[0][0][0], side="right") - 1
        return gold.judges(int(start), int(word_starts.searchsorted(key[0][-1][1])), key[1])

    found = ours.scored(_found(first, spans_key)), others.scored(_found(pair.second, second_key))
    sides: list[dict[Key, Any]] = [dict.fromkeys(expected), *found]
    return [{key: score for key, score in side.items() if is_judged(key)} for side in sides]


def compare(
    pairs: list[Pair], names: tuple[str, str], spans_key: str, gold_source: str, second_key: str
) -> dict[str, Any]:
    """As in `evaluate`, the overall and the labels' rows count continuous spans."""
    tallies: dict[Any, dict[int, list[int]]] = defaultdict(lambda: defaultdict(lambda: [0] * 5))
    tallies["overall"] = defaultdict(lambda: [0] * 5)  # first, and there even if it stays empty
    differences = []
    for number, pair in enumerate(pairs):
        gold, first, second = _sides(pair, spans_key, gold_source, second_key)
        letters = _Letters(pair.reference)
        for key in sorted({*gold, *first, *second}):
            is_gold, in_first, in_second = key in gold, key in first, key in second
            counts = is_gold, is_gold and in_first, in_first, is_gold and in_second, in_second
            for group in ["gaps"] if len(key[0]) > 1 else ["overall", ("label", key[1])]:
                row = tallies[group][number]
                row[:] = map(sum, zip(row, counts, strict=True))
            if in_first != in_second:
                differences.append(
                    {
                        "doc": number,
                        "id": _plain(pair.reference.user_data.get("id")),
                        **letters.quote(key),
                        "label": key[1],
                        "found_by": "first" if in_first else "second",
                        "right": "first" if in_first == is_gold else "second",
                        "in_gold": is_gold,
                        "score": (first if in_first else second)[key],
                    }
                )
    bounds = intervals(list(tallies.values()), len(pairs))
    rows = {
        group: _row(by_doc, interval if len(pairs) > 1 else None)
        for (group, by_doc), interval in zip(tallies.items(), bounds, strict=True)
    }
    labels = sorted(group[1] for group in rows if isinstance(group, tuple))
    return {
        "first": names[0],
        "second": names[1],
        "second_key": second_key,
        "n_docs": len(pairs),
        "n_draws": N_DRAWS,
        "verdict": _verdict(rows["overall"], names, len(pairs)),
        **{group: row for group, row in rows.items() if isinstance(group, str)},
        "by_label": {label: rows["label", label] for label in labels},
        "differences": differences,
    }


def _plain(doc_id: Any) -> str | int | None:
    return doc_id if isinstance(doc_id, str | int | None) else str(doc_id)


def _row(by_doc: dict[int, list[int]], interval: tuple[float, float] | None) -> dict[str, Any]:
    totals = numpy.array(list(by_doc.values()), int).reshape(-1, 5).sum(axis=0)
    gold, *counts = totals.tolist()
    first, second = (
        {"p": right / max(found, 1), "r": right / max(gold, 1), "f": f, "found": found}
        for right, found, f in zip(
            counts[::2], counts[1::2], f_scores(totals).tolist(), strict=True
        )
    )
    return {
        "gold": gold,
        "first": first,
        "second": second,
        "difference": first["f"] - second["f"],
        "interval": interval,
    }


def _verdict(overall: dict[str, Any], names: tuple[str, str], n_docs: int) -> str:
    if overall["interval"] is None:
        return "One document cannot show which is better. Divide the data into its documents."
    low, high = overall["interval"]
    if low <= 0 <= high:
        verdict = "These documents do not show that either pipeline is better."
    else:
        better, worse = names if low > 0 else names[::-1]
        verdict = f"{better} is better than {worse}, by {100 * abs(overall['difference']):.2f} F."
    if n_docs < _ENOUGH_DOCS:
        verdict += f" With only {n_docs} documents, the true interval is wider than it looks."
    return verdict
