import pytest
import spacy
from spacy.tokens import Span
from spacy.training import Example

from spacy_shact import ShactError

from ..examples import NESTED, annotated, blank, examples_of


def test_gold_under_another_key_stops_and_names_the_keys(encoder):
    nlp = blank(encoder)
    examples = examples_of(nlp, NESTED, key="sc")
    examples[1].reference.ents = list(examples[1].reference.spans["sc"])
    with pytest.raises(ValueError, match=r"'shact'.*\['sc'\].*spans_key"):
        nlp.initialize(lambda: examples)


def test_no_labels_stops(encoder):
    with pytest.raises(ValueError, match="no labels.*add_label"):
        blank(encoder).initialize()


def test_label_data_initializes_another_component(nlp, encoder):
    other = blank(encoder)
    labels = nlp.get_pipe("shact_spans").label_data
    other.config["initialize"]["components"]["shact_spans"] = {"labels": labels}
    other.initialize()
    assert other.get_pipe("shact_spans").labels == ("LOC", "ORG", "PER")


def test_an_encoder_that_does_not_load_stops(tmp_path):
    nlp = blank(str(tmp_path / "nothing"))
    with pytest.raises(ValueError, match=r"(?s)nothing' did not load.*model\.encoder\.name"):
        nlp.initialize(lambda: examples_of(nlp, NESTED))


def test_running_before_training_stops(encoder):
    with pytest.raises(ValueError, match="nlp.initialize"):
        blank(encoder)("Ada")


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"threshold": 1.5}, "'threshold' is 1.5.*from 0 to 1"),
        ({"threshold": {"PER": -1}}, "'threshold.PER' is -1"),
        ({"temperature": 0}, "'temperature' is 0.*from 0.1 to 10"),
        ({"gold_source": "sc"}, "'gold_source' is 'sc'.*'ents'"),
        ({"precision": "int4"}, "'precision' is 'int4'"),
        ({"model": {"context": -1}}, "'model.context' is -1"),
        ({"model": {"encoder": {"nam": "x"}}}, "no setting 'nam'"),
        ({"model": {"encoder": {"max_pieces": 3}}}, "max_pieces' is 3"),
        ({"model": {"classifier": {"prune_below": 2.0}}}, "prune_below' is 2"),
        ({"model": {"tree": {"@misc": "spacy-shact.LinkageTree.v1"}}}, "Projection.v1"),
        ({"model": {"@architectures": "spacy-shact.Hitrans.v1", "width": 9}}, "multiple of"),
        ({"model": {"encoder": {"masking": 5}}}, "masking' is 5. Set it to a number from 0 to"),
        ({"model": {"schedule": {"@misc": "spacy-shact.Schedule.v1", "smoothing": 1}}}, "0 to 0.4"),
    ],
)
def test_a_setting_out_of_range_stops_at_construction(config, message):
    with pytest.raises(ValueError, match=message):
        spacy.blank("en").add_pipe("shact_spans", config=config)


def test_one_report_counts_all_that_cannot_be_learned(encoder, caplog):
    nlp = blank(encoder, {"encoder": {"max_pieces": 32}})
    split = annotated(nlp.vocab, "[Oslo]LOC / Bergen", spaces=False)
    off_boundary = [Example(spacy.tokens.Doc(nlp.vocab, ["Oslo/Bergen"]), split)] * 3
    crossing, long = examples_of(nlp, ["[New York]LOC Times", f"[{'word ' * 40}]LOC"])
    crossing.reference.spans["shact"].append(Span(crossing.reference, 1, 3, "ORG"))
    nlp.initialize(lambda: [*off_boundary, crossing, long])
    (report,) = [record.getMessage() for record in caplog.records if record.name == "spacy"]
    assert "3 start or end inside a token, such as 'Oslo' (LOC) in 'Oslo/Bergen'. Add a" in report
    assert "2 cross another gold span, such as 'New York' (LOC) and 'York Times'" in report
    assert "1 do not fit one window" in report
    assert "1 have a label with fewer than 5 examples, such as 'York Times' (ORG)" in report


def test_clean_gold_gives_no_warning(encoder, caplog):
    nlp = blank(encoder)
    nlp.initialize(lambda: examples_of(nlp, NESTED * 5))
    assert not [record for record in caplog.records if record.name == "spacy"]


def test_an_encoder_that_cannot_read_the_text_is_reported(encoder, caplog):
    nlp = blank(encoder)
    nlp.initialize(lambda: examples_of(nlp, ["[Ada]PER left ."] * 5))
    assert "cannot read" not in caplog.text
    nlp.initialize(lambda: examples_of(nlp, ["[Ꮳ Ꮃ]PER Ꭹ ."] * 5))
    assert "75% of the wordpieces are unknown" in caplog.text and "--encoder" in caplog.text


def test_a_models_own_output_is_not_trained_on(nlp, encoder):
    examples = [Example(nlp.make_doc(text), nlp(text)) for text in ["Ada left Leeds ."]]
    starts = nlp.update, nlp.get_pipe("shact_spans").adapt
    for start in (*starts, lambda examples: blank(encoder).initialize(lambda: examples)):
        with pytest.raises(ShactError, match="1 of its 1 examples: they are a model's output"):
            start(examples)
