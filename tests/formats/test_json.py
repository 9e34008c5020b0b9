"""The layouts of JSON records that belong to no one tool."""

import json

import pytest

from .reading import NLP, discontinuous_of, logged, read, spans_of

TEXT = "Bank of Leeds hired Ada"
OFFSETS = [(0, 13, "ORG"), (8, 13, "LOC")]
SPANS = [("Bank of Leeds", "ORG"), ("Leeds", "LOC")]
VALUES = [{"start": s, "end": e, "text": TEXT[s:e], "labels": [label]} for s, e, label in OFFSETS]
RECORDS = {
    "doccano": {"id": 1, "text": TEXT, "label": OFFSETS, "Comments": []},
    "doccano relations": {
        "text": TEXT,
        "entities": [{"start_offset": s, "end_offset": e, "label": x} for s, e, x in OFFSETS],
        "relations": [],
    },
    "prodigy": {
        "text": TEXT,
        "tokens": [{"text": word} for word in TEXT.split()],
        "spans": [{"start": s, "end": e, "label": label} for s, e, label in OFFSETS],
        "answer": "accept",
    },
    "label studio": {
        "data": {"body": TEXT},
        "annotations": [
            {"was_cancelled": True, "result": []},
            {"result": [{"type": "labels", "to_name": "text", "value": v} for v in VALUES]},
        ],
    },
    "label studio min": {"text": TEXT, "label": VALUES, "annotation_id": 4},
    "spacy pairs": [TEXT, {"entities": OFFSETS}],
    "tokens": {"tokens": TEXT.split(), "spans": [[0, 3, "ORG"], [2, 3, "LOC"]]},
    "tags": {"tokens": TEXT.split(), "ner_tags": ["B-ORG", "I-ORG", "I-ORG|B-LOC", "O", "O"]},
    "dygie": {"sentences": [TEXT.split()], "ner": [[[0, 2, "ORG"], [2, 2, "LOC"]]]},
    "gliner": {"tokenized_text": TEXT.split(), "ner": [[0, 2, "ORG"], [2, 2, "LOC"]]},
    "text, tokens and characters": {"text": TEXT, "tokens": TEXT.split(), "spans": OFFSETS},
    "two layers of tags": {
        "tokens": TEXT.split(),
        "pos_tags": [1, 2, 1, 3, 1],
        "ner_tags": ["B-ORG", "I-ORG", "I-ORG", "O", "O"],
        "nested_ner_tags": ["O", "O", "B-LOC", "O", "O"],
    },
    "classes beside spans": {"text": TEXT, "label": ["news"], "entities": OFFSETS},
    "w2ner": {
        "sentence": TEXT.split(),
        "ner": [{"index": [0, 1, 2], "type": "ORG"}, {"index": [2], "type": "LOC"}],
    },
}


@pytest.mark.parametrize("tool", RECORDS)
def test_each_tool_as_jsonl_and_as_json(tmp_path, tool):
    lines = [json.dumps(RECORDS[tool]).replace("Ada", name) for name in ("Ada", "Eve")]
    jsonl = "\ufeff" + "".join(line + " \r\n\r\n" for line in lines)
    for content in (jsonl, json.dumps([*map(json.loads, lines)], indent=2)):
        docs, log = read(tmp_path, {"export": content})
        assert spans_of(docs) == SPANS * 2 and not log.skipped


@pytest.mark.parametrize("quote", [{}, {"text": "Ada"}])
@pytest.mark.parametrize("start", [2, 3])
def test_offsets_in_characters_or_utf16_units(tmp_path, start, quote):
    record = {
        "text": "😀 Ada left",
        "spans": [{"start": start, "end": start + 3, "label": "PER", **quote}],
    }
    docs, log = read(tmp_path, {"a.jsonl": json.dumps(record)})
    assert spans_of(docs) == [("Ada", "PER")]
    assert any("UTF-16" in reason for reason in log.notes) == (start == 3)


