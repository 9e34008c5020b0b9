import tempfile
from itertools import pairwise
from xml.etree import ElementTree

import numpy
import pytest
import spacy
import srsly
from spacy.tokens import DocBin

from spacy_shact import ShactError, train_curve
from spacy_shact.learning_curve import cross_validate
from spacy_shact.learning_curve.folds import make_folds
from spacy_shact.learning_curve.trend import forecast, judge, last_gain

from ..examples import annotated

VOCAB = spacy.blank("en").vocab


def texts(docs):
    return {doc.text for doc in docs}


@pytest.mark.parametrize("n_docs, n_folds, n_sizes", [(6, 3, 2), (13, 3, 3), (200, 5, 4)])
def test_each_document_is_tested_once_and_never_trained_on_there(n_docs, n_folds, n_sizes):
    docs = [annotated(VOCAB, f"[Ada]PER has {i}" + " more" * (i % 7)) for i in range(n_docs)]
    plan = make_folds(docs + docs[:3], None, n_folds, 4)
    assert plan.n_sizes == n_sizes
    assert sum(len(plan.docs(fold.test)) for fold in plan.folds) == n_docs + 3
    for fold in plan.folds:
        sizes, tested = [texts(plan.docs(part)) for part in fold.train], texts(plan.docs(fold.test))
        assert all(len(smaller) > 1 and smaller < larger for smaller, larger in pairwise(sizes))
        assert sizes[-1] == texts(docs) - tested
    if n_docs == 200:
        n_words = [sum(map(len, plan.docs(part))) for part in fold.train]
        assert numpy.diff(numpy.log2(n_words)) == pytest.approx(1, abs=0.1)
    again = make_folds(docs[:3] + docs[::-1], None, n_folds, 4)
    assert texts(again.docs(again.folds[-1].train[0])) == sizes[0]


def test_a_group_stays_together_and_too_few_are_refused():
    docs = [annotated(VOCAB, f"[Ada]PER {book} {line}") for book in "abcdefg" for line in range(3)]
    books = [doc[1].text for doc in docs]
    plan = make_folds(docs, books, 3, 3)
    assert sorted("".join(doc[1].text for doc in own) for own in plan.documents) == [
        3 * book for book in "abcdefg"
    ]
    with pytest.raises(ShactError, match="needs 6 different .* has 5"):
        make_folds(docs[:15], books[:15], 3, 3)


def test_the_forecast_follows_a_power_law():
    def f(words):
        return 1 - 3 * words**-0.3

    assert forecast(f(900), f(2000), (900, 2000, 3000)) == pytest.approx(f(6000) - f(3000))


@pytest.mark.parametrize(
    "before, last, n_docs, pays",
    [
        ([0.6] * 3, [0.7] * 3, 300, True),
        ([0.9] * 3, [0.9] * 3, 3000, False),
        ([0.6] * 3, [0.62] * 3, 9, None),
        ([0.6] * 3, [0.8, 0.6, 0.55], 3000, None),  # one lucky model, on many test documents
        ([0.01] * 3, [0.01] * 3, 3000, None),
    ],
)
def test_the_verdict(before, last, n_docs, pays):
    fold_of = numpy.arange(n_docs) % 3
    right = numpy.random.default_rng(0).binomial(10, numpy.array([before, last]).T[fold_of])
    counts = numpy.stack([right, 10 - right, 10 - right], axis=-1)
    points = [{"f": f, "words": 1000 * 2**i} for i, f in enumerate(right.mean(axis=0) / 10)]
    assert judge(points, last_gain(counts, fold_of), 3000)["pays"] is pays


def save_corpus(path, n_docs):
    lines = [f"[name{i % (n_docs // 3)}]PER left [Leeds]LOC on day {i} ." for i in range(n_docs)]
    docs = [annotated(VOCAB, line, "sc") for line in lines]
    DocBin(docs=[*docs, annotated(VOCAB, "not annotated", None)]).to_disk(path)
    return path


def test_the_curve_of_a_learner_that_memorises(shact, tmp_path, monkeypatch):
    def memorise(options):
        docs, nlp = options.train, spacy.blank("en")
        patterns = [{"label": s.label_, "pattern": s.text} for d in docs for s in d.spans["sc"]]
        nlp.add_pipe("span_ruler", config={"spans_key": "sc"}).add_patterns(patterns)
        return nlp

    monkeypatch.setattr(cross_validate, "_train", memorise)
    monkeypatch.setattr(cross_validate, "own_key", lambda *arguments: "sc")
    monkeypatch.setattr(cross_validate.CrossValidation, "_estimate_seconds", lambda self: 600)
    data = save_corpus(tmp_path / "all.spacy", 150)
    outputs = "-o", tmp_path / "curve.svg", "--json", tmp_path / "curve.json"
    said = shact("train-curve", data, *outputs)
    assert said.index("9 models takes about 10 minutes") < said.index("1/9: fold 1, 25 Docs")
    assert "Left out: 1 Docs" in said and "is likely to pay" in said
    curve = srsly.read_json(tmp_path / "curve.json")["curve"]
    assert [(p["docs"], p["spans"], p["gold"]) for p in curve] == [
        (n, 2 * n, 300) for n in (25, 50, 100)
    ]
    assert [point["by_label"]["LOC"]["f"] for point in curve] == [1, 1, 1]
    # A name is known if one of its two other sentences was trained on.
    expected = [1 - (1 - n / 149) ** 2 for n in (25, 50, 100)]
    assert [p["by_label"]["PER"]["r"] for p in curve] == pytest.approx(expected, abs=0.1)
    drawn = set(ElementTree.parse(tmp_path / "curve.svg").getroot().itertext())
    assert {f"{100 * point['f']:.1f}" for point in curve} <= drawn

    assert "1/9" not in shact("train-curve", data, *outputs, "--dry-run")
    assert "also an input" in shact("train-curve", data, "--json", data, status=1)


def test_a_curve_of_real_models_writes_no_text_to_disk(encoder, tmp_path, monkeypatch, capsys):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    test, on_disk = cross_validate.spacy.load, []

    def look_and_load(model):
        on_disk.extend(path.read_bytes() for path in tmp_path.rglob("*") if path.is_file())
        assert not list(tmp_path.rglob("*.spacy"))
        return test(model)

    monkeypatch.setattr(cross_validate.spacy, "load", look_and_load)
    rows = [{"text": f"Quixley left on day {i} .", "label": [[0, 7, "PER"]]} for i in range(12)]
    settings = {"training.max_steps": 2, "training.before_update.checkpoint_seconds": 0}
    curve = train_curve(rows, folds=2, sizes=2, encoder=encoder, overrides=settings)
    assert "4/4: fold 2, 6 Docs" in capsys.readouterr().out
    assert [point["gold"] for point in curve.scores["curve"]] == [12, 12]
    assert "95% interval" in str(curve) and curve.to_svg().startswith("<svg")
    assert on_disk and not any(b"Quixley" in contents for contents in on_disk)
