"""What a run of this benchmark works with."""

import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

import torch

from spacy_shact.constants import DEFAULT_ENCODER

from ..places import ROOT, WORK


@dataclass(frozen=True)
class Setting:
    gpu_id: int  # -1 rehearses on the CPU: the same steps, on a small encoder and a few sentences

    @property
    def is_rehearsal(self) -> bool:
        return self.gpu_id < 0

    @property
    def card(self) -> str:
        return torch.cuda.get_device_name(self.gpu_id)

    @property
    def folder(self) -> Path:
        return WORK / ("rehearsal" if self.is_rehearsal else "gpu")

    @property
    def encoder(self) -> str:
        return DEFAULT_ENCODER if self.is_rehearsal else "roberta-base"

    def shact(self, *arguments: object, on_gpu: bool = True) -> list[str]:
        """RETURNS a command line."""
        device = ["--gpu-id", self.gpu_id] if on_gpu else []
        return [sys.executable, "-m", "spacy", "shact", *map(str, [*arguments, *device])]


def timed(command: list[str]) -> float:
    """RETURNS its seconds, or raises with the end of its output."""
    started = time.perf_counter()
    done = subprocess.run(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT)
    if done.returncode:
        raise RuntimeError(f"{command[2:]} failed:\n{done.stdout.decode(errors='replace')[-3000:]}")
    return time.perf_counter() - started
