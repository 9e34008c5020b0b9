"""A saved lexicon holds the user's terms as text, and nothing of the gold."""

import zlib

import srsly

from spacy_shact.pipeline.terms.lexicon import Lexicon

from .lexicons import ids, learned, links
from .test_evidence import GOLD, TERMS, raised

PATIENTS = [
    "[Odile Venkworth]PER=Odile_Venkworth of [Brindlemoor]LOC=Brindlemoor:Town had [gout]DIS=D1",
    "[Quixley]PER=Q1 left",
]
TEXT = "[odile venkworth]PER of [Brindlemoor]LOC , [Venkworth , Odile]PER"
IDS = ["Odile_Venkworth", "Brindlemoor:Town", "Odile_Venkworth"]
# As the last release of format 3 wrote it.
FORMAT_3 = {
    "terms": [
        ["rashe", "scurvy", "time"],
        ["rashes", "scurvy", "time"],
        ["Disease", "Disease", "Disease"],
        ["D1", "D2", ""],
    ],
    "tallies": [[["word", "Disease", "DIS"], [9.0, 8.0, 8.0]]],
    "densities": {"DIS": 0.07, "LOC": 0.02},
    "refuted": ["time"],
    "strength": 0.5,
    "names": [
        ["Odile Venkworth", "PER", "Odile_Venkworth", 3],
        ["Odile Venkworth", "PER", "Quixley", 1],
        ["Brindlemoor", "LOC", "Brindlemoor:Town", 1],
        ["factor VIII deficiency", "DIS", "D8", 1],
    ],
    "kin": [["DIS", "Disease"]],
}


def reloaded(data):
    lexicon = Lexicon()
    lexicon.from_bytes(data)
    return lexicon


def leaks(lexicon):
    saved = zlib.decompress(lexicon.to_bytes()).lower()
    return [word for word in (b"odile", b"venkw", b"brindle", b"quixley") if word in saved]


def test_names_and_ids_are_not_saved_as_text_and_still_link():
    lexicon = learned(PATIENTS + GOLD, TERMS)
    copy = reloaded(lexicon.to_bytes())
    assert not leaks(lexicon) and copy.to_bytes() == lexicon.to_bytes()
    assert ids(copy, TEXT) == IDS and links(copy, TEXT) == links(lexicon, TEXT)
    scores = {"scurvy": 0.2, "time": 0.2}
    assert raised(copy, "scurvy in time", scores) == raised(lexicon, "scurvy in time", scores)


def test_fine_tuning_without_ids_keeps_the_links_and_no_name():
    lexicon = learned(["[Ada]PER left"], lexicon=reloaded(learned(PATIENTS).to_bytes()))
    assert ids(lexicon, TEXT) == IDS and not leaks(lexicon)


def test_format_3_gets_scores_and_is_saved_with_hashes():
    old = reloaded(zlib.compress(srsly.msgpack_dumps(FORMAT_3)))
    assert not leaks(old)
    for lexicon in (old, reloaded(old.to_bytes())):
        assert ids(lexicon, TEXT) == IDS
        assert all(0.5 < score < 1 for _, score in links(lexicon, TEXT))
        assert ids(lexicon, "[rash]DIS , [factor IX deficiency]DIS") == ["D1", None]
        found = raised(lexicon, "scurvy in time", {"scurvy": 0.2, "time": 0.2})
        assert found.keys() == {("scurvy", "DIS")} and lexicon.evidence.strength == 0.5
