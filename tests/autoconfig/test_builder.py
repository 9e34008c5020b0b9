from collections import Counter

import pytest
import spacy
import srsly
from hypothesis import given
from hypothesis import strategies as st
from spacy.cli import app
from typer.testing import CliRunner

from spacy_shact.autoconfig.builder import ConfigBuilder
from spacy_shact.autoconfig.hyperparameters import choose_recipe
from spacy_shact.autoconfig.presets import preset_config
from spacy_shact.constants import DEFAULT_ENCODER
from spacy_shact.training.corpus_stats import CorpusStats
from spacy_shact.training.lr_schedule import build_rate_v1

from ..examples import ARCHITECTURES, NESTED, blank, examples_of, found

FAST = {"components.shact_spans.model.encoder.lr_scale": 1.0}


@given(st.integers(1, 10**9), st.booleans(), st.sampled_from([0, 384, 768]))
def test_a_larger_corpus_gets_more_words_and_fewer_epochs(n_words, on_gpu, width):
    small, large = (
        choose_recipe(n, on_gpu=on_gpu, encoder_width=width) for n in (n_words, 4 * n_words)
    )
    assert small.n_words < large.n_words
    # Updates come in tens, and a run has a least number of them.
    assert 2 <= large.n_words / (4 * n_words) <= 1.05 * small.n_words / n_words


@pytest.mark.parametrize(
    ("n_words", "small", "base"), [(3_800, 19, 19), (150_000, 5, 5), (450_000, 4, 2), (10**6, 2, 2)]
)
def test_a_new_model_goes_over_a_large_corpus_as_often_as_its_encoder_allows(n_words, small, base):
    recipes = (choose_recipe(n_words, on_gpu=False, encoder_width=width) for width in (384, 768))
    assert [round(recipe.n_words / n_words) for recipe in recipes] == [small, base]


@pytest.mark.parametrize(
    ("n_words", "peak"), [(3_800, 0.002), (20_000, 0.00119), (450_000, 0.0006)]
)
def test_hitrans_learns_more_slowly_in_a_longer_run_and_its_encoder_does_not(n_words, peak):
    gold, empty = (CorpusStats(1, n, Counter(), False, False, set(), set()) for n in (n_words, 0))
    builder = ConfigBuilder(config := preset_config("hitrans", "en"), "hitrans")
    builder.set_encoder(DEFAULT_ENCODER)
    builder.fit_length(gold, empty, empty, is_trusted=True)
    share = config["components"]["shact_spans"]["model"]["encoder"]["lr_scale"]
    assert config["training"]["optimizer"]["learn_rate"]["peak"] == pytest.approx(peak, rel=0.02)
    assert share * peak == pytest.approx(3e-4, rel=0.02)


@pytest.mark.parametrize(
    ("architecture", "before", "n_words", "after"),
    [
        ("hitrans", 0.002, 450_000, 0.0006),
        ("hitrans", 0.0006, 3_800, 0.0006),
        ("shact", 0.002, 450_000, 0.002),
    ],
)
def test_a_long_fine_tuning_lowers_the_rate_of_hitrans_alone(
    encoder, architecture, before, n_words, after
):
    nlp = blank(encoder, ARCHITECTURES[architecture])
    nlp.initialize(lambda: examples_of(nlp, NESTED))
    nlp.config["training"]["optimizer"]["learn_rate"] = before
    gold, empty = (CorpusStats(1, n, Counter(), False, False, set(), set()) for n in (n_words, 0))
    builder = ConfigBuilder(config := preset_config("cpu", "en"), "cpu")
    builder.fine_tune("model", nlp, nlp.get_pipe("shact_spans"), Counter())
    builder.fit_length(gold, empty, empty, is_trusted=True)
    assert config["training"]["optimizer"]["learn_rate"]["peak"] == after


def words_on_gold(n_gold, n_taught=0, relations=()):
    """How many words of training a small encoder reads of the gold alone."""
    gold, taught, dev = (
        CorpusStats(1, n, Counter(), False, False, set(), set(relations))
        for n in (n_gold, n_taught, 0)
    )
    builder = ConfigBuilder(preset_config("cpu", "en"), "cpu", encoder_width=384)
    recipe = builder.fit_length(gold, taught, dev, is_trusted=False)
    return recipe.n_words * (1 - builder.config["training"]["batcher"].get("gold_from", 0))


