"""Starting a run as `spacy train` does, and resuming one that was killed."""

from contextlib import chdir
from pathlib import Path
from typing import IO, Any

import spacy
from spacy.language import Language
from spacy.schemas import ConfigSchemaTraining
from spacy.training import loop
from spacy.training.initialize import init_nlp
from spacy.util import (
    fix_random_seed,
    load_config,
    load_model_from_config,
    registry,
    resolve_dot_names,
)
from thinc.api import Config, set_gpu_allocator

from ..errors import ShactError
from .callbacks import examples_of, learners
from .checkpoint import Checkpoint, corpus_fingerprint
from .run import Run

_LOOP_SETTINGS = (
    "dropout",
    "accumulate_gradient",
    "patience",
    "max_steps",
    "eval_frequency",
    "annotating_components",
    "before_update",
)


def use_gpu(gpu_id: int) -> None:
    if gpu_id >= 0:
        try:
            spacy.require_gpu(gpu_id)
        except (ValueError, RuntimeError) as error:
            raise ShactError(
                f"--gpu-id {gpu_id} cannot be used: {error}. Pass --gpu-id -1 for the CPU."
            ) from error


def start_run(
    config: Path, folder: Path, overrides: dict[str, Any], gpu_id: int, stdout: IO, stderr: IO
) -> None:
    use_gpu(gpu_id)
    nlp = init_nlp(load_config(config, overrides, interpolate=False), use_gpu=gpu_id)
    loop.train(nlp, folder, use_gpu=gpu_id, stdout=stdout, stderr=stderr)


def resume_run(folder: Path, gpu_id: int | None, stdout: IO, stderr: IO) -> None:
    """gpu_id: None for the run's own."""
    checkpoint, folder = Checkpoint(folder), folder.resolve()
    state = checkpoint.state
    state.gpu_id = gpu_id = state.gpu_id if gpu_id is None else gpu_id
    use_gpu(gpu_id)
    # On another machine that folder may be gone, and the paths then hold from here.
    with chdir(state.directory if Path(state.directory).is_dir() else "."):
        nlp = load_model_from_config(Config().from_str(state.config, interpolate=False))
        if corpus_fingerprint(nlp.config) != state.corpus_fingerprint:
            raise ShactError(
                "The training data has changed since the run began. Put it back, or start a new "
                "run in another output folder."
            )
        if gpu_id >= 0 and (allocator := nlp.config.interpolate()["training"]["gpu_allocator"]):
            set_gpu_allocator(allocator)
        checkpoint.load_pipeline(nlp)
        for pipe in learners(nlp):
            pipe.adapt(examples_of(nlp, "train_corpus"))
        _resume(nlp, folder, checkpoint, stdout, stderr)


def _resume(nlp: Language, folder: Path, checkpoint: Checkpoint, stdout: IO, stderr: IO) -> None:
    """spaCy's loop is run again from its first step, with the steps that were done already made
    empty. That brings the data, the schedules and the early stopping to where they were."""
    config, state = nlp.config.interpolate(), checkpoint.state
    n_done, old_scores = state.n_steps, list(state.scores)
    if config["training"]["seed"] is not None:
        fix_random_seed(config["training"]["seed"])
    run = Run(nlp, folder, state)
    print(f"Resuming after update {n_done:,}.", file=stdout, flush=True)
    settings = registry.resolve(config["training"], schema=ConfigSchemaTraining)  # type: ignore[arg-type]
    train, dev = resolve_dot_names(config, [settings["train_corpus"], settings["dev_corpus"]])
    optimizer, frozen = settings["optimizer"], settings["frozen_components"]
    evaluate = loop.create_evaluation_callback(nlp, dev, settings["score_weights"])
    batches = loop.create_train_batches(nlp, train, settings["batcher"], settings["max_epochs"])
    steps = loop.train_while_improving(
        nlp,
        optimizer,
        ((epoch, batch if i >= n_done else []) for i, (epoch, batch) in enumerate(batches)),
        lambda: (old_scores.pop(0), {}) if old_scores else evaluate(),
        exclude=frozen,
        **{name: settings[name] for name in _LOOP_SETTINGS},
    )
    with nlp.select_pipes(disable=frozen):
        log_step, finalize = settings["logger"](nlp, stdout, stderr)
    checkpoint.restore(nlp, optimizer)
    info = None
    try:
        for _, info, is_best in steps:
            if info["step"] < n_done:
                # The checkpoint may be of the last update, which `finish` then scores again.
                info["score"] = None
                info["losses"].update(dict.fromkeys(nlp.pipe_names, 0.0))
                continue
            if is_best is not None:
                run.note_scores(info)
                run.save_model(loop.DIR_MODEL_LAST, optimizer)
                info["output_path"] = str(folder / loop.DIR_MODEL_LAST)
            if is_best:
                run.save_model(loop.DIR_MODEL_BEST, optimizer)
            log_step(None if is_best is None else info)
            run.after_update(info, optimizer)
    finally:
        run.finish(info, optimizer, log_step)
        finalize()
    run.save_model(loop.DIR_MODEL_LAST, optimizer)
