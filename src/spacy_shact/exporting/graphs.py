"""Writing a trained model as the files that `ExportedModel` runs.

Each graph is one of the network's own methods. Between them lies only the index arithmetic of
`batching/`, which the network calls too.
"""

from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Any

import numpy
import onnx_ir
import srsly
import torch
from torch import Tensor, nn

from ..batching.arrays import BatchArrays, MentionArrays
from ..batching.beam_search import Steps
from ..batching.layout import Layout
from ..batching.mention_arrays import N_AFTER, N_BEFORE, N_BETWEEN, N_LAYOUTS, N_OWN
from ..batching.routing import Markers, Routing
from ..errors import ShactError, one_line
from ..exported.model import FORMAT
from ..fingerprint import fingerprint
from ..models.base.batch import Batch
from ..models.encoders.base import Encoded
from ..models.encoders.transformer import Pretrained
from ..models.heads.attributes_relations import AttributeRelationHead
from ..models.heads.discontinuous import DiscontinuousHead
from ..models.runtime.int8 import round_rows, with_linears
from ..models.runtime.thinc_model import SpanModel
from ..models.shact.classifiers.packed_markers import PackedMarkers
from ..models.shact.classifiers.pooled import Pooled
from ..models.shact.network import Shact
from .tracing import Call, PlainLinear, StoredInInt8, TracedInt8Linear, fused, trace

_WITH_TORCH = "Deploy it with torch, by `python -m spacy package`"
_Outputs = dict[str, Tensor]


def check_exportable(name: str, model: SpanModel) -> None:
    network = model.network
    if not isinstance(network, Shact):
        cause = "it is a HiTRANS model"
    elif not isinstance(network.encoder, Pretrained):
        cause = "it listens to a shared transformer, which runs on torch"
    elif not isinstance(network.classifier, PackedMarkers | Pooled):
        cause = "its classifier runs the encoder once for each candidate, as in the paper"
    elif network.tree.needs_vectors:
        cause = "spacy-shact.LinkageTree.v1 builds its trees in a loop"
    else:
        return
    raise ShactError(
        f"The component '{name}' cannot be exported: {cause}. {_WITH_TORCH}, or train it with "
        "the preset cpu or gpu."
    )


def write_model(model: SpanModel, folder: Path, precision: str) -> None:
    network: Any = model.network
    encoder, classifier, is_int8 = network.encoder, network.classifier, precision == "int8"
    folder.mkdir(parents=True)
    for name, graph in _trace_network(network, is_int8).items():
        onnx_ir.save(graph, folder / f"{name}.onnx", external_data=f"{name}.weights")
    table = encoder.model.get_input_embeddings().weight
    tables = {"pieces": table} | ({} if encoder.cases is None else {"cases": encoder.cases.weight})
    if is_int8:
        tables["pieces"], tables["scales"] = round_rows(table)
    for name, tensor in tables.items():
        numpy.save(folder / f"{name}.npy", tensor.detach().numpy())
    routing = None
    if isinstance(classifier, PackedMarkers):
        routing = asdict(Routing(classifier.prune_below, classifier.margin))
    settings = {
        "format": FORMAT,
        "checksum": fingerprint(folder),
        "precision": precision,
        "traits": asdict(model.traits()),
        "splitter": encoder.splitter_arguments,
        "routing": routing,
    }
    srsly.write_json(folder / "model.json", settings)


def _trace_network(source: Any, is_int8: bool) -> dict[str, onnx_ir.Model]:
    # Only the encoder's pass over the text multiplies in int8, as under torch.
    network = with_linears(source, StoredInInt8 if is_int8 else PlainLinear)
    model = (
        with_linears(source.encoder.model, TracedInt8Linear) if is_int8 else network.encoder.model
    )
    calls = {"encoder": _encoder_call(network, model), **_span_calls(network)}
    if network.gap_finder is not None:
        calls |= _path_calls(network.gap_finder)
    if network.details is not None:
        calls["describe"] = _details_call(network.details)
    try:
        return trace(nn.ModuleList([network, model]), calls)
    except torch.onnx.OnnxExporterError as error:
        raise ShactError(
            f"torch cannot export this model, whose encoder is a {model.config.model_type!r}. "
            f"{_WITH_TORCH}, or train it on an encoder such as roberta-base. The cause: "
            f"{one_line(error.__cause__ or error)[:200]}"
        ) from error


def _encoder_call(network: Any, model: Any) -> Call:
    """From vectors (n_windows, n_columns, embedding_width), with no padding."""
    family = network.encoder.family and type(network.encoder.family)(model)

    def run(vectors: Tensor) -> _Outputs:
        if family is None:
            mask = torch.ones_like(vectors[..., 0], dtype=torch.long)
            output = model(inputs_embeds=vectors, attention_mask=mask, output_hidden_states=True)
            return _by_name(Encoded(list(output.hidden_states)))
        columns = torch.arange(vectors.shape[1])

        def attend(layer: int, query: Tensor, key: Tensor, value: Tensor) -> Tensor:
            bias = family.position_bias(layer, columns[None], columns)
            inputs = [query, key, value, None, None, bias]
            return fused("MultiHeadAttention", inputs, query.shape, num_heads=family.n_heads)

        return _by_name(family.run(vectors, columns, attend, network.classifier.n_memory_layers))

    return Call(run, {"vectors": _floats(2, 5, model.get_input_embeddings().embedding_dim)})


