import gc
import subprocess
import sys
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import pytest
import spacy
from spacy import displacy

from spacy_shact import trees

from ..examples import NESTED, annotated, examples_of, found, scored

SENTENCE = "the mayor of Leeds met her father 's cook ."


@pytest.mark.parametrize("texts", [[""], [" \n"], ["Hi"], ["", " \n", "Hi", SENTENCE]])
def test_empty_and_tiny_docs_get_both_groups(any_nlp, texts):
    for doc in [*any_nlp.pipe(texts), *map(any_nlp, texts)]:
        assert len(doc.spans["shact"].attrs["scores"]) == len(doc.spans["shact"])
        assert doc.text.strip() or len(doc.spans["shact_candidates"]) == 0


def test_candidates_are_2n_minus_1_per_sentence(nlp):
    nlp.add_pipe("sentencizer", first=True)
    doc = nlp("Ada left Leeds.\n\nHi")
    assert len(doc.spans["shact_candidates"]) == 7 + 1
    assert {span.label_ for span in doc.spans["shact_candidates"]} == {""}


def test_the_last_word_of_2000_without_a_full_stop_is_found(any_nlp):
    any_nlp.get_pipe("shact_spans").threshold = 0.05  # it never saw such a text
    doc = any_nlp("it rained and then " * 499 + "and Ada left Leeds")
    assert (1999, 2000, "LOC") in scored(doc)


def test_a_long_unmarked_doc_equals_its_sentences(any_nlp):
    sentences = [annotated(any_nlp.vocab, text).text for text in NESTED[1:5] * 40]
    expected = [(s.text, s.label_) for doc in any_nlp.pipe(sentences) for s in doc.spans["shact"]]
    whole = any_nlp("".join(sentences))
    assert [(span.text, span.label_) for span in whole.spans["shact"]] == expected


@pytest.mark.parametrize(
    "junk", ["x" * 5000 + " ", "1," * 2500 + "1 ", "\n" * 500, "\u200b "], ids=len
)
def test_junk_before_a_sentence(any_nlp, junk):
    any_nlp.get_pipe("shact_spans").threshold = 0.05
    assert {("Ada", "PER"), ("Leeds", "LOC")} <= found(any_nlp(junk + "Ada left Leeds."))


def test_whitespace_changes_nothing(any_nlp):
    spaced, plain = any_nlp("  Ada \n Byron left  Leeds . "), any_nlp("Ada Byron left Leeds .")
    assert found(spaced) == {("Ada \n Byron", "PER"), ("Leeds", "LOC")}
    assert spaced.spans["shact"].attrs["scores"] == plain.spans["shact"].attrs["scores"]


def test_thresholds_can_be_set_at_load(any_folder):
    def run(threshold):
        overrides = {"components.shact_spans.threshold": threshold}
        return scored(spacy.load(any_folder, config=overrides)(SENTENCE))

    scores = run(0.8)
    assert len(scores) == 4 and all(0.8 <= score <= 1 for score in scores.values())
    assert {label for _, _, label in run({"PER": 1.0})} == {"LOC"}
    middle = sorted(scores.values())[2]
    assert run(middle) == {span: score for span, score in scores.items() if score >= middle}
    with pytest.raises(ValueError, match=r"\['PERS'\].*'PER'"):
        run({"PERS": 0.9})


def test_entities_that_are_there_stay(any_nlp):
    ruler = any_nlp.add_pipe("entity_ruler", first=True)
    ruler.add_patterns([{"label": "GPE", "pattern": "New York", "id": "nyc"}])
    doc = any_nlp("Ada read the New York Times .")
    assert [(e.text, e.label_, e.id_) for e in doc.ents] == [
        ("Ada", "PER", ""),
        ("New York", "GPE", "nyc"),
    ]
    assert ("New York Times", "ORG") in found(doc)


def test_ents_and_candidates_can_be_left_out(saved):
    overrides = {"components": {"shact_spans": {"set_ents": False, "set_candidates": False}}}
    doc = spacy.load(saved(), config=overrides)(SENTENCE)
    assert list(doc.spans) == ["shact"] and not doc.has_annotation("ENT_IOB")
    with pytest.raises(ValueError, match="set_candidates"):
        trees(doc)


def test_predict_leaves_docs_alone(nlp):
    doc = nlp.make_doc(SENTENCE)
    assert len(nlp.get_pipe("shact_spans").predict([doc])[0].spans) == 19
    assert not doc.spans


def test_displacy_draws_the_group(nlp):
    html = displacy.render(nlp(SENTENCE), style="span", options={"spans_key": "shact"})
    assert html.count("PER") == 3


def test_four_threads_share_one_pipeline(any_nlp):
    texts = [annotated(any_nlp.vocab, text).text for text in NESTED * 10]
    expected = [scored(any_nlp(text)) for text in texts]
    with ThreadPoolExecutor(4) as pool:
        assert list(map(scored, pool.map(any_nlp, texts))) == expected


TWO_PROCESSES = """
import multiprocessing, sys
import spacy, torch
if __name__ == "__main__":
    torch.set_num_threads(2)
    torch.ones(500, 500) @ torch.ones(500, 500)  # starts the thread pool that a fork loses
    multiprocessing.set_start_method(sys.argv[1])
    texts = ["Ada left Leeds . " * n for n in (1, 0, 60, 2)]
    for precision, folder in zip(sys.argv[2::2], sys.argv[3::2]):
        nlp = spacy.load(folder, config={"components.shact_spans.precision": precision})
        one, two = (list(nlp.pipe(texts, n_process=n, batch_size=1)) for n in (1, 2))
        for a, b in zip(one, two, strict=True):
            a, b = (torch.tensor([(s.start, s.end, x) for s, x in zip(g, g.attrs["scores"])])
                    for g in (a.spans["shact"], b.spans["shact"]))
            torch.testing.assert_close(a, b, rtol=0, atol=1e-4)
        print(len(two[0].spans["shact"]))
"""


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_two_processes_equal_one(saved, method, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(TWO_PROCESSES)
    # Each spawned process imports torch anew, so one of the two pipelines has to do.
    cases = ["fp32", saved("hitrans"), "int8", saved("shact")][2 * (method == "spawn") :]
    output = subprocess.check_output([sys.executable, script, method, *cases], timeout=400)
    assert output.split() == [b"2"] * (len(cases) // 2)


def test_a_stream_leaves_nothing_behind_and_docs_hold_no_tensors(any_nlp):
    def held_after(n_texts):
        for doc in any_nlp.pipe(["Ada left Leeds ."] * n_texts, batch_size=100):
            assert not doc.user_data and not doc.tensor.size
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    tracemalloc.start()
    try:
        first = held_after(100)
        assert held_after(1000) - first < 50_000
    finally:
        tracemalloc.stop()


def test_scoring_does_not_change_the_pipe(nlp):
    pipe = nlp.get_pipe("shact_spans")
    before = repr(vars(pipe)), repr(pipe.cfg)
    assert nlp.evaluate(examples_of(nlp, ["[Ada]PER left Leeds ."]))["shact_p"] == 0.5
    assert (repr(vars(pipe)), repr(pipe.cfg)) == before
