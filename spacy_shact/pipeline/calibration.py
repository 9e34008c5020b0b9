"""How near scores are to probabilities, and the temperature that brings them nearer."""

from typing import Any

import numpy

TEMPERATURE_RANGE = (0.1, 10)
_CALIBRATED_ABOVE = 0.1
# Up to 2, no score that was too low to keep can rise above _CALIBRATED_ABOVE.
_FACTORS = numpy.arange(10, 41) / 20

Outcome = tuple[float, bool]  # a score, and whether its span and label are right


def temper(scores: numpy.ndarray, temperature: float) -> numpy.ndarray:
    """Divide the scores' logits. That keeps their order, and 0, 0.5 and 1 where they are."""
    if temperature == 1:
        return scores
    scores = scores.astype(float)
    yes, no = scores ** (1 / temperature), (1 - scores) ** (1 / temperature)
    return yes / (yes + no)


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
