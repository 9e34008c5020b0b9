"""From a model's scores to probabilities, and the threshold at which those give the best F."""

from collections.abc import Sequence
from typing import Any

import numpy

TEMPERATURE_RANGE = (0.1, 10)
_MEASURED_ABOVE = 0.1

# [scale, power] for the scores below 0.5, the same for those above, and [shift]:
#     logit -> sign(logit) * scale * |logit| ** power + shift
# Format 2 has no shift.
Curve = list[list[float]]
Outcome = tuple[float, bool]  # a score, and whether its mention is right

_STRAIGHT: Curve = [[1, 1], [1, 1]]
# What a dev set has to argue against, by whether the model decodes flat: the usual curve of a
# model that was trained on a few thousand words. A flat one's near misses lose to the spans that
# they overlap, so its low scores are right far more often.
_USUAL: dict[bool, Curve] = {
    True: [[0.43, 1], [0.8, 1.15], [-0.4]],
    False: [[1, 1], [1.1, 1.1], [-0.2]],
}
# Standard deviations of `_parameters`. Narrow, as the outcomes of one sentence go together.
_SPREAD = numpy.array([0.2, 0.15, 0.2, 0.15, 0.2])
_USUAL_F, _USUAL_F_MENTIONS = 0.7, 30  # and how many gold mentions weigh as much
# Below this, a model that has learned nothing yet would return all its guesses.
_LOWEST_THRESHOLD = 0.2


def bend(scores: numpy.ndarray, curve: Curve | None, temperature: float = 1) -> numpy.ndarray:
    """Apply a curve, with its logits divided by `temperature`. Order, 0 and 1 are kept."""
    if curve is None and temperature == 1:
        return scores
    bent, inside = scores.astype(float), (scores > 0) & (scores < 1)
    logits = _bend_logits(_logits(bent[inside]), curve or _STRAIGHT) / temperature
    bent[inside] = numpy.exp(-numpy.logaddexp(0, -logits))
    return bent


def temper(scores: numpy.ndarray, temperature: float) -> numpy.ndarray:
    return bend(scores, None, temperature)


def fit_calibration(outcomes: Sequence[Outcome], n_gold: int, is_flat: bool) -> tuple[Curve, float]:
    """RETURNS the likeliest curve for a dev set, which may be empty, and the threshold after it.

    With true probabilities, the best threshold is half of the F that it gives (Lipton et al.
    2014). That is much steadier than trying thresholds on a small dev set.
    """
    scores, is_right = numpy.array(outcomes).reshape(-1, 2).T
    curve = _fit_curve(_logits(scores.clip(1e-6, 1 - 1e-6)), is_right, _USUAL[is_flat])
    ranked = numpy.sort(bend(scores, curve))[::-1]
    n_right = numpy.append(0, ranked.cumsum()) + _USUAL_F * _USUAL_F_MENTIONS
    best_f = (2 * n_right / (numpy.arange(len(n_right)) + n_gold + 2 * _USUAL_F_MENTIONS)).max()
    return curve, round(float(numpy.clip(best_f / 2, _LOWEST_THRESHOLD, 0.5)), 2)


def _fit_curve(logits: numpy.ndarray, is_right: numpy.ndarray, usual: Curve) -> Curve:
    """Logistic regression with a normal prior, by compass search."""
    signs, centre = 1 - 2 * is_right, _parameters(usual)

    def cost(point: numpy.ndarray) -> float:
        misfit = numpy.logaddexp(0, signs * _bend_logits(logits, _curve(point))).sum()
        return misfit + (((point - centre) / _SPREAD) ** 2).sum() / 2

    best, stays = centre, numpy.zeros((1, len(centre)))
    for size in (1, 0.3, 0.1):
        steps = numpy.concatenate([stays, numpy.diag(_SPREAD), -numpy.diag(_SPREAD)]) * size
        while (step := min(steps, key=lambda step: cost(best + step))).any():
            best = best + step
    return [[round(number, 3) for number in part] for part in _curve(best)]


def _parameters(curve: Curve) -> numpy.ndarray:
    return numpy.append(numpy.log(curve[:2]), curve[2])


def _curve(parameters: numpy.ndarray) -> Curve:
    return [*numpy.exp(parameters[:4]).reshape(2, 2).tolist(), parameters[4:].tolist()]


def _logits(scores: numpy.ndarray) -> numpy.ndarray:
    return numpy.log(scores / (1 - scores))


def _bend_logits(logits: numpy.ndarray, curve: Curve) -> numpy.ndarray:
    scale, power = numpy.array(curve[:2])[(logits > 0).astype(int)].T
    shift = curve[2][0] if len(curve) > 2 else 0
    return numpy.sign(logits) * scale * numpy.abs(logits) ** power + shift


def calibration(outcomes: Sequence[Outcome]) -> dict[str, Any]:
    """Expected calibration error in bins of 0.1, over the scores above 0.1."""
    scores, is_right = numpy.array(outcomes).reshape(-1, 2).T
    counted = scores > _MEASURED_ABOVE
    scores, is_right = scores[counted], is_right[counted]
    tenths = numpy.minimum(scores * 10, 9).astype(int)
    bins = [
        {"score": float(scores[m].mean()), "right": float(is_right[m].mean()), "n": int(m.sum())}
        for m in (tenths == tenth for tenth in numpy.unique(tenths))
    ]
    error = sum(b["n"] * abs(b["score"] - b["right"]) for b in bins) / max(len(scores), 1)
    return {"error": error, "bins": bins}
