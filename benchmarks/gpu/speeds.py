"""Training on GENIA, and how fast that model then reads, beside its peers."""

import shutil
from collections import deque
from functools import partial
from typing import Any

import spacy
import srsly
import torch

from ..accuracy.measures import measure
from ..meters import seconds
from ..places import data_file
from ..speed.bare import in_torch
from ..speed.peers import spancat
from ..speed.race import race, time_pipe
from ..texts import references, sentences_of
from .setting import Setting, timed

_PRECISION = "components.shact_spans.precision"
_LONGEST_SPAN = 10  # covers 99% of GENIA's gold


def measure_speeds(setting: Setting) -> dict[str, Any]:
    shutil.rmtree(folder := setting.folder / "speeds", ignore_errors=True)
    small = setting.is_rehearsal
    train, dev = (data_file("genia", x) for x in (("few", "dev20") if small else ("train", "dev")))
    flags = ["--encoder", setting.encoder, *(["--training.max_steps", "2"] if small else [])]
    figures: dict[str, Any] = {
        "training_seconds": round(
            timed(setting.shact("train", train, "--dev", dev, "-o", folder, *flags))
        )
    }
    if not small:
        spacy.require_gpu(setting.gpu_id)
    model = folder / "model-best"
    nlp, exact = (spacy.load(model, config={_PRECISION: name}) for name in ("auto", "fp32"))
    figures["dev_f"] = {"default": measure(nlp, dev)["f"], "fp32": measure(exact, dev)["f"]}

    docs = references("genia", "dev20" if small else "train")
    texts, n_words = [doc.text for doc in docs], sum(map(len, docs))
    deque(nlp.pipe(texts[: len(texts) // 10]), 0)  # to warm up
    figures["pipe_words_per_second"] = round(n_words / seconds(deque, nlp.pipe(texts), 0))
    labels = nlp.pipe_labels["shact_spans"]
    contenders: dict[str, Any] = {
        "spacy-shact": partial(time_pipe, nlp),
        "in fp32": partial(time_pipe, exact),
        "bare encoder": in_torch(setting.encoder, torch.float32 if small else torch.float16),
        "spancat": spancat(labels, _LONGEST_SPAN, setting.encoder),
    }
    figures["race"] = race(contenders, sentences_of("genia")[: 8 if small else None], size=2048)

    # Long enough for the workers' start, which is included, to be a small part.
    n_copies, source = 1 if small else 50, folder / "texts.jsonl"
    srsly.write_jsonl(source, ({"text": text} for _ in range(n_copies) for text in texts))
    spent = timed(setting.shact("apply", model, source, "-o", folder / "applied"))
    return figures | {"apply_words_per_second": round(n_copies * n_words / spent)}
