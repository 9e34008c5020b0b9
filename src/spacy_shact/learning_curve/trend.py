"""What a learning curve says of more annotation."""

from typing import Any

import numpy

from ..evaluation.intervals import f_score, resample

_WORTH_IT, _LITTLE = 0.01, 0.02  # gains in F, from a corpus of twice the size
_NOTHING_LEARNED = 0.1


def last_gain(counts: numpy.ndarray, fold_of: numpy.ndarray) -> dict[str, Any]:
    """The gain in F from the last size but one to the last, with its 95% interval.

    counts (n_documents, n_sizes, 3): right, false and missed. fold_of (n_documents,).
    Chance comes in twice: in the test documents, and in what each model was trained on.
    """
    counts = counts[:, -2:]
    (draws,) = resample([dict(enumerate(counts.reshape(-1, 6)))], len(counts))
    by_fold = [f_score(counts[fold_of == fold].sum(axis=0)) for fold in numpy.unique(fold_of)]
    variance = numpy.diff(draws).var() + numpy.diff(by_fold).var(ddof=1) / len(by_fold)
    gain, reach = numpy.diff(f_score(counts.sum(axis=0))).item(), 1.96 * float(variance) ** 0.5
    return {"gain": gain, "interval": [gain - reach, gain + reach]}


def forecast(f_before: float, f_last: float, sizes: tuple[float, float, float]) -> float:
    """RETURNS the gain in F from twice the corpus, if errors keep falling by a power law.

    sizes: at which the two were trained, and that of the whole corpus. It is far too high
    from the first few dozen sentences, where a curve is steepest.
    """
    if f_last <= f_before:
        return 0.0
    before, last, whole = numpy.log2(sizes).tolist()
    kept = ((1 - f_last) / (1 - f_before)) ** (1 / (last - before))  # by each doubling
    return (1 - f_last) * kept ** (whole - last) * (1 - kept)


def judge(points: list[dict[str, Any]], gain: dict[str, Any], n_words: int) -> dict[str, Any]:
    """points: of the curve, each with its "f" and "words". n_words: of the whole corpus."""
    before, last = points[-2:]
    sizes, (low, high) = (before["words"], last["words"], n_words), gain["interval"]
    expected = forecast(before["f"], last["f"], sizes)
    most = forecast(max(last["f"] - high, 0), last["f"], sizes)
    if last["f"] < _NOTHING_LEARNED:
        pays = None
        verdict = (
            "These models learned next to nothing, so their curve says little. Annotate a few "
            "hundred spans, and run this again."
        )
    elif low > 0 and expected >= _WORTH_IT:
        pays = True
        verdict = (
            "More annotation is likely to pay: twice this corpus may gain about "
            f"{100 * expected:.0f} F."
        )
    elif most < _LITTLE or low > 0:
        pays = False
        verdict = (
            f"More of the same annotation is unlikely to pay: twice this corpus should gain less "
            f"than {100 * _LITTLE:.0f} F. Try `--optimize accuracy`, or look for inconsistent "
            "annotation in the report of `evaluate`."
        )
    else:
        pays = None
        verdict = (
            "These documents do not show whether more annotation will pay: twice this corpus may "
            f"gain anything from nothing to about {100 * most:.0f} F."
        )
    return {**gain, "forecast": expected, "pays": pays, "verdict": verdict}
