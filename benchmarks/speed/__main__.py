from argparse import ArgumentParser
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from spacy_shact.models.base.cpu_features import has_fast_bf16

from ..accuracy.data import prepare
from ..accuracy.measures import measure
from ..meters import keep
from ..places import data_file
from . import timings
from .contenders import load
from .gpu import on_gpu
from .training import race

_FOLDER = "speed/with-bf16" if has_fast_bf16() else "speed/without-bf16"
_NAMES = [
    *("bare-onnx-fp32", "fp32", "bare-onnx-int8", "bare-own-int8", "int8"),
    *(["bare-bf16", "bf16"] if has_fast_bf16() else []),
]
_PEERS = ["fp32", "spancat", *(["gliner"] if find_spec("gliner") else [])]


def _precisions(corpus: str) -> dict[str, float]:
    names = [name for name in _NAMES if not name.startswith("bare")]
    return {name: measure(load(name, corpus), data_file(corpus, "dev"))["f"] for name in names}


PARTS: dict[str, Any] = {
    **{c: partial(timings.throughput, c, _NAMES, every=3) for c in ("genia", "litbank")},
    **{f"{c}-peers": partial(timings.throughput, c, _PEERS, every=6) for c in ("genia", "litbank")},
    **{f"{c}-precisions": partial(_precisions, c) for c in ("genia", "litbank")},
    "architectures": partial(timings.throughput, "genia", ["fp32", "hitrans", "per-candidate"], 6),
    "latency": partial(timings.latency, "litbank"),
    "memory": timings.memory,
    "lengths": timings.lengths,
    "trees": timings.trees,
}

if __name__ == "__main__":
    parser = ArgumentParser(
        description="Time ours and its peers. Missing models are trained first."
    )
    parser.add_argument("--only", nargs="+", choices=PARTS, default=list(PARTS))
    parser.add_argument("--corpora", type=Path, help="the folder with genia and litbank")
    parser.add_argument("--gpu-id", type=int, default=-1, help="run the GPU benchmark instead")
    parser.add_argument("--baseline", type=Path, help="race its training instead: see training.py")
    arguments = parser.parse_args()
    for corpus in ("genia", "litbank"):
        prepare(corpus, arguments.corpora)
    if arguments.gpu_id >= 0:
        keep("speed", "gpu", on_gpu(arguments.gpu_id))
    elif arguments.baseline:
        for preset, name in [("cpu", "training-small"), ("gpu", "training-base")]:
            keep(_FOLDER, name, race(arguments.baseline, data_file("genia", "subset"), preset))
    else:
        for name in arguments.only:
            keep(_FOLDER, name, PARTS[name]())
