"""Comparing an exported model with its source."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy
from spacy.language import Language
from spacy.tokens import Doc

from ..errors import ShactError, one_line
from ..exported.package import open_package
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
class Difference:
    n_numbers: int  # scores and tree distances
    largest: float
    mean: float


def open_written(package: Path) -> Language:
    """Refuses unless the whole pipeline opens from these files, and runs."""
    try:
        nlp = open_package(package)
        list(nlp.pipe(SAMPLE_TEXTS))
    except Exception as error:
        raise ShactError(
            "The exported pipeline does not run, so no wheel was written. If a component of your "
            "own relies on strings in the vocab, which a wheel leaves out, have it add them as it "
            f"loads. Or deploy by `spacy package`. {type(error).__name__}: {one_line(error)}"
        ) from error
    return nlp


def compare(expected: dict[object, float], exported: Any, docs: list[Doc]) -> Difference:
    """Refuses if the exported component disagrees with its source's `predicted_numbers`."""
    found = predicted_numbers(exported, docs)
    shared = expected.keys() & found.keys()
    differences = numpy.array([abs(expected[key] - found[key]) for key in shared] or [0])
    # A near tie can fall either way, and a score then differs by more than rounding.
    n_equal, n_numbers = (differences <= _FP32_LIMIT).sum(), max(len(expected), len(found))
    if exported.precision == "fp32":
        agrees = n_equal >= 0.98 * n_numbers
    else:
        agrees = differences.mean() <= _INT8_LIMIT and len(shared) >= n_numbers / 2
    if not agrees:
        is_int8 = exported.precision == "int8"
        raise ShactError(
            f"The export of '{exported.name}' does not agree with its source on the sample texts: "
            f"of {n_numbers} scores and tree distances it has {len(shared)}, which differ by up to "
            f"{differences.max():.2g}. No wheel was written. "
            + ("Export it in fp32." if is_int8 else "Deploy it by `spacy package`.")
        )
    return Difference(len(shared), float(differences.max()), float(differences.mean()))


def predicted_numbers(pipe: ShactSpans, docs: list[Doc]) -> dict[object, float]:
    """Every score and tree distance, by what it belongs to."""
    numbers: dict[object, float] = {}
    for i, found in enumerate(pipe.predict(docs)):
        assert found.distances is not None
        # By the gap that each merge closes, which is where its left child ends.
        merges = numpy.flatnonzero(found.spans[:, 1] - found.spans[:, 0] > 1)
        gaps = zip(found.spans[merges + 1, 1].tolist(), found.distances[merges], strict=True)
        rows, labels, scores, _ = found.verdicts
        keys = zip(map(tuple, found.spans[rows].tolist()), labels.tolist(), strict=True)
        paths = [
            ((cuts, x), p) for cuts, own in (found.paths or {}).items() for x, p in own.items()
        ]
        scored = zip(keys, scores.tolist(), strict=True)
        for key, value in [*gaps, *scored, *paths, *(found.relations or {}).items()]:
            numbers[i, key] = value
    return numbers
