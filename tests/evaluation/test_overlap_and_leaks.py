import pytest
import spacy

from spacy_shact import ShactError, evaluate

from ..examples import annotated, script


def rules(**labels):
    nlp = spacy.blank("en")
    patterns = [{"label": x, "pattern": text} for x, texts in labels.items() for text in texts]
    nlp.add_pipe("span_ruler", config={"spans_key": "shact"}).add_patterns(patterns)
    return nlp


def test_the_four_schemes_of_semeval():
    """One case of each kind: right, wrong label, wrong ends, both wrong, missed and spurious."""
    nlp = rules(PER=["Ada", "Leeds", "Bo", "York", "rain"])
    gold = "[Ada]PER in [Leeds]LOC met [Bo Marsh]PER in [New York]LOC with [Cy]PER and rain"
    overlap = evaluate(nlp, [annotated(nlp.vocab, gold)]).scores["overlap"]
    assert {name: [*row.values()][3:] for name, row in overlap.items()} == {
        "strict": [1, 3, 0, 1, 1],
        "exact": [2, 2, 0, 1, 1],
        "partial": [2, 0, 2, 1, 1],
        "type": [2, 2, 0, 1, 1],
    }
    assert [overlap[name]["f"] for name in overlap] == pytest.approx([0.2, 0.4, 0.6, 0.4])


def test_nested_spans_each_find_their_own():
    nlp = rules(LOC=["Leeds"], ORG=["of Leeds"])
    scores = evaluate(nlp, [annotated(nlp.vocab, "[Bank of [Leeds]LOC ]ORG")]).scores
    assert [scores["overlap"][name]["correct"] for name in ("strict", "type")] == [1, 2]


def test_the_report_says_what_redaction_would_leave():
    nlp = rules(PER=["Ada Marsh", "rain"], ORG=["Holloway"])
    gold = "[Ada Marsh]PER and [Marsh]PER sued [Holloway <Mills>]ORG and [Cy]PER in rain"
    report = evaluate(nlp, [annotated(nlp.vocab, gold)])
    own = report.scores["redaction"]
    assert (own["mentions_masked"], own["results_alone"]["mentions_masked"]) == (0.5, 0.25)
    assert (own["entities"], own["entities_left"], own["words_in_vain"]) == (3, 2, 1)
    assert [leak["text"] for leak in own["leaks"]] == ["Holloway <Mills>", "Cy"]
    assert "2 of the 4 gold mentions" in repr(report)
    assert "Holloway &lt;Mills&gt;" in report.to_html().partition('id="leaks"')[2]
    only = evaluate(nlp, [annotated(nlp.vocab, gold)], redact_labels="ORG").scores["redaction"]
    assert (only["mentions"], only["words_masked"]) == (1, 1)
    with pytest.raises(ShactError, match="'PERSON'"):
        evaluate(nlp, [annotated(nlp.vocab, gold)], redact_labels="PERSON")


def test_the_threshold_for_a_recall(nlp, monkeypatch):
    pipe = nlp.get_pipe("shact_spans")
    pipe.calibrate(None)
    script(monkeypatch, pipe, "PER", {"Ada": 0.8, "Bo": 0.12, "Cy": 0.025})
    gold = [annotated(nlp.vocab, "[Ada]PER met [Bo]PER and [Cy]PER and [Di]PER")]
    reports = [evaluate(nlp, gold, recall=recall) for recall in (0.5, 0.75, 0.99)]
    found = [report.scores["redaction"]["for_recall"] for report in reports]
    assert [(x["threshold"], x["is_reached"]) for x in found] == [
        (0.1, True),
        (0.02, True),
        (0.01, False),
    ]
    assert "threshold 0.1 masks 50.0%" in repr(reports[0]) and "No threshold" in repr(reports[2])
