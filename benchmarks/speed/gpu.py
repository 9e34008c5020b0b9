"""`gpu.cfg` against a plain pass of its encoder, on a GPU. It trains on GENIA first.

python -m benchmarks.speed.gpu GPU_ID CORPORA
"""

import sys
from functools import partial
from pathlib import Path
from typing import Any

import spacy

from ..accuracy.data import prepare
from ..accuracy.runs import trained
from ..accuracy.tables import GENIA_GPU
from ..meters import keep
from ..texts import sentences_of
from .bare import in_torch
from .race import race, time_pipe
from .timings import tree_share


def on_gpu(gpu_id: int) -> dict[str, Any]:
    spacy.require_gpu(gpu_id)
    folder, sentences = trained(GENIA_GPU, None, gpu_id), sentences_of("genia") * 3
    pipelines = {
        precision: spacy.load(folder, config={"components.shact_spans.precision": precision})
        for precision in ("fp32", "fp16")
    }
    ours = {name: partial(time_pipe, nlp) for name, nlp in pipelines.items()}
    figures = race({"plain": in_torch("roberta-base"), **ours}, sentences)
    return {**figures, "tree_percent": tree_share(pipelines["fp16"], sentences)}


if __name__ == "__main__":
    prepare("genia", Path(sys.argv[2]))
    keep("speed", "gpu", on_gpu(int(sys.argv[1])))
