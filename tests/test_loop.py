"""The whole annotation loop in seeded random order, with its rules checked after each step.

1. The saved model is the trained one.       4. Unannotated is not negative.
2. Nothing is destroyed.                     5. Fine-tuning forgets nothing unasked.
3. Held-out texts stay held out.             6. Results have the gold's shape.

SHACT_LOOP_SEEDS=20 tries more orders.
"""

import os
import random
import re
import shlex
from itertools import combinations, product
from pathlib import Path

import pytest
import spacy
import srsly
from spacy.cli import app
from spacy.tokens import DocBin
from spacy.vocab import Vocab
from typer.testing import CliRunner

from spacy_shact.pipeline.component import ShactSpans
from spacy_shact.training import checkpoint

from .training.runs import killed_after, weights

LABELS = {"Ada": "PER", "Byron": "PER", "Leeds": "LOC", "Rome": "LOC"}
NEW_LABELS = [{"van": "VEH"}, {"gene": "BIO"}]
TEXTS = [
    f"{name} {verb} {place} {tail} ."
    for name, verb, place, tail in product(
        ["Ada", "Byron"],
        ["left", "saw", "met", "read"],
        ["Leeds", "Rome"],
        ["in a van", "and a gene", "and it rained", "then", "in the van", "and the gene"],
    )
]
EXPORT, POOL = Path("rounds/export.jsonl"), Path("pool.jsonl")
TRAIN, DEV = Path("corpus/train.spacy"), Path("corpus/dev.spacy")


def spans_in(text, labels):
    return [[*m.span(), labels[m[0]]] for m in re.finditer(r"\w+", text) if m[0] in labels]


def spans_of(doc):
    return sorted([span.start_char, span.end_char, span.label_] for span in doc.spans["shact"])


def docs_in(path):
    return list(DocBin().from_disk(path).get_docs(Vocab()))


def contents(path):
    return {file: file.read_bytes() for file in [path, *path.rglob("*")] if file.is_file()}


