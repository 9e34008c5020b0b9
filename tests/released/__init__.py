"""Pipelines and Docs as earlier releases saved them.

From format 2 on, a release is one archive of tiny trained pipelines, byte for byte as it wrote
them. Beside each lie the Docs that it made, and what the public functions said of those Docs.
To add a release, run `python -m tests.released VERSION` with that release installed.

The weights of format 1 are not stored: `restore` makes each from its name and shape.
"""

import shutil
from pathlib import Path
from zlib import crc32

import numpy
import safetensors.numpy
import srsly

import spacy_shact

ARCHIVES = sorted(Path(__file__).parent.glob("*.tar.xz"))
TEXT = "the mayor of Leeds met her father 's cook . Ada left ."


def unpack(archive, folder):
    """RETURNS a folder with NAME/, NAME.spacy and NAME.json for each pipeline of the release."""
    shutil.unpack_archive(archive, folder)
    return folder


def results(doc):
    """All that a Doc tells through the public functions, as {what: its number}."""
    facts = {f"token {token.idx} {token.text}": 1.0 for token in doc}
    facts |= {f"sentence {token.idx}": 1.0 for token in doc if token.is_sent_start}
    facts |= {f"entity {ent.start_char} {ent.end_char} {ent.label_}": 1.0 for ent in doc.ents}
    for key in sorted(doc.spans.keys() & {"shact", "shact_fragments"}):
        group = doc.spans[key]
        for span, score in zip(group, group.attrs["scores"], strict=True):
            name = f"{key} {span.start_char} {span.end_char} {span.label_}"
            facts[name] = facts.get(name, 0) + float(score)  # mentions can share a fragment
    for mention in spacy_shact.mentions(doc):
        places = [(span.start_char, span.end_char) for span in mention.fragments]
        facts[name := f"mention {places} {mention.label}"] = mention.score
        if mention.kb_id:
            facts[f"{name} id {mention.kb_id}"] = 1.0
        facts |= {f"{name} {key} {value}": 1.0 for key, value in mention.attributes.items()}
    for link in spacy_shact.relations(doc):
        facts[f"relation {link.head.start_char} {link.label} {link.tail.start_char}"] = link.score
    try:
        nodes = spacy_shact.trees(doc)
    except ValueError:  # HiTRANS builds none
        nodes = []
    for node in nodes:
        nodes.extend(node.children)
        name = f"node {node.span.start_char} {node.span.end_char}"
        facts[name] = node.distance
        facts |= {f"{name} {label}": score for label, score in node.scores.items()}
    return facts


def restore(saved, folder):
    """Write the pipeline's folder in format 1, with none of the product's code."""
    shim = {**saved["shim"], "weights": _weights(saved["shapes"])}
    models = {"shact_spans": {**saved["model"], "shims": [[srsly.msgpack_dumps(shim)]]}}
    if shared := saved.get("transformer"):
        files = {name: text.encode() for name, text in shared["tokenizer"].items()}
        shim = {**shared["shim"], "tokenizer": files, "state": _weights(shared["shapes"])}
        models["transformer"] = {**shared["model"], "shims": [[], [srsly.msgpack_dumps(shim)]]}
    for name, model in models.items():
        model = {
            **model,
            "attrs": [{}] * len(model["nodes"]),
            "shims": model["shims"] + [[]] * (len(model["nodes"]) - len(model["shims"])),
        }
        (folder / name).mkdir(parents=True)
        (folder / name / "model").write_bytes(srsly.msgpack_dumps(model))
    for name, text in saved["files"].items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text, encoding="utf8")
    return folder


def _weights(shapes):
    return safetensors.numpy.save({name: _weight(name, shape) for name, shape in shapes.items()})


def _weight(name, shape):
    # NumPy promises that RandomState's numbers never change.
    return numpy.random.RandomState(crc32(name.encode())).normal(0, 0.3, shape).astype("float32")
