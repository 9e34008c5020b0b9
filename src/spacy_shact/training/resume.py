"""Going on with a killed run of `spacy train`.

spaCy's loop is run again from its first step, with the steps that were done already made
empty. That brings the data, the schedules and the early stopping to where they were.
"""

import shutil
from contextlib import chdir
from pathlib import Path
from typing import IO

from spacy.language import Language
from spacy.schemas import ConfigSchemaTraining
from spacy.training import loop
from spacy.util import fix_random_seed, load_model_from_config, registry, resolve_dot_names
from thinc.api import Config, set_gpu_allocator

from ..errors import ShactError
from .callbacks import has_new_labels, learners, show_labels
from .checkpoint import Checkpoint, fingerprint
from .logger import Run

_LOOP_SETTINGS = (
    "dropout",
    "accumulate_gradient",
    "patience",
    "max_steps",
    "eval_frequency",
    "annotating_components",
    "before_update",
)


def resume_run(folder: Path, checkpoint: Checkpoint, gpu_id: int, stdout: IO, stderr: IO) -> None:
    place, folder = checkpoint.place, folder.resolve()
    # On another machine that folder may be gone, and the paths then hold from here.
    with chdir(place.directory if Path(place.directory).is_dir() else "."):
        nlp = load_model_from_config(Config().from_str(place.config, interpolate=False))
        if fingerprint(nlp) != place.corpus:
            raise ShactError(
                "The training data has changed since the run began. Put it back, or start a new "
                f"run with `spacy shact init cpu --from {folder / loop.DIR_MODEL_LAST}`."
            )
        if gpu_id >= 0 and (allocator := nlp.config.interpolate()["training"]["gpu_allocator"]):
            set_gpu_allocator(allocator)
        checkpoint.load_pipeline(nlp)
        for pipe in filter(has_new_labels, learners(nlp)):
            show_labels(nlp, pipe)
        _train(nlp, folder, checkpoint, stdout, stderr)


def _train(nlp: Language, folder: Path, checkpoint: Checkpoint, stdout: IO, stderr: IO) -> None:
    config, place = nlp.config.interpolate(), checkpoint.place
    n_done, old_scores = place.n_steps, list(place.scores)
    if config["training"]["seed"] is not None:
        fix_random_seed(config["training"]["seed"])
    settings = registry.resolve(config["training"], schema=ConfigSchemaTraining)  # type: ignore[arg-type]
    train, dev = resolve_dot_names(config, [settings["train_corpus"], settings["dev_corpus"]])
    optimizer, frozen = settings["optimizer"], settings["frozen_components"]
    evaluate = loop.create_evaluation_callback(nlp, dev, settings["score_weights"])
    before_to_disk = loop.create_before_to_disk_callback(settings["before_to_disk"])

    def save(name: str) -> None:
        shutil.rmtree(folder / name, ignore_errors=True)
        with nlp.use_params(optimizer.averages):
            before_to_disk(nlp).to_disk(folder / name)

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
        run = Run(nlp, place, settings["logger"].checkpoint_seconds, stdout, stderr)
    run.folder = folder
    checkpoint.restore(nlp, optimizer)
    try:
        for _, info, is_best in steps:
            if info["step"] < n_done:
                continue
            if is_best is not None:
                with nlp.select_pipes(disable=frozen):
                    loop.update_meta(settings, nlp, info)
                save(loop.DIR_MODEL_LAST)
            if is_best:
                save(loop.DIR_MODEL_BEST)
            run.log_step(None if is_best is None else info)
        save(loop.DIR_MODEL_LAST)
    finally:
        run.finalize()
