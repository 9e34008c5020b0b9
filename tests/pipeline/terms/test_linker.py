import pytest

from spacy_shact.pipeline.terms.id_spelling import IdSpelling

from .lexicons import in_words, learned

GOLD = [
    "[Gout]DIS=D1 and [colds]DIS=D2 in [Paris]LOC=Q90 , said [Ada]PER .",
    "[AS]DIS=D3 is [Angelman syndrome]DIS=D3 , and [gout]MOD=D1 pain is not [Paris]PER=Q7 .",
]
TERMS = [
    "cold/Disease/D99",
    "gout/Disease/D1",
    "aortic stenosis/Disease/D4",
    "diabetes mellitus, type 1/Disease/D5",
    "hypertension/Disease/D6",
    "hemolytic anemia/Disease/D7",
    "Ada/Disease/D8",
]


def ids(lexicon, text):
    plain, gold = in_words(text)
    found = lexicon.link(plain, gold.mentions)
    return [found.get(mention) for mention in gold.mentions]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[GOUT]DIS or a [cold]DIS", ["D1", "D2"]),  # the gold overrules the list
        ("[Aortic\nstenosis]DIS", ["D4"]),
        ("[type I diabetes mellitus]DIS", ["D5"]),
        ("[haemolytic anaemias]DIS", ["D7"]),
        ("[severe hemolytic anemia]DIS", ["D7"]),
        ("[type 2 diabetes mellitus]DIS", [None]),
        ("[hypotension]DIS , [Marfan syndrome]DIS , [-]DIS", [None] * 3),
        ("[AS]DIS", ["D3"]),
        ("[AS]DIS means [aortic stenosis]DIS ([AS]DIS).", ["D4"] * 3),
        ("In aortic stenosis (AS), [severe AS]DIS", ["D4"]),
        ("[ankylosing spondylitis]DIS ([AS]DIS)", [None] * 2),
        ("[Paris]PER left [Paris]LOC", ["Q7", "Q90"]),
        ("[hypertension]LOC , [colds]MOD", [None, "D2"]),
    ],
)
def test_ids(text, expected):
    assert ids(learned(GOLD, TERMS), text) == expected


def test_a_list_gives_ids_to_gold_that_has_none():
    lexicon = learned(["[gout]DIS in [Leeds]LOC"], TERMS)
    assert ids(lexicon, "[hypertension]DIS , [hypertension]LOC") == ["D6", None]


def test_a_second_corpus_corrects_ids_and_forgets_none():
    lexicon = learned(["[gout]DIS=D0 , [flu]DIS=D9 , [cold]DIS"], lexicon=learned(GOLD * 3))
    assert ids(lexicon, "[gout]DIS , [flu]DIS , [cold]DIS") == ["D0", "D9", "D2"]


@pytest.mark.parametrize(
    ("gold", "listed", "expected"),
    [
        ([], "C1|613097", "C1|613097"),
        (["D1", "OMIM:613097"], "C1|613097", "OMIM:613097"),
        (["D1", "D2", "OMIM:5"], "613097|D7", "D7"),
        (["D1", "OMIM:5"], "145250", "OMIM:145250"),
        (["D1"], "MESH:D7", "D7"),
        (["MESH:D1"], "D7", "MESH:D7"),
        (["OMIM:5"], "DOID:5", "DOID:5"),
        (["D1|D2"], "D1|D2", "D1|D2"),
        (["Q1"], "http://example.org/Q7", "http://example.org/Q7"),
    ],
)
def test_a_listed_id_is_written_as_in_the_gold(gold, listed, expected):
    assert IdSpelling(dict.fromkeys(gold, 1))(listed) == expected
