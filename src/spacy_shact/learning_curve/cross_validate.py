"""Training and testing a model for each fold and size."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from io import StringIO
from itertools import product
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory
from typing import IO, Any

import numpy
import spacy
from spacy.language import Language
from spacy.tokens import Doc

from ..autoconfig.config_files import ConfigFiles
from ..autoconfig.init import make_plan
from ..autoconfig.options import InitOptions, ModelOptions
from ..autoconfig.presets import accurate_encoder
from ..autoconfig.time_estimate import collecting_warnings
from ..autoconfig.train import trained
from ..convert.train_dev_split import group_names
from ..errors import ShactError, check_range
from ..evaluation.error_causes import SPANS, TITLES
from ..evaluation.intervals import f_score
from ..evaluation.run import own_key, predict, read_gold, read_references
from ..evaluation.tally import ALL, RowKey, count_matches, row_scores
from ..flags import flag
from ..formats.base.skip_log import SkipLog
from ..spans.gold import results_of
from ..spans.keys import DEFAULT_KEY
from ..training.corpus import gold_key_of
from ..training.dev_split import split_train_dev
from ..training.logger import duration
from ..viz.text_layout import printable
from .folds import make_folds
from .trend import judge, last_gain


@dataclass(kw_only=True)
class CurveOptions:
    folds: int = flag(3, "The number of folds")
    sizes: int = flag(3, "The number of sizes, each half the next")
    group: str | None = flag(None, "A regex: documents whose ids match alike stay together")

    def __post_init__(self) -> None:
        check_range("--folds", self.folds, 2)
        check_range("--sizes", self.sizes, 2)


class CrossValidation:
    """The Docs stay in memory, so a run that is killed leaves no text behind."""

    def __init__(self, docs: list[Doc], curve: CurveOptions, options: ModelOptions) -> None:
        if options.preset == "paper":
            raise ShactError("The paper preset is not fitted to a corpus's size. Use another.")
        self.gold_key = gold_key_of(docs, options.spans_key or DEFAULT_KEY)
        self._notes: list[str] = []
        docs, log = self._annotated(docs), SkipLog()
        groups = group_names(docs, curve.group, log) if curve.group else None
        for reason, places in log.notes.items():
            self._notes.append(f"Note: {len(places):,} x {reason}, such as {places[0]}")
        self.folds = make_folds(docs, groups, curve.folds, curve.sizes)
        self._check_smallest_size()
        if options.optimize == "accuracy" and not options.encoder:
            # Chosen once, or the curve might change its encoder from one point to the next.
            options = replace(options, encoder=accurate_encoder(docs, options.lang or "en")[0])
        self._options = options

    def _annotated(self, docs: list[Doc]) -> list[Doc]:
        docs = read_references(docs)
        annotated = [doc for doc in docs if read_gold(doc, self.gold_key) is not None]
        if not annotated:
            raise ShactError("The corpus has no gold spans. Name annotated data.")
        if n_left_out := len(docs) - len(annotated):
            self._notes.append(f"Left out: {n_left_out:,} Docs without gold.")
        return annotated

    def _check_smallest_size(self) -> None:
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

    def _options_for(self, numbers: Sequence[int]) -> InitOptions:
        return InitOptions(**vars(self._options), train=self.folds.docs(numbers))

    def describe(self) -> str:
        """What was left out, and how long the models will take. Safe to print."""
        n_folds, n_sizes = len(self.folds.folds), self.folds.n_sizes
        plan = (
            f"{len(self.folds.documents):,} documents, in {n_folds} folds and {n_sizes} sizes. "
            f"Training {n_folds * n_sizes} models takes about {duration(self._estimate_seconds())}."
        )
        return "\n".join(map(printable, [*self._notes, plan]))

    def _estimate_seconds(self) -> float:
        """From a few updates at each size."""
        seconds = 0.0
        with TemporaryDirectory(prefix="shact-") as scratch:
            for numbers in self.folds.folds[0].train:
                files = ConfigFiles(Path(scratch, "config.cfg"), Path(scratch, "data"), False)
                plan = make_plan(self._options_for(numbers), files, _silence(), timed=True)
                seconds += plan.seconds or 0
        return seconds * len(self.folds.folds)

    def run(self, stdout: IO) -> dict[str, Any]:
        """Print each model's score. RETURNS the figures, as the JSON holds them."""
        folds, n_models = self.folds, len(self.folds.folds) * self.folds.n_sizes
        shape = len(folds.documents), folds.n_sizes, 3  # right, false and missed
        counts: dict[RowKey, numpy.ndarray] = defaultdict(lambda: numpy.zeros(shape, numpy.int32))
        models = product(range(folds.n_sizes), enumerate(folds.folds, start=1))
        for n_done, (size, (number, fold)) in enumerate(models, start=1):
            options = self._options_for(fold.train[size])
            for document, row, column in self._test(_train(options), fold.test):
                counts[row][document, size, column] += 1
            f = float(f_score(counts[ALL, None][fold.test, size].sum(axis=0)))
            model = f"fold {number}, {len(folds.docs(fold.train[size])):,} Docs"
            print(f"{n_done}/{n_models}: {model}: F {100 * f:.1f}", file=stdout, flush=True)
        return self._figures(counts)

    def _test(self, nlp: Language, numbers: list[int]) -> Iterator[tuple[int, RowKey, int]]:
        key = str(own_key(nlp, None, "--spans-key"))
        owners = [number for number in numbers for _ in self.folds.documents[number]]
        for owner, example in zip(owners, predict(nlp, self.folds.docs(numbers)), strict=True):
            gold = read_gold(example.reference, self.gold_key)
            assert gold is not None
            for row, column, _ in count_matches(results_of(example.predicted, key), gold):
                yield owner, row, column

    def _figures(self, counts: dict[RowKey, numpy.ndarray]) -> dict[str, Any]:
        folds = self.folds

        def amounts(subsets: Sequence[Sequence[int]]) -> dict[str, int]:
            parts = [folds.docs(numbers) for numbers in subsets]
            return {
                "docs": round(fmean(map(len, parts))),
                "words": round(fmean(sum(map(len, docs)) for docs in parts)),
                "spans": round(fmean(map(self._count_gold, parts))),
            }

        def scores(row: RowKey, size: int) -> dict[str, Any]:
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


def _train(options: InitOptions) -> Language:
    # The warnings are about a part of the corpus, such as that its labels are rare.
    with collecting_warnings([]), trained(options, None, _silence()) as run:
        return spacy.load(run.model)


def _silence() -> tuple[IO, IO]:
    return StringIO(), StringIO()
