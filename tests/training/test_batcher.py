import random

import spacy
from spacy.training import Example

from spacy_shact.spans.gold import gold_of
from spacy_shact.text.words import Words
from spacy_shact.training.batcher import build_batcher_v1

from ..examples import annotated


def gold_in_words(example):
    gold = gold_of(example.reference, "shact", "spans").in_words(Words.of(example.predicted))
    return (
        gold.mentions,
        example.get_aligned("TAG", as_string=True),
        list(map(len, example.x.sents)),
    )


def test_a_text_in_another_case_keeps_all_its_gold():
    nlp = spacy.blank("en")
    nlp.add_pipe("sentencizer")
    reference = annotated(nlp.vocab, "[Ada Weiß]PER can't . [Leeds]LOC")
    reference[0].tag_ = "NNP"
    example = Example(nlp(reference.text), reference)
    random.seed(0)
    (batch,) = build_batcher_v1(size=1000, recase=0.5)([example] * 20)
    assert {varied.text.strip() for varied in batch} == {
        "Ada Weiß can't . Leeds",
        "ADA Weiß CAN'T . LEEDS",
        "ada weiß can't . leeds",
    }
    assert len(gold_in_words(example)[0]) == 2
    assert all(gold_in_words(varied) == gold_in_words(example) for varied in batch)
