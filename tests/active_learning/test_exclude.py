import json

import pytest
import spacy
import srsly
from spacy.tokens import DocBin

from spacy_shact.active_learning.pool import Exclusion
from spacy_shact.errors import ShactError


def excluded(given, text_key="text"):
    texts = Exclusion(given, text_key, "utf-8", None, None).texts()
    return [text.strip() for text in texts]


def test_what_an_annotator_has_dealt_with_needs_no_flags(tmp_path):
    answers = [{"text": "No", "answer": "reject"}, {"text": "Yes", "answer": "accept"}]
    srsly.write_jsonl(tmp_path / "a.jsonl", answers)
    srsly.write_jsonl(tmp_path / "b.jsonl", [{"tokens": ["Ada"], "ner_tags": [1]}])
    (tmp_path / "c.json").write_text(json.dumps([{"data": {"text": "Not yet"}}]))
    assert excluded(tmp_path) == excluded(tmp_path, "body") == ["No", "Yes", "Ada"]


def test_files_without_any_annotation_give_all_their_texts(tmp_path):
    assert excluded(tmp_path) == []
    (tmp_path / "a.json").write_text(json.dumps([{"data": {"text": "Task"}, "predictions": []}]))
    srsly.write_jsonl(tmp_path / "b.jsonl", [{"text": "Row"}])
    DocBin(docs=[spacy.blank("en")("Doc")]).to_disk(tmp_path / "c.spacy")
    (tmp_path / "d.txt").write_text("Some prose")
    assert excluded(tmp_path) == ["Task", "Row", "Doc", "Some prose"]
    srsly.write_jsonl(tmp_path / "e.jsonl", [{"text": "Ada", "spans": [[0, 3, "PER"]]}])
    with pytest.raises(ShactError):  # as `convert` does, for it cannot tell which are annotated
        excluded(tmp_path)


def test_the_sentences_of_an_annotated_doc_are_left_out_too():
    nlp = spacy.blank("en")
    nlp.add_pipe("sentencizer")
    assert excluded(nlp("Ada left. It rained.")) == [
        "Ada left. It rained.",
        "Ada left.",
        "It rained.",
    ]
