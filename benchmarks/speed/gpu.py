"""`gpu.cfg` against a plain pass of its encoder, on a GPU."""

from functools import partial
from typing import Any

import spacy

from ..accuracy.runs import Run, trained
from ..texts import sentences_of
from .contenders import plain_pass, time_pipe
from .timings import race, tree_share

_RUN = Run("genia-gpu", "genia", "configs/gpu.cfg", 2000, 500)


def on_gpu(gpu_id: int) -> dict[str, Any]:
    spacy.require_gpu(gpu_id)
    folder, sentences = trained(_RUN, gpu_id), sentences_of("genia") * 5
    pipelines = {
        precision: spacy.load(folder, config={"components.shact_spans.precision": precision})
        for precision in ("fp32", "fp16")
    }
    ours = {name: partial(time_pipe, nlp) for name, nlp in pipelines.items()}
    figures = race({"plain": plain_pass("roberta-base"), **ours}, sentences)
    return {**figures, "tree_percent": tree_share(pipelines["fp16"], sentences)}
