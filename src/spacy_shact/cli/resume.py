"""`spacy shact resume`."""

import sys
from pathlib import Path
from typing import Annotated

import spacy
from typer import Argument, Option

from ..errors import ShactError
from ..training.checkpoint import Checkpoint
from ..training.resume import resume_run
from .terminal import escaped


def resume(
    folder: Annotated[Path, Argument(help="The --output folder of the run of `spacy train`")],
    gpu_id: Annotated[
        int | None,
        Option("--gpu-id", "-g", help="-1 for the CPU; by default 0 if the run had a GPU"),
    ] = None,
) -> None:
    """Go on with a training run that was killed, from its last checkpoint."""
    checkpoint = Checkpoint(folder)
    if gpu_id is None:
        gpu_id = 0 if checkpoint.place.uses_gpu else -1
    if gpu_id >= 0 and not spacy.prefer_gpu(gpu_id):
        raise ShactError(f"There is no GPU {gpu_id} here. Pass --gpu-id -1 to go on with the CPU.")
    print(f"Going on after update {checkpoint.place.n_steps:,}.")
    resume_run(folder, checkpoint, gpu_id, sys.stdout, sys.stderr)
    print(f"Finished. The pipeline is in {escaped(folder / 'model-best')}")
