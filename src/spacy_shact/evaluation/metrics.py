"""The figures of the error report, from Cases that have gold."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from typing import Any

import numpy

from ..constants import SCORE_FLOOR
from ..pipeline.calibration import best_temperature, calibration
from ..spans.discontinuous import pairs
from .analyzed_doc import Case
from .error_causes import CAUSES, FALSE, MISSED, Error
from .gap_causes import GAP_CAUSES

_LENGTHS = {1: "1", 2: "2", 4: "3-4", 10: "5-10", numpy.inf: "11+"}  # by the longest in each
_DEPTHS = ["0", "1", "2", "3+"]
_THRESHOLDS = numpy.arange(2, 100, 2) / 100
_SURE = 0.85  # with the presets' smoothing, scores level off near 0.9
# A setting that was chosen on fewer gold spans than this only fits their noise.
ENOUGH_GOLD = 50


def analyse(cases: list[Case], temperature: float = 1.0) -> dict[str, Any]:
    """temperature: the setting with which the cases were scored."""
    errors = [error for case in cases for error in case.errors]
    kinds = Counter(error.kind for error in errors)
    n_gold = sum(len(_gold(case)) for case in cases)
    has_tree = any(case.has_tree for case in cases)
    causes = [cause for cause in CAUSES if has_tree or cause not in ("not in the tree", "pruned")]
    by_cause = Counter((error.cause, error.kind) for error in errors)
    scored = [row for case in cases for row in _scored(case)]
    outcomes = [(score, right) for _, score, right in scored]
    return {
        "counts": {
            "gold": n_gold,
            "correct": n_gold - kinds[MISSED],
            MISSED: kinds[MISSED],
            FALSE: kinds[FALSE],
        },
        "causes": {c: {kind: by_cause[c, kind] for kind in (MISSED, FALSE)} for c in causes},
        **_breakdowns(cases),
        "confusion": _confusion(cases),
        "calibration": calibration(outcomes),
        "best_temperature": (
            best_temperature(outcomes, temperature) if n_gold >= ENOUGH_GOLD else temperature
        ),
        **_thresholds(scored, Counter(span[2] for case in cases for span in _gold(case))),
        "errors": [_describe(e, case, i) for i, case in enumerate(cases) for e in case.errors],
        **_gaps(cases, n_gold, kinds),
    }


def _gaps(cases: list[Case], n_continuous: int, continuous: Counter[str]) -> dict[str, Any]:
    """continuous: how many continuous spans were missed, and how many false."""

    def figures(n_gold: int, kinds: Counter[str]) -> dict[str, float]:
        n_right = n_gold - kinds[MISSED]
        return {**_prf(n_right, n_right + kinds[FALSE], n_gold), "gold": n_gold}

    errors = [_describe(e, case, i) for i, case in enumerate(cases) for e in case.gap_errors]
    golds = [case.gold for case in cases if case.gold is not None]
    n_gold = sum(len(gold.gapped) + len(gold.gapped_widened) for gold in golds)
    if not n_gold and not errors:
        return {}
    kinds = Counter(error["kind"] for error in errors)
    by_cause = Counter((error["cause"], error["kind"]) for error in errors)
    causes = [c for c in GAP_CAUSES if (c == "not learned") == (cases[0].trails is None)]
    return {
        "gaps": {
            **figures(n_gold, kinds),
            "causes": {c: {kind: by_cause[c, kind] for kind in (MISSED, FALSE)} for c in causes},
            "errors": errors,
        },
        "all_mentions": figures(n_continuous + n_gold, continuous + kinds),
    }


def _gold(case: Case) -> list[tuple[int, int, str]]:
    assert case.gold is not None
    return case.gold.spans + case.gold.widened


def _scored(case: Case) -> Iterator[tuple[str, float, bool]]:
    """Yield the label, the score and whether it is right, for all that the gold can judge."""
    assert case.gold is not None
    expected = set(case.gold.spans)
    for span in case.candidates:
        for label, score in span.scores.items():
            if case.gold.judges(span.start, span.end, label):
                yield label, score, (span.start, span.end, label) in expected


def _correct(case: Case) -> list[tuple[int, int, str]]:
    missed = Counter((e.start, e.end, e.label) for e in case.errors if e.kind == MISSED)
    return list((Counter(_gold(case)) - missed).elements())


def _prf(right: float, found: float, gold: float) -> dict[str, float]:
    p, r = right / max(found, 1), right / max(gold, 1)
    return {"p": p, "r": r, "f": 2 * p * r / (p + r) if p + r else 0.0}


def _depths(
    spans: Iterable[tuple[int, int, str]], gold: Iterable[tuple[int, int, str]]
) -> dict[tuple[int, int], int]:
    """RETURNS for the extent of each span, gold or not, how many gold extents lie around it."""
    outer = {span[:2] for span in gold}
    depths = {}
    open_ends: list[int] = []
    for start, end in sorted(outer | {span[:2] for span in spans}, key=lambda s: (s[0], -s[1])):
        open_ends = [other for other in open_ends if other > start]
        depths[start, end] = sum(other >= end for other in open_ends)
        if (start, end) in outer:
            open_ends.append(end)
    return depths


def _breakdowns(cases: list[Case]) -> dict[str, Any]:
    tallies: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    for case in cases:
        gold, correct = _gold(case), _correct(case)
        found = correct + [(e.start, e.end, e.label) for e in case.errors if e.kind == FALSE]
        depths = _depths(found, gold)
        for name, members in (("gold", gold), ("found", found), ("right", correct)):
            for start, end, label in members:
                length = next(text for most, text in _LENGTHS.items() if end - start <= most)
                tallies["by_label", label][name] += 1
                tallies["by_length", length][name] += 1
                tallies["by_depth", _DEPTHS[min(depths[start, end], 3)]][name] += 1
    orders = {
        "by_label": sorted(group for table, group in tallies if table == "by_label"),
        "by_length": list(_LENGTHS.values()),
        "by_depth": _DEPTHS,
    }
    return {
        table: {
            group: {
                **_prf(t["right"], t["found"], t["gold"]),
                "gold": t["gold"],
            }
            for group in groups
            if (t := tallies.get((table, group)))
        }
        for table, groups in orders.items()
    }


def _confusion(cases: list[Case]) -> dict[str, dict[str, int]]:
    """RETURNS counts by gold label and then found label, with "" for no span there."""
    table: dict[str, Counter[str]] = defaultdict(Counter)
    for case in cases:
        for _, _, label in _correct(case):
            table[label][label] += 1
        paired = {(e.start, e.end, e.other_label) for e in case.errors if e.kind == MISSED}
        for error in case.errors:
            if error.kind == MISSED:
                table[error.label][error.other_label or ""] += 1
            elif (error.start, error.end, error.label) not in paired:
                table[""][error.label] += 1
    return {label: dict(row) for label, row in sorted(table.items())}


def _thresholds(scored: list[tuple[str, float, bool]], n_gold: Counter[str]) -> dict[str, Any]:
    def curve(rows: list[tuple[str, float, bool]], gold: int) -> list[dict[str, float]]:
        scores, is_right = numpy.array([row[1:] for row in rows]).reshape(-1, 2).T
        passes = scores >= _THRESHOLDS[:, None]
        counts = zip(
            _THRESHOLDS.tolist(), (passes @ is_right).tolist(), passes.sum(1).tolist(), strict=True
        )
        return [{"threshold": t, **_prf(right, found, gold)} for t, right, found in counts]

    # Only labels that the model scored: any other would be refused in a config.
    by_label = defaultdict(list)
    for row in scored:
        by_label[row[0]].append(row)
    curves = {
        label: curve(by_label[label], n_gold[label]) for label in sorted(by_label) if n_gold[label]
    }
    best = {
        label: max(points, key=lambda p: (p["f"], -abs(p["threshold"] - 0.5)))["threshold"]
        for label, points in curves.items()
        if n_gold[label] >= ENOUGH_GOLD
    }
    return {
        "threshold_curve": curve(scored, n_gold.total()),
        "threshold_curve_by_label": curves,
        "best_thresholds": best,
    }


def _describe(error: Error, case: Case, number: int) -> dict[str, Any]:
    if error.kind == FALSE:
        is_sure = error.score >= _SURE
    else:  # the classifier itself saw the span, and gave the label next to nothing
        is_sure = error.cause in ("rejected", "wrong label") and error.score < SCORE_FLOOR
    return {
        "doc": number,
        "id": case.gold and case.gold.source_id,
        "start_word": error.start,
        "end_word": error.end,
        **({"fragments": [list(pair) for pair in pairs(error.cuts)]} if error.cuts else {}),
        "text": case.gapped_text(error.cuts or (error.start, error.end)),
        "kind": error.kind,
        "label": error.label,
        "other_label": error.other_label,
        "cause": error.cause,
        "score": error.score,
        "confident": is_sure,
    }
