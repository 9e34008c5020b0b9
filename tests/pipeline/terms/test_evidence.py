import numpy
from hypothesis import given
from hypothesis import strategies as st

from spacy_shact.batching.arrays import Candidates
from spacy_shact.pipeline.terms.matches import find_matches
from spacy_shact.text.names import name_key, word_key

from .lexicons import in_words, learned, term_list

LABELS = ("DIS", "LOC")
FILLER = " was seen by us once , and then it was not seen there for a long time ."
KNOWN = ["gout", "flu", "mumps", "rabies", "lyme disease", "bee sting", "hay fever", "dry eye"]
GOLD = [f"[{name}]DIS{FILLER}" for name in KNOWN] + ["[Leeds]LOC , [Hull]LOC , [Rye]LOC ."]
TERMS = [f"{name}/Disease" for name in [*KNOWN, "scurvy", "yellow fever", "time"]]


def raised(lexicon, text, scores):
    """Every span is a candidate. RETURNS the scores that the list changes, by text and label."""
    plain, _ = in_words(text)
    spans = numpy.array(numpy.triu_indices(len(plain.words) + 1, 1)).T
    texts = [plain.between(*span) for span in spans]
    before = numpy.array([[scores.get(text, 0.0), 0.0] for text in texts])
    found = Candidates(spans, before.copy(), ~before.any(axis=1), None)
    lexicon.raise_scores(plain, found, LABELS)
    assert (found.scores >= before).all() and not found.scores[found.pruned].any()
    cells = numpy.argwhere(found.scores > before)
    return {(texts[row], LABELS[n]): found.scores[row, n] for row, n in cells}


words = st.lists(st.sampled_from(["a", "ab", "abc", "b", "-", "a-b"]), max_size=6)


@given(st.lists(words, max_size=8), words)
def test_matching_finds_what_trying_every_span_does(terms, text):
    listed = term_list(*map(" ".join, terms))
    keys = list(map(word_key, text))
    expected = [
        (start, end)
        for start in range(len(text))
        for end in range(start + 1, len(text) + 1)
        if keys[start] and keys[end - 1] and name_key(" ".join(text[start:end])) in listed.keys
    ]
    assert [(start, end) for start, end, _ in listed.find(keys)] == expected


def test_kinds_of_match():
    terms = term_list("WAS", "Apple", "Bee Stings", "sting", "St. Ives", "FED", "ibm")
    plain, _ = in_words(
        "WAS was an apple, Apple, bee-sting, bee. Sting in St. Ives: fish-eye disease (FED) IBM"
    )
    assert [(plain.between(m.start, m.end), m.kind) for m in find_matches(terms, plain)] == [
        ("WAS", "acronym"),
        ("apple", "uncapitalized"),
        ("Apple", "word"),
        ("bee-sting", "phrase"),
        ("sting", "inner"),
        ("Sting", "word"),
        ("St. Ives", "phrase"),
        ("IBM", "acronym"),
    ]


def test_a_match_is_evidence_and_not_gold():
    lexicon = learned(GOLD, TERMS)
    assert raised(lexicon, "no scurvy", {"scurvy": 0.2})["scurvy", "DIS"] > 0.5
    assert raised(lexicon, "no scurvy", {}).keys() == {("scurvy", "DIS")}
    assert raised(lexicon, "no scurvy", {})["scurvy", "DIS"] < 0.2
    assert raised(lexicon, "pox in time", {"pox": 0.4, "time": 0.4}) == {}


def test_the_network_chooses_the_ends():
    scores = {"acute yellow fever": 0.3, "yellow fever": 0.05, "no acute yellow fever": 0.1}
    found = raised(learned(GOLD, TERMS), "no acute yellow fever", scores)
    assert max(found, key=found.get) == ("acute yellow fever", "DIS")
    assert ("no acute yellow fever", "DIS") not in found


def test_a_list_of_any_words_changes_nothing():
    terms = [f"{word}/DIS" for word in ["table", *FILLER.split()]]
    assert raised(learned(GOLD, terms), "a table", {"table": 0.4}) == {}
    # Where nearly every word is in a mention, so is nearly every match.
    dense = [f"[w{n} x{n}]DIS [y{n} z{n}]DIS" + f" v{n}" * (n < 9) for n in range(20)]
    terms = [f"{letter}{n}/DIS" for letter in "vwz" for n in range(21)]
    assert raised(learned(dense, terms), "w20 x20", {"w20 x20": 0.4}) == {}


def test_a_list_that_was_copied_from_the_gold_proves_less():
    copied = [*TERMS, "Leeds/LOC", "Hull/LOC", "Rye/LOC"]
    scores = [raised(learned(GOLD * 2, t), "scurvy", {"scurvy": 0.1}) for t in (copied, TERMS)]
    assert scores[0]["scurvy", "DIS"] < 0.5 < scores[1]["scurvy", "DIS"]


def test_wrong_labels_in_the_list_do_not_count():
    lexicon = learned(GOLD, [term.replace("Disease", "LOC") for term in TERMS])
    found = raised(lexicon, "scurvy", {"scurvy": 0.2})
    assert found.keys() == {("scurvy", "DIS")}


def test_fine_tuning_on_other_labels_keeps_what_the_list_is_worth():
    before = raised(learned(GOLD, TERMS), "scurvy or flu", {"scurvy": 0.2, "flu": 0.2})
    lexicon = learned(["flu in [York]LOC"] * 9, lexicon=learned(GOLD, TERMS))
    assert raised(lexicon, "scurvy or flu", {"scurvy": 0.2, "flu": 0.2}) == before
