"""What is timed. Each contender takes sentences and returns the seconds that they took."""

from collections import deque
from functools import partial

import spacy
import torch
from spacy.language import Language

from spacy_shact.batching.protocol import PRECISIONS
from spacy_shact.constants import DEFAULT_ENCODER

from ..accuracy.runs import trained
from ..accuracy.tables import BRIEF_PER_CANDIDATE, BRIEF_SPANCAT, GENIA_HITRANS, OURS
from ..meters import seconds
from ..texts import Sentence, glue
from . import bare
from .bare import Contender

_LONGEST = {"genia": 9, "litbank": 22}  # span lengths that cover 99% of each dev set's gold
_BARE = {
    "plain": bare.in_torch,
    "bare-bf16": partial(bare.in_torch, dtype=torch.bfloat16),
    "bare-onnx-fp32": partial(bare.in_onnx_runtime, "model.onnx"),
    "bare-onnx-int8": partial(bare.in_onnx_runtime, "model_quantized.onnx"),
    "bare-own-int8": bare.in_our_int8_graph,
}


def load(name: str, corpus: str) -> Language:
    if name == "spancat":
        overrides = {"components.spancat.suggester.max_size": _LONGEST[corpus]}
        return spacy.load(trained(BRIEF_SPANCAT), config=overrides)
    run = {"per-candidate": BRIEF_PER_CANDIDATE, "hitrans": GENIA_HITRANS}.get(name, OURS[corpus])
    precision = name if name in PRECISIONS else "fp32"
    return spacy.load(trained(run), config={"components.shact_spans.precision": precision})


def make(name: str, corpus: str) -> Contender:
    if name in _BARE:
        return _BARE[name]()  # type: ignore[operator]
    if name == "gliner":
        return _gliner(corpus)
    return partial(time_pipe, load(name, corpus))


def time_pipe(nlp: Language, sentences: list[Sentence]) -> float:
    """From Docs in to Docs out, with candidates written."""
    docs = [glue(nlp.vocab, [sentence], marked=True) for sentence in sentences]
    return seconds(deque, nlp.pipe(docs), 0)


def _gliner(corpus: str) -> Contender:
    """Untrained: it scores every span up to its length limit, whatever its weights. Sentences
    are sorted by length, and a threshold that nothing reaches spares it the decoding."""
    from gliner import GLiNER, GLiNERConfig

    config = GLiNERConfig(model_name=DEFAULT_ENCODER, max_width=_LONGEST[corpus], hidden_size=384)
    model = GLiNER.from_config(config).eval()
    labels = list(load("fp32", corpus).pipe_labels["shact_spans"])

    def run(sentences: list[Sentence]) -> None:
        texts = [" ".join(sentence) for sentence in sorted(sentences, key=len)]
        model.inference(texts, labels, threshold=1.0, batch_size=32)

    return partial(seconds, run)
