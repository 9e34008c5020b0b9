"""Running a pipeline of any kind over gold Docs, and scoring its results."""

from collections.abc import Iterable
from dataclasses import dataclass
from os import PathLike, fspath
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from spacy.vocab import Vocab
from tqdm import tqdm

from ..errors import ShactError, check_range
from ..flags import flag
from ..pipeline.component import ShactSpans
from ..pipeline.load import load_any_pipeline, span_components
from ..pipeline.scorer import score_spans
from ..postprocess.redaction import parse_labels
from ..spans.annotation import Annotation
from ..spans.gold import gold_of, results_of
from ..spans.keys import DEFAULT_KEY, ENTS, choose_span_key, span_keys
from ..text.letters import letters_before
from ..training.corpus import gold_key_of, make_example, read_docs, without_predictions
from .analyzed_doc import AnalyzedDoc
from .compare import compare
from .error_causes import Error, find_errors
from .leaks import measure_leaks
from .metrics import measure
from .overlap import measure_overlap
from .thresholds import measure_scores

_DOUBT, _REDACTION = "Only in case of doubt", "Redaction"


@dataclass(kw_only=True)
class EvaluateOptions:
    against: str | Path | Language | None = flag(
        None, "A second pipeline, of any kind, to compare with"
    )
    gold_tokens: bool = flag(False, "Give the pipelines the gold's own tokens")
    gold_sentences: bool = flag(False, "Give the pipelines the gold's own sentences")
    recall: float | None = flag(
        None, "Find the threshold at which this share of the mentions is masked", panel=_REDACTION
    )
    redact_labels: str | Iterable[str] | None = flag(
        None, "The labels to be masked, as in PER,ORG; by default all", panel=_REDACTION
    )
    gpu_id: int = flag(-1, "The GPU to use, or -1 for the CPU", "--gpu-id", "-g")
    spans_key: str | None = flag(None, "The pipeline's span key, or 'ents'", panel=_DOUBT)
    against_key: str | None = flag(None, "The second's span key, or 'ents'", panel=_DOUBT)
    gold_key: str | None = flag(None, "The gold's span key, or 'ents'", panel=_DOUBT)

    def __post_init__(self) -> None:
        if self.recall is not None:
            check_range("--recall", self.recall, 0, 1)
        if self.against is None and self.against_key is not None:
            raise ShactError(
                "--against-key belongs to a second pipeline. Name that with --against."
            )


@dataclass
class Evaluation:
    name: str  # of the pipeline
    spans_key: str  # of its results
    scores: dict[str, Any]
    docs: list[AnalyzedDoc]
    errors: list[list[Error]]  # of each Doc

    @classmethod
    def of(
        cls, nlp: Language, name: str, gold: Path | list[Doc], options: EvaluateOptions
    ) -> "Evaluation":
        spans_key = own_key(nlp, options.spans_key, "--spans-key")
        given = read_references(gold)
        gold_key = choose_gold_key(given, options.gold_key, nlp, spans_key)
        references, _ = without_predictions(given, gold_key, "the data")
        golds = [read_gold(doc, gold_key) for doc in references]
        if not any(gold and gold.mentions for gold in golds):
            raise _no_gold(references, gold_key)
        scored = [doc for doc, gold in zip(references, golds, strict=True) if gold is not None]

        def run(pipeline: Language, key: str | None, name: str, flag: str) -> Results:
            examples = predict(pipeline, scored, options.gold_tokens, options.gold_sentences)
            return Results.find(pipeline, examples, key, name, flag)

        theirs = None
        if options.against is not None:  # before the first, as it may yet be refused
            second, second_name = load_named(options.against, "B", options.gpu_id)
            against_key = own_key(second, options.against_key, "--against-key", prefer=spans_key)
            theirs = run(second, against_key, second_name, "--against-key")
        ours = run(nlp, spans_key, name, "--spans-key")

        sides = zip(ours.examples, filter(None, golds), strict=True)
        docs = [AnalyzedDoc(example.predicted, ours.key, gold) for example, gold in sides]
        errors = [find_errors(doc) for doc in docs]
        scores = ours.scorer_keys(gold_key) | measure(docs, errors)
        scores["n_docs_without_gold"] = len(references) - len(scored)
        scores["n_docs_predicted"] = len(given) - len(references)
        if (pipe := ours.pipe) is not None and all(doc.has_record for doc in docs):
            scores |= measure_scores(docs, not pipe.cfg["gold_overlaps"], pipe.temperature)
        scores["overlap"] = measure_overlap(docs)
        labels = None if options.redact_labels is None else parse_labels(options.redact_labels)
        found = [example.predicted for example in ours.examples]
        scores["redaction"] = measure_leaks(found, docs, labels, options.recall)
        scores["gold_is_taught"] = all(gold.is_taught for gold in golds if gold)
        if theirs is not None:
            seconds = [results_of(example.predicted, theirs.key) for example in theirs.examples]
            scores["against"] = compare(docs, seconds, (name, second_name))
            scores["against"]["second_key"] = theirs.key
        return cls(name, ours.key, scores, docs, errors)


