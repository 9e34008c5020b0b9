"""Long Docs: accuracy and time."""

import re
import time
from collections import deque
from itertools import accumulate, cycle, islice
from typing import Any

import spacy
from spacy.language import Language
from spacy.tokens import Doc, Span
from spacy.training import Example

from ..accuracy.runs import Run, trained
from ..accuracy.tables import GENIA
from ..meters import in_new_process, resident_mib, watch_memory
from ..texts import glue, references, sentences_of


def _load(run: Run) -> Language:
    return spacy.load(trained(run), exclude=["sentencizer"])


def _glued_reference(nlp: Language) -> Doc:
    doc, parts = glue(nlp.vocab, sentences_of("genia"), marked=True), references("genia")
    doc.spans["shact"] = [
        Span(doc, offset + span.start, offset + span.end, span.label_)
        for offset, part in zip([0, *accumulate(map(len, parts))], parts, strict=False)
        for span in part.spans["shact"]
    ]
    return doc


def glued() -> dict[str, float]:
    """GENIA's test set as one Doc, and as text with its spaces put back by rule."""
    nlp = _load(GENIA)
    reference, sentences = _glued_reference(nlp), sentences_of("genia")
    raw = re.sub(r" ?([-/]) ?| ([.,;:)\]])|([(\[]) ", r"\1\2\3", reference.text)
    inputs = {
        "marked": glue(nlp.vocab, sentences, marked=True),
        "unmarked": glue(nlp.vocab, sentences, marked=False),
        "raw_text": spacy.pipeline.Sentencizer()(nlp.make_doc(raw)),
    }
    figures = {}
    for name, doc in inputs.items():
        scores = nlp.get_pipe("shact_spans").score([Example(nlp(doc), reference)])  # type: ignore[attr-defined]
        figures[f"{name}_f"] = round(100 * scores["shact_f"], 2)
        figures[f"{name}_tree_recall"] = round(100 * scores["spans_shact_tree_recall"], 2)
    return figures


def long_doc(marked: bool) -> dict[str, Any]:
    whole, tenths = (in_new_process(_cpu_seconds, n, marked) for n in (1, 10))
    ratio = round(whole / tenths, 2)
    return {"one_doc_cpu_seconds": whole, "ten_docs_cpu_seconds": tenths, "time_ratio": ratio}


def _cpu_seconds(n_docs: int, marked: bool) -> int:
    nlp, sentences = _load(GENIA), sentences_of("genia")
    per_doc = round(200_000 / n_docs * len(sentences) / sum(map(len, sentences)))
    stream = cycle(sentences)
    docs = [glue(nlp.vocab, islice(stream, per_doc), marked=marked) for _ in range(n_docs)]
    started = time.process_time()
    deque(map(nlp, docs), 0)
    return round(time.process_time() - started)


def deep_stack() -> dict[str, int]:
    """One update of HiTRANS at depth 32, on GENIA's 32 longest training sentences."""
    nlp = spacy.blank("en")
    model = {"@architectures": "spacy-shact.Hitrans.v2", "depth": 32}
    nlp.add_pipe("shact_spans", config={"model": model})
    longest = sorted(references("genia", "train"), key=len)[-32:]
    examples = [Example(Doc(nlp.vocab, [token.text for token in doc]), doc) for doc in longest]
    nlp.initialize(lambda: examples)
    with watch_memory() as memory:
        nlp.update(examples, drop=0.1)
    return {"longest": len(longest[-1]), "peak_mib": max(memory.peak, resident_mib())}
