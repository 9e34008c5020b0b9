"""Ordinary files that no tool signs: other names for the same fields, and other conventions."""

import json

import pytest

from .reading import convert, details_of, logged, read, spans_of

TEXT = "Ada left New York today"
SPANS = [("Ada", "PER"), ("New York", "LOC")]
GOLD = [(0, 3, "PER"), (9, 17, "LOC")]
PAIR = [TEXT, {"entities": GOLD}]


def objects(*keys, last=0):
    rows = [(start, end - last, label, TEXT[start:end]) for start, end, label in GOLD]
    return [dict(zip(keys, row, strict=False)) for row in rows]


def points(start, end, label):
    return {"label": [label], "points": [{"start": start, "end": end - 1, "text": TEXT[start:end]}]}


@pytest.mark.parametrize(
    "content",
    [
        [{"text": TEXT, "spans": objects("startChar", "endChar", "category")}],
        [{"full_text": TEXT, "spans": objects("start_position", "end_position", "entity_type")}],
        [{"text": TEXT, "entities": objects("start_idx", "end_idx", "type", "entity", last=1)}],
        [{"id": 1, "text": TEXT, "label": objects("begin", "end", "tag", "text", last=1)}],
        [
            {
                "text": TEXT,
                "ents": [{**s, "value": "NYC"} for s in objects("start", "end", "entity")],
            }
        ],
        [{"content": TEXT, "annotation": [points(*span) for span in GOLD]}],
        json.dumps({"classes": ["PER"], "annotations": [None, PAIR]}),
        json.dumps({"version": 1, "examples": [{"text": TEXT, "spans": GOLD}]}, indent=2),
        f"# For spaCy\nTRAIN_DATA = {[tuple(PAIR)]}\n",
        str([{"text": TEXT, "spans": GOLD}]),
    ],
    ids=range(10),
)
def test_records(tmp_path, content):
    assert spans_of(read(tmp_path, {"a.txt": content})[0]) == SPANS


def test_a_quote_under_another_name_is_checked_too(tmp_path):
    spans = objects("start", "end", "type", "entity")
    spans[1] |= {"start": 4, "end": 12}
    assert spans_of(read(tmp_path, {"a.jsonl": [{"text": TEXT, "spans": spans}]})[0]) == SPANS[:1]


def test_one_record_whose_spans_quote_their_text_is_no_list_of_records(tmp_path):
    record = {
        "body": TEXT,
        "spans": [{"start_char": 0, "end_char": 3, "text": "Ada", "labels": ["PER"]}],
    }
    assert spans_of(read(tmp_path, {"a.json": [record]}, text_key="body")[0]) == SPANS[:1]


def test_python_is_never_run(tmp_path):
    with pytest.raises(ValueError, match="Python.*json.dump"):
        read(tmp_path, {"a.py": "DATA = [('Ada', {'entities': list(range(3))})]"})


@pytest.mark.parametrize("signs", [{}, {"id": 1}])
def test_inclusive_ends_without_quotes_need_the_flag(tmp_path, signs):
    files = {"a.jsonl": [{**signs, "text": TEXT, "label": [[0, 2, "PER"], [9, 16, "LOC"]]}]}
    with pytest.raises(ValueError, match="--ends inclusive"):
        read(tmp_path, files)
    assert spans_of(read(tmp_path, files, ends="inclusive")[0]) == SPANS
    assert spans_of(read(tmp_path, files, ends="exclusive")[0])[0] == ("Ad", "PER")


def test_in_a_text_without_spaces_empty_spans_show_inclusive_ends(tmp_path):
    record = {
        "text": "肺和肝都有炎症",
        "spans": [[0, 0, "bod"], [2, 2, "bod"], [3, 4, "x"]] + [[4, 5, "y"]],
    }
    with pytest.raises(ValueError, match="--ends inclusive"):
        read(tmp_path, {"a.jsonl": [record]})


def test_inclusive_ends_that_count_words(tmp_path):
    spans = [{"start": 0, "end": 0, "label": "PER"}, {"start": 2, "end": 3, "label": "LOC"}]
    record = {"tokens": TEXT.split(), "spans": spans}
    assert spans_of(read(tmp_path, {"a.jsonl": [record]}, ends="inclusive")[0]) == SPANS
    record["spans"] = [{**span, "text": text} for span, (text, _) in zip(spans, SPANS, strict=True)]
    assert spans_of(read(tmp_path, {"a.jsonl": [record]})[0]) == SPANS


TAGS = ["PER", "none", "LOC", "LOC", "none", "none"]
ROWS = list(zip([*TEXT.split(), "."], TAGS, strict=True))


@pytest.mark.parametrize(
    "content",
    [
        "\n".join(f"{word}\t{tag}" for word, tag in ROWS),
        "Word,Tag\n" + "\n".join(f"{word},{tag.replace('none', 'OTHER')}" for word, tag in ROWS),
        [{"tokens": [word for word, _ in ROWS], "tags": TAGS}],
    ],
    ids=range(3),
)
def test_another_word_for_o(tmp_path, content):
    assert spans_of(read(tmp_path, {"a.txt": content})[0]) == SPANS


def test_beside_o_such_a_word_is_a_label(tmp_path):
    docs, _ = read(tmp_path, {"a.tsv": "Zen\tother\nart\tother\nis\tO"})
    assert spans_of(docs) == [("Zen art", "other")]


