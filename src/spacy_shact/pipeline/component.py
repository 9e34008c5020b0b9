"""The `shact_spans` component."""

import logging
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import tee
from pathlib import Path
from typing import Any, Self

import numpy
import srsly
from spacy import util
from spacy.language import Language
from spacy.pipeline import TrainablePipe
from spacy.tokens import Doc
from spacy.training import Example, validate_examples, validate_get_examples
from thinc.api import Optimizer

from ..batching.arrays import Candidates
from ..batching.preprocess import first_across_paragraphs, open_docs
from ..batching.protocol import PRECISIONS, DamagedWeights, SpanFinder
from ..batching.schema import Schema
from ..constants import RECALL_THRESHOLD
from ..errors import ShactError, check_choice, check_range
from ..spans.annotation import Annotation
from ..spans.discontinuous import have_overlaps
from ..spans.gold import choose_source, count_labels, gold_of, reference_spans
from ..spans.keys import ENTS
from ..text.words import Words
from .annotate import annotate, drop_stale_candidates, write_candidates
from .calibration import TEMPERATURE_RANGE, Curve, bend, fit_calibration, temper
from .checks import check_gold, check_not_predicted, check_other_instances
from .decode import (
    DEFAULT_THRESHOLD,
    Decoder,
    Prediction,
    Threshold,
    check_threshold,
    label_thresholds,
)
from .gold_warnings import report_unlearnable
from .predict import find_candidates, predict
from .prepared_gold import PreparedGold
from .rehearsal import Rehearsal
from .terms.lexicon import Lexicon
from .terms.term_list import TermList
from .update import add_gradients, check_room
from .whole_doc import RULES
from .whole_doc.short_forms import marks_short_forms

logger = logging.getLogger("spacy")

FORMAT_VERSION = 4
# What training settles, with the values that hold for a format that lacks the key.
_SETTLED: dict[str, Any] = {
    "labels": [],
    "gold_source": "auto",
    # From format 2 on.
    "calibration": None,
    "gold_crosses_paragraphs": False,
    # From format 3 on.
    "threshold": DEFAULT_THRESHOLD,
    "gold_overlaps": True,
    "attribute_types": [],
    "relation_types": [],
    "has_lexicon": False,
    "abbreviations": "unmarked",  # or "followed", or "vetoed" by the dev set
    "repeats": "vetoed",  # or "followed"
    # From format 4 on.
    "recall_threshold": RECALL_THRESHOLD,
}


