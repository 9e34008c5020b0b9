"""Comparing an exported model with its source."""

from dataclasses import dataclass

import numpy
from spacy.tokens import Doc

from ..batching.protocol import Predictor
from ..errors import ShactError
from ..pipeline.component import ShactSpans

# Of several fields and lengths, so that most models find something, and are unsure of some of it.
SAMPLE_TEXTS = [
    "Ada",
    "Ada Byron left Leeds.",
    "The mayor of Leeds met her father's cook in Rome on 3 May 1840, and then it rained.",
    "At the door of the old house stood a tall man, whom the children of the village called the "
    "Captain. His sister, Mrs. Hale, had not been to London since the war.",
    "IL-2 gene expression and NF-kappa B activation in human T cells require the CD28 receptor.",
    "Patients with renal or hepatic failure, and no history of breast or ovarian cancer, were "
    "given 40 mg of aspirin a day for severe chest pain.",
    "Under Article 6(1) of the Convention, the Supreme Court of Norway dismissed the appeal of "
    "Nordic Steel Ltd., a unit of the Bank of England's pension fund, for $2.5 million.",
    "Die Universität zu Köln liegt am Rhein; l'Université de Paris n'y est pas.",
]
_FP32_LIMIT = 1e-4
_INT8_LIMIT = 0.1  # of the mean, far beyond what rounding does to a sound model


@dataclass
class Agreement:
    n_numbers: int  # scores and tree distances
    largest: float  # of the differences
    mean: float


def compare(pipe: ShactSpans, exported: Predictor, precision: str, docs: list[Doc]) -> Agreement:
    """Give the pipe the exported model, and refuse if its results then change."""
    pipe.precision = "fp32"
    before = _numbers(pipe, docs)
    pipe.model, pipe.precision = exported, precision  # type: ignore[assignment]
    sides = before, _numbers(pipe, docs)
    shared = sides[0].keys() & sides[1].keys()
    differences = numpy.array([abs(sides[0][key] - sides[1][key]) for key in shared] or [0])
    # A near tie can fall either way, and a score then differs by more than rounding.
    n_equal, n_numbers = (differences <= _FP32_LIMIT).sum(), max(map(len, sides))
    if precision == "fp32":
        agrees = n_equal >= 0.98 * n_numbers
    else:
        agrees = differences.mean() <= _INT8_LIMIT and len(shared) >= n_numbers / 2
    if not agrees:
        cure = "Export it in fp32" if precision == "int8" else "Deploy it by `spacy package`"
        raise ShactError(
            f"The export of '{pipe.name}' does not agree with its source on the sample texts: of "
            f"{n_numbers} scores and tree distances it has {len(shared)}, which differ by up to "
            f"{differences.max():.2g}. No wheel was written. {cure}."
        )
    return Agreement(len(shared), float(differences.max()), float(differences.mean()))


def _numbers(pipe: ShactSpans, docs: list[Doc]) -> dict[object, float]:
    numbers: dict[object, float] = {}
    for i, found in enumerate(pipe.predict(docs)):
        assert found.distances is not None
        # By the gap that each merge closes, which is where its left child ends.
        merges = numpy.flatnonzero(found.spans[:, 1] - found.spans[:, 0] > 1)
        gaps = zip(found.spans[merges + 1, 1].tolist(), found.distances[merges], strict=True)
        for key, value in [*gaps, *found.scores.items(), *(found.relations or {}).items()]:
            numbers[i, key] = value
    return numbers
