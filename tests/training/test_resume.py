import io

import pytest
import safetensors.torch
import spacy

from spacy_shact.training import progress
from spacy_shact.training.logger import Run

from ..examples import NESTED

EVERY_STEP = {"training.logger.checkpoint_seconds": 0, "training.batcher.size": 20}


class Killed(BaseException):
    pass


@pytest.fixture
def init(shact, encoder, corpus, tmp_path):
    def init(preset="cpu", texts=NESTED * 3, model=None):
        data = corpus(texts)
        source = ["--from", model] if model else ["--encoder", encoder]
        shact(
            "init", preset, *source, "--train", data, "--dev", data, "-o", tmp_path / "config.cfg"
        )

    return init


def kill_at(monkeypatch, target, name, n_calls):
    original, calls = getattr(target, name), []

    def dying(*arguments):
        calls.append(original(*arguments))
        if len(calls) == n_calls:
            raise Killed

    monkeypatch.setattr(target, name, dying)


def weights(folder):
    return spacy.load(folder).get_pipe("shact_spans").to_bytes(exclude=["vocab"])


@pytest.mark.parametrize("kind", ["cpu", "hitrans", "new label"])
def test_a_resumed_run_ends_exactly_as_an_unbroken_one(init, run, shact, saved, monkeypatch, kind):
    if kind == "new label":
        init(texts=["Ada saw [a van]VEH .", "[a van]VEH left Leeds ."] * 9, model=saved())
    else:
        init(kind)
    unbroken = run(12, "unbroken", every=4, **EVERY_STEP)
    with monkeypatch.context() as patch, pytest.raises(Killed):
        kill_at(patch, Run, "log_step", 7)
        run(12, every=4, **EVERY_STEP)
    assert "after update 7" in shact("resume", unbroken.with_name("out"))
    for name in ("model-last", "model-best"):
        assert weights(unbroken.with_name("out") / name) == weights(unbroken / name)
    assert "no checkpoint" in shact("resume", unbroken.with_name("out"), status=1)


def test_a_kill_during_a_save_leaves_the_earlier_checkpoint(
    init, run, shact, tmp_path, monkeypatch
):
    init("shared")
    with monkeypatch.context() as patch, pytest.raises(Killed):
        kill_at(patch, safetensors.torch, "save_file", 4)
        run(6, **EVERY_STEP)
    assert "after update 3" in shact("resume", tmp_path / "out")
    assert spacy.load(tmp_path / "out" / "model-best").pipe_names[1] == "transformer"


def test_other_data_and_a_damaged_checkpoint_are_refused(
    init, run, shact, corpus, tmp_path, monkeypatch
):
    init()
    with monkeypatch.context() as patch, pytest.raises(Killed):
        kill_at(patch, Run, "log_step", 2)
        run(6, **EVERY_STEP)
    corpus(NESTED)
    assert "training data has changed" in shact("resume", tmp_path / "out", status=1)
    (tmp_path / "out" / "checkpoint.safetensors").write_bytes(b"cut short")
    assert "damaged" in shact("resume", tmp_path / "out", status=1)


@pytest.mark.parametrize("is_terminal", [False, True])
def test_progress_is_a_bar_on_a_terminal_and_lines_elsewhere(monkeypatch, is_terminal):
    clock = iter(range(0, 1000, 6))
    monkeypatch.setattr(progress, "monotonic", lambda: next(clock))
    stdout, stderr = io.StringIO(), io.StringIO()
    stderr.isatty = lambda: is_terminal
    shown = progress.Progress(0, 22, stdout, stderr)
    for _ in range(3):
        shown.advance()
    shown.close()
    assert ("0/22" in stderr.getvalue()) == is_terminal
    assert stdout.getvalue() == ("" if is_terminal else "Update 2 of 22, about 2 minutes left\n")
