"""`spacy shact resume`."""

import os
import sys
from pathlib import Path
from typing import Annotated

from spacy.util import import_file
from typer import Argument, Option

from ..training.launch import resume_run
from .console import escaped


def resume(
    folder: Annotated[Path, Argument(help="The --output folder of the run of `spacy train`")],
    gpu_id: Annotated[
        int | None, Option("--gpu-id", "-g", help="-1 for the CPU; by default the run's own device")
    ] = None,
    code: Annotated[
        Path | None,
        Option("--code", "-c", exists=True, dir_okay=False, help="As given to `spacy train`"),
    ] = None,
) -> None:
    """Resume a training run that was killed, from its last checkpoint."""
    if code is not None:
        sys.path.append(os.getcwd())  # it may import its neighbours, as in `spacy train`
        import_file("python_code", code)
    resume_run(folder, gpu_id, sys.stdout, sys.stderr)
    print(f"Finished. The pipeline is in {escaped(folder / 'model-best')}")
