"""Training and testing a model for each fold and size."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import Any

import numpy
from spacy.language import Language
from spacy.tokens import Doc, DocBin

from ..autoconfig.init import InitOptions, init
from ..autoconfig.presets import accurate_encoder
from ..autoconfig.time_estimate import collecting_warnings
from ..autoconfig.train import train
from ..errors import ShactError, check_range
from ..evaluation.error_causes import SPANS, TITLES
from ..evaluation.intervals import f_score
from ..evaluation.run import own_key, predict, read_gold
from ..evaluation.tally import ALL, Row, count_matches, row_scores
from ..spans.gold import results_of
from ..training.dev_split import split_train_dev
from .folds import Folds
from .trend import judge, last_gain

_MAX_STEPS = "training.max_steps"

Progress = Callable[[int, int, float], None]  # with a size, a fold and its model's F


@dataclass
class CrossValidation:
    folds: Folds
    gold_key: str
    options: dict[str, Any]  # of `init`
    overrides: dict[str, Any]

    def __post_init__(self) -> None:
        if self.options["preset"] == "paper":
            raise ShactError("The paper preset is not fitted to a corpus's size. Use another.")
        check_range(_MAX_STEPS, self.overrides.get(_MAX_STEPS, 0), 0)
        if self.options.get("optimize") == "accuracy" and not self.options.get("encoder"):
            # Chosen once, or the curve might change its encoder from one point to the next.
            docs = self.folds.docs(range(len(self.folds.documents)))
            self.options["encoder"], _ = accurate_encoder(docs, self.options.get("lang") or "en")
        for fold in self.folds.folds:
            smallest, _ = split_train_dev(self.folds.docs(fold.train[0]))
            if not self._count_gold(smallest):
                raise ShactError(
                    f"The smallest size of the curve, {len(fold.train[0])} documents, has no gold "
                    "span to learn from. Lower --sizes, or annotate more."
                )

    def _count_gold(self, docs: Sequence[Doc]) -> int:
        golds = (read_gold(doc, self.gold_key) for doc in docs)
        return sum(len(gold.mentions) for gold in golds if gold)

    def estimate_seconds(self) -> float:
        """From a few updates at each size."""
        seconds = 0.0
        with TemporaryDirectory() as folder:
            paths = Path(folder, "train.spacy"), Path(folder, "dev.spacy")
            for numbers in self.folds.folds[0].train:
                sides = split_train_dev(self.folds.docs(numbers))
                for path, docs in zip(paths, sides, strict=True):
                    DocBin(docs=docs).to_disk(path)
                plan = init(InitOptions(train=paths[0], dev=paths[1], **self.options))
                assert plan.seconds is not None
                n_steps = plan.config["training"]["max_steps"]
                seconds += plan.seconds * (self.overrides.get(_MAX_STEPS) or n_steps) / n_steps
        return seconds * len(self.folds.folds)

    def run(self, progress: Progress) -> dict[str, Any]:
        """RETURNS the figures, as the JSON holds them."""
        folds = self.folds
        shape = len(folds.documents), folds.n_sizes, 3
        counts: dict[Row, numpy.ndarray] = defaultdict(lambda: numpy.zeros(shape, numpy.int32))
        for size in range(folds.n_sizes):
            for number, fold in enumerate(folds.folds):
                docs = folds.docs(fold.train[size])
                with collecting_warnings([]):  # of a part, such as that its labels are rare
                    nlp = train(docs, **self.options, overrides=self.overrides, verbose=False)
                for document, row, column in self._test(nlp, fold.test):
                    counts[row][document, size, column] += 1
                del nlp  # or two models would be in memory at once
                progress(size, number, float(f_score(counts[ALL, None][fold.test, size].sum(0))))
        return self._figures(counts)

    def _test(self, nlp: Language, numbers: list[int]) -> Iterator[tuple[int, Row, int]]:
        key = str(own_key(nlp, None, "--spans-key"))
        owners = [number for number in numbers for _ in self.folds.documents[number]]
        for owner, example in zip(owners, predict(nlp, self.folds.docs(numbers)), strict=True):
            gold = read_gold(example.reference, self.gold_key)
            assert gold is not None
            for row, column, _ in count_matches(results_of(example.predicted, key), gold):
                yield owner, row, column

    def _figures(self, counts: dict[Row, numpy.ndarray]) -> dict[str, Any]:
        folds = self.folds

        def amounts(subsets: Sequence[Sequence[int]]) -> dict[str, int]:
            parts = [folds.docs(numbers) for numbers in subsets]
            return {
                "docs": round(fmean(map(len, parts))),
                "words": round(fmean(sum(map(len, docs)) for docs in parts)),
                "spans": round(fmean(map(self._count_gold, parts))),
            }

        def scores(row: Row, size: int) -> dict[str, Any]:
            return row_scores(counts[row][:, size])

        labels = sorted(name for table, name in counts if table == SPANS and name is not None)
        topics = [topic for topic in TITLES if (topic, None) in counts]
        overall, fold_of = counts[ALL, None], numpy.zeros(len(folds.documents), int)
        for number, fold in enumerate(folds.folds):
            fold_of[fold.test] = number
        points = [
            {
                **amounts([fold.train[size] for fold in folds.folds]),
                **scores((ALL, None), size),
                "f_by_fold": [float(f_score(overall[f.test, size].sum(0))) for f in folds.folds],
                "by_label": {label: scores((SPANS, label), size) for label in labels},
                **{topic: scores((topic, None), size) for topic in topics},
            }
            for size in range(folds.n_sizes)
        ]
        corpus = amounts([range(len(folds.documents))])
        trend = judge(points, last_gain(overall, fold_of), corpus["words"])
        return {"n_folds": len(folds.folds), "corpus": corpus, "curve": points, "trend": trend}
