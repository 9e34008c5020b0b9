from argparse import ArgumentParser
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from ..accuracy.data import prepare
from ..accuracy.measures import measure
from ..meters import keep
from ..places import data_file
from . import timings
from .contenders import load
from .gpu import on_gpu

PARTS: dict[str, Any] = {
    "genia": lambda: timings.throughput(
        "genia", ["default", "int8", "hitrans", "spancat", "per-candidate"], every=2
    ),
    "litbank": lambda: timings.throughput("litbank", ["default", "int8", "spancat"], every=2),
    "int8-accuracy": lambda: measure(load("int8", "genia"), data_file("genia", "dev")),
    "memory": timings.memory,
    "lengths": timings.lengths,
    "trees": timings.trees,
    "training": timings.training,
}
# SpanMarker needs transformers 4, so it has a run of its own.
if find_spec("span_marker"):
    PARTS["span-marker"] = lambda: timings.throughput("genia", ["default", "span-marker"], every=32)

if __name__ == "__main__":
    parser = ArgumentParser(
        description="Time ours and its peers. Missing models are trained first."
    )
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--corpora", type=Path, help="the folder with genia and litbank")
    parser.add_argument("--gpu-id", type=int, default=-1, help="run the GPU benchmark instead")
    arguments = parser.parse_args()
    for corpus in ("genia", "litbank"):
        prepare(corpus, arguments.corpora)
    if arguments.gpu_id >= 0:
        keep("speed", "gpu", on_gpu(arguments.gpu_id))
    else:
        for name in arguments.only:
            keep("speed", name, PARTS[name]())
