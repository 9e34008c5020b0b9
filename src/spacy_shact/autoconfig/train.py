"""`train`: `init` and the training loop in one, in a folder that knows its run."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from spacy.tokens import Doc
from spacy.training.loop import DIR_MODEL_BEST
from spacy.util import load_config
from thinc.api import Config

from ..errors import ShactError
from ..evaluation.run import read_references
from ..training.launch import resume_run
from ..training.run_folder import (
    CHECKPOINT,
    MODELS,
    RunStamp,
    check_inputs_survive,
    check_no_live_run,
)
from .config_files import ConfigFiles
from .init import Streams, make_plan, stamp_of
from .options import InitOptions

REPORT = "report.html"
_CONFIG = "config.cfg"


class Trained(NamedTuple):
    model: Path
    dev: list[Doc]
    config: Config  # with its variables filled in


def files_of_run(folder: Path) -> list[Path]:
    """All that `train` has written there."""
    data = [ConfigFiles.beside(folder / _CONFIG, is_taught=x).folder for x in (False, True)]
    places = [*data, *(folder / name for name in (*MODELS, CHECKPOINT, _CONFIG, REPORT))]
    return [file for place in places for file in (place, *place.rglob("*"))]


@contextmanager
def trained(
    options: InitOptions, folder: Path | None, streams: Streams, *, force: bool = False
) -> Iterator[Trained]:
    """Train in the folder, or resume there, or find that this very run has finished there.

    With no folder, the model lasts until the block ends, and no text is written to disk.
    force: replace the model or the unfinished run that the folder holds.
    """
    if folder is None:
        with TemporaryDirectory(prefix="shact-") as scratch:
            yield _start(options, RunStamp(Path(scratch)), streams, force, is_kept=False)
        return
    options.check()
    check_inputs_survive(folder, options.paths())
    check_no_live_run(folder)
    stamp = stamp_of(options, folder)
    if stamp.can_resume:
        resume_run(folder, options.gpu_id, *streams)
    elif stamp.is_finished and not force:
        print("This run has finished already. --force would train it again.", file=streams[0])
    else:
        if not force:
            stamp.check_replaces_nothing()
        yield _start(options, stamp, streams, force, is_kept=True)
        return
    config = load_config(folder / _CONFIG, interpolate=True)
    # The config's paths hold for where the run began, and the folder may have moved since.
    written = ConfigFiles.beside(folder / _CONFIG, is_taught=options.is_taught).folder / "dev.spacy"
    dev = options.dev or (written if written.exists() else Path(config["corpora"]["dev"]["path"]))
    yield Trained(folder / DIR_MODEL_BEST, read_references(dev), config)


def _start(
    options: InitOptions, stamp: RunStamp, streams: Streams, force: bool, is_kept: bool
) -> Trained:
    config = stamp.folder / _CONFIG
    files = ConfigFiles.beside(config, is_taught=options.is_taught, is_kept=is_kept)
    plan = make_plan(options, files, streams, force=force)
    if plan.config["paths"]["dev"] is None:
        raise ShactError("The data has only one text, so none can be held out. Pass a dev set.")
    print(plan.describe(), end="\n\n", file=streams[0], flush=True)
    plan.run(files, stamp, options.gpu_id, streams)
    filled = plan.config.interpolate()
    path = Path(filled["corpora"]["dev"]["path"])
    return Trained(
        stamp.folder / DIR_MODEL_BEST, read_references(files.docs.get(path, path)), filled
    )
