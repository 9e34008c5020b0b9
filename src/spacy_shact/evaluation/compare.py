"""Two pipelines on the same gold: their scores, and the mentions on which they differ."""

from collections.abc import Iterator
from typing import Any

from ..spans.annotation import Annotation
from .analyzed_doc import AnalyzedDoc, check_same_text
from .error_causes import SPANS, TITLES
from .intervals import N_DRAWS, difference_interval, resample
from .metrics import source_of
from .tally import RowKey, Tally, count_matches, prf

_CONTEXT_CHARS = 50


def compare(
    docs: list[AnalyzedDoc], seconds: list[Annotation], names: tuple[str, str]
) -> dict[str, Any]:
    """docs: the first pipeline's, with gold. seconds: the other's results, on any tokens."""
    tally, differences = Tally(n_columns=6), []
    tally.rows[SPANS, None][0] += 0  # the row is there even if nothing is continuous
    for number, (doc, second) in enumerate(zip(docs, seconds, strict=True)):
        assert doc.gold is not None
        check_same_text(second, doc.gold, doc.text)
        for shift, found in (0, doc.found), (3, second):
            for row, column, _ in count_matches(found, doc.gold):
                tally.rows[row][number][shift + column] += 1
        differences += [source_of(doc, number) | d for d in _differences(doc, doc.gold, second)]
    draws = dict(zip(tally.rows, resample(list(tally.rows.values()), len(docs)), strict=True))

    def scores(row: RowKey) -> dict[str, Any]:
        counts = tally.counts(row)
        first, second = (
            {**prf(right, false, missed), "found": right + false, "gold": right + missed}
            for right, false, missed in counts.sum(axis=0).reshape(2, 3).tolist()
        )
        return {
            "gold": first["gold"],
            "first": first,
            "second": second,
            "difference": first["f"] - second["f"],
            "interval": difference_interval(counts, draws[row]) if len(docs) > 1 else None,
        }

    def by_label(topic: str) -> dict[str, Any]:
        return {"by_label": {name: scores((topic, name)) for name in tally.names(topic)}}

    others = {t: scores((t, None)) | by_label(t) for t in TITLES if (t, None) in draws}
    return {
        "first": names[0],
        "second": names[1],
        "n_docs": len(docs),
        "n_draws": N_DRAWS,
        "overall": (overall := scores((SPANS, None))),
        "verdict": _verdict(overall, others, names, len(docs)),
        **by_label(SPANS),
        **others,
        "differences": differences,
    }


def _differences(doc: AnalyzedDoc, gold: Annotation, second: Annotation) -> Iterator[dict]:
    expected, firsts = set(gold.mentions), set(doc.found.mentions)
    for mention in sorted(filter(gold.judges, firsts.symmetric_difference(second.mentions))):
        chars, is_first = doc.letters.to_chars(mention.cuts), mention in firsts
        start, end = chars[0][0], chars[-1][1]
        yield {
            "start_char": start,
            "end_char": end,
            "before": doc.text[max(0, start - _CONTEXT_CHARS) : start],
            "text": doc.quote(mention.cuts),
            "after": doc.text[end : end + _CONTEXT_CHARS],
            "label": mention.label,
            "found_by": "first" if is_first else "second",
            "right": "first" if is_first == (mention in expected) else "second",
            "in_gold": mention in expected,
            "score": (doc.found if is_first else second).scores.get(mention),
        }


def _verdict(overall: dict, others: dict[str, dict], names: tuple[str, str], n_docs: int) -> str:
    if n_docs == 1:
        return "One document cannot show which is better. Divide the data into its documents."

    def finding(row: dict[str, Any]) -> str | None:
        low, high = row["interval"]
        if low <= 0 <= high:
            return None
        better, worse = names if low > 0 else names[::-1]
        return f"{better} is better than {worse}, by {100 * abs(row['difference']):.2f} F."

    parts = [finding(overall) or "These documents do not show that either pipeline is better."]
    if clear := {TITLES[topic]: found for topic, row in others.items() if (found := finding(row))}:
        parts = [
            f"{title.capitalize()}: {text}" for title, text in ({"spans": parts[0]} | clear).items()
        ]
    return " ".join(parts)
