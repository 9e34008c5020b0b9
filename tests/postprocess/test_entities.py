import pytest

from spacy_shact import entities

from .marked import marked


def groups(text):
    """RETURNS the entity of each mention, as a letter."""
    found = entities(marked(text))
    own = [
        (m.start_char, -m.end_char, i) for i, entity in enumerate(found) for m in entity.mentions
    ]
    return "".join("abcdefgh"[i] for *_, i in sorted(own))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (
            "{Ms Ilse Tarnwick}PER sued {Holloway Ltd}ORG. {Ms Tarnwick}PER beat {Holloway}ORG.",
            "abab",
        ),
        ("{Holloway Ltd.}ORG, {HOLLOWAY LIMITED}ORG and {Holloway\nLtd's}ORG", "aaa"),
        ("{Hollo-\nway}ORG, {<b>H</b>olloway}ORG, {the Holloway}ORG", "aaa"),
        (
            "{Ilse K. Tarnwick}PER, {Ilse Tarnwick}PER, {I. Tarnwick}PER, {Tarnwick}PER, {Ilse}PER",
            "aaaaa",
        ),
        (
            "{Ilse Tarnwick}PER and {Otto Tarnwick}PER. {Tarnwick}PER, {Otto}PER, {Tarnwick}PER",
            "abcbc",
        ),
        ("{Mr Tarnwick}PER, {Ms Tarnwick}PER, {Alex Tarnwick}PER", "abc"),
        ("{Mr Tarnwick}PER, {Ms Tarnwick}PER, {Ms Ilse Tarnwick}PER", "abb"),
        ("{Holloway Ltd}ORG, {Holloway Inc}ORG, {Holloway}ORG", "abc"),
        ("{Mr Roberts}PER met {Robert}PER, {Maria}PER and {Mario}PER", "abcd"),
        ("{Otto Tarnwick}PER and {Otto Tarnwick Jr.}PER", "ab"),
        ("{New York}LOC, {York}LOC, {West Virginia}LOC, {Virginia}LOC", "abcd"),
        ("{University of Holloway}ORG and {Holloway}ORG", "ab"),
        ("{{Leeds}LOC Castle}LOC is far from {Leeds}LOC", "abb"),
        ("{Jordan}PER saw {Jordan}LOC", "ab"),
        ("{Paris}LOC=Q90, {Paris}LOC=Q830, {Paris}LOC, {City of Light}LOC=Q90", "abca"),
        ("{Paris}LOC=Q90 and {Paris}LOC, but {Paris}ORG=Q90", "aab"),
        ("{She}PER met {her}PER; {she}PER left {the US}LOC, {U.S.}LOC", "abcdd"),
        ("{blue marsh fever}DIS ({BMF}DIS) is rare. {BMF}DIS, {Blue marsh fevers}DIS", "aaaa"),
        ("{blue marsh fever}DIS=D1 ({BMF}DIS=D2)", "ab"),
        ("{myotonic dystrophy}DIS ({DM}DIS) in {Leeds}LOC ({UK}LOC)", "aabc"),
        ("{lung cancer}DIS, {cancer}DIS, {small cell lung cancer}DIS", "abc"),
        ("{fragile X syndrome}DIS or {fragile X}DIS", "aa"),
        ('{Holloway Mills, Inc.}ORG (the "{Company}ORG"). The {Company}ORG sold.', "aaa"),
        ("{Northern Water Board}ORG met. {NWB}ORG agreed.", "aa"),
        ("{Holloway Fund 1}ORG and {Holloway Fund 2}ORG and {Holloway Fund}ORG", "abc"),
        ("{Herr Müller}PER, {Jens Müller}PER und {er}PER, {er}PER", "aabc"),
        ("{京都大学}ORG と {京都大学}ORG", "aa"),
        ("It rained.", ""),
    ],
)
def test_mentions_of_one_thing_join_and_no_others(text, expected):
    assert groups(text) == expected


def test_an_entity_has_its_fullest_name_and_its_id():
    (entity,) = entities(marked("{TARNWICK}PER. {Ilse\n<i>Tarnwick</i>}PER=Q7 and {Ilse}PER"))
    assert entity.to_dict() == {
        "name": "Ilse Tarnwick",
        "label": "PER",
        "kb_id": "Q7",
        "score": None,
        "n_mentions": 3,
        "names": ["TARNWICK", "Ilse Tarnwick", "Ilse"],
        "offsets": [[0, 8], [10, 30], [35, 39]],
    }


def test_any_pipelines_entities_can_be_grouped():
    doc = marked("{Ilse Tarnwick}PER left. {Tarnwick}PER came back.")
    doc.ents = list(doc.spans.pop("shact"))
    assert [len(entity.mentions) for entity in entities(doc, spans_key="ents")] == [2]


def test_many_names_with_one_word_stay_apart():
    names = [f"{{{a}{b}x Holdings}}ORG" for a in "ABCDEFGHIJKLMNO" for b in "abcdefghijklmno"]
    assert len(entities(marked(", ".join([*names, "{Holdings}ORG", *names])))) == len(names) + 1
