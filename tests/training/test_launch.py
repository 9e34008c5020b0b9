import pytest
import safetensors.torch
import spacy
from spacy.cli.train import train

from spacy_shact.training import checkpoint

from ..examples import NESTED
from .runs import CONSOLE, EVERY_STEP, killed_after, set_blocks, weights

CHAIN = {
    "@loggers": "spacy.ChainLogger.v1",
    "logger1": {"@loggers": "spacy-shact.Logger.v1"},
    "logger2": CONSOLE,
}


@pytest.mark.parametrize(
    ("kind", "logger", "n_done"),
    [("cpu", CONSOLE, 5), ("hitrans", CHAIN, 3), ("new label", None, 4)],
)
def test_a_resumed_run_ends_exactly_as_an_unbroken_one(
    init, run, shact, trained, tmp_path, kind, logger, n_done
):
    if kind == "new label":
        init(texts=["Ada saw [a van]VEH .", "[a van]VEH left Leeds ."] * 3, model=trained)
    else:
        init(kind)
    if logger:
        set_blocks(tmp_path / "config.cfg", logger=logger)
    # The last of the six updates is no multiple of two, and so needs a scoring of its own.
    unbroken, out = run(5, "unbroken", every=2, **EVERY_STEP), tmp_path / "out"
    with killed_after(checkpoint, "save", n_done):
        run(5, every=2, **EVERY_STEP)
    assert f"after update {n_done}" in shact("resume", out)
    assert weights(out / "model-best") == weights(unbroken / "model-best")
    assert weights(out / "model-best") == weights(out / "model-last")
    assert "no checkpoint" in shact("resume", out, status=1)


def test_a_pipeline_with_the_interval_in_its_logger_loads(saved):
    logger = {"@loggers": "spacy-shact.Logger.v1", "checkpoint_seconds": 0}
    assert spacy.load(saved(), config={"training": {"logger": logger}})("Ada left .").ents


def test_a_kill_during_a_save_leaves_the_earlier_checkpoint(init, run, shact, tmp_path):
    init("shared")
    with killed_after(safetensors.torch, "save_file", 4):
        run(6, **EVERY_STEP)
    assert "after update 3" in shact("resume", tmp_path / "out")
    assert spacy.load(tmp_path / "out" / "model-best").pipe_names[1] == "transformer"


def test_a_run_resumes_on_its_own_gpu_and_with_its_code(init, shact, tmp_path, monkeypatch):
    init()
    asked = []
    monkeypatch.setattr(spacy, "require_gpu", asked.append)
    monkeypatch.setattr(spacy.cli._util, "require_gpu", asked.append)
    settings = {**EVERY_STEP, "training.max_steps": 3, "system.gpu_allocator": None}
    with killed_after(checkpoint, "save", 2):
        train(tmp_path / "config.cfg", tmp_path / "out", use_gpu=1, overrides=settings)
    (code := tmp_path / "code.py").write_text("print('my functions')")
    assert "my functions" in shact("resume", tmp_path / "out", "--code", code)
    assert asked == [1, 1]


def test_other_data_and_a_damaged_checkpoint_are_refused(init, run, shact, corpus, tmp_path):
    init()
    with killed_after(checkpoint, "save", 2):
        run(6, **EVERY_STEP)
    corpus(NESTED[1:])
    assert "training data has changed" in shact("resume", tmp_path / "out", status=1)
    (tmp_path / "out" / "checkpoint.safetensors").write_bytes(b"cut short")
    assert "damaged" in shact("resume", tmp_path / "out", status=1)
