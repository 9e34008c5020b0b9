"""Telling a user that a command runs on the CPU beside an idle GPU."""

import shutil
import subprocess
from importlib.util import find_spec

import torch


def unused_gpu_note() -> str | None:
    if (name := _card_name()) is None:
        return None
    note = f"Note: this runs on the CPU, though the machine has a GPU ({name})."
    if torch.version.cuda is None:
        extra = 'a build of torch with CUDA, and then pip install "spacy-shact[cuda13x]"'
        return f"{note} To use it, install {extra}, or cuda12x for CUDA 12. Then pass --gpu-id 0."
    if not find_spec("cupy"):
        extra = f"cuda{torch.version.cuda.partition('.')[0]}x"
        return f'{note} To use it, pip install "spacy-shact[{extra}]", and pass --gpu-id 0.'
    return f"{note} To use it, pass --gpu-id 0."


def _card_name() -> str | None:
    """From NVIDIA's driver, as a build of torch for the CPU sees no card."""
    if (program := shutil.which("nvidia-smi")) is None:
        return None
    query = [program, "--query-gpu=name", "--format=csv,noheader"]
    try:
        names = subprocess.run(query, capture_output=True, text=True, timeout=5, check=True).stdout
    except (OSError, subprocess.SubprocessError):  # the driver is there, but finds no card
        return None
    return next(iter(names.splitlines()), None)
