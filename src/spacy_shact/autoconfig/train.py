"""`train`: `init` and the training loop in one, in a folder that knows its run."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from spacy.tokens import Doc
from spacy.training.loop import DIR_MODEL_BEST
from spacy.util import load_config
from spacy.vocab import Vocab
from thinc.api import Config

from ..errors import ShactError
from ..training.corpus import docs_in_memory, read_docs
from ..training.launch import resume_run
from ..training.run_folder import RunStamp, check_inputs_survive, check_no_live_run
from .config_files import ConfigFiles
from .init import Streams, make_plan, stamp_of
from .options import InitOptions


class Trained(NamedTuple):
    model: Path
    dev: list[Doc]
    config: Config  # with its variables filled in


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
    yield _result(folder, load_config(folder / "config.cfg", interpolate=True))


def _start(
    options: InitOptions, stamp: RunStamp, streams: Streams, force: bool, is_kept: bool
) -> Trained:
    config = stamp.folder / "config.cfg"
    files = ConfigFiles.beside(config, is_taught=options.is_taught, is_kept=is_kept)
    plan = make_plan(options, files, streams, force=force)
    if plan.config["paths"]["dev"] is None:
        raise ShactError("The data has only one text, so none can be held out. Pass a dev set.")
    print(plan.describe(), end="\n\n", file=streams[0], flush=True)
    plan.run(files, stamp, options.gpu_id, streams)
    with docs_in_memory(files.docs):
        return _result(stamp.folder, plan.config.interpolate())


def _result(folder: Path, config: Config) -> Trained:
    dev = list(read_docs(Path(config["corpora"]["dev"]["path"]), Vocab()))
    return Trained(folder / DIR_MODEL_BEST, dev, config)
