from itertools import product

import pytest

from spacy_shact.pipeline.terms.lexicon import PART_OF, Lexicon
from spacy_shact.spans.gold import gold_of

from .lexicons import ids, learned, links, marked

GOLD = [
    "[Gout]DIS=D1 and [colds]DIS=D2 in [Paris]LOC=Q90 , said [Ada]PER .",
    "[AS]DIS=D3 is [Angelman syndrome]DIS=D3 , and [gout]MOD=D1 pain is not [Paris]PER=Q7 .",
    "[factor VIII deficiency]DIS=D10 , [glycogenosis type VI]DIS=D11 , [A123G]VAR=V1",
]
TERMS = [
    "cold/Disease/D99",
    "gout/Disease/D1",
    "aortic stenosis/Disease/D4",
    "diabetes mellitus, type 1/Disease/D5",
    "hypertension/Disease/D6",
    "hemolytic anemia/Disease/D7",
    "Ada/Disease/D8",
    "hypercalcemia/Disease/D12",
    "alcoholic liver cirrhosis/Disease/D13",
    "small cell carcinoma/Disease/D14",
    "cleft lip with cleft palate/Disease/D15",
    "rash/Disease/D16",
    "nonspherocytic anemia/Disease/D17",
]
WORDS = ["".join(letters) for letters in product("bdfgkl", "aeiou", ["mp", "nt", "rk"])]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[GOUT]DIS or a [cold]DIS", ["D1", "D2"]),  # the gold overrules the list
        ("[Aortic\nstenosis]DIS , [rashes]DIS", ["D4", "D16"]),
        ("[type I diabetes mellitus]DIS", ["D5"]),
        ("[haemolytic anaemias]DIS , [non-spherocytic anemia]DIS", ["D7", "D17"]),
        ("[deficiency of factor 8]DIS", ["D10"]),
        ("[mild factor VIII deficiency]DIS , a [factor VIII deficiency]DIS", ["D10", "D10"]),
        ("[AS]DIS", ["D3"]),
        ("[AS]DIS means [aortic stenosis]DIS ([AS]DIS).", ["D4"] * 3),
        ("[AS]DIS ([aortic stenosis]DIS) is mild, and [AS]DIS", ["D4"] * 3),
        ("In aortic stenosis (AS), [AS]DIS", ["D4"]),
        ("[ankylosing spondylitis]DIS ([AS]DIS)", [None] * 2),
        ("[Paris]PER left [Paris]LOC", ["Q7", "Q90"]),
        ("[hypertension]LOC , [colds]MOD", [None, "D2"]),
    ],
)
def test_ids(text, expected):
    assert ids(learned(GOLD, TERMS), text) == expected


@pytest.mark.parametrize(
    ("term", "plural"),
    [
        ("Infektion", "Infektionen"),
        ("Schlaganfall", "Schlaganfälle"),
        ("chronische Krankheit", "chronischen Krankheiten"),
        ("tumor maligno", "tumores malignos"),
    ],
)
def test_plurals_of_other_languages(term, plural):
    assert ids(learned(GOLD, [*TERMS, f"{term}/Disease/D50"]), f"[{plural}]DIS") == ["D50"]


@pytest.mark.parametrize(
    "text",
    [
        "[type 2 diabetes mellitus]DIS , [factor IX deficiency]DIS , [glycogenosis type VII]DIS",
        "[hypotension]DIS , [hyperglycemia]DIS , [hypernatremia]DIS",
        "[non-alcoholic liver cirrhosis]DIS , [nonalcoholic liver cirrhosis]DIS",
        "[non-small cell carcinoma]DIS , [cleft lip without cleft palate]DIS",
        "[Marfan syndrome]DIS , [-]DIS , [G123A]VAR",
    ],
)
def test_a_name_that_only_looks_like_another_has_no_id_at_any_threshold(text):
    assert set(links(learned(GOLD, TERMS), text, threshold=0)) == {(None, None)}


def test_a_guess_scores_less_than_a_known_name():
    text = "[gout]DIS , [hypertension]DIS , [very severe acute aortic stenosis]DIS"
    found = links(learned(GOLD, TERMS), text, threshold=0)
    assert [kb_id for kb_id, _ in found] == ["D1", "D6", "D4"]
    assert 1 > found[0][1] > found[1][1] > 0.5 > found[2][1] > 0


@pytest.mark.parametrize(("narrower_id", "expected"), [("D{}", "D89"), ("E{}", None)])
def test_the_gold_shows_whether_near_names_share_an_id(narrower_id, expected):
    gold = [f"[{word}]DIS=D{n}" for n, word in enumerate(WORDS)]
    gold += [f"[mild {word}]DIS={narrower_id.format(n)}" for n, word in enumerate(WORDS[:60])]
    # Every name stands in several Docs, so only leaving out the name itself can show this.
    lexicon = learned([text + end for text in gold for end in ("", " again")])
    assert ids(lexicon, f"[old {WORDS[89]}]DIS") == [expected]


def test_a_list_that_the_gold_contradicts_gives_no_ids():
    terms = [f"{word}/DIS/D{n}" for n, word in enumerate(WORDS)]
    for shift, expected in [(0, "D89"), (1000, None)]:
        gold = [f"[{word}]DIS=D{n + shift}" for n, word in enumerate(WORDS[:60])]
        assert ids(learned(gold, terms), f"[{WORDS[89]}]DIS") == [expected]
    # A mention with no id does not contradict it.
    gold = [f"[flu]DIS=D999 or [{word}]DIS" for word in WORDS[:60]]
    assert ids(learned(gold, terms), f"[{WORDS[0]}]DIS , [{WORDS[89]}]DIS") == ["D0", "D89"]


