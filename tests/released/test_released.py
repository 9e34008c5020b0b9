import re
import tarfile
from pathlib import Path

import pytest
import spacy
import srsly
from spacy.tokens import DocBin
from spacy.vocab import Vocab

from spacy_shact import mentions, relations, render
from spacy_shact.pipeline.annotate import annotate
from spacy_shact.pipeline.decode import Prediction
from spacy_shact.spans.provenance import is_predicted
from spacy_shact.text.words import Words

from ..examples import NESTED, examples_of, found, scored
from . import ARCHIVES, TEXT, restore, results, unpack

NAMES = {"Ada", "Ada Byron", "Leeds", "Rome"}  # that the gold or the term list has an id for
FILES = sorted(Path(__file__).parent.glob("format-1/*.json"))


def pipelines_in(archive):
    with tarfile.open(archive) as tar:
        return [Path(name).stem for name in tar.getnames() if name.endswith(".spacy")]


@pytest.fixture(
    scope="module",
    params=[(archive, name) for archive in ARCHIVES for name in pipelines_in(archive)],
    ids=lambda pair: f"{pair[0].name.removesuffix('.tar.xz')}-{pair[1]}",
)
def released(request, tmp_path_factory):
    archive, name = request.param
    folder = tmp_path_factory.getbasetemp() / archive.name
    return (folder if folder.exists() else unpack(archive, folder)) / name


def assert_as_released(docs, released, keep=lambda doc, fact: True):
    expected = srsly.read_json(released.with_suffix(".json"))
    for doc, facts in zip(docs, expected, strict=True):
        kept = {fact: number for fact, number in facts.items() if keep(doc, fact)}
        assert results(doc) == pytest.approx(kept, abs=1e-3)


def is_no_guessed_id(doc, fact):
    """Format 3 gave an id to any near match. Now it must be likelier right than wrong."""
    linked = re.fullmatch(r"mention \[\((\d+), (\d+)\)\] \w+ id \w+", fact)
    return not linked or doc.text[int(linked[1]) : int(linked[2])] in NAMES


def saved_docs(released):
    return list(DocBin().from_disk(released.with_suffix(".spacy")).get_docs(Vocab()))


def test_released_docs_open_whole(released):
    docs = saved_docs(released)
    assert_as_released(docs, released)
    assert "Leeds" in render(docs[0])


def test_a_released_pipeline_keeps_its_results_and_trains_on(released, tmp_path):
    texts = [doc.text for doc in saved_docs(released)]
    nlp = spacy.load(released)
    assert_as_released(nlp.pipe(texts), released, is_no_guessed_id)
    nlp.to_disk(tmp_path)
    assert_as_released(spacy.load(tmp_path).pipe(texts), released, is_no_guessed_id)

    before = results(nlp(TEXT))
    optimizer = nlp.resume_training()
    for _ in range(2):
        nlp.update(examples_of(nlp, NESTED[:3]), sgd=optimizer)
    assert results(nlp(TEXT)) != before


def test_every_name_in_a_released_config_is_registered(released):
    config = (released / "config.cfg").read_text("utf8")
    names = re.findall(r'@(\w+) = "(spacy-shact\..+)"', config)
    assert names and [name for name in names if not spacy.registry.has(*name)] == []


def all_scores(doc):
    rows = doc.spans["shact_candidates"].attrs["label_scores"]
    return {(candidate, label): score for candidate, label, score, _ in rows}


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_a_pipeline_of_format_1_gives_its_released_doc_and_trains_on(file, tmp_path):
    folder = restore(srsly.read_json(file), tmp_path)
    nlp = spacy.load(folder, exclude=["tokenizer", "vocab"])
    (saved,) = DocBin().from_disk(file.with_suffix(".spacy")).get_docs(nlp.vocab)
    doc = nlp(TEXT)
    assert scored(doc) == pytest.approx(scored(saved), abs=1e-3)
    assert all_scores(saved) and all_scores(doc) == pytest.approx(all_scores(saved), abs=1e-3)
    assert found(doc, "shact_candidates") == found(saved, "shact_candidates")
    assert "Leeds" in render(saved)

    optimizer = nlp.resume_training()
    for _ in range(3):
        nlp.update(examples_of(nlp, NESTED), sgd=optimizer)
    assert nlp(TEXT).spans["shact_candidates"].attrs != doc.spans["shact_candidates"].attrs


def test_released_results_are_no_gold_and_a_new_run_replaces_them(released):
    doc = saved_docs(released)[0]
    assert is_predicted(doc, "shact")
    nothing = Prediction(Words.of(doc), None, None, None, None, {})
    annotate(doc, "shact", "any", nothing, overwrite=True, set_ents=False)
    assert not mentions(doc) and not relations(doc)
