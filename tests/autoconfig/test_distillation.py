import pytest
import spacy
import srsly
from spacy.language import Language
from spacy.tokens import DocBin

from spacy_shact.spans.gold import read_gold
from spacy_shact.text.words import Words
from spacy_shact.training.corpus import Corpus

from ..examples import found
from .test_builder import FAST

TEXTS = [
    f"{name} {verb} {place} ."
    for name in ("Ada", "Byron")
    for verb in ("left", "saw", "met", "read")
    for place in ("Leeds", "Rome", "a van")
]
READ = []


@Language.component("count_texts")
def count_texts(doc):
    READ.append(doc.text)
    return doc


@pytest.fixture
def teach(shact, encoder, tmp_path):
    def teach(teacher, *flags, texts=TEXTS, status=0):
        srsly.write_jsonl(tmp_path / "raw.jsonl", [{"text": text} for text in texts])
        flags = ["--teacher", teacher, "--raw", tmp_path / "raw.jsonl", *flags]
        return shact(
            "init",
            "cpu",
            "--encoder",
            encoder,
            "-Fo",
            tmp_path / "config.cfg",
            *flags,
            status=status,
        )

    return teach


def rules(folder, *kinds):
    nlp = spacy.blank("en")
    labels = {"Ada": "PER", "Byron": "PER", "Leeds": "LOC", "Rome": "LOC"}
    for i, kind in enumerate(kinds):
        ruler = nlp.add_pipe(
            kind, f"ruler{i}", config={"spans_key": f"k{i}"} if "span" in kind else {}
        )
        ruler.add_patterns([{"label": label, "pattern": word} for word, label in labels.items()])
    nlp.add_pipe("count_texts")
    nlp.to_disk(folder)
    return folder


def test_rules_teach_a_model_with_no_gold_and_read_each_text_once(teach, run, tmp_path):
    READ.clear()
    teacher = rules(tmp_path / "rules", "entity_ruler")
    teach(teacher, texts=TEXTS[:9] * 2)
    assert "copies the teacher" in " ".join(teach(teacher).split())
    nlp = spacy.load(run(100, **FAST) / "model-best")
    assert found(nlp("Byron left Rome .")) == {("Byron", "PER"), ("Rome", "LOC")}
    assert sorted(READ) == sorted(TEXTS)


def test_the_gold_decides_the_labels_and_its_texts_are_not_taught(teach, corpus, run, tmp_path):
    gold = corpus(["[Ada]PER saw [a van]VEH ."])
    teacher = rules(tmp_path / "rules", "span_ruler")
    said = " ".join(
        teach(teacher, "--train", gold, "--dev", corpus(["[Ada]PER left ."], "dev")).split()
    )
    assert "16 of the teacher's spans are dropped" in said and "1 raw texts are annotated" in said
    nlp = spacy.load(run(1) / "model-last")
    assert nlp.get_pipe("shact_spans").labels == ("PER", "VEH")
    docs = list(DocBin().from_disk(tmp_path / "config-taught" / "train.spacy").get_docs(nlp.vocab))
    assert len(docs) == len(TEXTS) - 1
    assert {tuple(doc.spans["shact"].attrs["annotated_labels"]) for doc in docs} == {("PER",)}


def test_a_models_scores_become_soft_targets(teach, saved, nlp, tmp_path):
    teach(saved())
    targets = []
    for example in Corpus(tmp_path / "config-taught" / "train.spacy")(nlp):
        words = Words.of(example.predicted)
        taught = read_gold(example, words, "shact", "spans").targets_within(0, len(words))
        doc = nlp(example.text)
        group = doc.spans["shact"]
        for span, score in zip(group, group.attrs["scores"], strict=True):
            assert taught[(span.start, span.end), span.label_] == pytest.approx(score, abs=1e-4)
        targets += taught.values()
    assert min(targets) < 0.5 < max(targets) < 1


def test_what_cannot_be_taught_is_refused(teach, shact, corpus, tmp_path):
    two = rules(tmp_path / "two", "span_ruler", "span_ruler")
    assert "--teacher-key" in teach(two, status=1)
    assert "'k1'" in teach(two, "--teacher-key", "k1")
    assert "found nothing" in teach(two, texts=["it rained ."], status=1)
    other = corpus(["[a van]VEH"])
    assert "--labels" in teach(two, "--teacher-key", "k1", "--train", other, status=1)
    assert "Pass both" in shact("init", "cpu", "--teacher", two, status=1)
