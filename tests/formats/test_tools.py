"""doccano, Prodigy and Label Studio, as they export."""

import csv
import io
import json

import pytest
import regex

from .reading import logged, read, read_folder, spans_of

TEXT = "Ada left Leeds"
ADA, LEEDS = ("Ada", "PER"), ("Leeds", "LOC")
COUNTS = {
    "chars": len,
    "utf16": lambda text: len(text.encode("utf-16-le")) // 2,
    "graphemes": lambda text: len(regex.findall(r"\X", text)),
    "bytes": lambda text: len(text.encode()),
}


def offsets(text, words, unit="chars"):
    start = text.index(words)
    return [COUNTS[unit](text[:start]), COUNTS[unit](text[: start + len(words)])]


def doccano(text, *spans, unit="utf16", **imported):
    label = [[*offsets(text, words, unit), name] for words, name in spans]
    return {"id": 1, "text": text, **imported, "label": label, "Comments": []}


def prodigy(*spans, text=TEXT, answer="accept", view="ner_manual", **more):
    items = [
        dict(zip(["start", "end", "label"], [*offsets(text, w), x], strict=True)) for w, x in spans
    ]
    return {
        "text": text,
        "_input_hash": 1,
        "_view_id": view,
        "spans": items,
        "answer": answer,
        **more,
    }


def region(words, label, text=TEXT):
    start, end = offsets(text, words)
    return {"start": start, "end": end, "text": words, "labels": [label]}


def annotation(*values, tag="text", **more):
    return {"result": [{"type": "labels", "to_name": tag, "value": v} for v in values], **more}


def row(data, number=1, **results):
    return {
        **data,
        "id": 5,
        **results,
        "annotator": number,
        "annotation_id": number,
        "lead_time": 2,
    }


@pytest.mark.parametrize("unit", ["chars", "utf16", "graphemes"])
def test_doccano_offsets_in_the_unit_that_the_words_show(tmp_path, unit):
    texts = ["👩‍👩‍👧 🇳🇴 Ada left Leeds", "😀😀😀 e\u0301h\r\nAda left Leeds today"]
    docs, _ = read(tmp_path, {"a.jsonl": [doccano(t, ADA, LEEDS, unit=unit) for t in texts]})
    assert spans_of(docs) == [ADA, LEEDS] * 2 and [doc.text for doc in docs] == texts


@pytest.mark.parametrize("unit", COUNTS)
def test_where_the_words_show_nothing_the_flag_or_doccanos_default_decides(tmp_path, unit):
    record = doccano("🎉🎉他说周远山在那里工作", ("周远山", "PER"), unit=unit)
    docs, log = read(tmp_path, {"a.jsonl": [record]}, offsets=None if unit == "utf16" else unit)
    assert spans_of(docs) == [("周远山", "PER")]
    assert bool(logged(log.notes, "--offsets")) == (unit == "utf16")


def test_one_text_shows_the_unit_for_the_file_and_unsigned_doubt_is_refused(tmp_path):
    unclear = doccano("🎉他说周远山在那里", ("周远山", "PER"), unit="graphemes")
    clear = doccano("🎉 Ada left", ADA, unit="graphemes")
    assert spans_of(read(tmp_path, {"a.jsonl": [unclear, clear]})[0]) == [("周远山", "PER"), ADA]
    del unclear["Comments"]
    with pytest.raises(ValueError, match="--offsets"):
        read(tmp_path, {"a.jsonl": [unclear]})


@pytest.mark.parametrize(
    "imported",
    [
        {"entities": [[4, 8, "X"]]},
        {"spans": [{"start": 4, "end": 8, "label": "X"}], "_input_hash": 3, "answer": "reject"},
        {"tokens": TEXT.split(), "ner_tags": ["O", "B-X", "O"]},
        {"annotation_id": 3, "ents": [region("left", "X")]},
    ],
)
def test_doccano_exports_imported_fields_which_are_not_gold(tmp_path, imported):
    records = [doccano(TEXT, ADA, **imported), doccano(TEXT + ".", **imported)]
    docs, _ = read(tmp_path, {"a.jsonl": records})
    assert len(docs) == 2 and spans_of(docs) == [ADA]


def test_doccanos_other_projects_and_versions(tmp_path):
    entity = {"id": 1, "label": "PER", "start_offset": 0, "end_offset": 3}
    old = {"label": [[4, 8, "X"]]}
    for record in [
        {"id": 1, "text": TEXT, **old, "entities": [entity], "relations": [], "Comments": []},
        {"id": 1, "text": TEXT, "cats": ["trip"], "entities": [[0, 3, "PER"]], "Comments": []},
        {"id": 1, "data": TEXT, "label": [[0, 3, "PER"]]},
        {
            "id": 1,
            "text": TEXT,
            "annotations": [{**entity, "user": 1}, {**entity, "end_offset": 8, "user": 2}],
            "annotation_approver": None,
        },
    ]:
        assert spans_of(read(tmp_path, {"a.jsonl": [record]})[0]) == [ADA]
    with pytest.raises(ValueError, match="not classes"):
        read(tmp_path, {"a.jsonl": [{"id": 1, "text": TEXT, "label": ["trip"], "Comments": []}]})


