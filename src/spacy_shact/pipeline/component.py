"""The `shact_spans` component."""

import logging
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any

import numpy
from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example, validate_examples, validate_get_examples
from thinc.api import Optimizer

from ..batching.arrays import Candidates
from ..batching.preprocess import first_across_paragraphs, prepare
from ..batching.protocol import PRECISIONS, SpanFinder
from ..batching.schema import Schema
from ..errors import ShactError, check_choice, check_range
from ..spans.annotation import Annotation
from ..spans.discontinuous import have_overlaps
from ..spans.gold import choose_source, count_labels, gold_of, reference_spans
from ..text.words import Words
from .annotate import annotate, drop_stale_candidates, write_candidates
from .calibration import TEMPERATURE_RANGE, Curve, bend, fit_calibration, temper
from .checks import check_gold, check_other_instances
from .decode import DEFAULT_THRESHOLD, Decoder, Threshold, check_threshold, label_thresholds
from .gold_warnings import report_unlearnable
from .predict import Prediction, find_candidates, predict
from .rehearsal import Rehearsal
from .serialize import FORMAT_VERSION, SETTLED, SavedPipe
from .terms.lexicon import Lexicon
from .terms.term_list import TermList
from .update import add_gradients
from .whole_doc.rules import RULES
from .whole_doc.short_forms import marks_short_forms

logger = logging.getLogger("spacy")

_schema = lru_cache(Schema)  # the same one again, with the tables that it has built


