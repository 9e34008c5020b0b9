import os
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import safetensors.numpy
import spacy
import srsly
from spacy.tokens import DocBin

from ..encoders import save_encoder
from ..training import ARCHITECTURES, NESTED, blank, examples_of
from . import TEXT, restore

PUBLISHED = {
    "projection": {"@misc": "spacy-shact.Projection.v1"},
    "tree_loss": {"@misc": "spacy-shact.RatioLoss.v1"},
    "classifier": {"@misc": "spacy-shact.PerCandidate.v1"},
    "output": {"@misc": "spacy-shact.Softmax.v1"},
}


def describe(model):
    nlp = blank(save_encoder("encoder"), model)
    nlp.initialize(lambda: examples_of(nlp, NESTED))
    nlp.to_disk("saved")
    files = ["config.cfg", "meta.json", "shact_spans/cfg"]
    message = srsly.msgpack_loads(Path("saved/shact_spans/model").read_bytes())
    shim = srsly.msgpack_loads(message.pop("shims")[0][0])
    weights = safetensors.numpy.load(shim.pop("weights"))
    message["attrs"] = [{}]
    return {
        "files": {name: Path("saved", name).read_text("utf8") for name in files},
        "model": message,
        "shim": shim,
        "shapes": {name: weights[name].shape for name in sorted(weights)},
    }


output = Path(sys.argv[1]).absolute()
output.mkdir(parents=True)
with TemporaryDirectory() as folder:
    os.chdir(folder)
    for name, model in {**ARCHITECTURES, "published": PUBLISHED}.items():
        saved = describe(model)
        nlp = spacy.load(restore(saved, Path(name)), exclude=["tokenizer", "vocab"])
        (output / f"{name}.json").write_text(srsly.json_dumps(saved), encoding="utf8")
        DocBin(docs=[nlp(TEXT)]).to_disk(output / f"{name}.spacy")
