"""Running spaCy's training loop on a config, or from the checkpoint of a run that was killed."""

from contextlib import chdir
from pathlib import Path
from typing import IO

import spacy
from spacy.language import Language
from spacy.schemas import ConfigSchemaTraining
from spacy.training import loop
from spacy.training.initialize import init_nlp
from spacy.util import fix_random_seed, load_model_from_config, registry, resolve_dot_names
from thinc.api import Config, ConfigValidationError, set_gpu_allocator

from ..errors import ShactError, one_line
from .callbacks import examples_of, learners
from .checkpoint import Checkpoint, RunState, corpus_fingerprint
from .run import Run
from .run_folder import RunStamp

_LOOP_SETTINGS = ("dropout", "accumulate_gradient", "patience", "max_steps", "eval_frequency")


def use_gpu(gpu_id: int) -> None:
    if gpu_id >= 0:
        try:
            spacy.require_gpu(gpu_id)
        except (ValueError, RuntimeError) as error:
            raise ShactError(
                f"--gpu-id {gpu_id} cannot be used: {error}. Pass --gpu-id -1 for the CPU."
            ) from error


def start_run(
    config: Config, stamp: RunStamp, gpu_id: int, stdout: IO, stderr: IO, *, is_kept: bool = True
) -> None:
    """Train as `spacy train` does. An earlier run is deleted once the pipeline is initialized.

    is_kept: whether the folder will outlast this process. If not, there are no checkpoints.
    """
    use_gpu(gpu_id)
    try:
        nlp = init_nlp(config, use_gpu=gpu_id)
    except ConfigValidationError as error:
        raise ShactError(f"A setting cannot be used: {one_line(error)}") from error
    supervise = nlp.config.interpolate()["training"]["before_update"] or {}
    seconds = supervise.get("checkpoint_seconds") if is_kept else None
    state = RunState.new(nlp, gpu_id, seconds)
    stamp.folder.mkdir(parents=True, exist_ok=True)
    run = Run(nlp, stamp.folder, state)
    stamp.start()
    _train(nlp, run, None, stdout, stderr)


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
        _train(nlp, Run(nlp, folder, state), checkpoint, stdout, stderr)


def _train(nlp: Language, run: Run, checkpoint: Checkpoint | None, stdout: IO, stderr: IO) -> None:
    """The steps of `spacy.training.loop.train`, which itself can neither resume nor keep a model.

    A resumed run starts again from the first step, with the steps that were done already made
    empty. That brings the data, the schedules and the early stopping to where they were.
    """
    config = nlp.config.interpolate()
    n_done, old_scores = run.state.n_steps, list(run.state.scores)
    if config["training"]["seed"] is not None:
        fix_random_seed(config["training"]["seed"])
    settings = registry.resolve(config["training"], schema=ConfigSchemaTraining)  # type: ignore[arg-type]
    train, dev = resolve_dot_names(config, [settings["train_corpus"], settings["dev_corpus"]])
    optimizer, frozen = settings["optimizer"], settings["frozen_components"]
    evaluate = loop.create_evaluation_callback(nlp, dev, settings["score_weights"])
    batches = loop.create_train_batches(nlp, train, settings["batcher"], settings["max_epochs"])
    run.optimizer = optimizer

    def before_update(nlp: Language, arguments: dict[str, int]) -> None:
        run.before_update(arguments["step"])
        if settings["before_update"]:
            settings["before_update"](nlp, arguments)

    steps = loop.train_while_improving(
        nlp,
        optimizer,
        ((epoch, batch if i >= n_done else []) for i, (epoch, batch) in enumerate(batches)),
        lambda: (old_scores.pop(0), {}) if old_scores else evaluate(),
        exclude=frozen,
        annotating_components=settings["annotating_components"],
        before_update=before_update,
        **{name: settings[name] for name in _LOOP_SETTINGS},
    )
    if checkpoint is not None:
        checkpoint.restore(nlp, optimizer)
        print(f"Resuming after update {n_done:,}.", file=stdout, flush=True)
    with nlp.select_pipes(disable=frozen):
        log_step, finalize = settings["logger"](nlp, stdout, stderr)
    info = None
    try:
        for _, info, _ in steps:
            if info["step"] < n_done:
                continue
            if is_scored := info["score"] is not None:
                run.write_meta(info)
                run.save_scored()
            log_step(info if is_scored else None)
    finally:
        run.finish(info, log_step)
        finalize()
