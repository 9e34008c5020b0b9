"""Teachers that are no pipeline: files of labelled texts, and term lists."""

import numpy
import pytest
import spacy
import srsly

from spacy_shact.batching.arrays import TargetArrays
from spacy_shact.batching.layout import Rows
from spacy_shact.models.shact.noisy_teacher import doubt_marked, doubt_unmarked
from spacy_shact.training.corpus import read_docs

from ..autoconfig.test_builder import FAST
from ..examples import found
from .test_pipelines import TEXTS, rules

NAMES = {"Ada": "PERSON", "Byron": "PERSON", "Leeds": "GPE", "Rome": "GPE", "van": "THING"}
RENAMED = {("Ada", "PER"), ("Byron", "PER"), ("Leeds", "LOC"), ("Rome", "LOC")}


@pytest.fixture
def init(shact, encoder, tmp_path):
    def init(*flags, status=0):
        config = tmp_path / "config.cfg"
        said = shact("init", "cpu", "--encoder", encoder, "-o", config, *flags, status=status)
        return " ".join(said.split())

    return init


@pytest.fixture
def raw(tmp_path):
    srsly.write_jsonl(tmp_path / "raw.jsonl", [{"text": text} for text in TEXTS])
    return tmp_path / "raw.jsonl"


def taught(tmp_path):
    docs = list(read_docs(tmp_path / "config-taught", spacy.blank("en").vocab))
    assert sorted(doc.text for doc in docs) == sorted(TEXTS)
    assert all(doc.spans["shact"].attrs["is_noisy"] for doc in docs)
    return set().union(*map(found, docs))


def quotes(text):
    spans = [{"text": x.lower(), "label": label} for x, label in NAMES.items() if x in text]
    return {"text": text, "entities": [*spans, {"text": "Paris", "label": "GPE"}]}


def extractions(text):
    items = [{"extraction_text": x, "extraction_class": NAMES[x]} for x in NAMES if x in text]
    return {"text": text, "document_id": text, "extractions": items}


@pytest.mark.parametrize("record", [quotes, extractions])
def test_a_language_models_answers_teach_under_other_names(init, tmp_path, record):
    srsly.write_jsonl(answers := tmp_path / "answers.jsonl", map(record, TEXTS))
    said = init("--teacher", answers, "--labels", "PERSON=PER,GPE=LOC")
    assert taught(tmp_path) == RENAMED
    assert ("Paris" in said) == (record is quotes)


def test_the_student_learns_and_its_scores_are_called_agreement(init, run, tmp_path, capsys):
    srsly.write_jsonl(answers := tmp_path / "answers.jsonl", map(extractions, TEXTS))
    init("--teacher", answers, "--labels", "PERSON=PER,GPE=LOC")
    nlp = spacy.load(run(100, **FAST) / "model-best")
    assert found(nlp("Byron left Rome .")) == {("Byron", "PER"), ("Rome", "LOC")}
    assert "agreement with the teacher" in " ".join(capsys.readouterr().out.split())


@pytest.mark.parametrize("kind", ["jsonl", "spacy"])
def test_the_output_of_apply_teaches(init, shact, raw, tmp_path, kind):
    shact(
        "apply",
        rules(tmp_path / "rules", "entity_ruler"),
        raw,
        "-o",
        tmp_path / "out",
        "--format",
        kind,
    )
    init("--teacher", tmp_path / "out", "--raw", raw)
    assert taught(tmp_path) == RENAMED


def test_the_gold_has_the_new_names_of_the_labels(shact, encoder, corpus, tmp_path):
    srsly.write_jsonl(answers := tmp_path / "answers.jsonl", map(extractions, TEXTS))
    gold, dev = corpus(["[Ada]PER is in [Rome]LOC"]), corpus(["[Byron]PER is here"], "dev")
    flags = ["--teacher", answers, "--labels", "PERSON=PER,GPE=LOC", "--encoder", encoder]
    said = shact(
        "train", gold, "--dev", dev, "-o", tmp_path / "m", *flags, "--training.max_steps", 1
    )
    assert spacy.load(tmp_path / "m" / "model-best").pipe_labels["shact_spans"] == ["LOC", "PER"]
    assert "does not have" not in said


def test_a_term_list_teaches_alone(init, raw, tmp_path):
    (terms := tmp_path / "terms.csv").write_text(
        "term,label\nAda,PER\nByron,PER\nleeds,LOC\nRome,LOC\n"
    )
    init("--terms", terms, "--raw", raw)
    assert taught(tmp_path) == RENAMED


def test_token_patterns_teach_alone(init, raw, tmp_path):
    pattern = {"label": "VEH", "pattern": [{"LOWER": "a"}, {"IS_ALPHA": True}]}
    srsly.write_jsonl(patterns := tmp_path / "patterns.jsonl", [pattern])
    init("--terms", patterns, "--raw", raw)
    assert taught(tmp_path) == {("a van", "VEH")}


def two_segments():
    """Of four words each, with the first two marked. Only the first is a noisy teacher's."""
    spans, is_noisy = numpy.array([[0, 2], [4, 6]]), numpy.array([True, False])
    gold = TargetArrays(
        spans, numpy.zeros(2, int), numpy.ones(2), None, None, is_noisy, *[None] * 3
    )
    return gold, Rows.of([4, 4])


def test_unmarked_words_may_be_mentions_as_far_as_the_student_is_sure():
    spans = numpy.array([[0, 2], [1, 3], [2, 3], [3, 4], [6, 7]])
    scores = numpy.array([[0.9, 0.0]] * 3 + [[0.01, 0.0], [0.9, 0.0]])
    rows, targets, weight = doubt_unmarked(spans, scores, *two_segments())
    assert rows.tolist() == [2, 3] and weight < 1
    assert 0.5 < targets[0, 0] < 0.9 and targets[1, 0] < 0.01


@pytest.mark.parametrize(
    ("student", "best"), [([0.2, 0.2], 0), ([0.02, 0.95], 1), ([0.001, 0.001], None)]
)
def test_a_teachers_label_stands_unless_the_student_is_sure_of_another_or_none(student, best):
    spans, truth = numpy.array([[0, 2], [4, 6]]), numpy.array([[1, 0]] * 2)
    rows, (targets,) = doubt_marked(spans, numpy.array([student] * 2), truth, *two_segments())
    assert rows.tolist() == [0]
    assert (targets.argmax() if targets.max() > 0.5 else None) == best
