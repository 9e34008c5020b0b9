"""How near scores are to probabilities, and the curves that bring them nearer."""

from itertools import product
from typing import Any

import numpy

TEMPERATURE_RANGE = (0.1, 10)
_CALIBRATED_ABOVE = 0.1
# Up to 2, no score that was too low to keep can rise above _CALIBRATED_ABOVE.
_FACTORS = numpy.arange(10, 41) / 20

_SCALES = [round(2 ** (n / 6), 3) for n in range(-18, 10)]
_POWERS = [round(2 ** (n / 6), 3) for n in range(-9, 8)]
_STIFFNESS = 2.0  # in nats

# [scale, power] for scores below 0.5, and then for those above: |logit| -> scale * |logit|**power.
Curve = list[list[float]]
Outcome = tuple[float, bool]  # a score, and whether its span and label are right


def temper(scores: numpy.ndarray, temperature: float) -> numpy.ndarray:
    """Divide the scores' logits. That keeps their order, and 0, 0.5 and 1 where they are."""
    if temperature == 1:
        return scores
    scores = scores.astype(float)
    yes, no = scores ** (1 / temperature), (1 - scores) ** (1 / temperature)
    return yes / (yes + no)


def bend(scores: numpy.ndarray, curve: Curve | None) -> numpy.ndarray:
    """Like `temper`, this keeps the scores' order, and 0, 0.5 and 1 where they are."""
    if curve is None:
        return scores
    bent, inside = scores.astype(float), (scores > 0) & (scores < 1)
    logits = _logits(bent[inside])
    scale, power = numpy.array(curve)[(logits > 0).astype(int)].T
    bent[inside] = 1 / (1 + numpy.exp(-numpy.sign(logits) * scale * numpy.abs(logits) ** power))
    return bent


def fit_curve(outcomes: list[Outcome]) -> Curve:
    """The likeliest curve for a dev set's outcomes. With few of them it stays nearly straight."""
    scores, is_right = numpy.array(outcomes).reshape(-1, 2).T
    logits = _logits(scores.clip(1e-6, 1 - 1e-6))
    curve = []
    for side in (logits <= 0, logits > 0):
        sizes, agrees = numpy.abs(logits[side]), (logits[side] > 0) == is_right[side]
        signs = numpy.where(agrees, -1, 1)
        costs = {
            (scale, power): numpy.logaddexp(0, signs * scale * sizes**power).sum()
            + _STIFFNESS * (numpy.log(scale) ** 2 + numpy.log(power) ** 2)
            for scale, power in product(_SCALES, _POWERS)
        }
        curve.append(list(min(costs, key=costs.__getitem__)))
    return curve


def _logits(scores: numpy.ndarray) -> numpy.ndarray:
    return numpy.log(scores / (1 - scores))


def calibration(outcomes: list[Outcome]) -> dict[str, Any]:
    """Expected calibration error in bins of 0.1, over the scores above 0.1."""
    return _calibration(*numpy.array(outcomes).reshape(-1, 2).T)


def best_temperature(outcomes: list[Outcome], current: float) -> float:
    """From half to twice the `current` one, at which the outcomes were scored."""
    scores, is_right = numpy.array(outcomes).reshape(-1, 2).T

    def badness(factor: float) -> tuple[float, float]:
        return _calibration(temper(scores, factor), is_right)["error"], abs(factor - 1)

    best = current * min(_FACTORS, key=badness)
    return round(float(numpy.clip(best, *TEMPERATURE_RANGE)), 2)


def _calibration(scores: numpy.ndarray, is_right: numpy.ndarray) -> dict[str, Any]:
    counted = scores > _CALIBRATED_ABOVE
    scores, is_right = scores[counted], is_right[counted]
    tenths = numpy.minimum(scores * 10, 9).astype(int)
    bins = [
        {"score": float(scores[m].mean()), "right": float(is_right[m].mean()), "n": int(m.sum())}
        for m in (tenths == tenth for tenth in numpy.unique(tenths))
    ]
    error = sum(b["n"] * abs(b["score"] - b["right"]) for b in bins) / max(len(scores), 1)
    return {"error": error, "bins": bins}