def test_records_that_nobody_accepted_are_skipped_with_their_place(tmp_path):
    records = [
        {"text": "a", "answer": "reject"},
        {"data": {"text": "b"}},
        {"text": "c", "answer": "accept"},
    ]
    docs, log = read(tmp_path, {"a.jsonl": "\n".join(map(json.dumps, records))})
    assert [(doc.text, len(doc.spans["shact"])) for doc in docs] == [("c", 0)]
    assert [places[0][-9:] for places in log.skipped.values()] == ["a.jsonl:1", "a.jsonl:2"]


def test_a_span_inside_a_token_splits_it_and_is_reported(tmp_path):
    record = {
        "text": "To Oslo+Bergen.",
        "label": [[3, 7, "LOC"], [3, 7, "LOC"], [2, 14, "X"], [9, 99, "X"]],
    }
    (doc,), log = read(tmp_path, {"a.jsonl": json.dumps(record)})
    assert doc.text == record["text"]
    assert spans_of([doc]) == [("Oslo+Bergen", "X"), ("Oslo", "LOC")]
    assert "'Oslo' LOC in 'Oslo+Bergen'" in log.notes["token split at a span's edge"][0]
    assert set(log.skipped) == {"repeat of a span", "span outside the text"}


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"text": "a", "label": [', "not valid JSON"),
        ('{"text": "a", "label": [[0, 1]]}', "no label name"),
        ('{"text": "a", "label": [[1, 0, "X"]]}', "in that order"),
        ('{"body": "a", "label": []}', "no 'text'.*--text-key"),
        ('{"text": "a", "label": [[0, 1e999, "X"]]}', "whole numbers"),
        ('{"tokens": ["a", "b"], "ner_tags": ["B-X"]}', "1 tags for 2 tokens"),
        ('{"tokens": ["a", "b"], "ner_tags": ["B-PER", "IPER"]}', "'IPER' in 'ner_tags' is not"),
        ('{"text": "\\ud83d", "label": []}', "half of an emoji"),
        ('{"tokens": ["a"], "spans": [[0, 0, "X"]]}', "end is exclusive"),
        ('{"tokens": ["a"], "ner_tags": [3]}', "ner_tags.*--tag-names"),
        ('{"data": {"text": "a"}, "annotations": [{}]}', "field is missing"),
        ("7", "one JSON object"),
    ],
    ids=lambda value: value[:30],
)
def test_a_broken_record_names_line_and_cause(tmp_path, line, message):
    good = json.dumps(RECORDS["doccano"])
    with pytest.raises(ValueError, match=f"a.jsonl:2: .*{message}"):
        read(tmp_path, {"a.jsonl": f"{good}\n{line}\n{good}\n"})


def test_a_text_without_a_list_of_spans_is_no_negative_example(tmp_path):
    records = [{"text": "a", "spans": []}, {"text": "b"}, {"text": "c", "spans": None}]
    docs, log = read(tmp_path, {"a.jsonl": records})
    assert [doc.text for doc in docs] == ["a"] and len(logged(log.skipped, "nobody")) == 2
    with pytest.raises(ValueError, match="no list of spans"):
        read(tmp_path, {"a.jsonl": records[1:]})


def test_keys_that_leave_doubt_are_settled_by_flags(tmp_path):
    files = {"a.jsonl": [{"body": TEXT, "spans": OFFSETS[:1], "entities": OFFSETS[1:]}]}
    with pytest.raises(ValueError, match="'spans', 'entities'.*--source-key"):
        read(tmp_path, files, text_key="body")
    assert spans_of(read(tmp_path, files, text_key="body", source_key="entities")[0]) == SPANS[1:]
    with pytest.raises(ValueError, match="'found'.*--source-key"):
        read(tmp_path, {"a.jsonl": [{"text": TEXT, "label": [], "found": OFFSETS}]})


def test_offsets_that_could_count_tokens_or_characters(tmp_path):
    text = "Al is at the inn"
    files = {"a.jsonl": [{"text": text, "tokens": text.split(), "spans": [[0, 2, "X"]]}]}
    with pytest.raises(ValueError, match="--format tokens.*--format prodigy"):
        read(tmp_path, files)
    for name, words in [("tokens", "Al is"), ("prodigy", "Al"), ("gliner", "Al is at")]:
        (doc,), _ = read(tmp_path, files, format=name)
        assert (doc.text, spans_of([doc])) == (text, [(words, "X")])


