"""Write tests/released/VERSION.tar.xz with the installed release.

It uses only the commands and the public functions, and knows no format of saving.
"""

import shutil
import sys
from contextlib import chdir
from pathlib import Path
from tempfile import TemporaryDirectory

import spacy
import srsly
from spacy.cli import app
from spacy.tokens import DocBin, Span, SpanGroup
from thinc.api import Config

import spacy_shact.cli  # noqa: F401

from ..encoders import save_encoder
from ..examples import NESTED, annotated
from . import TEXT, results

DISCONTINUOUS = "Ada saw Rome and New York ."
TEXTS = [
    TEXT,
    DISCONTINUOUS,
    "Ada saw a van.",
    "Ada left Leeds .",
    "The may-\nor of Leeds left.  Ada Byron read the New York Times!\n\nJos\u00e9 saw Cardi\ufb00",
    "Ada left Leeds and " * 30,  # more than one window
]
OTHER_PARTS = {
    "context": 8,
    "projection": {"@misc": "spacy-shact.Projection.v1", "width": 16},
    "tree": {"@misc": "spacy-shact.LinkageTree.v1"},
    "classifier": {"@misc": "spacy-shact.Pooled.v1", "width": 16},
}
# By name: the arguments of `init`, the corpus, and changes to the model's block.
PIPELINES = {
    **{f"preset-{name}": (name, "nested", {}) for name in ["cpu", "gpu", "shared", "hitrans"]},
    "preset-paper": ("paper", "nested", {"schedule": {"@misc": "spacy-shact.Schedule.v1"}}),
    "other-parts": ("cpu", "nested", OTHER_PARTS),
    "discontinuous": ("cpu", "discontinuous", {}),
    "discontinuous-hitrans": ("hitrans", "discontinuous", {}),
    "linked": ("cpu --terms terms.csv", "linked", {}),
    "linked-hitrans": ("hitrans", "linked", {}),
    "fine-tuned": ("cpu --from release/preset-cpu", "new-label", {}),
}
SMALL = {"width": 16, "n_heads": 2, "depth": 4, "max_pieces": 64, "window": 24, "stride": 16}
FAST = {"lr_scale": 1.0, "head_lr_scale": 1.0, "peak": 0.01, "learn_rate": 0.01, "masking": 0.0}
UPDATES = 150
IDS = {"Ada": "Q1", "Ada Byron": "Q1", "Leeds": "Q2"}  # the term list adds Rome's


def run(line):
    app(line.split(), standalone_mode=False)


def linked(doc):
    """With concept ids, an attribute and a relation, written as the guides say."""
    spans = [
        Span(doc, s.start, s.end, s.label, kb_id=IDS.get(s.text, "")) for s in doc.spans["shact"]
    ]
    doc.spans["shact"] = spans
    ada, leeds = (
        [[s.label_, s.start_char, s.end_char] for s in spans if s.kb_id_ == kb_id]
        for kb_id in ("Q1", "Q2")
    )
    tables = {
        "shact_attributes": [[place, {"is_town": True}] for place in leeds],
        "shact_relations": [[person, place, "left", None] for person in ada for place in leeds],
    }
    for key, rows in tables.items():
        doc.spans[key] = SpanGroup(doc, name=key, attrs={"rows": rows})
    return doc


def write_corpora():
    Path("terms.csv").write_text("term,label,id\nRome,LOC,Q3\nLeeds,LOC,Q2\n")
    vocab = spacy.blank("en").vocab
    nested = [annotated(vocab, text) for text in NESTED]
    doc = annotated(vocab, DISCONTINUOUS.replace("Ada", "[Ada]PER"))
    doc.spans["shact_fragments"] = [Span(doc, i, i + 1, "LOC", span_id="T1") for i in (2, 5)]
    corpora = {
        "nested": nested,
        "discontinuous": [*nested, doc],
        "linked": [linked(annotated(vocab, text)) for text in NESTED],
        "new-label": [annotated(vocab, "Ada saw [a van]VEH ."), annotated(vocab, "it rained .")],
    }
    for name, docs in corpora.items():
        DocBin(docs=docs).to_disk(f"{name}.spacy")


def shrink(block):
    for key, value in block.items():
        if isinstance(value, dict):
            shrink(value)
        else:
            block[key] = (SMALL | FAST).get(key, value)


def train(name, arguments, corpus, model):
    encoder = "" if "--from" in arguments else "--encoder encoder"
    run(f"shact init {arguments} {encoder} --train {corpus}.spacy --dev dev.spacy -o {name}.cfg")
    config = Config().from_disk(f"{name}.cfg", interpolate=False)
    shrink(config)
    config["components"]["shact_spans"].get("model", {}).update(model)
    config["training"].update(max_steps=UPDATES, eval_frequency=UPDATES, max_epochs=0)
    config["training"]["batcher"]["size"] = 60
    config.to_disk(f"{name}.cfg", interpolate=False)
    run(f"train {name}.cfg -o {name}")
    return spacy.load(f"{name}/model-last")


def coarsen(nlp):
    """Weights with few distinct values take a tenth of the room in the archive."""
    for _, pipe in nlp.pipeline:
        for node in pipe.model.walk() if hasattr(pipe, "model") else []:
            modules = [node.network] if hasattr(node, "network") else [s._model for s in node.shims]
            for weights in (p for module in modules for p in module.parameters()):
                step = 2 ** (weights.data.abs().max().clamp(min=1e-3) / 8).log2().round()
                weights.data.copy_((weights.data / step).round() * step + 0.0)  # not -0.0


def main(version):
    archive = Path(__file__).absolute().parent / version
    with TemporaryDirectory() as folder, chdir(folder):
        save_encoder("encoder", max_positions=64, hidden_size=16, intermediate_size=32)
        write_corpora()
        # `init` leaves out of training what the dev set has, so these texts differ a little.
        dev = [annotated(spacy.blank("en").vocab, f"{text} .") for text in NESTED]
        DocBin(docs=dev).to_disk("dev.spacy")
        Path("release").mkdir()
        for name, recipe in PIPELINES.items():
            nlp = train(name, *recipe)
            coarsen(nlp)
            nlp.to_disk(f"release/{name}")
            docs = list(spacy.load(f"release/{name}").pipe(TEXTS))
            DocBin(docs=docs).to_disk(f"release/{name}.spacy")
            srsly.write_json(f"release/{name}.json", [results(doc) for doc in docs], indent=0)
        shutil.make_archive(str(archive), "xztar", "release", owner="root", group="root")


if __name__ == "__main__":
    main(sys.argv[1])
