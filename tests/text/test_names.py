import pytest

from spacy_shact.text.abbreviations import ShortForms, find_definitions
from spacy_shact.text.names import name_key


@pytest.mark.parametrize(
    ("one", "other"),
    [
        ("Wilms' Tumors", "wilms tumor"),
        ("Crohn’s disease", "CROHN DISEASE"),
        ("Sjögren syndrome", "Sjo\u0308gren  Syndrome"),
        ("Ménière", "Meniere"),
        ("SCA1", "SCA-1"),
        ("diabetes, type II", "diabetes type 2"),
        ("cystic ﬁbro\xadsis", "cystic\xa0fibrosis"),
        ("neuropathies", "neuropathy"),
        ("rashes, boxes, abscesses, viruses, aches", "rash box abscess virus ache"),
        ("factor IX", "Factor 9"),
        ("糖尿病", "糖尿 病"),
    ],
)
def test_spellings_of_one_name_share_a_key(one, other):
    assert name_key(one) == name_key(other) != ""


@pytest.mark.parametrize(
    ("one", "other"), [("C++", "C"), ("C#", "C"), ("CD4+", "CD4"), ("किला", "कील"), ("мой", "мои")]
)
def test_different_names_do_not(one, other):
    assert name_key(one) != name_key(other)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("They had fish-eye disease (FED).", {"FED": "fish-eye disease"}),
        ("in ataxia-telangiectasia (A-T; n = 3)", {"A-T": "ataxia-telangiectasia"}),
        ("with type 2 diabetes [T2D] only", {"T2D": "type 2 diabetes"}),
        ("Wilms tumor (WT) and wild type (WT)", {"WT": "Wilms tumor"}),
        ("She has MLF (marsh lung fever).", {"MLF": "marsh lung fever"}),
        ("chez Électricité de France (EDF)", {"EDF": "Électricité de France"}),
        ("der Ärzteverband (AeV) und", {"AeV": "Ärzteverband"}),
        ("Ada (a dear aunt), MLF (see marsh lung fever), BRCA1 (n = 3)", {}),
        ("It rained (UK) all day (again), in Leeds (2020). (AB)", {}),
    ],
)
def test_definitions(text, expected):
    found = find_definitions(text)
    assert {short: text[start:end] for short, (start, end) in found.items()} == expected


def test_short_forms_are_found_whole_with_their_plurals_and_the_longest_first():
    found = ShortForms(["AT", "AT-2", "MEN 1"]).find("AT-2, CAT, ATs, ATM, MEN 1 or (AT)")
    assert list(found) == [("AT-2", 0, 4), ("AT", 11, 14), ("MEN 1", 21, 26), ("AT", 31, 33)]
