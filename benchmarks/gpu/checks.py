"""Whether everything works: the GPU's tests, each preset, a kill and a resume, and each command."""

import json
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, get_args
from urllib.request import ProxyHandler, Request, build_opener

from spacy_shact.autoconfig.presets import Preset
from spacy_shact.constants import DEFAULT_ENCODER
from spacy_shact.training.run_folder import CHECKPOINT

from ..places import data_file
from .setting import Setting, timed

_TEXT = "IL-2 gene expression in human T cells."


def run_checks(setting: Setting, n_at_once: int) -> dict[str, Any]:
    """RETURNS for each check its seconds, or its error. One that fails stops no other."""
    shutil.rmtree(folder := setting.folder / "checks", ignore_errors=True)
    data, dev = data_file("genia", "few"), data_file("genia", "dev20")
    model, steps = folder / "resumed" / "model-best", 2 if setting.is_rehearsal else 30
    short = ["--encoder", DEFAULT_ENCODER, "--training.max_steps", steps]

    def command(*arguments: object, on_gpu: bool = True) -> Callable[[], float]:
        return partial(timed, setting.shact(*arguments, on_gpu=on_gpu))

    def train(name: str, *flags: object) -> list[object]:
        return ["train", data, "--dev", dev, "-o", folder / name, *short, *flags]

    presets = ["gpu"] if setting.is_rehearsal else get_args(Preset)
    often = ["--training.max_steps", 8 * steps, "--training.before_update.checkpoint_seconds", 0]
    first = {
        "tests": partial(
            timed, [sys.executable, "-m", "pytest", "-m", "gpu", "tests/models/test_gpu.py"]
        ),
        "kill and resume": partial(
            _kill_and_resume, setting, train("resumed", *often), model.parent
        ),
        **{f"preset {name}": command(*train(name, "--preset", name)) for name in presets},
        "init": command(
            "init", "--encoder", DEFAULT_ENCODER, "--train", data, "-o", folder / "a.cfg"
        ),
        "train-curve": command("train-curve", dev, "--folds", 2, *short),
    }
    then = {
        "evaluate": command("evaluate", model, dev),
        "explain": command("explain", model, _TEXT),
        "apply": command("apply", model, dev, "-o", folder / "applied", "--shard-size", 5),
        "suggest": command("suggest", model, dev, "-n", 3, "-o", folder / "suggested.jsonl"),
        "serve": partial(_serve, setting.shact("serve", model, "--port", 0)),
        "evaluate on the CPU": command("evaluate", model, dev, on_gpu=False),
        "export": command("export", model, "-o", folder, "--name", "checked", on_gpu=False),
    }
    with ThreadPoolExecutor(n_at_once) as pool:
        return {
            name: outcome
            for checks in (first, then)
            for name, outcome in zip(checks, pool.map(_outcome, checks.values()), strict=True)
        }


def _outcome(check: Callable[[], float]) -> int | str:
    try:
        return round(check())
    except (RuntimeError, OSError) as error:
        return str(error)


def _kill_and_resume(setting: Setting, arguments: list[object], folder: Any) -> float:
    with subprocess.Popen(setting.shact(*arguments), stdout=subprocess.DEVNULL) as training:
        while not (folder / CHECKPOINT).exists():
            if training.poll() is not None:
                raise RuntimeError("Training ended before its first checkpoint.")
            time.sleep(0.05)
        training.kill()
    return timed(setting.shact("resume", folder))


def _serve(command: list[str]) -> float:
    started = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            words = server.stdout.readline().split()  # type: ignore[union-attr]
            if not words:
                raise RuntimeError("The service did not start.")
            body, kind = json.dumps({"text": _TEXT}).encode(), {"Content-Type": "application/json"}
            request = Request(f"{words[2].rstrip('.')}/annotate", body, kind)
            build_opener(ProxyHandler({})).open(request, timeout=60).read()
        finally:
            server.terminate()
    return time.perf_counter() - started