class ShactSpans(TrainablePipe):
    """Finds labelled spans of any length, nested or flat, with their attributes and relations.

    `cfg` holds what training settled, and is saved. Settings come from the config
    alone, so that `spacy.load` can override them.
    """

    model: SpanFinder  # type: ignore[assignment]
    cfg: dict[str, Any]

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
        self.cfg = {"format_version": FORMAT_VERSION, **_SETTLED}
        self.spans_key = spans_key
        self.set_candidates = set_candidates
        self.threshold = threshold
        self.temperature = temperature
        self.link_threshold = link_threshold
        self.set_ents = set_ents
        self.overwrite = overwrite
        self.precision = precision
        self.cross_paragraphs = cross_paragraphs
        self.schema = Schema(())
        self.lexicon = Lexicon()
        self._gold_setting = gold_source
        self._rehearsal: Rehearsal | None = None  # None until a run of training begins
        self._prepared = PreparedGold()

    @property
    def labels(self) -> tuple[str, ...]:
        return self.schema.labels

    @property
    def label_data(self) -> list[str]:
        return list(self.labels)

    @property
    def attribute_names(self) -> list[str]:
        return list(dict.fromkeys(name for name, _ in self.schema.attribute_values))

    @property
    def thresholds(self) -> dict[str, float]:
        """By label: the setting's, or else the one that training chose."""
        return label_thresholds(self.threshold, self.labels, self._tempered(self.cfg["threshold"]))

    def _tempered(self, threshold: float) -> float:
        # Rounded, as srsly reads a saved number back with another last digit.
        return round(temper(numpy.array([threshold]), self.temperature).item(), 6)

    @property
    def gold_source(self) -> str:
        """Where gold is read. It is "auto" only until the component has seen some."""
        return self.cfg["gold_source"] if self._gold_setting == "auto" else self._gold_setting

    @property
    def is_rehearsing(self) -> bool:
        """Whether training still learns from the model as it was before this run."""
        return self._rehearsal is not None and self._rehearsal.is_needed

    @property
    def is_resizable(self) -> bool:
        return True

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
        self.vocab.strings.add(label)
        self._grow(replace(self.schema, labels=(*self.labels, label)))
        self._rehearsal = None  # its schema is out of date
        return 1

    def _grow(self, schema: Schema, *, discontinuous: bool = False) -> None:
        self.model.grow(schema, discontinuous=discontinuous)
        self.schema = schema
        self.cfg |= schema.to_dict()

    def calibrate(self, curve: Curve | None, threshold: float = DEFAULT_THRESHOLD) -> None:
        """threshold: on the calibrated scores, for the labels that the setting leaves out."""
        self.cfg |= {"calibration": curve, "threshold": threshold}
        self.cfg["recall_threshold"] = RECALL_THRESHOLD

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
            block = nlp.config["initialize"]["components"].get(self.name, {})
            if terms is None and block.get("terms"):
                terms = self._saved_terms()
        examples = list(get_examples())
        self.schema, self.lexicon = Schema(self.labels), Lexicon()
        self.cfg |= {**_SETTLED, **self.schema.to_dict(), "gold_overlaps": False}
        self.cfg |= dict.fromkeys(RULES, "followed")  # unless the gold shows otherwise
        golds = self._read_corpus(examples)
        for label in [*(labels or []), *_labels_of(golds)]:
            self.add_label(label)
        check_gold(self.name, examples, self.spans_key, self.gold_source, bool(self.labels))
        label_thresholds(self.threshold, self.labels)
        self.model.build(self.labels, self.vocab.vectors_length)
        if nlp is not None:
            self.model.credit(nlp)
        self._settle(examples, golds, terms)
        self.calibrate(*fit_calibration([], 0, is_flat=not self.cfg["gold_overlaps"]))
        if report := report_unlearnable(examples, golds, self.model, self.spans_key):
            logger.warning("[%s] %s", self.name, report)

    def _saved_terms(self) -> TermList:
        """The config of a saved pipeline has its term list's block, but no path."""
        if not self.lexicon.terms:
            raise ShactError(
                "The config has no path for its term list. Pass --paths.terms FILE, or remove the "
                f"block [initialize.components.{self.name}.terms] to do without the list."
            )
        return self.lexicon.terms

    def adapt(self, examples: Iterable[Example], terms: TermList | None = None) -> None:
        """Prepare a trained model for fine-tuning on a corpus, as `initialize` does a new one.

        It makes room for all that the corpus adds, and keeps all that the corpus never marks.
        """
        examples = list(examples)
        golds = self._read_corpus(examples)
        for label in _labels_of(golds):
            if self.add_label(label):
                logger.info("[%s] Added the label %r", self.name, label)
        self._settle(examples, golds, terms)

    def _settle(
        self, examples: list[Example], read: list[Annotation | None], terms: TermList | None
    ) -> None:
        """Begin a run, with its whole corpus. The labels have been added."""
        golds = [gold for gold in read if gold is not None]
        is_discontinuous = any(gold.has_discontinuous for gold in golds)
        self._grow(self.schema.extended(golds), discontinuous=is_discontinuous)
        self._rehearsal = self._new_rehearsal(golds)
        self.lexicon.set_terms(terms)
        self._notice(examples, read, is_whole_corpus=True)
        self._notice_abbreviations(examples, read)

    def _new_rehearsal(self, golds: list[Annotation]) -> Rehearsal:
        self._prepared = PreparedGold()  # a new run takes in all of its gold anew
        return Rehearsal(self.model, self.schema, golds, is_flat=not self.cfg["gold_overlaps"])

    def _read_corpus(self, examples: list[Example]) -> list[Annotation | None]:
        golds = self._read_golds(examples)
        key = ENTS if self.gold_source == ENTS else self.spans_key
        check_not_predicted(self.name, examples, key, has_gold=any(golds))
        return golds

    def _read_golds(self, examples: list[Example]) -> list[Annotation | None]:
        if self.gold_source == "auto":
            self.cfg["gold_source"] = choose_source(example.reference for example in examples)
            places = {"ents": "doc.ents", "spans": f"doc.spans[{self.spans_key!r}]"}
            if self.gold_source in places:
                logger.info("[%s] Reading gold from %s", self.name, places[self.gold_source])
        return [gold_of(e.reference, self.spans_key, self.gold_source) for e in examples]

    def _notice(
        self, examples: list[Example], read: list[Annotation | None], *, is_whole_corpus: bool
    ) -> None:
        """Take in the facts that need no room in the model, and so may come in any batch."""
        golds = [gold for gold in read if gold is not None]
        deciding = [gold for gold in golds if not gold.is_taught]
        if is_whole_corpus and not deciding:
            deciding = golds  # a teacher's overlaps count only where there is no other gold
        if not self.cfg["gold_overlaps"]:
            self.cfg["gold_overlaps"] = any(have_overlaps(gold.mentions) for gold in deciding)
        if not self.cfg["gold_crosses_paragraphs"]:
            self._notice_paragraphs(examples)
        self.lexicon.learn([example.reference for example in examples], read, is_whole_corpus)
        self.cfg["has_lexicon"] = bool(self.lexicon)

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
        return list(self._predict([list(docs)]))

    def pipe(self, stream: Iterable[Doc], *, batch_size: int = 128) -> Iterator[Doc]:
        """On a GPU, the next batch is prepared and the last annotated while the device works."""
        # A handler that goes on after an error must be told one batch at a time.
        if self.get_error_handler() is not util.raise_error or not self.model.traits().runs_ahead:
            yield from super().pipe(stream, batch_size=batch_size)
            return
        ahead, behind = tee(util.minibatch(stream, batch_size))
        found = self._predict(ahead)
        for docs in behind:
            self.set_annotations(docs, [next(found) for _ in docs])
            yield from docs

    def _predict(self, batches: Iterable[list[Doc]]) -> Iterator[Prediction]:
        decoder = Decoder(
            self.schema,
            self.thresholds,
            is_flat=not self.cfg["gold_overlaps"],
            adjust=lambda scores: bend(scores, self.cfg["calibration"], self.temperature),
            rules=[rule for name, rule in RULES.items() if self.cfg[name] == "followed"],
            link_threshold=self.link_threshold,
        )
        return predict(
            batches,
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
        recall = self._tempered(self.cfg["recall_threshold"])
        for doc, found in zip(docs, scores, strict=True):
            annotate(doc, key, self.name, found, overwrite=self.overwrite, set_ents=self.set_ents)
            if self.set_candidates:
                write_candidates(doc, key, found, thresholds, recall)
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
        rehearsal = self._take_in(examples)
        docs, crosses = [example.predicted for example in examples], self._crosses_paragraphs
        known = [self._prepared.in_words(example, self.model, crosses) for example in examples]
        with open_docs(docs, [words for words, _ in known], self.model, is_train=True) as prepared:
            for ready, (_, gold) in zip(prepared, known, strict=True):
                ready.gold = gold
            if rehearsal.is_needed:
                rehearsal.add_pseudo_labels(docs, prepared, crosses)
            losses[self.name] += add_gradients(prepared, self.model, self.schema, self.vocab, drop)
        if rehearsal.is_needed:
            rehearsal.rehearse(self.model, prepared, self.vocab)
        if sgd:
            self.finish_update(sgd)
        return losses

    def _take_in(self, examples: list[Example]) -> Rehearsal:
        """Read the gold that this run has not met. A loop that has not called `adapt` shows its
        corpus only here, batch by batch."""
        is_first = self._rehearsal is None
        new = examples if is_first else list(filter(self._prepared.is_new, examples))
        read = self._read_corpus(new) if is_first else self._read_golds(new)
        golds = [gold for gold in read if gold is not None]
        check_room(self.name, self.model, self.schema, golds)
        self._rehearsal = self._rehearsal or self._new_rehearsal(golds)
        self._rehearsal.notice(golds)
        if new:
            self._notice(new, read, is_whole_corpus=False)
        for example, gold in zip(new, read, strict=True):
            self._prepared.add(example, gold)
        return self._rehearsal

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

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        saved = super().to_bytes(exclude=exclude)
        if not self.lexicon:
            return saved
        own = util.to_dict({"lexicon": self.lexicon.to_bytes}, exclude)
        return srsly.msgpack_dumps(srsly.msgpack_loads(saved) | own)  # type: ignore[operator]

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        super().to_disk(path, exclude=exclude)
        if self.lexicon and "lexicon" not in exclude:
            Path(path, "lexicon").write_bytes(self.lexicon.to_bytes())

    def from_bytes(self, bytes_data: bytes, *, exclude: Iterable[str] = ()) -> Self:
        with self._loading("its bytes"):
            check = {"cfg": lambda cfg: self._check_saved(srsly.json_loads(cfg))}
            util.from_bytes(bytes_data, check, exclude)
            super().from_bytes(bytes_data, exclude=exclude)
            if self.cfg["has_lexicon"]:
                util.from_bytes(bytes_data, {"lexicon": self.lexicon.from_bytes}, exclude)
        return self

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> Self:
        with self._loading(f"'{path}'"):
            check = {"cfg": lambda cfg: self._check_saved(srsly.read_json(cfg))}
            util.from_disk(path, check, exclude)
            super().from_disk(path, exclude=exclude)
            if self.cfg["has_lexicon"]:
                util.from_disk(path, {"lexicon": self.lexicon.from_disk}, exclude)
        return self

    @contextmanager
    def _loading(self, place: str) -> Iterator[None]:
        self.lexicon, self._rehearsal = Lexicon(), None
        try:
            yield
        except DamagedWeights as error:
            raise ShactError(
                f"The model of '{self.name}' in {place} is damaged: {error}. Copy or download "
                "the pipeline again."
            ) from error
        self.schema = Schema.from_dict(self.cfg)
        self.cfg["format_version"] = FORMAT_VERSION  # as it will be saved

    def _check_saved(self, cfg: Any) -> None:
        """Refuse a later format, or settings that do not fit, before the weights are read."""
        if cfg["format_version"] > FORMAT_VERSION:
            raise ShactError(
                f"'{self.name}' was saved in format {cfg['format_version']}, and this spacy-shact "
                f"reads up to format {FORMAT_VERSION}. Upgrade spacy-shact."
            )
        if cfg["labels"]:
            label_thresholds(self.threshold, tuple(cfg["labels"]))
        self.cfg |= _SETTLED  # spaCy adds the saved keys to these


def _labels_of(golds: list[Annotation | None]) -> list[str]:
    return sorted({label for gold in golds if gold for label in gold.labels})
