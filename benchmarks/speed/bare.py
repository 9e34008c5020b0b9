"""The encoder alone, on each runtime: tokenise, sort by length, and run in batches."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import torch
from huggingface_hub import hf_hub_download
from thinc.api import get_torch_default_device
from transformers import AutoModel, AutoTokenizer

from spacy_shact.constants import DEFAULT_ENCODER
from spacy_shact.exported.sessions import SLOW_FUSIONS

from ..meters import seconds
from ..texts import Sentence
from .race import Contender

_ONNX_EXPORT = "Xenova/all-MiniLM-L6-v2"  # of the default encoder
ONNX_FILES = {"fp32": "model.onnx", "int8": "model_quantized.onnx"}


def _batches(tokenizer: Any, sentences: list[Sentence], budget: int = 2048) -> Iterator[Any]:
    rows = tokenizer(sentences, is_split_into_words=True, truncation=True)["input_ids"]
    rows.sort(key=len)
    while rows:
        size = max(1, budget // len(rows[-1]))
        rows, batch = rows[:-size], rows[-size:]
        yield tokenizer.pad({"input_ids": batch}, return_tensors="pt")


def in_torch(encoder: str = DEFAULT_ENCODER, dtype: torch.dtype = torch.float32) -> Contender:
    device = get_torch_default_device()
    tokenizer = AutoTokenizer.from_pretrained(encoder, add_prefix_space=True)
    model = AutoModel.from_pretrained(encoder).to(dtype).to(device)

    @torch.inference_mode()
    def run(sentences: list[Sentence]) -> None:
        for batch in _batches(tokenizer, sentences, 16384 if device.type == "cuda" else 2048):
            model(**batch.to(device))

    return partial(seconds, run)


def onnx_file(precision: str) -> str:
    return hf_hub_download(_ONNX_EXPORT, f"onnx/{ONNX_FILES[precision]}")


def in_onnx_runtime(precision: str) -> Contender:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = torch.get_num_threads()
    # Or its threads would go on spinning in the next contender's turn.
    options.add_session_config_entry("session.force_spinning_stop", "1")
    session = onnxruntime.InferenceSession(
        onnx_file(precision), options, disabled_optimizers=SLOW_FUSIONS
    )
    tokenizer = AutoTokenizer.from_pretrained(DEFAULT_ENCODER)

    def run(sentences: list[Sentence]) -> None:
        for batch in _batches(tokenizer, sentences):
            arrays = {name: tensor.numpy() for name, tensor in batch.items()}
            session.run(None, {**arrays, "token_type_ids": 0 * arrays["input_ids"]})

    return partial(seconds, run)