def test_doccanos_users_split_the_texts_or_the_labels(tmp_path):
    files = {
        "ann.jsonl": [doccano(TEXT, ADA), doccano("Ada"), doccano("Rain")],
        "bob.jsonl": [doccano(TEXT, LEEDS), doccano("Ada"), doccano("Rain")],
        "eve.jsonl": [doccano(TEXT), doccano("Ada", ADA), doccano("Rain")],
    }
    docs, converter = read_folder(tmp_path, files)
    assert [spans_of([doc]) for doc in docs] == [[ADA, LEEDS], [ADA], []]
    assert not converter.log.skipped and not converter.agreement.disputed


def test_agreement_counts_all_pairs_and_the_first_version_is_kept(tmp_path):
    versions = {"a": [ADA, LEEDS], "b": [ADA, ("Leeds", "ORG")], "c": [ADA, LEEDS]}
    files = {f"{name}.jsonl": [doccano(TEXT, *spans)] for name, spans in versions.items()}
    docs, converter = read_folder(tmp_path, files)
    assert spans_of(docs) == [ADA, LEEDS]
    assert [converter.agreement.f1(x) for x in ("PER", "LOC", "ORG", None)] == [1, 0.5, 0, 2 / 3]
    (place,) = logged(converter.log.skipped, "differently")
    assert "b.jsonl:1" in place and "a.jsonl:1" in place
    assert not read_folder(tmp_path, files, labels="*,ORG=LOC")[1].agreement.disputed


def test_two_labels_on_one_span_are_a_dispute_and_no_split_of_work(tmp_path):
    files = {"a.jsonl": [doccano(TEXT, LEEDS)], "b.jsonl": [doccano(TEXT, ("Leeds", "ORG"))]}
    docs, converter = read_folder(tmp_path, files)
    assert spans_of(docs) == [LEEDS] and len(converter.agreement.disputed) == 1


@pytest.mark.parametrize(
    ("rows", "spans", "is_disputed"),
    [
        ([prodigy(ADA), prodigy(), prodigy(LEEDS)], [ADA, LEEDS], False),
        ([prodigy(ADA, _session_id="a"), prodigy(LEEDS, _session_id="b")], [ADA, LEEDS], False),
        ([prodigy(("Ada left", "PER"), LEEDS), prodigy(ADA, LEEDS)], [ADA, LEEDS], False),
        ([prodigy(ADA, _annotator_id="a"), prodigy(_annotator_id="b")], [ADA], True),
        ([prodigy(ADA, LEEDS, _annotator_id="a"), prodigy(ADA, view="review")], [ADA], False),
        ([prodigy(ADA, view="ner"), prodigy(LEEDS, view="ner", answer="reject")], [ADA], False),
        ([prodigy(ADA, LEEDS), prodigy(LEEDS, view="ner", answer="reject")], [ADA], True),
        (
            [prodigy(ADA), prodigy(LEEDS, answer="ignore"), prodigy(LEEDS, view="choice")],
            [ADA],
            False,
        ),
        ([prodigy(view="pages", pages=[{**prodigy(ADA), "view_id": "ner_manual"}])], [ADA], False),
    ],
)
def test_prodigys_rows_about_one_text(tmp_path, rows, spans, is_disputed):
    docs, converter = read_folder(tmp_path, {"a.jsonl": rows})
    assert len(docs) == 1 and spans_of(docs) == spans
    assert bool(converter.agreement.disputed) == is_disputed


def test_yes_or_no_answers_say_nothing_of_the_rest(tmp_path):
    rows = [prodigy(ADA, view="ner"), prodigy(ADA, text="Ada!", view="ner", answer="reject")]
    (doc,), log = read(tmp_path, {"a.jsonl": rows})
    assert logged(log.notes, "yes/no") and [token.ent_iob_ for token in doc] == ["B", "", ""]


def test_prodigys_entity_linking_gives_ids(tmp_path):
    def choice(span, accept, text=TEXT, ids=("Q1", "Q22", "NIL_unsure")):
        options = [{"id": id, "text": "..."} for id in ids]
        return prodigy(span, text=text, view="choice", options=options, accept=accept)

    rows = [prodigy(ADA, LEEDS), choice(ADA, ["Q1"]), choice(LEEDS, ["NIL_unsure"])]
    rows += [choice(ADA, ["Q22"], "Ada!"), choice(ADA, ["GOOD"], "Ada?", ["GOOD", "BAD"])]
    docs, log = read(tmp_path, {"a.jsonl": rows})
    ids = [[(span.text, span.kb_id_) for span in doc.spans["shact"]] for doc in docs]
    assert ids == [[("Ada", "Q1"), ("Leeds", "")], [("Ada", "Q22")]]
    assert logged(log.skipped, "not about spans") and len(logged(log.notes, "nobody marked")) == 1


