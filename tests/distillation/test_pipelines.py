from itertools import islice
from pathlib import Path

import pytest
import spacy
import srsly
from spacy.language import Language
from spacy.tokens import DocBin
from spacy.training.loop import create_train_batches
from thinc.api import Config

from spacy_shact import mentions, relations
from spacy_shact.autoconfig import presets
from spacy_shact.autoconfig.init import InitOptions, init
from spacy_shact.distillation.distill import distill
from spacy_shact.distillation.teachers import PipelineTeacher
from spacy_shact.spans.gold import gold_of
from spacy_shact.spans.mentions import Mention, Relation, write_mentions
from spacy_shact.text.words import Words
from spacy_shact.training.corpus import Corpus

from ..autoconfig.test_builder import FAST
from ..encoders import save_encoder
from ..examples import annotated, found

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
            "-o",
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
        taught = (
            gold_of(example.reference, "shact", "spans")
            .in_words(words)
            .targets_within(0, len(words))
        )
        doc = nlp(example.text)
        group = doc.spans["shact"]
        for span, score in zip(group, group.attrs["scores"], strict=True):
            assert taught[(span.start, span.end), span.label_] == pytest.approx(score, abs=1e-4)
        targets += taught.values()
        assert "is_noisy" not in example.reference.spans["shact"].attrs
    assert min(targets) < 0.5 < max(targets) < 1


def test_what_cannot_be_taught_is_refused(teach, corpus, tmp_path):
    two = rules(tmp_path / "two", "span_ruler", "span_ruler")
    assert "--teacher-key" in teach(two, status=1)
    assert "'k1'" in teach(two, "--teacher-key", "k1")
    assert "found nothing" in teach(two, texts=["it rained ."], status=1)
    other = corpus(["[a van]VEH"])
    assert "--labels" in teach(two, "--teacher-key", "k1", "--train", other, status=1)


def test_a_refusal_leaves_the_earlier_labels_with_their_config(teach, tmp_path):
    teacher, config = rules(tmp_path / "rules", "entity_ruler"), tmp_path / "config.cfg"
    teach(teacher)
    config.write_text(config.read_text() + "# mine\n")
    before = (taught := tmp_path / "config-taught" / "train.spacy").read_bytes()
    assert "--force" in teach(teacher, texts=TEXTS[:5], status=1)
    assert taught.read_bytes() == before


def distilled(teacher, texts, tmp_path, gold=()):
    gold = [annotated(teacher.vocab, text) for text in gold]
    return distill(PipelineTeacher(teacher, tmp_path), texts, gold, "shact", student_width=32)


@pytest.mark.parametrize("last", [[], ["shact_tidy"]])
def test_a_teacher_that_merges_tokens_teaches_the_same(nlp, tmp_path, last):
    texts = ["Ada Byron left Leeds .", "the mayor of Leeds met her father 's cook ."]
    expected = [found(doc) for doc in nlp.pipe(texts)]
    for name in ["merge_entities", *last]:
        nlp.add_pipe(name)
    docs = distilled(nlp, texts, tmp_path).docs
    for doc, spans in zip(docs, expected, strict=True):
        pairs = zip(doc.spans["shact"], doc.spans["shact"].attrs["targets"], strict=True)
        assert {(span.text, span.label_) for span, target in pairs if target >= 0.5} == spans


def test_a_label_that_is_only_a_near_miss_is_not_taught(nlp, tmp_path):
    nlp.get_pipe("shact_spans").threshold = {"LOC": 1.0}
    (doc,) = distilled(nlp, ["Ada left Leeds ."], tmp_path).docs
    assert found(doc) == {("Ada", "PER")}


@Language.component("all_kinds")
def all_kinds(doc):
    ada = Mention("PER", 0.9, [doc[:1]], "Q7259", {"negated": True})
    place = Mention("LOC", 0.8, [doc[2:3], doc[4:5]])
    write_mentions(doc, "shact", [ada, place], [Relation(ada, place, "left", 0.7)])
    return doc


def test_ids_attributes_and_relations_are_taught_unless_the_gold_lacks_them(tmp_path):
    teacher, texts = spacy.blank("en"), ["Ada left North and Leeds"]
    teacher.add_pipe("all_kinds")
    (doc,) = distilled(teacher, texts, tmp_path).docs
    assert [(m.text, m.kb_id, m.attributes) for m in mentions(doc)] == [
        ("Ada", "Q7259", {"negated": True}),
        ("North ... Leeds", None, {}),
    ]
    assert [(r.head.text, r.label, r.tail.label) for r in relations(doc)] == [
        ("Ada", "left", "LOC")
    ]
    (doc,) = distilled(teacher, texts, tmp_path, ["[Bo]PER saw the old [Rome]LOC"]).docs
    assert [(m.text, m.kb_id, m.attributes) for m in mentions(doc)] == [("Ada", None, {})]
    assert list(doc.spans) == ["shact"]


def test_only_a_model_that_fits_the_gold_is_trusted(nlp, tmp_path):
    assert distilled(nlp, TEXTS, tmp_path, ["[Ada]PER left [Leeds]LOC ."]).is_trusted
    assert not distilled(nlp, TEXTS, tmp_path, ["Ada [left]PER [Leeds]LOC ."]).is_trusted


def test_rules_only_pretrain_and_not_where_they_are_wrong(teach, corpus, tmp_path):
    gold = corpus([f"[Ada]PER left Leeds for [York {i}]LOC ." for i in range(14)])
    said = " ".join(teach(rules(tmp_path / "rules", "entity_ruler"), "--train", gold).split())
    assert "mostly wrong on LOC" in said and "on the gold alone" in said
    config = Config().from_disk(tmp_path / "config.cfg")
    settings, nlp = config["training"], spacy.blank("en")
    (train,) = spacy.util.resolve_dot_names(config, ["corpora.train"])
    batcher = spacy.registry.resolve({"batcher": settings["batcher"]})["batcher"]
    batches = create_train_batches(nlp, train, batcher, 0)
    is_taught = [
        any("York" not in example.reference.text for example in batch)
        for _, batch in islice(batches, settings["max_steps"])
    ]
    restart = round(settings["optimizer"]["learn_rate"]["restart_at"] * settings["max_steps"])
    assert any(is_taught[restart - 3 : restart]) and not any(is_taught[restart + 2 :])
    assert len(is_taught) - restart > 50


def test_accuracy_with_raw_texts_trains_a_teacher_once(encoder, corpus, tmp_path, monkeypatch):
    monkeypatch.setattr(presets, "DEFAULT_ENCODER", encoder)
    srsly.write_jsonl(raw := tmp_path / "raw.jsonl", [{"text": text} for text in TEXTS])
    options = InitOptions(
        optimize="accuracy",
        encoder=(large := save_encoder(tmp_path / "large", hidden_size=48)),
        train=corpus([f"[Ada]PER left [Leeds]LOC {word} ." for word in "abcd"]),
        raw=raw,
        overrides={"training.max_steps": 40, **FAST},
    )
    stamps = set()
    for _ in range(2):
        config = init(options, tmp_path / "config.cfg", timed=False).config
        stamps.add((Path(config["paths"]["teacher"]) / "meta.json").stat().st_mtime_ns)
    teacher = Config().from_disk(tmp_path / "config-taught" / "teacher.cfg")
    names = [c["components"]["shact_spans"]["model"]["encoder"]["name"] for c in (teacher, config)]
    assert names == [large, encoder] and len(stamps) == 1
    assert len(DocBin().from_disk(config["paths"]["taught"])) == len(TEXTS)
