"""What the model's scores are worth: their calibration, and F at other thresholds."""

from collections import Counter, defaultdict
from typing import Any

import numpy

from ..pipeline.calibration import TEMPERATURE_RANGE, Outcome, calibration, temper
from ..pipeline.decode import without_overlaps
from .analyzed_doc import AnalyzedDoc
from .tally import prf

_THRESHOLDS = numpy.arange(2, 100, 2) / 100
# Up to 2, no score that was too low to keep can rise into those whose calibration counts.
_TEMPERATURE_FACTORS = numpy.arange(10, 41) / 20
# A setting that was chosen on fewer gold spans than this only fits their noise.
ENOUGH_GOLD = 50


def measure_scores(docs: list[AnalyzedDoc], is_flat: bool, temperature: float) -> dict[str, Any]:
    """Of continuous spans. is_flat, temperature: as the pipeline that scored the Docs has them."""
    by_label: dict[str, list[Outcome]] = defaultdict(list)
    fixed: dict[str, list[Outcome]] = defaultdict(
        list
    )  # other components' spans pass any threshold
    n_gold: Counter[str] = Counter()
    for doc in docs:
        assert doc.gold is not None
        expected, others = set(doc.gold.mentions), set(doc.found.mentions) - doc.accepted
        n_gold.update(mention.label for mention in expected if mention.is_continuous)
        # A span that loses to an overlap does so at every threshold.
        kept = without_overlaps(doc.scores, set()) if is_flat else doc.scores
        for mention in others.union(kept):
            if mention.is_continuous and doc.gold.judges(mention):
                table, score = (fixed, 1) if mention in others else (by_label, doc.scores[mention])
                table[mention.label].append((score, mention in expected))

    outcomes = sorted(outcome for own in by_label.values() for outcome in own)
    overall = _curve(
        outcomes + [outcome for own in fixed.values() for outcome in own], n_gold.total()
    )
    # Only labels that the model scored: any other would be refused in a config.
    curves = {
        label: _curve(by_label[label] + fixed[label], n_gold[label])
        for label in sorted(by_label)
        if n_gold[label]
    }
    in_use = docs[0].record.thresholds
    is_enough = n_gold.total() >= ENOUGH_GOLD
    return {
        "calibration": calibration(outcomes),
        "best_temperature": _best_temperature(outcomes, temperature) if is_enough else temperature,
        "thresholds": in_use,
        "threshold_curve": overall,
        "threshold_curve_by_label": curves,
        "best_threshold": _best(overall, float(numpy.median(list(in_use.values())))),
        "best_thresholds": {
            label: _best(points, in_use[label])["threshold"]
            for label, points in curves.items()
            if n_gold[label] >= ENOUGH_GOLD
        },
    }


def is_clear_gain(gain: float, n_gold: int) -> bool:
    """Whether the best threshold on some data beats the one in use by more than luck.

    With simulated, calibrated scores and the ideal threshold in use, the gain stays below this
    in 19 samples of 20, from 50 to 4,000 gold spans. Under half a point is not worth a change.
    """
    return gain >= max(0.85 * n_gold ** (-2 / 3), 0.005)


def _best_temperature(outcomes: list[Outcome], in_use: float) -> float:
    """From half to twice the one at which the outcomes were scored."""
    scores, is_right = numpy.array(outcomes).reshape(-1, 2).T

    def badness(factor: float) -> tuple[float, float]:
        tempered = zip(temper(scores, factor).tolist(), is_right.tolist(), strict=True)
        return calibration(list(tempered))["error"], abs(factor - 1)

    best = in_use * min(_TEMPERATURE_FACTORS, key=badness)
    return round(float(numpy.clip(best, *TEMPERATURE_RANGE)), 2)


def _curve(outcomes: list[Outcome], n_gold: int) -> list[dict[str, float]]:
    scores, is_right = numpy.array(outcomes).reshape(-1, 2).T
    passes = scores >= _THRESHOLDS[:, None]
    columns = _THRESHOLDS.tolist(), (passes @ is_right).tolist(), passes.sum(axis=1).tolist()
    return [
        {"threshold": threshold, **prf(right, found - right, n_gold - right)}
        for threshold, right, found in zip(*columns, strict=True)
    ]


def _best(curve: list[dict[str, float]], in_use: float) -> dict[str, float]:
    return max(curve, key=lambda point: (round(point["f"], 9), -abs(point["threshold"] - in_use)))