def _by_name(encoded: Encoded) -> dict[str, Any]:
    states = {f"layer{i}": layer for i, layer in enumerate(encoded.layers)}
    for i, (keys, values) in encoded.memory.items():
        states |= {f"keys{i}": keys, f"values{i}": values}
    return states


def _encoded(states: _Outputs) -> Encoded:
    layers = [layer for name, layer in states.items() if name.startswith("layer")]
    remembered = (i for i in range(len(layers)) if f"keys{i}" in states)
    return Encoded(layers, {i: (states[f"keys{i}"], states[f"values{i}"]) for i in remembered})


def _span_calls(network: Any) -> dict[str, Call]:
    encoder, classifier = network.encoder, network.classifier
    is_routed = isinstance(classifier, PackedMarkers)
    pooled = classifier.pooled if is_routed else classifier

    def first_look(layout: Layout, states: _Outputs) -> _Outputs:
        batch, encoded = Batch(layout, torch.device("cpu")), _encoded(states)
        spans, distances = network.nodes(network.projection(encoded, batch), batch)
        features = pooled.features(encoded, batch, spans)
        logits, outputs = pooled.judge(features), {"spans": spans, "distances": distances}
        if is_routed:
            outputs |= {"features": features, "logits": logits, "best": logits.amax(1).sigmoid()}
        else:
            outputs["scores"] = network.output.scores(logits)
        if network.gap_finder is not None:
            opened = network.gap_finder.open(encoded.layers[-1], batch)
            outputs |= zip(("words", "sums", "opening"), opened, strict=True)
        if network.details is not None:
            outputs["word_states"] = network.details.word_states(encoded.layers[-1], batch)
        return outputs

    def mark(states: _Outputs, features: Tensor, markers: Markers) -> _Outputs:
        return {"marks": classifier.mark(encoder, _encoded(states), features, markers)}

    def correct(**inputs: Any) -> _Outputs:
        return {"scores": network.output.scores(classifier.correct(**inputs))}

    windows, segments = numpy.array([13, 9, 6]), numpy.array([7, 4, 5, 3])
    pieces = numpy.r_[1:12, 14:19, 23:26]
    layout = Layout.of(BatchArrays(pieces, pieces, windows, segments, pieces, pieces, []))
    one: Any = _floats(windows.sum(), encoder.width)
    remembered = range(encoder.n_layers - classifier.n_memory_layers, encoder.n_layers)
    states = _by_name(
        Encoded([one] * (encoder.n_layers + 1), dict.fromkeys(remembered, (one, one)))
    )
    calls = {"first_look": Call(first_look, {"layout": layout, "states": states})}
    if is_routed:
        spans, (n_labels, width) = numpy.arange(19)[:, None] + [0, 1], pooled.labels.weight.shape
        route: Any = Routing(1, margin=0.5).plan(layout, spans, _floats(19), keep=spans[:, 0] > 0)
        inputs = {"features": _floats(19, width)}
        if classifier.margin is not None:
            calls["mark"] = Call(mark, {**inputs, "states": states, "markers": route.markers})
        inputs |= {"logits": _floats(19, n_labels), "marks": _floats(18, width)}
        calls["correct"] = Call(correct, {**inputs, "survivors": route.survivors})
    return calls


def _path_calls(head: DiscontinuousHead) -> dict[str, Call]:
    def take(step: nn.Module, **inputs: Any) -> _Outputs:
        return dict(zip(("states", "logits"), step(**inputs), strict=True))

    def name(**inputs: Any) -> _Outputs:
        return {"scores": head.name(**inputs).sigmoid()}

    width, rows = head.labels.weight.shape[1], numpy.ones(5, numpy.int64)
    words, level = _floats(9, width), [_floats(7, width), _floats(7)]
    inputs = {"words": words, "sums": words, "level": level, "steps": Steps(*[rows] * 4)}
    calls = {f"step{i}": Call(partial(take, step), inputs) for i, step in enumerate(head.steps)}
    return calls | {"name": Call(name, {"level": level, "rows": rows})}


def _details_call(head: AttributeRelationHead) -> Call:
    def describe(states: Tensor, mentions: MentionArrays) -> _Outputs:
        return dict(zip(("attributes", "relations"), head(states, **vars(mentions)), strict=True))

    shapes = [(5,), (5, N_BEFORE + N_OWN + N_AFTER), (7, 2), (7, N_BETWEEN), (7, N_LAYOUTS)]
    mentions = MentionArrays(*(numpy.zeros(shape, numpy.int64) for shape in shapes))
    return Call(describe, {"states": _floats(9, head.norm.weight.shape[0]), "mentions": mentions})


def _floats(*shape: int) -> numpy.ndarray:
    return numpy.zeros(shape, numpy.float32)