def test_a_name_with_several_meanings_needs_a_majority():
    gold = [f"[she]PER=Q{n} left" + " ." * n for n in range(3)]
    gold += [f"[Ada]PER=Q1 saw [him]PER on day {n}" for n in range(3)] + ["[him]PER=Q1"]
    gold += ["[Ada]PER=Q2 left", "[Brca1]GENE=G1 is not [BRCA1]GENE=G2"]
    text = "[she]PER , [him]PER , [Ada]PER , [Brca1]GENE , [BRCA1]GENE"
    assert ids(learned(gold), text) == [None, None, "Q1", "G1", "G2"]


def test_the_parts_of_a_doc_count_as_one():
    def score(texts):
        lexicon, parts = Lexicon(), list(map(marked, texts))
        for part in parts:
            part.user_data[PART_OF] = 7
        lexicon.learn(parts, [gold_of(doc, "shact", "spans") for doc in parts], True)
        return links(lexicon, "[gout]DIS")

    texts = [f"[gout]DIS=D1 on day {n}" for n in range(5)]
    assert score(texts) == score([" ".join(texts)]) != links(learned(texts), "[gout]DIS")


def test_a_list_shows_which_words_are_synonyms_and_which_are_not():
    terms = [
        f"{x} {word}/DIS/D{n}" for n, word in enumerate(WORDS[:9]) for x in ("renal", "kidney")
    ]
    for n, word in enumerate(WORDS[:9]):
        terms += [f"left {word}/DIS/L{n}", f"right {word}/DIS/{'LR'[n % 3 == 0]}{n}"]
        terms += [f"{x} {word}y/DIS/B{n}" for x in ("benign", "malignant", "")]
    terms += ["kidney cyst/DIS/C1", "left hernia/DIS/C2", "malignant fever/DIS/C3"]
    text = "[renal cyst]DIS , [right hernia]DIS , [benign fever]DIS"
    assert ids(learned(["[flu]DIS"], terms), text) == ["C1", None, None]


def test_a_list_gives_ids_to_gold_that_has_none():
    lexicon = learned(["[gout]DIS in [Leeds]LOC"], TERMS)
    assert ids(lexicon, "[hypertension]DIS , [hypertension]LOC") == ["D6", None]


def test_a_list_without_labels_gives_ids_to_the_labels_that_it_is_about():
    terms = [f"{word}//D{n}" for n, word in enumerate([*WORDS, "Marsh fever", "Wolfram"])]
    people = [f"[Mr {word.title()}y]PER had {word} for ever so long ." for word in WORDS[:20]]
    text = "[Wolfram]PER , [Lena Marsh]PER , [Marsh]PER , [Marsh fever]DIS"
    assert ids(learned(people, terms), text) == [None] * 4
    diseases = [f"It was [{word}]DIS ." for word in WORDS[20:30]]
    assert ids(learned(people + diseases, terms), text) == [None, None, None, "D90"]


def test_a_list_without_labels_that_the_gold_never_meets_gives_only_exact_ids():
    lexicon = learned(["[Ada]PER had [gout]DIS"], ["Marsh fever//D1", "CHILD//D2"])
    text = "[Lena Marsh]PER , [Fever Marsh]PER , [child]PER , [marsh fever]DIS"
    assert ids(lexicon, text) == [None, None, None, "D1"]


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
        (["OMIM:5", "DOID:6"], "6", "DOID:6"),
        (["D1"], "MESH:D7", "D7"),
        (["MESH:D1"], "D7", "MESH:D7"),
        (["OMIM:5"], "DOID:5", "DOID:5"),
        (["D1|D2"], "D1|D2", "D1|D2"),
        (["Q1"], "wd:P7", "wd:P7"),
    ],
)
def test_a_listed_id_is_written_as_in_the_gold(gold, listed, expected):
    texts = [f"[{word}]DIS={kb_id}" for word, kb_id in zip(WORDS, gold, strict=False)]
    assert ids(learned(texts, [f"gout/DIS/{listed}"]), "[gout]DIS") == [expected]


def test_of_several_listed_ids_the_kind_that_the_gold_chooses_is_given():
    terms = [f"{word}/DIS/{n}|C{n}" for n, word in enumerate(WORDS[:4])]
    gold = [f"[{word}]DIS=C{n}" for n, word in enumerate(WORDS[:3])]
    gold += [f"[{word}]DIS={n + 100}" for n, word in enumerate(WORDS[10:30])]
    assert ids(learned(gold, terms), f"[{WORDS[3]}]DIS") == ["C3"]


def test_a_coordination_gets_both_ids_if_the_gold_gives_them_so():
    gold = [f"[{word} cyst]DIS=D{n}" for n, word in enumerate(WORDS)]
    both = [f"[{WORDS[n]} and {WORDS[n + 1]} cyst]DIS=D{n}|D{n + 1}" for n in range(30)]
    text = f"[{WORDS[80]} , {WORDS[70]} or {WORDS[60]} cysts]DIS"
    assert ids(learned(gold + both), text) == ["D80|D70|D60"]
    assert ids(learned(gold), text) == [None]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("flu", 0.95),
        ("hemolytic anemia", 0.88),
        ("anemia , hemolytic", 0.88),
        ("hemolytic anemic", 0.73),
        ("MLF", 0.69),
        ("wobbly gout", 0.12),
        ("cold", 0.47),
    ],
)
def test_the_prior_is_the_guides(name, expected):
    terms = ["hemolytic anemia/DIS/1", "MLF/DIS/2", "gout/DIS/3", "cold/DIS/4", "cold/DIS/5"]
    ((_, score),) = links(learned(["[flu]DIS=9"], terms), f"[{name}]DIS", threshold=0)
    assert score == pytest.approx(expected, abs=0.005)