class Project:
    """A person with an annotation tool, who runs the commands with their defaults."""

    def __init__(self, seed, encoder, monkeypatch):
        self.chance, self.encoder = random.Random(seed), encoder
        self.texts = self.chance.sample(TEXTS, len(TEXTS))
        self.n_annotated, self.n_files, self.new_labels = 20, 0, list(NEW_LABELS)
        self.precious, self.sides, self.seen = {}, {}, set()
        self.model, self.known = None, dict(LABELS)
        srsly.write_jsonl(POOL, [{"text": text} for text in self.texts])
        self.protect(POOL)
        EXPORT.parent.mkdir()
        update = ShactSpans.update

        def watched_update(pipe, examples, **options):
            self.seen |= {example.reference.text for example in examples}
            return update(pipe, examples, **options)

        monkeypatch.setattr(ShactSpans, "update", watched_update)

    def run(self, *arguments, status=0):
        result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result.output

    def protect(self, path):
        self.precious[path] = contents(path)

    def name(self, suffix):
        self.n_files += 1
        return f"{self.n_files}{suffix}"

    def check_nothing_is_destroyed(self):
        for path, before in self.precious.items():
            assert contents(path) == before, f"{path} has changed"

    def annotate(self):
        """The tool exports all texts, also those that nobody has reached."""
        self.n_annotated += self.chance.randint(4, 10)
        rows = [
            {"id": i, "text": text, "label": spans_in(text, LABELS) * (i < self.n_annotated)}
            for i, text in enumerate(self.texts)
        ]
        srsly.write_jsonl(EXPORT, rows)
        self.protect(EXPORT)
        convert = ["shact", "convert", EXPORT.parent, "-o", TRAIN, "--dev-output", DEV]
        assert "--empty" in self.run(*convert, status=1)
        self.run(*convert, "--empty", "trim")
        gold = {}
        for side in (TRAIN, DEV):
            for doc in docs_in(side):
                assert self.sides.setdefault(doc.text, side) == side
                gold[doc.text] = spans_of(doc)
        assert gold == {text: spans_in(text, LABELS) for text in self.texts[: self.n_annotated]}

    def suggest(self):
        """The suggestions lie beside the export, and nobody opens them."""
        output = EXPORT.with_name(self.name(".jsonl"))
        suggest = ["shact", "suggest", self.model, POOL, "-o", output, "-n", 5, "--exclude", EXPORT]
        assert "--empty" in self.run(*suggest, status=1)
        self.run(*suggest, "--empty", "trim")
        texts = {row["text"] for row in srsly.read_jsonl(output)}
        assert len(texts) == 5 and texts <= set(self.texts[self.n_annotated :])
        self.protect(output)
        self.annotate()

    def train(self, *flags, steps, may_be_killed=False):
        said = self.run("shact", "init", *flags, "--dev", DEV, "-o", "config.cfg")
        command = shlex.split(said.splitlines()[-1])[3:]
        folder, self.seen = Path(command[command.index("-o") + 1]), set()
        assert not folder.exists()
        command += ["--training.max_steps", steps, "--training.batcher.size", 30]
        if "--from" not in flags:  # random weights have more to learn than pretrained ones
            command += ["--components.shact_spans.model.encoder.lr_scale", 1.0]
        if may_be_killed:
            with killed_after(checkpoint, "save", self.chance.randint(1, steps)):
                self.run(*command, "--training.before_update.checkpoint_seconds", 0)
            assert not (folder / "model-best").exists()
            with pytest.raises(ValueError, match="shact resume"):
                self.run(*command)
            self.run("shact", "resume", folder)
        else:
            self.run(*command)
        assert weights(best := folder / "model-best") == weights(folder / "model-last")
        assert self.seen and not self.seen & {doc.text for doc in docs_in(DEV)}
        self.protect(best)
        self.check_shape(best)
        return best, command

    def check_shape(self, model):
        nlp = spacy.load(model, config={"components.shact_spans.threshold": 0.02})
        ruler = nlp.add_pipe("span_ruler", first=True, config={"spans_key": "shact"})
        ruler.add_patterns([{"label": "RULE", "pattern": "."}])
        for doc in nlp.pipe(self.texts[:10]):
            spans = spans_of(doc)
            assert [len(doc.text) - 1, len(doc.text), "RULE"] in spans
            ours = [span for span in spans if span[2] != "RULE"]
            assert all(first[1] <= second[0] for first, second in combinations(ours, 2))

    def f_scores(self, model, labels):
        docs = list(spacy.load(model).pipe(self.texts))
        found = {(doc.text, *span) for doc in docs for span in spans_of(doc)}
        right = {(text, *span) for text in self.texts for span in spans_in(text, labels)}
        scores = {}
        for label in set(labels.values()):
            ours, theirs = ({row for row in side if row[3] == label} for side in (found, right))
            scores[label] = 200 * len(ours & theirs) / (len(ours) + len(theirs))
        return scores

    def train_anew(self):
        self.model, _ = self.train("--encoder", self.encoder, "--train", TRAIN, steps=70)
        assert min(self.f_scores(self.model, LABELS).values()) > 90

    def train_and_be_killed(self):
        """On train and dev together, by mistake."""
        flags = ["--encoder", self.encoder, "--train", TRAIN.parent]
        self.train(*flags, steps=self.chance.randint(2, 5), may_be_killed=True)

    def add_label(self):
        """The new corpus marks that label alone, and the dev set lacks it."""
        new, export, data = self.new_labels.pop(), Path(self.name(".jsonl")), self.name(".spacy")
        rows = [{"text": text, "label": spans_in(text, new)} for text in self.texts]
        srsly.write_jsonl(export, rows)
        self.protect(export)
        self.run("shact", "convert", export, "-o", data, "--empty", "keep")
        old, before = self.model, self.f_scores(self.model, self.known)
        self.model, command = self.train("--from", old, "--train", data, steps=90)
        self.known |= new
        after = self.f_scores(self.model, self.known)
        assert all(after[label] >= score - 1.5 for label, score in before.items())
        assert min(after.values()) > 50
        with pytest.raises(ValueError, match="would delete it"):
            self.run(*command, "-o", old.parent)

    def distill(self):
        flags = ["--encoder", self.encoder, "--train", TRAIN, "--teacher", self.model]
        _, command = self.train(*flags, "--raw", POOL, steps=self.chance.randint(2, 5))
        with pytest.raises(ValueError, match="would delete it"):
            self.run(*command, "-o", self.model.parent)

    def evaluate(self):
        for _ in range(2):  # its own earlier output may be replaced
            self.run("shact", "evaluate", self.model, DEV, "--json", "scores.json")
        assert srsly.read_json("scores.json")["shact_f"] > 0.8

    def mistype_outputs(self):
        for command, wrong in [
            (["convert", EXPORT, "--empty", "trim", "-o"], [EXPORT, POOL]),
            (["init", "--encoder", self.encoder, "--train", TRAIN, "-Fo"], [TRAIN, DEV, EXPORT]),
            (["suggest", self.model, POOL, "-n", 1, "-o"], [EXPORT, POOL, DEV]),
            (["evaluate", self.model, DEV, "--json"], [DEV, EXPORT, self.model / "meta.json"]),
        ]:
            before = contents(target := self.chance.choice(wrong))
            self.run("shact", *command, target, status=1)
            assert contents(target) == before


@pytest.mark.parametrize("seed", range(int(os.environ.get("SHACT_LOOP_SEEDS", 1))))
def test_the_rules_hold_after_each_step(seed, encoder, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    project = Project(seed, encoder, monkeypatch)
    steps = ["annotate", "suggest", "train_and_be_killed", "distill", "evaluate"]
    steps += ["add_label", "add_label", "mistype_outputs"]
    for step in ["annotate", "train_anew", *project.chance.sample(steps, len(steps))]:
        print(step)
        getattr(project, step)()
        project.check_nothing_is_destroyed()
