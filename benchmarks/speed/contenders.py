"""What is timed. Each contender takes sentences and returns the seconds that they took."""

from collections import deque
from collections.abc import Callable
from functools import partial

import spacy
import torch
from spacy.language import Language
from thinc.api import get_torch_default_device
from transformers import AutoModel, AutoTokenizer

from ..accuracy.runs import trained
from ..accuracy.tables import (
    BRIEF_PER_CANDIDATE,
    BRIEF_SPANCAT,
    GENIA,
    GENIA_HITRANS,
    LITBANK,
)
from ..meters import seconds
from ..texts import Sentence, glue

Contender = Callable[[list[Sentence]], float]
_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
_LONGEST = {"genia": 9, "litbank": 22}  # span lengths that cover 99% of each dev set's gold
_OURS = {"genia": GENIA, "litbank": LITBANK}


def load(name: str, corpus: str) -> Language:
    if name == "spancat":
        overrides = {"components.spancat.suggester.max_size": _LONGEST[corpus]}
        return spacy.load(trained(BRIEF_SPANCAT), config=overrides)
    run = {"per-candidate": BRIEF_PER_CANDIDATE, "hitrans": GENIA_HITRANS}.get(name, _OURS[corpus])
    precision = name if name in ("int8", "fp16") else "fp32"
    return spacy.load(trained(run), config={"components.shact_spans.precision": precision})


def make(name: str, corpus: str) -> Contender:
    if name == "plain":
        return plain_pass(_ENCODER)
    if name == "span-marker":
        from span_marker import SpanMarkerModel

        # Untrained: it scores every span up to its length limit, whatever its weights.
        model = SpanMarkerModel.from_pretrained(
            _ENCODER, labels=["O", "X"], entity_max_length=_LONGEST[corpus]
        )
        return partial(seconds, model.predict)
    return partial(time_pipe, load(name, corpus))


def time_pipe(nlp: Language, sentences: list[Sentence]) -> float:
    """From Docs in to Docs out, with candidates written."""
    docs = [glue(nlp.vocab, [sentence], marked=True) for sentence in sentences]
    return seconds(deque, nlp.pipe(docs), 0)


def plain_pass(encoder: str) -> Contender:
    """Tokenise, sort by length, and run the fp32 encoder in batches of our own size."""
    device = get_torch_default_device()
    tokenizer = AutoTokenizer.from_pretrained(encoder, add_prefix_space=True)
    model = AutoModel.from_pretrained(encoder).float().to(device)
    budget = 16384 if device.type == "cuda" else 2048

    @torch.inference_mode()
    def run(sentences: list[Sentence]) -> None:
        rows = tokenizer(sentences, is_split_into_words=True, truncation=True)["input_ids"]
        rows.sort(key=len)
        while rows:
            size = max(1, budget // len(rows[-1]))
            rows, batch = rows[:-size], rows[-size:]
            model(**tokenizer.pad({"input_ids": batch}, return_tensors="pt").to(device))

    return partial(seconds, run)
