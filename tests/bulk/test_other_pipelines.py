"""`apply` and `suggest` on pipelines with no component of ours."""

import numpy
import pytest
import spacy
from spacy.language import Language
from spacy.tokens import Span

import spacy_shact
from spacy_shact import ShactError
from spacy_shact.bulk.shard_writer import SUFFIXES

from .shards import read_rows

TEXTS = ["Ada left Leeds.", "It rained.", "Ada saw York, and Ada saw York again."]
PATTERNS = [{"label": "PER", "pattern": "Ada", "id": "Q1"}, {"label": "LOC", "pattern": "Leeds"}]


def rules(*kinds):
    nlp = spacy.blank("en")
    for kind in kinds:
        nlp.add_pipe(kind).add_patterns(PATTERNS)
    return nlp


@Language.component("like_spancat")
def like_spancat(doc):
    doc.spans["sc"] = [Span(doc, t.i, t.i + 1, "NAME") for t in doc if t.text in ("Leeds", "York")]
    scores = [0.5 if span.text == "Leeds" else 0.99 for span in doc.spans["sc"]]
    doc.spans["sc"].attrs["scores"] = numpy.array(scores, "f")
    return doc


@pytest.mark.parametrize("kind", ["entity_ruler", "span_ruler"])
def test_rules_give_spans_with_their_ids_and_no_scores(kind, shact, tmp_path):
    rules(kind).to_disk(tmp_path / "rules")
    (tmp_path / "a.txt").write_text(TEXTS[0])
    shact("apply", tmp_path / "rules", tmp_path / "a.txt", "-o", tmp_path / "out")
    (row,) = read_rows(tmp_path / "out")
    assert [(x["text"], x["label"], x["score"], x.get("kb_id")) for x in row["spans"]] == [
        ("Ada", "PER", None, "Q1"),
        ("Leeds", "LOC", None, None),
    ]


@pytest.mark.parametrize("name", SUFFIXES)
def test_every_format_is_written_and_is_no_gold(name, tmp_path):
    keep = {"keep": "text"} if name in ("jsonl", "parquet") else {}
    (file,) = spacy_shact.apply(rules("entity_ruler"), TEXTS, tmp_path, format=name, **keep).files
    if name == "redacted":
        assert read_rows(tmp_path)[0]["text"] == "[PER_1] left [LOC_1]."
    elif name not in ("csv", "entities"):
        with pytest.raises(ShactError, match="model's output|nobody"):
            spacy_shact.read(tmp_path)
        docs = spacy_shact.read(file, unfinished=True)
        assert [span.text for span in docs[0].spans["shact"]] == ["Ada", "Leeds"]


def test_two_outputs_or_none_need_a_choice(tmp_path):
    both = rules("entity_ruler", "span_ruler")
    for nlp in (both, spacy.blank("en")):
        with pytest.raises(ShactError, match="--spans-key"):
            spacy_shact.apply(nlp, TEXTS, tmp_path)
    spacy_shact.apply(both, TEXTS, tmp_path, spans_key="ents")
    assert len(read_rows(tmp_path)[0]["spans"]) == 2


def test_the_inputs_own_spans_are_not_passed_off_as_results(tmp_path):
    doc = spacy.blank("en")("It rained.")
    doc.ents = [Span(doc, 1, 2, "GOLD")]
    spacy_shact.apply(rules("entity_ruler"), [doc], tmp_path)
    assert read_rows(tmp_path)[0]["spans"] == [] and len(doc.ents) == 1


def test_suggest_takes_scores_where_there_are_any_and_else_variety():
    texts = ["Ada saw York.", "Ada saw York today.", "Ada saw Leeds.", "Rain fell on a quiet town."]
    chosen = spacy_shact.suggest(rules("entity_ruler"), texts, n=2)
    assert {doc.text for doc in chosen} == {texts[1], texts[3]}
    (nlp := spacy.blank("en")).add_pipe("like_spancat")
    (doc,) = spacy_shact.suggest(nlp, texts, n=1)
    assert doc.user_data["why"].startswith('Unsure whether "Leeds" is NAME (0.50)')
