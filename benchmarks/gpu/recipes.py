"""The `gpu` preset's batch size and length, on a base and a large encoder. Only dev is scored."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any

import spacy

from spacy_shact.autoconfig.hyperparameters import choose_recipe

from ..accuracy.measures import measure
from ..accuracy.runs import Run, result_of, trained
from ..places import data_file
from ..texts import references
from .setting import Setting

CORPORA = ("genia", "litbank", "conll2003")
# The encoder; the batch size and the words read, each as a multiple of what `init` chooses.
_TRIALS = [
    ("roberta-base", 1, 1),
    ("roberta-base", 0.5, 1),
    ("roberta-base", 2, 1),
    ("roberta-base", 1, 0.5),
    ("roberta-large", 1, 1),
    ("roberta-large", 1, 0.5),
]


def compare_recipes(setting: Setting, n_at_once: int) -> dict[str, Any]:
    runs = [_run(corpus, *trial) for corpus in CORPORA for trial in _TRIALS]
    if setting.is_rehearsal:
        runs = [_shortened(runs[0], setting)]
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(n_at_once, context, max_tasks_per_child=1) as pool:
        scores = pool.map(partial(_dev_f, setting), runs)
        return {run.name: score for run, score in zip(runs, scores, strict=True)}


def _run(corpus: str, encoder: str, batch_factor: float, length_factor: float) -> Run:
    n_words = sum(map(len, references(corpus, "train")))
    usual = choose_recipe(n_words, on_gpu=True, encoder_width=768)
    batch = round(usual.batch_words * batch_factor)
    n_steps = round(usual.n_words * length_factor / batch)
    settings = {"training.batcher.size": batch, "training.max_steps": n_steps}
    settings["training.eval_frequency"] = n_steps
    return Run(f"{corpus}-{encoder}-{n_steps}x{batch}", corpus, "gpu", encoder, settings=settings)


def _shortened(run: Run, setting: Setting) -> Run:
    settings = {**run.settings, "training.max_steps": 2, "training.batcher.size": 100}
    splits: dict[str, Any] = {"train_split": "few", "dev_split": "dev20"}
    return replace(run, name="rehearsal", encoder=setting.encoder, settings=settings, **splits)


def _dev_f(setting: Setting, run: Run) -> float:
    if setting.is_rehearsal:  # whose result is not kept
        return measure(spacy.load(trained(run)), data_file(run.corpus, "dev20"))["f"]
    return result_of(run, None, setting.gpu_id)["dev"]["f"]