def test_a_quotation_mark_late_in_a_raw_tab_file_is_a_word(tmp_path):
    rows = [f"Lock {i} opened\tO O O" for i in range(210)] + ['" Ada left\tO B-PER O', 'So "\tO O']
    docs, _ = read(tmp_path, {"a.tsv": "\n".join(rows)})
    assert len(docs) == 212 and spans_of(docs) == [("Ada", "PER")]


def test_a_quoted_tab_file_may_have_line_breaks_in_its_texts(tmp_path):
    files = {"a.tsv": "text\tspans\n" + "Ada\t[(0, 3, 'PER')]\n" + "\"A\nBob\n\"\t[(2, 5, 'PER')]"}
    assert spans_of(read(tmp_path, files)[0]) == [("Ada", "PER"), ("Bob", "PER")]


@pytest.mark.parametrize(
    ("tags", "found"), [(["S-LOC", "", ""], "Peru's"), (["S-LOC", "S-LOC", "O"], "Peru")]
)
def test_a_tag_on_conllus_row_for_a_range(tmp_path, tags, found):
    rows = zip(["1-2", "1", "2", "3"], ["Peru's", "Peru", "'s", "coast"], [*tags, "O"], strict=True)
    lines = ["\t".join([i, word, *"_" * 7, f"ner={tag}" if tag else "_"]) for i, word, tag in rows]
    assert spans_of(read(tmp_path, {"a.conllu": "\n".join(lines)})[0]) == [(found, "LOC")]


def test_conllu_plus_with_names_in_lower_case(tmp_path):
    files = {"a.conllup": "# global.columns = id form ner\n1\tAda\tB-PER\n2\tleft\tO"}
    assert spans_of(read(tmp_path, files)[0]) == [("Ada", "PER")]


WORDS, TAGS = TEXT.split(), ["U-PER", "O", "B-LOC", "L-LOC", "O"]
LEFT = [("Ada", "left", "New York")]


def test_relations_beside_tags_count_spans_unless_they_cannot():
    record = {
        "tokens": WORDS,
        "tags": TAGS,
        "relations": [{"head": 0.0, "tail": 1, "type": "left"}],
    }
    assert details_of(convert([record]).docs[0])[2] == LEFT
    by_words = {**record, "relations": [{"head": 0, "tail": 2, "type": "left"}]}
    conversion = convert([record, by_words])
    assert not any(details_of(doc)[2] for doc in conversion.docs)
    assert len(logged(conversion.log.skipped, "no span")) == 2


def test_a_stray_tag_costs_only_its_sentence():
    records = [{"tokens": WORDS, "tags": TAGS}] * 9 + [{"tokens": ["Bob"], "tags": ["BPER"]}]
    conversion = convert(records)
    (entry,) = logged(conversion.log.skipped, "broken")
    assert spans_of(conversion.docs) == SPANS * 9 and entry.startswith("records:10: 'BPER'")


def test_ubiai():
    spans = objects("start", "end", "entityLabel", "text")
    spans = [span | {"token_start": i} for span, i in zip(spans, [0, 2], strict=True)]
    relations = [{"head": 0, "child": 2, "relationLabel": "left"}]
    blank = {"document": "No", "tokens": [], "relations": []}
    conversion = convert([{"document": TEXT, "tokens": spans, "relations": relations}, blank])
    assert spans_of(conversion.docs) == SPANS and details_of(conversion.docs[0])[2] == LEFT
    assert len(conversion.docs) == 2 and conversion.log.is_complete


def test_docred():
    entities = [
        [{"name": "Ada", "pos": [0, 1], "sent_id": 1, "type": "PER"}],
        [{"name": "New York", "pos": [2, 4], "sent_id": 1, "type": "LOC"}],
    ]
    record = {"title": "Ada", "sents": [["So", "."], WORDS], "vertexSet": entities}
    conversion = convert([{**record, "labels": [{"r": "left", "h": 0, "t": 1}]}])
    (doc,) = conversion.docs
    assert spans_of([doc]) == SPANS and len([*doc.sents]) == 2 and doc.user_data["id"] == "Ada"
    assert logged(conversion.log.skipped, "between entities") and not conversion.log.unread


def test_tacred_is_refused_by_name():
    with pytest.raises(ValueError, match="TACRED.*one pair"):
        convert([{"token": WORDS, "subj_start": 0, "subj_end": 0, "obj_start": 2, "obj_end": 3}])


@pytest.mark.parametrize(
    ("given", "id"),
    [
        *(
            (id, None)
            for id in ["Wikidata:NULL", "MESH:-1", "--NME--", "NIL0042", "?", "-,-", "NA"]
        ),
        *((id, id) for id in ["NILE", "NIL1", "ICD:A-1", "Na", "https://example.org/kb/"]),
        ("https://example.org/kb/NIL", None),
        ("KB:nil|KB:2", "KB:2"),
        (["D1", "D2"], "D1|D2"),
    ],
)
def test_an_id_that_says_there_is_no_concept(given, id):
    spans = [{"start": 0, "end": 3, "label": "PER", "kb_id": given}]
    assert details_of(convert([{"text": TEXT, "spans": spans}]).docs[0])[0].get("Ada") == id


def test_a_relation_follows_its_span_when_that_is_relabelled():
    ends = {"head": {"start": "0", "end": "3", "label": "OLD"}, "tail": [9, 17.0]}
    record = {"text": TEXT, "spans": GOLD, "relations": [{**ends, "label": "left"}]}
    assert details_of(convert([record]).docs[0])[2] == LEFT


def test_the_spans_may_lie_inside_an_object():
    conversion = convert([{"text": TEXT, "work": {"final": GOLD}}], source_key="work.final")
    assert spans_of(conversion.docs) == SPANS and conversion.log.is_complete