def test_rows_of_one_document_are_its_sentences(tmp_path):
    rows = [
        {"doc": name, "tokens": [word, "left"], "spans": [[0, 1, "PER"]]}
        for name, word in [("17", "Ada"), ("17", "Ada"), ("4", "Eve"), ("17", "Bob")]
    ]
    docs, _ = read(tmp_path, {"a.jsonl": rows})
    assert [(doc.user_data["id"], len(list(doc.sents))) for doc in docs] == [("17", 3), ("4", 1)]
    assert [span.start for span in docs[0].spans["shact"]] == [0, 2, 4]
    assert docs[0].has_unknown_spaces


def test_w2ner_keeps_mentions_with_gaps(tmp_path):
    spans = [{"index": [0, 3, 4], "type": "X"}, {"index": [2, 3, 4], "type": "X"}]
    words = ["renal", "or", "hepatic", "graft", "failure"]
    (doc,), _ = read(tmp_path, {"a.json": [{"sentence": words, "ner": spans}]})
    assert spans_of([doc]) == [("hepatic graft failure", "X")]
    assert discontinuous_of(doc) == [("renal ... graft failure", "X")]


NAMES = ["O", "B-PER", "I-PER"]
NUMBERED = [
    {"id": "7", "tokens": ["Ada", "Byron", "left"], "ner_tags": [1, 2, 0]},
    {"id": "8", "tokens": ["Hidden"], "ner_tags": [-1]},
]


def test_integer_tags_take_their_names_from_the_flag(tmp_path):
    docs, log = read(tmp_path, {"a.jsonl": NUMBERED}, tag_names=NAMES)
    assert spans_of(docs) == [("Ada Byron", "PER")] and logged(log.skipped, "nobody")
    with pytest.raises(ValueError, match="tag 2 in 'ner_tags' has no name"):
        read(tmp_path, {"a.jsonl": NUMBERED}, tag_names=NAMES[:2])


def test_parquet_has_the_names_in_its_schema(tmp_path):
    pyarrow, parquet = pytest.importorskip("pyarrow"), pytest.importorskip("pyarrow.parquet")
    features = {"ner_tags": {"feature": {"names": NAMES, "_type": "ClassLabel"}, "_type": "List"}}
    metadata = {"huggingface": json.dumps({"info": {"features": features}})}
    parquet.write_table(pyarrow.Table.from_pylist(NUMBERED, metadata=metadata), tmp_path / "a")
    data = (tmp_path / "a").read_bytes()
    (doc,), _ = read(tmp_path, {"train": data})
    assert spans_of([doc]) == [("Ada Byron", "PER")] and doc.user_data["id"] == "7"
    with pytest.raises(ValueError, match="not a whole Parquet file"):
        read(tmp_path, {"a.parquet": data[:-20]})


def test_the_output_of_to_json(tmp_path):
    doc = NLP("Bank of Leeds  hired\r\nAda")
    doc.spans["sc"] = [doc.char_span(*span) for span in OFFSETS]
    doc.ents = [doc.char_span(22, 25, "PER")]
    files = {"a.jsonl": [doc.to_json(), NLP("Unread").to_json()]}
    (copy,), log = read(tmp_path, files)
    assert spans_of([copy]) == SPANS and [t.text for t in copy] == [t.text for t in doc]
    assert logged(log.skipped, "nobody")
    assert spans_of(read(tmp_path, files, source_key="ents")[0]) == [("Ada", "PER")]


def test_a_text_whose_spans_all_miss_is_no_negative_example(tmp_path):
    records = [{"text": text, "spans": VALUES} for text in (TEXT, "Someone has edited this text")]
    docs, log = read(tmp_path, {"a.jsonl": records})
    assert [doc.text for doc in docs] == [TEXT] and logged(log.skipped, "none of whose spans")


def test_labels_that_are_spelt_almost_alike_are_pointed_out(tmp_path):
    record = {"text": TEXT, "spans": [[0, 4, "ORG"], [8, 13, "Org."], [20, 23, "PER"]]}
    (place,) = logged(read(tmp_path, {"a.jsonl": [record]})[1].notes, "almost like")
    assert place.endswith("Org. and ORG")