def test_a_text_that_missed_a_pass_is_annotated_only_for_the_others(tmp_path):
    files = {"per.jsonl": [prodigy(ADA), prodigy(text="In York")], "loc.jsonl": [prodigy(LEEDS)]}
    docs, _ = read_folder(tmp_path, files)
    assert [doc.spans["shact"].attrs.get("annotated_labels") for doc in docs] == [None, ["PER"]]


def test_label_studio_prefers_the_ground_truth_and_never_reads_predictions(tmp_path):
    first, truth = annotation(region(*ADA)), annotation(region(*LEEDS), ground_truth=True)
    tasks = [
        {"id": 1, "data": {"text": TEXT}, "annotations": [first, truth]},
        {"id": 2, "data": {"text": "Ada"}, "annotations": [], "predictions": [first]},
        {"id": 3, "data": {"text": "Rain"}, "annotations": [annotation()], "drafts": [first]},
    ]
    docs, log = read(tmp_path, {"a.json": json.dumps(tasks)})
    assert [(d.user_data["id"], spans_of([d])) for d in docs] == [(1, [LEEDS]), (3, [])]
    assert logged(log.skipped, "nobody annotated")


def test_a_task_that_shows_two_texts(tmp_path):
    data = {"title": "Ada", "text": "To Leeds", "note": "none"}
    result = annotation(region(*ADA), tag="a")["result"]
    result += annotation(region(*LEEDS, "To Leeds"), tag="b")["result"]
    files = {"a.json": [{"data": data, "annotations": [{"result": result}]}]}
    assert [(d.text, *spans_of([d])) for d in read(tmp_path, files)[0]] == [
        ("Ada", ADA),
        ("To Leeds", LEEDS),
    ]
    assert spans_of(read(tmp_path, files, text_key="title")[0]) == [ADA]


def test_flat_rows_as_json_and_as_csv(tmp_path):
    data = {"text": "A title", "review": TEXT}
    rows = [
        row(data, 1, people=[region(*ADA)], places=[region(*LEEDS)]),
        row(data, 2, people=[region(*ADA)]),
        row({**data, "review": "Rain"}, 3),
        row({**data, "review": "Unread"}, None),
    ]
    file = io.StringIO()
    writer = csv.DictWriter(file, sorted(rows[0]))
    writer.writeheader()
    writer.writerows(
        {k: json.dumps(v) if isinstance(v, list) else v for k, v in r.items()} for r in rows
    )
    imported = [{"old": [region("left", "X")], "entities": [[4, 8, "X"]], **r} for r in rows]
    for files in ({"a.json": json.dumps(imported)}, {"a.csv": file.getvalue()}):
        docs, log = read(tmp_path, files)
        assert [doc.text for doc in docs] == [TEXT, "Rain"] and spans_of(docs) == [ADA, LEEDS]
        assert logged(log.skipped, "nobody annotated") and logged(log.skipped, "differently")


@pytest.mark.parametrize("quote", [{}, {"text": "Ada"}])
@pytest.mark.parametrize(
    "address",
    ["/data/upload/1/a b.txt", "s3://texts/a", "https://example.org/a?b=1", "upload/1/a.txt"],
)
def test_a_text_given_by_address_is_refused(tmp_path, address, quote):
    value = {"start": 0, "end": 3, "labels": ["PER"], **quote}
    task = {"data": {"text": address}, "annotations": [annotation(value)]}
    for record in (task, row({"text": address}, label=[value])):
        with pytest.raises(ValueError, match="address of its text"):
            read(tmp_path, {"a.json": [record]})


def test_offsets_into_html_are_refused(tmp_path):
    value = {"start": "/p[1]", "end": "/p[1]", "startOffset": 0, "endOffset": 3, "labels": ["PER"]}
    with pytest.raises(ValueError, match="HyperText"):
        read(
            tmp_path,
            {"a.json": [{"data": {"text": "<p>Ada</p>"}, "annotations": [annotation(value)]}]},
        )


def test_label_studios_conll_has_a_document_for_each_task(tmp_path):
    text = "-DOCSTART- -X- O\nAda -X- _ B-First Name\nleft -X- _ O\n\n\nRain -X- _ O\n\n"
    docs, _ = read_folder(tmp_path, {"a.conll": text})
    assert len(docs) == 2 and spans_of(docs) == [("Ada", "First Name")]
