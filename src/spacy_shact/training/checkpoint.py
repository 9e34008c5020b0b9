"""All that a killed run needs to resume, in one file that is replaced whole or not at all."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

import numpy
import safetensors.torch
import torch
from safetensors import SafetensorError, safe_open
from spacy.language import Language
from spacy.training.corpus import walk_corpus
from thinc.api import Config, Model, Optimizer, get_current_ops, xp2torch

from ..atomic import discard_drafts, replacing
from ..errors import ShactError
from ..fingerprint import fingerprint
from .saving import quoted_config

FILE_NAME = "checkpoint.safetensors"
_TABLES = ("mom1", "mom2", "averages")
_CPU = torch.device("cpu")


@dataclass
class RunState:
    """How a run was started, and how far it has come."""

    config: str
    directory: str  # that the config's paths are relative to
    corpus_fingerprint: str
    gpu_id: int
    checkpoint_seconds: float | None  # None for no checkpoints
    n_steps: int = 0  # updates that are complete
    scores: list[float] = field(default_factory=list)  # of the evaluations so far

    @classmethod
    def new(cls, nlp: Language, gpu_id: int, checkpoint_seconds: float | None) -> "RunState":
        config = quoted_config(nlp.config)
        corpus = corpus_fingerprint(nlp.config)
        return cls(config, str(Path.cwd()), corpus, gpu_id, checkpoint_seconds)


def corpus_fingerprint(config: Config) -> str:
    """Of the training files, since a place in other data would mean nothing."""
    corpus = config.interpolate().get("corpora", {}).get("train", {})
    paths = [Path(corpus[key]) for key in ("path", "taught", "held_out") if corpus.get(key)]
    return fingerprint(*(f for p in paths if p.exists() for f in sorted(walk_corpus(p, ".spacy"))))


def save(
    folder: Path, nlp: Language, optimizer: Optimizer, state: RunState, origin: bytes | None
) -> None:
    """origin: the pipeline before the run, if the run still learns from it."""
    tensors = {"random": torch.get_rng_state(), "pipeline": _as_tensor(origin or nlp.to_bytes())}
    if origin:
        tensors |= {f"model/{name}": _as_tensor(m.to_bytes()) for name, m in _models(nlp).items()}
    owners = _owners(nlp)

    def lasting(key: tuple[int, str]) -> str:
        return json.dumps([owners.get(key) or owners[key[0], ""], key[1]])

    for table in _TABLES:
        for key, array in (getattr(optimizer, table) or {}).items():
            tensor = array if isinstance(array, torch.Tensor) else xp2torch(array, device=_CPU)
            tensors[f"{table}/{lasting(key)}"] = tensor.cpu()
    kind, numbers, *rest = numpy.random.get_state()
    header = {
        "run": asdict(state),
        "counts": {lasting(key): n for key, n in optimizer.nr_update.items() if n},
        "random": [kind, numpy.asarray(numbers).tolist(), *rest],
    }
    discard_drafts(folder)
    with replacing(folder / FILE_NAME) as draft:
        safetensors.torch.save_file(tensors, draft, {"state": json.dumps(header)})


def _as_tensor(data: bytes) -> torch.Tensor:
    return torch.frombuffer(bytearray(data), dtype=torch.uint8)


class Checkpoint:
    def __init__(self, folder: Path) -> None:
        self._path = folder / FILE_NAME
        if not self._path.is_file():
            raise ShactError(
                f"There is no checkpoint in '{folder}'. Name the --output folder of a run that "
                "did not finish. One that was stopped in its first seconds has none: start it "
                "again. To fine-tune a finished one, use `spacy shact train --from MODEL`."
            )
        try:
            with safe_open(self._path, "pt") as file:
                self._header = json.loads(file.metadata()["state"])
            self.state = RunState(**self._header["run"])
        except (SafetensorError, KeyError, TypeError, ValueError) as error:
            raise ShactError(
                f"'{self._path}' is damaged, or from another release. Delete it, and start the "
                "run again."
            ) from error

    def load_pipeline(self, nlp: Language) -> None:
        with safe_open(self._path, "pt") as file:
            nlp.from_bytes(file.get_tensor("pipeline").numpy().tobytes())

    def restore(self, nlp: Language, optimizer: Optimizer) -> None:
        """After `load_pipeline`. Bringing the schedules to their place is left to the caller."""
        with safe_open(self._path, "pt") as file:
            for name, model in _models(nlp).items():
                if (entry := f"model/{name}") in file.keys():  # noqa: SIM118
                    model.from_bytes(file.get_tensor(entry).numpy().tobytes())
            ids = {owner: key[0] for key, owner in _owners(nlp).items()}

            def current(key: str) -> tuple[int, str]:
                owner, name = json.loads(key)
                return ids[owner], name

            for entry in file.keys():  # noqa: SIM118
                table, _, key = entry.partition("/")
                if table in _TABLES:
                    array = get_current_ops().asarray(file.get_tensor(entry).numpy().copy())
                    getattr(optimizer, table)[current(key)] = array
            torch.set_rng_state(file.get_tensor("random").clone())
        optimizer.nr_update.update({current(k): n for k, n in self._header["counts"].items()})
        numpy.random.set_state(tuple(self._header["random"]))


def _models(nlp: Language) -> dict[str, Model]:
    frozen = nlp.config["training"]["frozen_components"]
    models = {name: getattr(pipe, "model", None) for name, pipe in nlp.components}
    return {name: m for name, m in models.items() if isinstance(m, Model) and name not in frozen}


def _owners(nlp: Language) -> dict[tuple[int, str], Any]:
    """An optimizer's keys hold the ids of layers and shims, which differ in each process.

    RETURNS a lasting name for each: by (id, parameter) for a layer, by (id, "") for a shim.
    """
    owners: dict[tuple[int, str], Any] = {}
    for name, model in _models(nlp).items():
        for i, node in enumerate(model.walk()):
            owners |= {(node.id, parameter): f"{name} {i}" for parameter in node.param_names}
            owners |= dict.fromkeys(getattr(node, "optimizer_keys", ()), f"{name} {i}")  # ours
            owners |= {(shim.id, ""): f"{name} {i} {j}" for j, shim in enumerate(node.shims)}
    return owners