def test_a_corpus_with_relations_gets_twice_the_run():
    assert words_on_gold(3_800) == 72_000
    assert words_on_gold(3_800, relations=["part_of"]) == 144_000


@pytest.mark.parametrize(("n_gold", "relations"), [(3_800, []), (3_800, ["at"]), (200_000, [])])
def test_after_a_weak_teacher_the_gold_gets_the_run_that_it_would_get_alone(n_gold, relations):
    alone = words_on_gold(n_gold, 0, relations)
    assert words_on_gold(n_gold, 500_000, relations) == pytest.approx(alone, rel=0.02)


@given(st.integers(1, 10**9), st.integers(0, 10**8))
def test_a_large_dev_set_is_scored_less_often_and_training_stays_the_same(n_words, n_dev_words):
    usual, recipe = (choose_recipe(n_words, n, on_gpu=False) for n in (0, n_dev_words))
    assert (recipe.n_steps, recipe.batch_words) == (usual.n_steps, usual.batch_words)
    n_scorings, rest = divmod(recipe.n_steps, recipe.eval_frequency)
    assert rest == 0
    assert n_scorings == 1 or n_scorings * n_dev_words <= recipe.n_words / 6


def test_the_rate_is_of_use_to_a_loop_that_never_steps_it():
    rates = iter(build_rate_v1(peak=1.0, total_steps=4))
    assert [next(rates) for _ in range(6)] == [1, 0.75, 0.5, 0.25, 0.02, 0.02]
    assert next(iter(build_rate_v1(peak=1.0, total_steps=0, warmup_steps=9))) == 0.1


def test_the_rate_can_fall_twice():
    rates = iter(build_rate_v1(peak=1.0, total_steps=6, restart_at=4 / 6))
    assert [next(rates) for _ in range(7)] == [1, 0.75, 0.5, 0.25, 1, 0.5, 0.02]


def test_the_config_needs_no_editing_and_init_says_why(
    shact, encoder, corpus, run, tmp_path, capsys
):
    data, dev = corpus(NESTED * 5, key="genes"), corpus(["[Ada]PER left ."], "dev", key="genes")
    flags = ["--encoder", encoder, "--train", data, "--dev", dev, "-o", tmp_path / "config.cfg"]
    said = " ".join(shact("init", "cpu", *flags).split())
    for part in ["words and 65 mentions: PER 35", "epochs", "should take about"]:
        assert part in said
    assert "--paths" not in said

    best = run(120, **FAST) / "model-best"
    assert "before training" in capsys.readouterr().out
    assert found(spacy.load(best)("Ada left Leeds ."), "genes") == {
        ("Ada", "PER"),
        ("Leeds", "LOC"),
    }
    assert srsly.read_json(best / "shact_spans" / "cfg")["calibration"] is not None
    assert sorted(path.name for path in best.parent.iterdir()) == ["model-best", "model-last"]


@pytest.mark.parametrize("preset", ["cpu", "shared"])
def test_spacys_debug_commands_run(shact, encoder, corpus, tmp_path, preset):
    data, config = corpus(NESTED * 20), tmp_path / "config.cfg"
    dev = corpus(["[Byron]PER left [Rome]LOC ."], "dev")
    shact("init", preset, "--encoder", encoder, "--train", data, "--dev", dev, "-o", config)
    for command, said in [
        (["data", config], "Pipeline can be initialized with data"),
        (["model", config, "shact_spans"], "model looks good"),
    ]:
        result = CliRunner().invoke(app, ["debug", *map(str, command)], catch_exceptions=False)
        assert result.exit_code == 0 and said in result.output, result.output


def test_an_encoder_that_cannot_read_the_text_is_named(shact, encoder, corpus):
    data = corpus(["[Привет]PER из [Москвы]LOC ."] * 9)
    said = shact("init", "cpu", "--encoder", encoder, "--train", data)
    assert "--encoder" in said and "multilingual" in said


def test_a_corpus_that_cannot_be_fitted_is_refused(shact, corpus, tmp_path):
    (tmp_path / "export.spacy").write_text('{"text": "Ada"}')
    for data, message in [
        (tmp_path / "export.spacy", "not a .spacy file"),
        (tmp_path / "none.spacy", "no .spacy file"),
        (corpus(["it rained ."]), "no gold spans"),
    ]:
        assert message in shact("init", "cpu", "--train", data, status=1)
