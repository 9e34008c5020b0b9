"""Every pair of a kind of annotation, a step and a neighbouring component, with what must hold.

A corpus has two kinds, and a pipeline two neighbours or none. Each corpus meets each step once, and
the pipelines take turns, so that each also meets every corpus and every step. The seed decides
which go together: SHACT_PAIRS_SEED=1 tries others.
"""

import os
import random
import re
import warnings
from itertools import combinations, product

import pytest
import spacy
from spacy.tokens import DocBin, Span
from spacy.training import Example
from spacy.util import minibatch

import spacy_shact
from spacy_shact import Mention, Relation, mentions, relations
from spacy_shact.pipeline.load import load_any_pipeline
from spacy_shact.spans.mentions import write_mentions
from spacy_shact.training import checkpoint

from .encoders import save_encoder
from .training.runs import killed_after

SEED = int(os.environ.get("SHACT_PAIRS_SEED", 0))
KINDS = ["nested", "discontinuous", "ids", "attributes", "relations", "terms"]
STEPS = ["train", "fine_tune", "distil", "resume", "save", "export", "apply", "suggest", "convert"]
NEIGHBOURS = ["none", "ruler before", "ruler after", "second model", "merged tokens"]
chance = random.Random(SEED)
CORPORA = [set(two) for two in minibatch(chance.sample(KINDS, len(KINDS)), 2)]
PIPELINES = [{"none"}, *map(set, minibatch(chance.sample(NEIGHBOURS[1:], 4), 2))]
CASES = [
    (kinds, step, PIPELINES[(i + j + SEED) % len(PIPELINES)])
    for (i, kinds), (j, step) in product(enumerate(CORPORA), enumerate(STEPS))
]

IDS = {"Ada": "Q1", "Byron": "Q2", "Leeds": "Q3", "Rome": "Q4"}
TERMS = [{"term": place, "label": "LOC", "id": IDS[place]} for place in ("Leeds", "Rome")]
RULES = {"ruler before": ("of", {"before": "shact_spans"}), "ruler after": ("mayor", {})}
TEXTS = [
    f"the mayor of {place} {verb} {name} {tail} ."
    for place, verb, name, tail in product(
        ["Leeds", "Rome"], ["met", "left"], ["Ada", "Byron"], ["then", "in a van", "and the cook"]
    )
]
chance.shuffle(TEXTS)
TRAIN, DEV = TEXTS[4:], TEXTS[:4]
# Random weights have more to learn than pretrained ones.
FAST = {"components.shact_spans.model.encoder.lr_scale": 1.0}


def joined(names):
    return names if isinstance(names, str) else "+".join(sorted(names))


def gold(kinds, texts):
    """Names and places, and those kinds. "second" is the gold of the second model."""
    return [annotated(doc, kinds) for doc in spacy.blank("en").pipe(texts)]


def annotated(doc, kinds):
    place, name = Mention("LOC", None, [doc[3:4]]), Mention("PER", None, [doc[5:6]])
    found, links = [place, name], None
    if "nested" in kinds:
        found.append(Mention("PER", None, [doc[0:4]]))
    if "discontinuous" in kinds:
        found.append(Mention("ROLE", None, [doc[1:2], doc[3:4]]))
    if "ids" in kinds:
        place.kb_id, name.kb_id = IDS[place.text], IDS[name.text]
    if "attributes" in kinds and place.text == "Rome":
        place.attributes["is_capital"] = True
    if "relations" in kinds:
        links = [Relation(name, place, "visited")]
    if "second" in kinds:
        found = [name, Mention("VERB", None, [doc[4:5]])]
    write_mentions(doc, "shact", found, links, has_attributes="attributes" in kinds)
    return doc


def facts(doc):
    """All that a Doc says, without the scores."""

    def name(mention):
        return mention.label, *((part.start_char, part.end_char) for part in mention.fragments)

    found = {("mention", name(m)) for m in mentions(doc)}
    found |= {("id", name(m), m.kb_id) for m in mentions(doc) if m.kb_id}
    found |= {("attribute", name(m), *item) for m in mentions(doc) for item in m.attributes.items()}
    return found | {("relation", name(r.head), name(r.tail), r.label) for r in relations(doc)}


