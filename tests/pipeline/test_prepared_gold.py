from unittest.mock import patch

from spacy.tokens import Span

from spacy_shact.pipeline import component, prepared_gold
from spacy_shact.text.sentencizer import mark_sentences

from ..examples import NESTED, examples_of


def test_gold_is_prepared_once_unless_a_doc_changes(nlp):
    examples = examples_of(nlp, NESTED)
    with (
        patch.object(component, "gold_of", wraps=component.gold_of) as gold_of,
        patch.object(prepared_gold, "read_words", wraps=prepared_gold.read_words) as read_words,
    ):

        def update():
            loss = nlp.update(examples, sgd=False)["shact_spans"]
            return loss, gold_of.call_count - len(NESTED), read_words.call_count - len(NESTED)

        (first, *_), (_, *n_again) = update(), update()
        assert n_again == [0, 0]
        rain = examples[-1].reference
        rain.spans["shact"].append(Span(rain, 1, 2, "PER"))
        loss, *n_again = update()
        assert n_again == [1, 1] and loss > first
        doc = examples[0].predicted
        mark_sentences(doc, doc.to_array("IDX") == 0)
        assert update()[1:] == (1, 2)
