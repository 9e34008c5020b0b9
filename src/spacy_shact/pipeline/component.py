"""The `shact_spans` component."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Any

import numpy
import srsly
from spacy import util
from spacy.language import Language
from spacy.pipeline import TrainablePipe
from spacy.tokens import Doc
from spacy.training import Example, validate_examples, validate_get_examples
from spacy.vocab import Vocab
from thinc.api import Optimizer

from ..batching.preprocess import first_across_paragraphs, read_words
from ..batching.protocol import PRECISIONS, DamagedWeights, SpanFinder
from ..constants import SCORE_FLOOR
from ..errors import ShactError, check_choice, check_range
from ..spans.candidates import candidates_key, write_record
from ..spans.discontinuous import read_fragments
from ..spans.gold import choose_source, read_gold, reference_spans
from .annotate import (
    Threshold,
    add_entities,
    check_threshold,
    keeping_earlier_spans,
    label_thresholds,
    write_fragments,
    write_spans,
)
from .calibration import TEMPERATURE_RANGE, Curve, Outcome, bend, temper
from .gold_warnings import count_labels, report_unlearnable
from .predict import Found, find_candidates
from .rehearsal import Rehearsal
from .scorer import list_outcomes
from .update import add_gradients

# Format 2 adds "calibration" and "gold_crosses_paragraphs" to `cfg`, and a checksum to the weights.
FORMAT_VERSION = 2
logger = logging.getLogger("spacy")


class ShactSpans(TrainablePipe):
    """Finds labelled spans of any length, nested or flat.

    `cfg` holds what training settled, and is saved. Settings come from the config
    alone, so that `spacy.load` can override them.
    """

    model: SpanFinder  # type: ignore[assignment]
    cfg: dict[str, Any]

    def __init__(
        self,
        vocab: Vocab,
        model: SpanFinder,
        name: str,
        *,
        spans_key: str,
        gold_source: str,
        set_candidates: bool,
        threshold: Threshold,
        temperature: float,
        set_ents: bool,
        overwrite: bool,
        precision: str,
        scorer: Callable[..., dict[str, Any]] | None,
        cross_paragraphs: bool | None = None,
        on_format_1: Callable[[], None] | None = None,
    ) -> None:
        """on_format_1: brings the rest of a pipeline that was saved in that format up to date."""
        check_choice("gold_source", gold_source, ["auto", "spans", "ents"])
        check_choice("precision", precision, PRECISIONS)
        check_threshold(threshold)
        check_range("temperature", temperature, *TEMPERATURE_RANGE)
        if not spans_key:
            raise ShactError("The setting 'spans_key' is empty. Set it to a name, such as 'shact'.")
        self.vocab, self.model, self.name, self.scorer = vocab, model, name, scorer
        self.cfg = {"format_version": FORMAT_VERSION, "labels": [], "gold_source": "auto"}
        self.spans_key = spans_key
        self.set_candidates = set_candidates
        self.threshold = threshold
        self.temperature = temperature
        self.set_ents = set_ents
        self.overwrite = overwrite
        self.precision = precision
        self.outcomes: list[Outcome] = []  # of the last `score`, to fit a calibration to
        self.cross_paragraphs = cross_paragraphs
        self._on_format_1 = on_format_1
        self.on_update: Callable[[Optimizer], None] | None = None  # called after each one
        self._gold_setting = gold_source
        self._rehearsal: Rehearsal | None = None

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(self.cfg["labels"])

    @property
    def label_data(self) -> list[str]:
        return list(self.labels)

    @property
    def gold_source(self) -> str:
        """Where gold is read. It is "auto" only until the component has seen some."""
        return self.cfg["gold_source"] if self._gold_setting == "auto" else self._gold_setting

    @property
    def is_resizable(self) -> bool:
        return True

    def add_label(self, label: str) -> int:
        """Add a label, also to a trained model. RETURNS 0 if it was there already, else 1."""
        if not isinstance(label, str) or not label:
            raise ShactError(
                f"'{self.name}' got the label {label!r}. Give every gold span a label that is "
                "a string of at least one character."
            )
        if label in self.labels:
            return 0
        self.cfg["labels"] = [*self.labels, label]
        self.vocab.strings.add(label)
        self.model.grow(self.labels)
        return 1

    def expect_labels(self, marked: Iterable[str]) -> None:
        """Note labels that the training gold marks. If labels were added to a trained model,
        it rehearses those of its old ones that are never marked."""
        if self._rehearsal is None and self.model.traits().n_known_labels < len(self.labels):
            self._rehearsal = Rehearsal(self.model, self.labels)
        if self._rehearsal is not None:
            self._rehearsal.notice(marked)

    def calibrate(self, curve: Curve | None) -> None:
        self.cfg["calibration"] = curve

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        labels: list[str] | None = None,
    ) -> None:
        """Find the labels, load the encoder, and report the gold that cannot be learned."""
        validate_get_examples(get_examples, "ShactSpans.initialize")
        if nlp is not None:
            self._check_other_instances(nlp)
        examples = list(get_examples())
        self.cfg["gold_source"] = "auto"
        self._settle_gold_source(examples)
        self.cfg["gold_crosses_paragraphs"] = False
        self._notice_paragraphs(examples)
        counts = count_labels(examples, self.spans_key, self.gold_source)
        for label in [*(labels or []), *sorted(counts)]:
            self.add_label(label)
        keys = {key for example in examples for key in example.reference.spans}
        lacks_key = self.gold_source == "spans" and keys and self.spans_key not in keys
        if not self.labels or lacks_key:
            raise ShactError(self._no_gold_message(keys, examples))
        label_thresholds(self.threshold, self.labels)
        self.calibrate(None)
        self._rehearsal = None
        self.model.build(self.labels, self.vocab.vectors_length)
        references = (example.reference for example in examples)
        if self.gold_source == "spans" and any(
            read_fragments(d, self.spans_key) for d in references
        ):
            self.model.expect_gaps()
        report = report_unlearnable(examples, self.model, self.spans_key, self.gold_source, counts)
        if report:
            logger.warning("[%s] %s", self.name, report)

    def _settle_gold_source(self, examples: list[Example]) -> None:
        if self.gold_source == "auto":
            self.cfg["gold_source"] = choose_source(example.reference for example in examples)
            places = {"ents": "doc.ents", "spans": f"doc.spans[{self.spans_key!r}]"}
            if self.gold_source in places:
                logger.info("[%s] Reading gold from %s", self.name, places[self.gold_source])

    def _notice_paragraphs(self, examples: list[Example]) -> None:
        if self.cfg.get("gold_crosses_paragraphs"):
            return
        groups = (reference_spans(e.reference, self.spans_key, self.gold_source) for e in examples)
        span = first_across_paragraphs(span for group in groups for span in group or [])
        if span is not None:
            self.cfg["gold_crosses_paragraphs"] = True
            if self.cross_paragraphs is None:
                logger.warning(
                    "[%s] The gold span %r crosses a blank line or a page break, so results may "
                    "too. To keep paragraphs apart, set cross_paragraphs = false.",
                    self.name,
                    span.text[:80],
                )

    @property
    def _crosses_paragraphs(self) -> bool:
        if self.cross_paragraphs is None:
            return self.cfg.get("gold_crosses_paragraphs", False)
        return self.cross_paragraphs

    def _no_gold_message(self, keys: set[str], examples: list[Example]) -> str:
        place = "in doc.ents" if self.gold_source == "ents" else f"under {self.spans_key!r}"
        cures = []
        if keys - {self.spans_key} or (keys and self.gold_source == "ents"):
            cures.append("set spans_key to one of these keys, with gold_source 'auto' or 'spans'")
        if self.gold_source != "ents" and any(example.reference.ents for example in examples):
            cures.append("set gold_source to 'ents' to learn from doc.ents")
        cure = ", or ".join(cures) or "give it annotated examples, or call add_label() first"
        return (
            f"'{self.name}' has no labels to learn: no training Doc has spans {place}. "
            f"Span keys in the data: {sorted(keys)}. To train it, {cure}."
        )

    def _check_other_instances(self, nlp: Language) -> None:
        """All instances write `shact_*`, and the last one, frozen or not, would win."""
        instances = [pipe for _, pipe in nlp.components if isinstance(pipe, ShactSpans)]
        if self not in instances:
            return
        rivals = [
            pipe
            for i, pipe in enumerate(instances)
            if pipe is not self and (pipe.name in nlp.pipe_names or i > instances.index(self))
        ]
        for pipe in rivals:
            if pipe.spans_key == self.spans_key:
                raise ShactError(
                    f"'{self.name}' and '{pipe.name}' both write doc.spans[{self.spans_key!r}]. "
                    "Give each its own spans_key."
                )
        weights = nlp.config["training"]["score_weights"]
        if rivals and any(weights.get(f"shact_{name}") for name in "prf"):
            keys = " and ".join(f"spans_{pipe.spans_key}_f" for pipe in [self, *rivals])
            raise ShactError(
                "With several shact_spans components, shact_f, shact_p and shact_r do not say "
                f"whose score they are. In [training.score_weights], set them to null, and put "
                f"the weight on {keys}."
            )

    def predict(self, docs: Iterable[Doc]) -> list[Found]:
        """Run the model without changing the Docs."""
        floor = label_thresholds(self.threshold, self.labels).min(initial=SCORE_FLOOR)
        return find_candidates(
            list(docs),
            self.model,
            self.vocab,
            precision=self.precision,
            adjust=lambda scores: temper(
                bend(scores, self.cfg.get("calibration")), self.temperature
            ),
            floor=floor,
            cross_paragraphs=self._crosses_paragraphs,
        )

    def set_annotations(self, docs: Iterable[Doc], scores: list[Found]) -> None:
        labels = self.labels
        thresholds = label_thresholds(self.threshold, labels)
        for doc, found in zip(docs, scores, strict=True):
            with nullcontext() if self.overwrite else keeping_earlier_spans(doc, self.spans_key):
                write_spans(doc, self.spans_key, found, labels, thresholds)
                write_fragments(doc, self.spans_key, found, labels, thresholds)
                if self.set_ents:
                    add_entities(doc, doc.spans[self.spans_key])
            if self.set_candidates:
                write_record(doc, self.spans_key, found, labels, thresholds)
            else:
                doc.spans.pop(candidates_key(self.spans_key), None)  # another run's tree

    def update(
        self,
        examples: Iterable[Example],
        *,
        drop: float = 0.0,
        sgd: Optimizer | None = None,
        losses: dict[str, float] | None = None,
    ) -> dict[str, float]:
        losses = {} if losses is None else losses
        losses.setdefault(self.name, 0.0)
        examples = list(examples)
        validate_examples(examples, "ShactSpans.update")
        self._settle_gold_source(examples)
        self._notice_paragraphs(examples)
        docs = [example.predicted for example in examples]
        crosses = self._crosses_paragraphs
        words = [read_words(doc, self.model, cross_paragraphs=crosses) for doc in docs]
        golds = [
            read_gold(example, doc_words, self.spans_key, self.gold_source)
            for example, doc_words in zip(examples, words, strict=True)
        ]
        seen = {label for gold in golds if gold for label in gold.labels}
        if unknown := sorted(seen - set(self.labels)):
            raise ShactError(
                f"'{self.name}' met the labels {unknown}, but has only {list(self.labels)}. Call "
                "add_label() first. To teach a trained pipeline new labels with `spacy train`, "
                "write the config with `spacy shact init cpu --from MODEL --train FILE`. With a "
                "streamed corpus, list all labels under "
                f"[initialize.components.{self.name}]; `spacy init labels` finds them."
            )
        self.expect_labels(seen)
        if self._rehearsal is not None:
            golds = self._rehearsal.complete(docs, words, golds, self.vocab)
        if any(gold and gold.gapped for gold in golds):
            self.model.expect_gaps()
        self.calibrate(None)  # it was fitted to the weights as they are now
        losses[self.name] += add_gradients(
            docs, words, golds, self.model, self.vocab, self.labels, drop
        )
        if sgd:
            self.finish_update(sgd)
        return losses

    def finish_update(self, sgd: Optimizer) -> None:
        super().finish_update(sgd)
        if self.on_update is not None:
            self.on_update(sgd)

    def score(self, examples: Iterable[Example], **kwargs: Any) -> dict[str, Any]:
        examples, unmarked = list(examples), self._rehearsal.unmarked if self._rehearsal else set()
        if unmarked:  # data for a new label need not mark the old ones
            unmarked = unmarked - set(count_labels(examples, self.spans_key, self.gold_source))
        if self.cfg.get("calibration") is None:
            outcomes = list_outcomes(examples, self.spans_key, self.gold_source, unmarked)
            scores = temper(numpy.array([score for score, _ in outcomes]), 1 / self.temperature)
            self.outcomes = [(float(s), o[1]) for s, o in zip(scores, outcomes, strict=True)]
        if self.scorer is None:
            return {}
        settings = {
            "spans_key": self.spans_key,
            "gold_source": self.gold_source,
            "set_ents": self.set_ents,
            **({"unjudged": unmarked} if unmarked else {}),
        }
        return self.scorer(examples, **{**settings, "labels": self.labels, **kwargs})

    def from_bytes(self, bytes_data: bytes, *, exclude: Iterable[str] = ()) -> "ShactSpans":
        with self._loading("its bytes"):
            check = {"cfg": lambda cfg: self._check_saved(srsly.json_loads(cfg))}
            util.from_bytes(bytes_data, check, exclude)
            return super().from_bytes(bytes_data, exclude=exclude)

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> "ShactSpans":
        with self._loading(f"'{path}'"):
            check = {"cfg": lambda cfg: self._check_saved(srsly.read_json(cfg))}
            util.from_disk(path, check, exclude)
            return super().from_disk(path, exclude=exclude)

    @contextmanager
    def _loading(self, place: str) -> Iterator[None]:
        try:
            yield
        except DamagedWeights as error:
            raise ShactError(
                f"The model of '{self.name}' in {place} is damaged: {error}. Copy or download "
                "the pipeline again."
            ) from error
        if self.cfg["format_version"] == 1 and self._on_format_1 is not None:
            self._on_format_1()
        self.cfg["format_version"] = FORMAT_VERSION  # as it will be saved
        self._rehearsal = None

    def _check_saved(self, cfg: Any) -> None:
        if cfg["format_version"] > FORMAT_VERSION:
            raise ShactError(
                f"'{self.name}' was saved in format {cfg['format_version']}, and this spacy-shact "
                f"reads up to format {FORMAT_VERSION}. Upgrade spacy-shact."
            )
        if cfg["labels"]:
            label_thresholds(self.threshold, tuple(cfg["labels"]))