def scores(docs):
    return [x for doc in docs for m in mentions(doc) for x in (m.score, m.kb_score or 0)]


def short_run(steps):
    return {"training.max_steps": steps, "training.batcher.size": 40, "training.batcher.recase": 0}


@pytest.fixture(scope="module")
def model_of(built_once):
    """By its kinds, the folder of a pipeline from `train`."""
    encoder = built_once("thin-encoder", lambda folder: save_encoder(folder, num_hidden_layers=1))

    def get(kinds):
        def train(folder):
            spacy_shact.train(
                gold(kinds, TRAIN),
                gold(kinds, DEV),
                encoder=encoder,
                terms=TERMS if "terms" in kinds else None,
                overrides=short_run(150) | FAST,
                verbose=False,
            ).to_disk(folder)

        return built_once(f"pairs-{SEED}-{joined(kinds)}", train)

    get.encoder = encoder
    return get


class Case:
    """A model of some kinds, with its neighbours. Each public method is a step."""

    def __init__(self, kinds, neighbours, model_of, folder):
        self.kinds, self.neighbours, self.folder = kinds, neighbours, folder
        self.encoder = model_of.encoder
        self.nlp = nlp = spacy.load(model_of(kinds))
        if "second model" in neighbours:
            nlp.add_pipe("shact_spans", source=spacy.load(model_of({"second"})), name="second")
        for name in neighbours & RULES.keys():
            word, place = RULES[name]
            config = {"spans_key": "shact", "overwrite": False}
            ruler = nlp.add_pipe("span_ruler", f"{word}_ruler", config=config, **place)
            ruler.add_patterns([{"label": word.upper(), "pattern": word, "id": f"R-{word}"}])
        if "merged tokens" in neighbours:
            ruler = nlp.add_pipe("entity_ruler", first=True)
            ruler.add_patterns([{"label": "WHAT", "pattern": "in a van"}])
            nlp.add_pipe("merge_entities")
        if neighbours & {"ruler after", "merged tokens"}:
            nlp.add_pipe("shact_tidy")

    def expected(self, text):
        """The gold, and what the term list and the neighbours add to it."""
        (doc,) = gold(self.kinds, [text])
        found = facts(doc)
        if "terms" in self.kinds:
            found.add(("id", ("LOC", (doc[3].idx, doc[3].idx + len(doc[3]))), IDS[doc[3].text]))
        for name in self.neighbours & RULES.keys():
            word = RULES[name][0]
            mention = (word.upper(), re.search(rf"\b{word}\b", text).span())
            found |= {("mention", mention), ("id", mention, f"R-{word}")}
        if "second model" in self.neighbours:
            found |= facts(gold({"second"}, [text])[0])
        return found

    def assert_right(self, docs, texts=TRAIN):
        docs = list(docs)
        assert sorted(doc.text for doc in docs) == sorted(texts)
        for doc in docs:
            assert facts(doc) == self.expected(doc.text)

    def assert_same(self, nlp, other=None):
        ours, theirs = (list(x.pipe(TRAIN)) for x in (nlp, other or self.nlp))
        assert list(map(facts, ours)) == list(map(facts, theirs))
        assert scores(ours) == pytest.approx(scores(theirs), abs=1e-3)

    def assert_is_no_gold(self, data):
        with pytest.raises(spacy_shact.ShactError, match="unfinished"):
            spacy_shact.train(data, encoder=self.encoder, verbose=False)

    def read(self, data, **options):
        with warnings.catch_warnings(action="ignore"):
            return spacy_shact.read(data, **options)

    def tune(self, docs, steps, **options):
        overrides = short_run(steps) | options.pop("overrides", {})
        return spacy_shact.train(
            docs[4:], docs[:4], from_model=self.nlp, overrides=overrides, verbose=False, **options
        )

    def train(self):
        """What was learned is all there, alone or in a batch, and after a second run too."""
        self.assert_right(self.nlp.pipe(TRAIN))
        self.assert_right(self.nlp(self.nlp(text)) for text in TRAIN)
        others = DocBin(docs=self.read(gold({"second"}, TRAIN))).get_docs(self.nlp.vocab)
        self.assert_right(self.nlp.pipe(others))
        pairs = zip(self.nlp.pipe(TRAIN), gold(self.kinds, TRAIN), strict=True)
        assert self.nlp.get_pipe("shact_spans").score(Example(*p) for p in pairs)["shact_r"] == 1
        assert spacy_shact.evaluate(self.nlp, gold(self.kinds, TRAIN)).scores["r"] == 1

    def fine_tune(self):
        """The new corpus marks one label and no other kind. Nothing known before is lost."""
        docs = list(spacy.blank("en").pipe(DEV + TRAIN))
        for doc in docs:
            doc.spans["shact"] = [Span(doc, 3, 4, "LOC")]
        self.assert_right(self.tune(docs, 15).pipe(TRAIN))
        self.assert_right(self.nlp.pipe(TRAIN))

    def distil(self):
        """The student finds what the whole teacher does."""
        student = spacy_shact.train(
            teacher=self.nlp,
            raw=TEXTS,
            encoder=self.encoder,
            overrides=short_run(150) | FAST,
            verbose=False,
        )
        pairs = [(facts(student(text)), self.expected(text)) for text in TEXTS]
        n_shared = sum(len(found & expected) for found, expected in pairs)
        assert n_shared >= 0.9 * sum(len(found | expected) for found, expected in pairs)

    def resume(self):
        """A run that is killed ends as one that is not."""
        docs = gold(self.kinds, DEV + TRAIN)
        options = {"overrides": {"training.before_update.checkpoint_seconds": 0}}
        whole = self.tune(docs, 4, **options)
        with killed_after(checkpoint, "save", 2):
            self.tune(docs, 4, output=self.folder / "run", **options)
        self.assert_same(self.tune(docs, 4, output=self.folder / "run", **options), whole)

    def save(self):
        self.nlp.to_disk(self.folder / "saved")
        self.assert_same(spacy.load(self.folder / "saved"))
        rebuilt = spacy.util.load_model_from_config(self.nlp.config)
        self.assert_same(rebuilt.from_bytes(self.nlp.to_bytes()))
        packed = DocBin(docs=self.nlp.pipe(TRAIN)).to_bytes()
        self.assert_right(DocBin().from_bytes(packed).get_docs(spacy.vocab.Vocab()))

    def export(self):
        wheel = spacy_shact.export(self.nlp, self.folder, name="pairs").wheel
        self.assert_same(load_any_pipeline(str(wheel), gpu_id=-1))

    def apply(self):
        for form, keep in [("spacy", None), ("jsonl", "text")]:
            spacy_shact.apply(self.nlp, TRAIN, self.folder / form, format=form, keep=keep)
            self.assert_right(self.read(self.folder / form, unfinished=True))
            self.assert_is_no_gold(self.folder / form)

    def suggest(self):
        chosen = spacy_shact.suggest(self.nlp, TRAIN, n=3, exclude=gold(self.kinds, TRAIN[3:]))
        self.assert_right(chosen, TRAIN[:3])
        self.assert_is_no_gold(chosen)

    def convert(self):
        """Of the texts that went to brat, the one that was corrected comes back, and whole."""
        spacy_shact.apply(self.nlp, TRAIN[:3], self.folder / "brat", format="brat")
        self.assert_is_no_gold(self.folder / "brat")
        with min((self.folder / "brat").rglob("*.ann")).open("a") as file:
            file.write("T99\tDET 0 3\tthe\n")
        (doc,) = self.read(self.folder / "brat", empty="skip")
        assert facts(doc) == self.expected(doc.text) | {("mention", ("DET", (0, 3)))}


def test_the_cases_hold_every_pair():
    triples = [triple for kinds, step, others in CASES for triple in product(kinds, [step], others)]
    choices = KINDS, STEPS, NEIGHBOURS
    for i, j in combinations(range(3), 2):
        assert {(triple[i], triple[j]) for triple in triples} == {*product(choices[i], choices[j])}


@pytest.mark.parametrize("kinds, step, neighbours", CASES, ids=joined)
def test_pair(kinds, step, neighbours, model_of, tmp_path):
    getattr(Case(kinds, neighbours, model_of, tmp_path), step)()
