"""Pipelines and Docs as earlier releases saved them, in one folder per release.

A pipeline's weights are not stored: each is made from its name and shape. To add a release,
run `python -m tests.released FOLDER` with its code.
"""

from zlib import crc32

import numpy
import safetensors.numpy
import srsly

TEXT = "the mayor of Leeds met her father 's cook . Ada left ."


def restore(saved, folder):
    """Write the pipeline's folder in format 1, with none of the product's code."""
    weights = {name: _weight(name, shape) for name, shape in saved["shapes"].items()}
    shim = {**saved["shim"], "weights": safetensors.numpy.save(weights)}
    model = {**saved["model"], "shims": [[srsly.msgpack_dumps(shim)]]}
    (folder / "shact_spans").mkdir(parents=True)
    (folder / "shact_spans" / "model").write_bytes(srsly.msgpack_dumps(model))
    for name, text in saved["files"].items():
        (folder / name).write_text(text, encoding="utf8")
    return folder


def _weight(name, shape):
    # NumPy promises that RandomState's numbers never change.
    return numpy.random.RandomState(crc32(name.encode())).normal(0, 0.3, shape).astype("float32")
