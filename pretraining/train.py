"""The pretraining run: the `cpu` preset, with the encoder's change in low rank."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from spacy.training.initialize import init_nlp
from spacy.training.loop import create_train_batches
from spacy.util import registry, resolve_dot_names
from thinc.api import Config

from spacy_shact.autoconfig.builder import ConfigBuilder
from spacy_shact.autoconfig.hyperparameters import HEAD_RATE
from spacy_shact.autoconfig.presets import BASE_ENCODER, preset_config
from spacy_shact.constants import DEFAULT_ENCODER
from spacy_shact.models.adapter.weights import encoder_fingerprint
from spacy_shact.models.runtime.precision import has_fast_bf16

from .extract import write_adapter
from .low_rank import train_in_low_rank

_BATCH_WORDS, _REPORT_EVERY = 400, 100


@dataclass(frozen=True)
class Plan:
    encoder: str
    rank: int  # the file must stay under 5 MB
    rate: float  # of the factors, which need about ten times that of whole matrices
    n_steps: int


PLANS = {
    "small": Plan(DEFAULT_ENCODER, rank=80, rate=2e-3, n_steps=2500),
    "base": Plan(BASE_ENCODER, rank=28, rate=8e-4, n_steps=2000),
}


def pretrain(plan: Plan, corpus: Path, output: Path, gpu_id: int = -1) -> None:
    nlp = init_nlp(_config(plan, corpus), use_gpu=gpu_id)
    model: Any = nlp.get_pipe("shact_spans").model  # type: ignore[attr-defined]
    fingerprint = encoder_fingerprint(model.network)
    dtype = torch.bfloat16 if has_fast_bf16(model.device) else torch.float32
    train_in_low_rank(model.network.encoder.model, plan.rank, dtype)

    config = nlp.config.interpolate()
    settings = registry.resolve(config["training"])
    (read,) = resolve_dot_names(config, [settings["train_corpus"]])
    optimizer, losses = settings["optimizer"], dict[str, float]()
    batches = create_train_batches(nlp, read, settings["batcher"], max_epochs=0)
    for step, (_, batch) in zip(range(1, plan.n_steps + 1), batches, strict=False):
        nlp.update(batch, drop=settings["dropout"], sgd=optimizer, losses=losses)
        optimizer.step_schedules()
        if step % _REPORT_EVERY == 0:
            print(f"Update {step:,}: loss {losses.pop('shact_spans'):.1f}", flush=True)
    with nlp.use_params(optimizer.averages):
        write_adapter(model.network, output, encoder=plan.encoder, fingerprint=fingerprint)


def _config(plan: Plan, corpus: Path) -> Config:
    builder = ConfigBuilder(preset_config("cpu", "en"), "cpu")
    builder.set_encoder(plan.encoder)
    builder.set_path("train", corpus)
    builder.set_path("dev", corpus)  # spaCy wants one, but nothing is scored
    builder.set(
        {
            "components.shact_spans.model.adapter": False,
            "components.shact_spans.model.encoder.lr_scale": plan.rate / HEAD_RATE,
            "corpora.train.gold_tokens": True,
            "corpora.train.gold_sentences": True,
            "corpora.train.held_out": None,
            "training.max_steps": plan.n_steps,
            "training.batcher.size": _BATCH_WORDS,
        }
    )
    return builder.config