class ShactSpans(SavedPipe):
    """Finds labelled spans of any length, nested or flat, with their attributes and relations.

    `cfg` holds what training settled, and is saved. Settings come from the config
    alone, so that `spacy.load` can override them.
    """

    model: SpanFinder  # type: ignore[assignment]

    def __init__(
        self,
        nlp: Language,
        model: SpanFinder,
        name: str,
        *,
        spans_key: str,
        gold_source: str,
        set_candidates: bool,
        threshold: Threshold,
        temperature: float,
        link_threshold: float,
        set_ents: bool,
        overwrite: bool,
        precision: str,
        cross_paragraphs: bool | None,
        scorer: Callable[..., dict[str, Any]] | None,
    ) -> None:
        check_choice("gold_source", gold_source, ["auto", "spans", "ents"])
        check_choice("precision", precision, PRECISIONS)
        check_threshold(threshold)
        check_range("temperature", temperature, *TEMPERATURE_RANGE)
        check_range("link_threshold", link_threshold, 0, 1)
        if not spans_key:
            raise ShactError("The setting 'spans_key' is empty. Set it to a name, such as 'shact'.")
        self.vocab, self.model, self.name, self.scorer = nlp.vocab, model, name, scorer
        self.cfg = {"format_version": FORMAT_VERSION, **SETTLED}
        self.spans_key = spans_key
        self.set_candidates = set_candidates
        self.threshold = threshold
        self.temperature = temperature
        self.link_threshold = link_threshold
        self.set_ents = set_ents
        self.overwrite = overwrite
        self.precision = precision
        self.cross_paragraphs = cross_paragraphs
        self.lexicon = Lexicon()
        self._gold_setting = gold_source
        self._rehearsal: Rehearsal | None = None
        self._expects_new_corpus = False

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(self.cfg["labels"])

    @property
    def label_data(self) -> list[str]:
        return list(self.labels)

    @property
    def schema(self) -> Schema:
        types = (tuple(map(tuple, self.cfg[key])) for key in ("attribute_types", "relation_types"))
        return _schema(self.labels, *types)

    @property
    def attribute_names(self) -> list[str]:
        return list(dict.fromkeys(name for name, _ in self.schema.attribute_values))

    @property
    def thresholds(self) -> dict[str, float]:
        """By label: the setting's, or else the one that training chose."""
        (chosen,) = temper(numpy.array([self.cfg["threshold"]]), self.temperature).tolist()
        # Rounded, as srsly reads a saved number back with another last digit.
        return label_thresholds(self.threshold, self.labels, round(chosen, 6))

    @property
    def gold_source(self) -> str:
        """Where gold is read. It is "auto" only until the component has seen some."""
        return self.cfg["gold_source"] if self._gold_setting == "auto" else self._gold_setting

    @property
    def is_rehearsing(self) -> bool:
        """Whether training still learns from the model as it was before this run."""
        return self._rehearsal is not None

    @property
    def is_resizable(self) -> bool:
        return True

    @property
    def _rehearsal_model(self) -> None:
        """`nlp.resume_training()` sets this, which is how a component learns of a new run."""

    @_rehearsal_model.setter
    def _rehearsal_model(self, model: object) -> None:
        self._expects_new_corpus = True

    @property
    def _crosses_paragraphs(self) -> bool:
        is_set = self.cross_paragraphs is not None
        return bool(self.cross_paragraphs if is_set else self.cfg["gold_crosses_paragraphs"])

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
        self.model.grow(self.schema)
        self._expects_new_corpus = True
        return 1

    def calibrate(self, curve: Curve | None, threshold: float = DEFAULT_THRESHOLD) -> None:
        """threshold: on the calibrated scores, for the labels that the setting leaves out."""
        self.cfg |= {"calibration": curve, "threshold": threshold}

    def initialize(
        self,
        get_examples: Callable[[], Iterable[Example]],
        *,
        nlp: Language | None = None,
        labels: list[str] | None = None,
        terms: TermList | None = None,
    ) -> None:
        """Find the labels, load the encoder, and report the gold that cannot be learned."""
        validate_get_examples(get_examples, "ShactSpans.initialize")
        if nlp is not None and self.name in nlp.component_names:
            keys = {name: p.spans_key for name, p in nlp.components if isinstance(p, ShactSpans)}
            check_other_instances(nlp, self.name, keys)
        examples = list(get_examples())
        self.cfg |= {**SETTLED, "labels": self.cfg["labels"], "gold_overlaps": False}
        self.cfg |= dict.fromkeys(RULES, "followed")  # unless the gold shows otherwise
        golds = self._read_golds(examples)
        marked = {label for gold in golds if gold for label in gold.labels}
        for label in [*(labels or []), *sorted(marked)]:
            self.add_label(label)
        check_gold(self.name, examples, self.spans_key, self.gold_source, bool(self.labels))
        label_thresholds(self.threshold, self.labels)
        self.model.build(self.labels, self.vocab.vectors_length)
        self._expects_new_corpus = True
        self.lexicon = Lexicon()
        self.lexicon.set_terms(terms)
        self._take_in(examples, golds, is_whole_corpus=True)
        self.calibrate(*fit_calibration([], 0, is_flat=not self.cfg["gold_overlaps"]))
        if report := report_unlearnable(examples, golds, self.model, self.spans_key):
            logger.warning("[%s] %s", self.name, report)

    def adapt(self, examples: Iterable[Example], terms: TermList | None = None) -> None:
        """Prepare a trained model for fine-tuning on a corpus, as `initialize` does a new one."""
        examples = list(examples)
        golds = self._read_golds(examples)
        for label in sorted({label for gold in golds if gold for label in gold.labels}):
            if self.add_label(label):
                logger.info("[%s] Added the label %r", self.name, label)
        self._expects_new_corpus = True
        self.lexicon.set_terms(terms)
        self._take_in(examples, golds, is_whole_corpus=True)

    def _read_golds(self, examples: list[Example]) -> list[Annotation | None]:
        if self.gold_source == "auto":
            self.cfg["gold_source"] = choose_source(example.reference for example in examples)
            places = {"ents": "doc.ents", "spans": f"doc.spans[{self.spans_key!r}]"}
            if self.gold_source in places:
                logger.info("[%s] Reading gold from %s", self.name, places[self.gold_source])
        return [gold_of(e.reference, self.spans_key, self.gold_source) for e in examples]

    def _take_in(
        self, examples: list[Example], read: list[Annotation | None], *, is_whole_corpus: bool
    ) -> None:
        """Make room for each kind of annotation that this gold is the first to have.

        `update` needs this too: a stream, or a user's own loop, shows its gold only there.
        """
        golds = [gold for gold in read if gold is not None]
        if self._expects_new_corpus:
            self._expects_new_corpus, self._rehearsal = False, None
            if self.model.traits().is_trained:
                self._rehearsal = Rehearsal(self.model, self.schema, not self.cfg["gold_overlaps"])
        if self._rehearsal is not None:
            self._rehearsal.notice(golds)
            self._rehearsal = self._rehearsal if self._rehearsal.is_needed else None
        # A teacher's overlaps count only where there is no other gold.
        shaping = [gold for gold in golds if not gold.is_taught] or golds * is_whole_corpus
        if not self.cfg["gold_overlaps"]:
            self.cfg["gold_overlaps"] = any(have_overlaps(gold.mentions) for gold in shaping)
        self.lexicon.learn([example.reference for example in examples], read, is_whole_corpus)
        self.cfg["has_lexicon"] = bool(self.lexicon)
        if is_whole_corpus:
            self._notice_abbreviations(examples, read)
        if not self.cfg["gold_crosses_paragraphs"]:
            self._notice_paragraphs(examples)
        if not all(mention.is_continuous for gold in golds for mention in gold.mentions):
            self.model.grow(self.schema, discontinuous=True)
        if (schema := self.schema.extended(golds)) != self.schema:
            self.cfg["attribute_types"] = list(map(list, schema.attribute_types))
            self.cfg["relation_types"] = list(map(list, schema.relation_types))
            self.model.grow(schema)

    def _notice_abbreviations(self, examples: list[Example], read: list[Annotation | None]) -> None:
        pairs = zip((example.reference for example in examples), read, strict=True)
        marks = marks_short_forms((doc, gold) for doc, gold in pairs if gold and not gold.is_taught)
        if marks is False:
            self.cfg["abbreviations"] = "unmarked"
        elif marks and self.cfg["abbreviations"] == "unmarked":
            self.cfg["abbreviations"] = "followed"

    def _notice_paragraphs(self, examples: list[Example]) -> None:
        groups = (reference_spans(e.reference, self.spans_key, self.gold_source) for e in examples)
        span = first_across_paragraphs(span for group in groups for span in group or [])
        self.cfg["gold_crosses_paragraphs"] = span is not None
        if span is not None and self.cross_paragraphs is None:
            logger.warning(
                "[%s] The gold span %r crosses a blank line or a page break, so results may "
                "too. To keep paragraphs apart, set cross_paragraphs = false.",
                self.name,
                span.text[:80],
            )

    def predict(self, docs: Iterable[Doc]) -> list[Prediction]:
        """Run the model without changing the Docs."""
        decoder = Decoder(
            self.schema,
            self.thresholds,
            is_flat=not self.cfg["gold_overlaps"],
            adjust=lambda scores: bend(scores, self.cfg["calibration"], self.temperature),
            rules=[rule for name, rule in RULES.items() if self.cfg[name] == "followed"],
            link_threshold=self.link_threshold,
        )
        return predict(
            list(docs),
            self.model,
            decoder,
            precision=self.precision,
            cross_paragraphs=self._crosses_paragraphs,
            lexicon=self.lexicon,
        )

    def find_candidates(self, docs: list[Doc]) -> list[tuple[Words, Candidates]]:
        """The network's own scores, which calibration starts from."""
        return find_candidates(
            docs,
            self.model,
            self.schema,
            precision=self.precision,
            cross_paragraphs=self._crosses_paragraphs,
        )

    def set_annotations(self, docs: Iterable[Doc], scores: list[Prediction]) -> None:
        key, thresholds = self.spans_key, self.thresholds
        for doc, found in zip(docs, scores, strict=True):
            annotate(doc, key, self.name, found, overwrite=self.overwrite, set_ents=self.set_ents)
            if self.set_candidates:
                write_candidates(doc, key, found, thresholds)
            else:
                drop_stale_candidates(doc, key, self.name)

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
        self.model.traits()  # refuses if there are no weights
        golds = self._read_golds(examples)
        self._check_labels({label for gold in golds if gold for label in gold.labels})
        self._take_in(examples, golds, is_whole_corpus=False)
        docs, crosses = [example.predicted for example in examples], self._crosses_paragraphs
        with prepare(docs, self.model, golds, crosses, is_train=True) as (prepared, shared_states):
            if self._rehearsal is not None:
                self._rehearsal.complete(docs, prepared, crosses)
            losses[self.name] += add_gradients(
                prepared, shared_states, self.model, self.schema, self.vocab, drop
            )
        if sgd:
            self.finish_update(sgd)
        return losses

    def _check_labels(self, marked: set[str]) -> None:
        if unknown := sorted(marked - set(self.labels)):
            raise ShactError(
                f"'{self.name}' met the labels {unknown}, but has only {list(self.labels)}. Call "
                "add_label() first. To teach a trained pipeline new labels with `spacy train`, "
                "write the config with `spacy shact init cpu --from MODEL --train FILE`. With a "
                "streamed corpus, list all labels under "
                f"[initialize.components.{self.name}]; `spacy init labels` finds them."
            )

    def unjudged_labels(self, examples: Iterable[Example]) -> set[str]:
        """The labels that are being rehearsed, and that these examples do not mark either."""
        if self._rehearsal is None or not self._rehearsal.labels:
            return set()
        return self._rehearsal.labels - set(
            count_labels(examples, self.spans_key, self.gold_source)
        )

    def score(self, examples: Iterable[Example], **kwargs: Any) -> dict[str, Any]:
        if self.scorer is None:
            return {}
        examples = list(examples)
        settings = {
            "spans_key": self.spans_key,
            "gold_source": self.gold_source,
            "set_ents": self.set_ents,
            "labels": self.labels,
            **({"unjudged": unjudged} if (unjudged := self.unjudged_labels(examples)) else {}),
        }
        return self.scorer(examples, **settings | kwargs)

    def check_saved_labels(self, labels: tuple[str, ...]) -> None:
        label_thresholds(self.threshold, labels)

    def after_loading(self) -> None:
        self._rehearsal, self._expects_new_corpus = None, True
