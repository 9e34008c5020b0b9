import shutil

import pytest
import spacy
import srsly
from spacy.training import loop

from spacy_shact.errors import ShactError
from spacy_shact.training import checkpoint, hooks
from spacy_shact.training import run as supervision

from .runs import CONSOLE, EVERY_STEP, killed_after, set_blocks, weights

AMPLE = ["[Byron]PER left [Rome]LOC and read the [Times]ORG ."] * 4


@pytest.fixture
def scores(monkeypatch):
    """Script the dev scores. The dev set counts as large from ten mentions."""
    script = []
    monkeypatch.setattr(supervision, "FEWEST_TO_CHOOSE", 10)
    monkeypatch.setattr(supervision, "_LABEL_SAMPLE", 4)

    def evaluate():
        score = script.pop(0)
        return score, {"shact_f": score}

    monkeypatch.setattr(loop, "create_evaluation_callback", lambda *_: evaluate)
    return script


def score_of(model):
    return round(srsly.read_json(model / "meta.json")["performance"]["shact_f"], 6)


@pytest.mark.parametrize(
    ("dev", "script", "best"),
    [
        (AMPLE, [0.9, 0.5, 0.7, 0.6], 0.7),  # never the first
        (AMPLE, [0.9, 0.5, 0.6, 0.7], 0.7),  # the last updates count
        (AMPLE[:1], [0.9, 0.8, 0.7, 0.6], 0.6),  # too small to choose
        (["[Byron]PER left [Rome]LOC ."] * 9, [0.9, 0.8, 0.7, 0.6], 0.6),  # it lacks a label
    ],
)
def test_model_best_is_a_trained_model(init, run, trained, scores, dev, script, best):
    init(model=trained, dev=dev)
    scores += script
    out = run(5, every=2)
    assert not scores
    assert (score_of(out / "model-best"), score_of(out / "model-last")) == (best, script[-1])
    assert (weights(out / "model-best") == weights(out / "model-last")) == (best == script[-1])


@pytest.mark.parametrize(
    ("logger", "end"), [(CONSOLE, {}), (None, {"training.max_steps": 0, "training.max_epochs": 2})]
)
def test_a_run_that_ends_before_its_first_evaluation_is_scored(
    init, run, scores, tmp_path, logger, end
):
    init()
    if logger:
        set_blocks(tmp_path / "config.cfg", logger=logger)
    scores += [0.0, 0.4]
    out = run(3, every=150, **end)
    assert score_of(out / "model-best") == 0.4
    assert weights(out / "model-best") == weights(out / "model-last")


def test_spacys_loop_keeps_its_true_scores(init, run, scores, monkeypatch):
    init()
    scores += [0.9, 0.8, 0.7]
    seen, update_meta = [], loop.update_meta

    def note(settings, nlp, info):
        seen.append(info["checkpoints"])
        update_meta(settings, nlp, info)

    monkeypatch.setattr(loop, "update_meta", note)
    assert score_of(run(2, every=1) / "model-best") == 0.7
    assert seen[-1] == [(0.9, 0), (0.8, 1), (0.7, 2)]


@pytest.mark.parametrize("function", hooks.SPACY_VARIABLES)
def test_spacy_still_has_the_variables_that_the_callbacks_read(function):
    code = function.__code__
    assert hooks.SPACY_VARIABLES[function] <= {*code.co_varnames, *code.co_cellvars}


def test_a_variable_that_spacy_has_renamed_stops_the_run(init, run, monkeypatch):
    init()
    monkeypatch.setitem(hooks.SPACY_VARIABLES, loop.train, {"nlp", "renamed"})
    with pytest.raises(RuntimeError, match="renamed"):
        run(1)


def test_a_dev_text_past_spacys_length_limit_is_scored(init, run, monkeypatch):
    init(dev=["[Byron]PER left [Rome]LOC ."])
    start = supervision.Run.__init__

    def start_with_low_limit(self, nlp, *arguments):
        nlp.max_length = 5
        start(self, nlp, *arguments)

    monkeypatch.setattr(supervision.Run, "__init__", start_with_low_limit)
    assert 0 <= score_of(run(1) / "model-best") <= 1


def test_a_killed_run_has_no_untrained_model_best_and_keeps_its_checkpoint(init, run, tmp_path):
    init()
    with killed_after(checkpoint, "save", 2):
        run(6, **EVERY_STEP)
    out = tmp_path / "out"
    before = (out / checkpoint.FILE_NAME).read_bytes()
    assert not (out / "model-best").exists()
    with pytest.raises(ShactError, match="shact resume"):
        run(6)
    assert (out / checkpoint.FILE_NAME).read_bytes() == before


def test_a_live_run_keeps_others_out_of_its_folder(init, run, shact, tmp_path, monkeypatch):
    init()
    save, said = checkpoint.save, []

    def save_and_intrude(folder, *arguments):
        save(folder, *arguments)
        said.append(shact("resume", folder, status=1))
        with pytest.raises(ShactError, match="Another run"):
            run(1)

    monkeypatch.setattr(checkpoint, "save", save_and_intrude)
    run(1, **EVERY_STEP)
    assert "Another run" in said[0]


@pytest.mark.parametrize("way", ["--from", "source", "--teacher"])
def test_a_run_cannot_delete_the_model_that_it_learns_from(
    init, run, shact, trained, encoder, tmp_path, way
):
    model = shutil.copytree(trained, tmp_path / "out" / "model-best")
    before, config = weights(model), tmp_path / "config.cfg"
    if way == "--teacher":
        (raw := tmp_path / "raw.jsonl").write_text('{"text": "Ada left"}\n{"text": "Ada saw Rome"}')
        shact("init", "--encoder", encoder, "--teacher", model, "--raw", raw, "-o", config)
    else:
        init(model=model)
    if way == "source":
        text = config.read_text().replace(f'source = "{model}"', "source = null")
        config.write_text(text.replace("${paths.source}", f'"{model}"'))
    with pytest.raises(ShactError, match="would delete it"):
        run(1)
    assert weights(model) == before


def test_a_checkpoint_that_cannot_be_written_does_not_end_the_run(init, run, monkeypatch, caplog):
    def fail(*_):
        raise OSError("No space left on device")

    init()
    monkeypatch.setattr(checkpoint, "save", fail)
    assert spacy.load(run(2, **EVERY_STEP) / "model-best").get_pipe("shact_spans").labels
    assert "No space left" in caplog.text
