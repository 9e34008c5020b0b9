"""Spans without offsets, and LangExtract's output."""

import pytest

from spacy_shact import ShactError, mentions, read, relations


def placed(text, spans, **options):
    """RETURNS the text with the spans' labels after them."""
    (doc,) = read([{"text": text, "entities": spans}], **options)
    for span in sorted(doc.spans["shact"], key=lambda span: -span.end_char):
        text = f"{text[: span.end_char]}/{span.label_}{text[span.end_char :]}"
    return text


@pytest.mark.parametrize(
    "spans",
    [
        [{"text": "Leeds", "label": "GPE"}],
        [{"entity": "Leeds", "type": "GPE"}],
        [{"name": "leeds", "category": "GPE"}],
        [{"text": " Leeds", "entity": "GPE", "start": None, "end": None}],
        [["Leeds", "GPE"], ["Leeds", "GPE"], ["Leeds", "GPE"]],
        {"GPE": ["Leeds"], "PER": []},
    ],
)
def test_each_spelling_marks_every_whole_word(spans):
    assert placed("LEEDS: Leedsman left Leeds.", spans) == "LEEDS/GPE: Leedsman left Leeds/GPE."


@pytest.mark.parametrize(
    ("text", "quotes", "expected"),
    [
        ("New\n York and newyork", "New York=A", "New\n York/A and newyork/A"),
        ("IL - 2 or IL-2, not IL-21 or IL2", "il-2=A", "IL - 2/A or IL-2/A, not IL-21 or IL2"),
        ("O’Neill’s café", "O'Neill=A|cafe=B", "O’Neill/A’s café/B"),
        ("The US told us", "US=A", "The US/A told us"),
        ("in leeds", "Leeds=A", "in leeds/A"),
        ("New York is not York", "York=A|New York=B", "New York/B is not York/A"),
        ("Bank of Leeds", "Leeds=A|Bank of Leeds=B", "Bank of Leeds/A/B"),
        ("Jordan left Jordan", "Jordan=A|Jordan=B", "Jordan/A left Jordan/B"),
        ("😀 C++ and C", "C++=A", "😀 C++/A and C"),
        ("京都大学に行く", "京都=A", "京都/A大学に行く"),
        ("<b>Ada</b> Byron", "Ada Byron=A", "<b>Ada</b> Byron/A"),
    ],
)
def test_case_and_spacing_do_not_count(text, quotes, expected):
    assert placed(text, [quote.split("=") for quote in quotes.split("|")]) == expected


def test_what_cannot_be_placed_is_counted():
    spans = [["Ada", "PER"], ["Paris", "GPE"], ["Lee", "GPE"], ["Bo", "A"], ["Bo", "B"]]
    with pytest.warns(UserWarning, match="(?s)2 x quote that is not in the text.*Paris") as told:
        assert placed("Ada left Leeds. Bo, Bo, Bo", spans).startswith("Ada/PER left Leeds. Bo, ")
    assert "2 x quote with several labels" in str(told[0].message)
    with pytest.raises(ShactError, match="not in the text"):
        placed("It rained.", spans[:1])


def test_ids_and_relations_follow_a_quote():
    spans = [
        {"id": 1, "text": "Ada", "label": "P", "kb_id": "Q7"},
        {"id": 2, "text": "Bo", "label": "P"},
    ]
    links = [{"head": 1, "tail": 2, "label": "met"}]
    (doc,) = read([{"text": "Ada met Bo. Ada left.", "spans": spans, "relations": links}])
    assert [mention.kb_id for mention in mentions(doc)] == ["Q7", None, "Q7"]
    assert [(x.head.start_char, x.tail.text) for x in relations(doc)] == [(0, "Bo")]


def extraction(text, label, start=None, end=None, **attributes):
    return {
        "extraction_class": label,
        "extraction_text": text,
        "char_interval": None if start is None else {"start_pos": start, "end_pos": end},
        "alignment_status": None if start is None else "match_exact",
        "extraction_index": 1,
        "group_index": 0,
        "description": None,
        "attributes": attributes or None,
    }


def test_langextract_is_read_as_a_models_output():
    found = [
        extraction("ada", "person", 9, 12, mood=["calm"]),
        extraction("Leeds", "place"),
        extraction("the city of York", "place", 28, 32),
    ]
    rows = [
        {"extractions": found, "text": "Ada told Ada that Leeds and York", "document_id": "d1"},
        {"extractions": [], "text": "It rained.", "document_id": "d2"},
    ]
    with pytest.raises(ShactError):
        read(rows)
    with pytest.warns(UserWarning, match="1 x quote that is not in the text"):
        first, second = read(rows, unfinished=True)
    assert [(m.start_char, m.label, m.attributes) for m in mentions(first)] == [
        (9, "person", {"mood": "calm"}),
        (18, "place", {}),
    ]
    assert (first.user_data["id"], len(second.spans["shact"])) == ("d1", 0)