def load_named(pipeline: object, letter: str, gpu_id: int) -> tuple[Language, str]:
    """RETURNS it with its name. One in memory may have changed since it was loaded, so the letter
    names it, and not its folder."""
    if isinstance(pipeline, Language):
        return pipeline, letter
    if not isinstance(pipeline, str | PathLike):
        raise ShactError(
            f"A pipeline is an nlp object, a folder or a package name; got a "
            f"{type(pipeline).__name__}. The order is evaluate(nlp, docs)."
        )
    return load_any_pipeline(fspath(pipeline), gpu_id=gpu_id), fspath(pipeline)


def read_references(gold: Path | list[Doc]) -> list[Doc]:
    """RETURNS the Docs that have any visible text."""
    docs = read_docs(gold, Vocab()) if isinstance(gold, Path) else gold
    return [doc for doc in docs if letters_before(doc.text)[-1]]


def _components(nlp: Language) -> dict[str, ShactSpans]:
    return {pipe.spans_key: pipe for pipe in span_components(nlp)}


def own_key(nlp: Language, wanted: str | None, flag: str, prefer: str | None = None) -> str | None:
    """RETURNS where the results will be, if that is known before the pipeline has run."""
    keys = list(_components(nlp))
    if wanted is not None or not keys:
        return wanted
    if prefer not in keys and len(keys) > 1:
        raise ShactError(f"The pipeline writes {keys}. Choose one with {flag}.")
    return prefer if prefer in keys else keys[0]


def choose_gold_key(
    references: list[Doc], wanted: str | None, nlp: Language, results_key: str | None
) -> str:
    """Our component's gold is where it read it in training. Any other place may hold a task
    that it never learned, so that has to be named."""
    if wanted is None and (pipe := _components(nlp).get(results_key or "")):
        return gold_key_of(references, pipe.spans_key, pipe.gold_source)
    prefer = results_key or DEFAULT_KEY
    return choose_span_key(references, wanted, place="The gold", flag="--gold-key", prefer=prefer)


def _no_gold(references: list[Doc], key: str) -> ShactError:
    place = "in doc.ents" if key == ENTS else f"under {key!r}"
    keys = span_keys(references) + ([ENTS] if any(doc.ents for doc in references) else [])
    cure = "Name annotated data."
    if set(keys) - {key}:
        cure = f"Its span keys are {keys}: name one with --gold-key."
    return ShactError(f"The data has no gold spans {place}. {cure}")


def read_gold(reference: Doc, gold_key: str) -> Annotation | None:
    return gold_of(reference, gold_key, _source(gold_key))


def _source(gold_key: str) -> str:
    return ENTS if gold_key == ENTS else "spans"


def predict(
    nlp: Language, references: list[Doc], gold_tokens: bool = False, gold_sentences: bool = False
) -> list[Example]:
    """Our components keep their candidates, whatever their setting. They are left as they were."""
    examples = [make_example(nlp, doc, gold_tokens, gold_sentences) for doc in references]
    settings = [(pipe, pipe.set_candidates) for pipe in _components(nlp).values()]
    try:
        for pipe, _ in settings:
            pipe.set_candidates = True
        docs = nlp.pipe((example.predicted for example in examples), batch_size=32)
        with tqdm(
            total=sum(map(len, examples)), unit="word", delay=2, leave=False, disable=None
        ) as progress:
            for example, doc in zip(examples, docs, strict=True):
                progress.update(len(example))
                example.predicted = doc
    finally:
        for pipe, setting in settings:
            pipe.set_candidates = setting
    return examples


@dataclass
class Results:
    examples: list[Example]
    key: str  # of a span group, or ENTS
    pipe: ShactSpans | None  # that wrote it, if one of ours did

    @classmethod
    def find(
        cls, nlp: Language, examples: list[Example], key: str | None, name: str, flag: str
    ) -> "Results":
        """name, flag: the pipeline's, and the one that gives its `key`."""
        docs, place = [example.predicted for example in examples], f"The pipeline {name!r}"
        has_ents = any(doc.has_annotation("ENT_IOB") for doc in docs)
        keys = span_keys(docs) + ([ENTS] if has_ents else [])
        if not keys:
            raise ShactError(f"{place} wrote no span group, and no doc.ents. Name one that does.")
        key = choose_span_key(docs, key, place=place, flag=flag)
        key = key if key in keys else keys[0]  # the pipeline found nothing at all
        return cls(examples, key, _components(nlp).get(key))

    def scorer_keys(self, gold_key: str) -> dict[str, Any]:
        """As `spacy evaluate` gives them."""
        gold: dict[str, Any] = {"gold_key": gold_key, "gold_source": _source(gold_key)}
        if self.pipe is not None and self.pipe.scorer is not None:
            scores = self.pipe.score(self.examples, unjudged=frozenset(), **gold)
        else:
            scores = score_spans(self.examples, spans_key=self.key, set_ents=False, **gold)
        return {name: value for name, value in scores.items() if value is not None}
