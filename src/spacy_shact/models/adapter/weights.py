"""An adapter's file: a low-rank change to one encoder, and the heads that were trained with it.

NAME                         a head's weights
NAME/left, NAME/right        two factors of the change to a matrix of the encoder
NAME/scale                   beside each matrix, which is in int8: one factor for each row
"""

import hashlib
from pathlib import Path

from safetensors import safe_open
from spacy.language import Language
from torch import Tensor

from ..base.label_layer import LabelLayer
from ..encoders.transformer import Origin, Pretrained
from ..heads.network import Network

FOLDER = Path(__file__).parent
ENCODER_PREFIX = "encoder.model."
# Whom a model that starts from an adapter must credit, as spaCy's meta.json lists its sources.
SOURCES = [
    {"name": name, "author": author, "license": license, "url": url}
    for name, author, license, url in [
        ("MultiCoNER 2", "Fetahu et al. 2023", "CC BY 4.0", "https://multiconer.github.io"),
        ("GUM", "Zeldes 2017", "CC BY 4.0", "https://gucorpling.org/gum"),
        (
            "MedMentions",
            "Mohan and Li 2019",
            "CC0",
            "https://github.com/chanzuckerberg/MedMentions",
        ),
        ("Snips", "Coucke et al. 2018", "CC0", "https://github.com/sonos/nlu-benchmark"),
    ]
]
_HEADS = ("projection", "classifier")


def start_from_adapter(network: Network) -> None:
    """Change a new network's weights in place, if there is an adapter for its encoder.
    A head of another kind or size stays as it is."""
    fingerprint = encoder_fingerprint(network)
    for path in sorted(FOLDER.glob("*.safetensors")):
        with safe_open(path, "pt") as file:
            if file.metadata()["encoder"] == fingerprint:
                assert isinstance(network.encoder, Pretrained)
                network.encoder.origin = Origin(file.metadata()["name"], has_adapter=True)
                _add(network, {name: file.get_tensor(name) for name in file.keys()})  # noqa: SIM118


def _add(network: Network, saved: dict[str, Tensor]) -> None:
    for name in [name.removesuffix("/scale") for name in saved if name.endswith("/scale")]:
        saved[name] = saved[name] * saved.pop(f"{name}/scale")
    for name in [name.removesuffix("/left") for name in saved if name.endswith("/left")]:
        saved[name] = saved.pop(f"{name}/left").T @ saved.pop(f"{name}/right")

    weights = shared_weights(network)
    for part in ("encoder", *_HEADS):
        ours, theirs = (
            {name: tensor.shape for name, tensor in side.items() if name.startswith(f"{part}.")}
            for side in (weights, saved)
        )
        if part == "encoder" or ours == theirs:
            for name in theirs:
                base = weights[name] if name.startswith(ENCODER_PREFIX) else 0
                weights[name].copy_(base + saved[name].to(weights[name]))


def credit_adapter(nlp: Language, network: Network) -> None:
    """Add its corpora to the pipeline's sources, which `spacy package` puts in a wheel."""
    origin = getattr(network.encoder, "origin", None)
    if origin is not None and origin.has_adapter:
        listed = nlp.meta.get("sources") or []
        nlp.meta["sources"] = listed + [dict(x) for x in SOURCES if x not in listed]


def shared_weights(network: Network) -> dict[str, Tensor]:
    """All but the label layers', which belong to one set of labels."""
    return {
        f"{path}.{name}": weight.detach()
        for path, module in network.named_modules()
        if not isinstance(module, LabelLayer)
        for name, weight in module.named_parameters(recurse=False)
    }


def encoder_fingerprint(network: Network) -> str:
    """Of the encoder's weights and not its name, so that a copy in a folder counts, and a new
    revision under the same name does not. Any training changes the rows that this reads."""
    digest = hashlib.sha256()
    for name, weight in sorted(network.state_dict().items()):
        if name.startswith(ENCODER_PREFIX) and name.endswith(".weight") and "pooler" not in name:
            digest.update(weight[:1].cpu().numpy().tobytes())
    return digest.hexdigest()
