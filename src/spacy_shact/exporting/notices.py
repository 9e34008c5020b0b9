"""The licences and notices that a wheel owes for the code and the weights in it."""

from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from spacy.language import Language

from ..constants import DEFAULT_ENCODER, MULTILINGUAL_ENCODER
from ..models.adapter.weights import FOLDER as ADAPTERS
from ..models.encoders.transformer import Origin

_FACEBOOK = "Copyright (c) Facebook, Inc. and its affiliates."
# Of the encoders that the presets and `init` choose: the licence, and any copyright line.
_TERMS = {
    DEFAULT_ENCODER: ("apache-2.0", ""),
    MULTILINGUAL_ENCODER: ("apache-2.0", ""),
    "sentence-transformers/all-mpnet-base-v2": ("apache-2.0", ""),
    "bert-base-cased": ("apache-2.0", ""),
    "bert-large-cased": ("apache-2.0", ""),
    "roberta-base": ("mit", _FACEBOOK),
    "roberta-large": ("mit", _FACEBOOK),
    "xlm-roberta-base": ("mit", _FACEBOOK),
}
_ADAPTER_NOTICE = (
    "Its training started from a mention adapter of spacy-shact, which was trained on corpora "
    "under CC BY 4.0 (https://creativecommons.org/licenses/by/4.0/) and CC0. ADAPTER.md credits "
    "them."
)
# Formats 1 to 3 did not record whether they started from the adapter of their time.
_EARLIER_ADAPTER_NOTICE = (
    "Its training may have started from the mention adapter of spacy-shact 0.1.1, which is under "
    "CC BY-SA 4.0 (https://creativecommons.org/licenses/by-sa/4.0/). That was trained on Few-NERD "
    "(Ding et al. 2021), MultiCoNER 2 (Fetahu et al. 2023), GUM (Zeldes 2017) and BioNLP 2013 "
    "Cancer Genetics (Pyysalo et al.)."
)


def list_notices(nlp: Language, pipes: list[Any]) -> dict[str, str]:
    """RETURNS texts by the names of their files. NOTICE says which applies to what."""
    ours = distribution("spacy-shact").read_text("licenses/LICENSE") or ""
    files = {"LICENSE": ours}
    lines = ["The code in _shact/ is from spacy-shact, under the MIT licence: see LICENSE."]
    for pipe in pipes:
        origin, is_recorded = _origin(nlp, pipe)
        license, copyright = _TERMS.get(origin.name or "", (origin.license, ""))
        source = f"https://huggingface.co/{origin.name}" if origin.name else "a pretrained encoder"
        revision = f" at revision {origin.revision}" if origin.revision else ""
        line = f"The model of '{pipe.name}' is a fine-tuned and converted copy of {source}"
        line += f"{revision}, whose licence is {license or 'unknown here: see its model card'}."
        if license == "apache-2.0":
            files["Apache-2.0.txt"] = Path(__file__).with_name("Apache-2.0.txt").read_text("utf8")
            line += " See Apache-2.0.txt."
        own = f"{copyright}\n\n{ours[ours.find('Permission') :]}" if copyright else origin.notice
        if own:
            files[name := f"ENCODER-{len(lines)}.txt"] = own
            line += f" See {name}."
        if origin.has_adapter and is_recorded:
            files["ADAPTER.md"] = (ADAPTERS / "README.md").read_text("utf8")
        if origin.has_adapter:
            line += f" {_ADAPTER_NOTICE if is_recorded else _EARLIER_ADAPTER_NOTICE}"
        lines.append(line)
    return {"NOTICE": "\n\n".join(lines) + "\n", **files}


def _origin(nlp: Language, pipe: Any) -> tuple[Origin, bool]:
    """RETURNS also whether it was recorded. Formats 1 to 3 have only their config to go by, where
    the encoder's name may be a folder's."""
    encoder = pipe.model.network.encoder
    if encoder.origin is not None:
        return encoder.origin, True
    settings = nlp.config.interpolate()["components"][pipe.name]["model"]
    name = settings.get("encoder", {}).get("name", DEFAULT_ENCODER)
    fits_adapter = nlp.lang == "en" and (encoder.width, encoder.n_layers) == (384, 6)
    has_adapter = fits_adapter and settings.get("adapter", False)
    return Origin(name if name in _TERMS else None, has_adapter=has_adapter), False
