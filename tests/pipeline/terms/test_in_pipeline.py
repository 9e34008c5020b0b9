import pickle

import pytest
import spacy
from spacy.kb import InMemoryLookupKB
from spacy.training import Example

import spacy_shact
from spacy_shact import ShactError, mentions
from spacy_shact.training.calibrate import calibrate_pipe

from ...examples import scored, script
from .lexicons import in_words, marked, term_list

TEXT = "Ada left Leeds ."
GOLD = ["[Ada]PER=Q1 left [Leeds]LOC .", "[Ada]PER=Q1 saw [Rome]LOC and then it rained ."]


def examples(nlp, texts):
    return [Example(nlp.make_doc(doc.text), doc) for doc in (marked(text, nlp) for text in texts)]


def ids(doc):
    return {mention.text: mention.kb_id for mention in mentions(doc)}


@pytest.fixture
def linking(nlp):
    terms = term_list("Leeds/town/Q2", "Rome/town/Q3")
    nlp.get_pipe("shact_spans").adapt(examples(nlp, GOLD), terms)
    return nlp


def test_ids_and_scores_survive_saving(linking, saved, tmp_path):
    doc = linking(TEXT)
    assert ids(doc) == {"Ada": "Q1", "Leeds": "Q2"}
    assert [entity.kb_id_ for entity in doc.ents] == ["Q1", "Q2"]
    plain = spacy.load(saved())
    assert scored(doc)[2, 3, "LOC"] > scored(plain(TEXT))[2, 3, "LOC"]
    assert not (saved() / "shact_spans" / "lexicon").exists()

    linking.to_disk(tmp_path)
    without = plain.to_bytes()
    copies = [spacy.load(tmp_path), plain.from_bytes(linking.to_bytes())]
    for copy in [*copies, pickle.loads(pickle.dumps(linking))]:
        assert (ids(copy(TEXT)), scored(copy(TEXT))) == (ids(doc), scored(doc))
    assert ids(linking.from_bytes(without)(TEXT)) == {"Ada": None, "Leeds": None}
    (tmp_path / "shact_spans" / "lexicon").unlink()
    with pytest.raises(ShactError, match="damaged"):
        spacy.load(tmp_path)


def test_an_id_has_a_score_and_a_setting_moves_its_threshold(linking, tmp_path):
    ada, leeds = (mention.kb_score for mention in mentions(linking(TEXT)))
    assert 0.5 < leeds < ada < 1
    linking.to_disk(tmp_path)
    config = {"components": {"shact_spans": {"link_threshold": (ada + leeds) / 2}}}
    found = mentions(spacy.load(tmp_path, config=config)(TEXT))
    assert [(m.kb_id, m.kb_score) for m in found] == [("Q1", pytest.approx(ada)), (None, None)]


def test_a_loop_of_ones_own_learns_ids_too(linking):
    linking.update(examples(linking, ["[Ada Byron]PER=Q4 left [Leeds]LOC ."]))
    assert ids(linking("Ada Byron left Leeds ."))["Ada Byron"] == "Q4"
    assert ids(linking(TEXT)) == {"Ada": "Q1", "Leeds": "Q2"}


def test_a_rulers_id_overrules_ours(linking):
    ruler = linking.add_pipe("span_ruler", first=True, config={"spans_key": "shact"})
    ruler.add_patterns([{"label": "LOC", "pattern": "Leeds", "id": "R7"}])
    doc = linking(TEXT)
    assert ids(doc) == {"Ada": "Q1", "Leeds": "R7"}
    assert [entity.kb_id_ for entity in doc.ents] == ["Q1", "R7"]


def test_the_dev_set_turns_off_a_list_that_does_harm(nlp, monkeypatch):
    pipe, text = nlp.get_pipe("shact_spans"), "it rained then (RT) . RT . RT . RT ."
    script(monkeypatch, pipe, "LOC", {"rained then": 0.1, "Leeds": 0.9})
    before = scored(nlp(text))
    towns = [f"big town {n}" for n in range(60)]
    gold = [f"[{town}]LOC ([BT{n}]LOC)" + " and so on" * 20 for n, town in enumerate(towns)]
    gold += [f"[hamlet {n}]LOC" + " and so on" * 9 for n in range(30)]
    pipe.adapt(examples(nlp, gold), term_list(*(f"{t}/LOC" for t in [*towns, "rained then"])))
    assert scored(nlp(text)).keys() > before.keys()
    good = ["Ada left [Leeds]LOC ."]
    calibrate_pipe(nlp, pipe, examples(nlp, good))
    assert pipe.lexicon.evidence.strength == 1
    calibrate_pipe(nlp, pipe, examples(nlp, [*good, text] * 3))
    assert pipe.lexicon.evidence.strength == 0


def test_spacys_linker_after_us(linking):
    def make_kb(vocab):
        kb = InMemoryLookupKB(vocab, entity_vector_length=1)
        kb.add_entity("K1", freq=1, entity_vector=[0])
        kb.add_alias("Leeds", entities=["K1"], probabilities=[1.0])
        return kb

    linking.add_pipe("sentencizer", first=True)
    config = {"incl_context": False, "entity_vector_length": 1}
    linking.add_pipe("entity_linker", config=config).set_kb(make_kb)
    assert ids(linking(TEXT)) == {"Ada": "Q1", "Leeds": "K1"}


def test_a_list_goes_through_training_and_fine_tuning(encoder, tmp_path):
    def trained(**options):
        overrides = {"training.max_steps": 2}
        gold, dev = [marked(text) for text in GOLD], [marked("[Rome]LOC fell .")]
        nlp = spacy_shact.train(gold, dev, overrides=overrides, verbose=False, **options)
        plain, found = in_words("[Ada]PER left [Leeds]LOC .")
        links = nlp.get_pipe("shact_spans").lexicon.link(plain, found.mentions)
        return nlp, [kb_id for kb_id, _ in links.values()]

    (path := tmp_path / "terms.csv").write_text("term,label,id\nLeeds,town,Q2\n")
    nlp, found = trained(encoder=encoder, terms=path)
    assert found == ["Q1", "Q2"]
    path.unlink()
    assert trained(from_model=nlp)[1] == ["Q1", "Q2"]
    path.write_text("Leeds,town,Q5\n")
    assert trained(from_model=nlp, terms=path)[1] == ["Q1", "Q5"]
