"""What is timed. Each contender takes sentences and returns the seconds that they took."""

from functools import partial

import spacy
import torch
from spacy.language import Language

from spacy_shact.batching.protocol import PRECISIONS

from ..accuracy.runs import trained
from ..accuracy.tables import BRIEF_PER_CANDIDATE, BRIEF_SPANCAT, GENIA_HITRANS, OURS
from . import bare, peers
from .race import Contender, time_pipe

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
        labels = load("fp32", corpus).pipe_labels["shact_spans"]
        return peers.gliner(labels, _LONGEST[corpus])
    return partial(time_pipe, load(name, corpus))
