"""`evaluate`, and the report that it returns."""

from collections.abc import Iterable
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc

from ..errors import ShactError
from ..evaluation.analyzed_doc import AnalyzedDoc
from ..evaluation.compare import compare
from ..evaluation.error_causes import find_errors
from ..evaluation.metrics import measure
from ..evaluation.run import Results, choose_gold_key, own_key, predict, read_gold, read_references
from ..evaluation.thresholds import measure_scores
from ..pipeline.load import load_any_pipeline
from ..spans.gold import results_of
from .html_report import report_page
from .svg import Picture
from .text_report import report_text


@dataclass(eq=False, repr=False)
class Report:
    """Printed, it is the command's tables. A notebook shows its HTML page."""

    scores: dict[str, Any]  # all that `--json` writes
    _pictures: list[Picture]
    _spans_key: str
    _title: str

    def to_html(self) -> str:
        """Return the page that `--html` writes: one file that needs no network."""
        return report_page(self._pictures, self.scores, self._spans_key, self._title)

    def __repr__(self) -> str:
        return report_text(self.scores, self._spans_key)

    def _repr_html_(self) -> str:
        # In a frame, the page's styles and ids cannot meet the notebook's, or another report's.
        style = "width: 100%; height: 720px; border: 0; resize: vertical"
        return f'<iframe style="{style}" srcdoc="{escape(self.to_html())}"></iframe>'


def evaluate(
    nlp: Language | str | Path,
    docs: Iterable[Doc] | str | Path,
    *,
    against: Language | str | Path | None = None,
    spans_key: str | None = None,
    against_key: str | None = None,
    gold_key: str | None = None,
    gold_tokens: bool = False,
    gold_sentences: bool = False,
    gpu_id: int = -1,
) -> Report:
    """Score a pipeline, and give each error its cause. Neither it nor the Docs are changed.

    nlp: any pipeline that writes spans or `doc.ents`, or its folder or package name.
    docs: annotated Docs, or a .spacy file or a folder of them.
    against: a second pipeline to compare with.
    spans_key, against_key, gold_key: in case of doubt, the span group (or "ents") that holds
        the first pipeline's results, the second's, and the gold.
    gold_tokens, gold_sentences: give the pipelines the Docs' own tokens, or sentences.
    gpu_id: the GPU for a pipeline that is given by name, or -1 for the CPU.
    RETURNS a report, whose `scores` is a dict.
    """
    if against is None and against_key is not None:
        raise ShactError("--against-key belongs to a second pipeline. Name that with --against.")
    first, name = _load(nlp, "A", gpu_id)
    spans_key = own_key(first, spans_key, "--spans-key")
    references = read_references(docs, first.vocab)
    gold_key = choose_gold_key(references, gold_key, first, spans_key)
    golds = [read_gold(doc, gold_key) for doc in references]
    scored = [doc for doc, gold in zip(references, golds, strict=True) if gold is not None]

    def run(pipeline: Language, key: str | None, name: str, flag: str) -> Results:
        examples = predict(pipeline, scored, gold_tokens, gold_sentences)
        return Results.find(pipeline, examples, key, name, flag)

    theirs = None
    if against is not None:  # before the first, as it may yet be refused
        second, second_name = _load(against, "B", gpu_id)
        against_key = own_key(second, against_key, "--against-key", prefer=spans_key)
        theirs = run(second, against_key, second_name, "--against-key")
    ours = run(first, spans_key, name, "--spans-key")

    sides = zip(ours.examples, filter(None, golds), strict=True)
    analyzed = [AnalyzedDoc(example.predicted, ours.key, gold) for example, gold in sides]
    errors = [find_errors(doc) for doc in analyzed]
    scores = ours.scorer_keys(gold_key) | measure(analyzed, errors)
    scores["n_docs_without_gold"] = len(references) - len(scored)
    if (pipe := ours.pipe) is not None and all(doc.has_record for doc in analyzed):
        scores |= measure_scores(analyzed, not pipe.cfg["gold_overlaps"], pipe.temperature)
    if theirs is not None:
        seconds = [results_of(example.predicted, theirs.key) for example in theirs.examples]
        scores["against"] = compare(analyzed, seconds, (name, second_name))
        scores["against"]["second_key"] = theirs.key
    data = Path(docs).name if isinstance(docs, str | Path) else f"{len(scored):,} Docs"
    title = f"{Path(name).name} on {data}" if name != "A" else f"Scores on {data}"
    return Report(scores, list(map(Picture, analyzed, errors)), ours.key, title)


def _load(pipeline: Language | str | Path, letter: str, gpu_id: int) -> tuple[Language, str]:
    """RETURNS it with its name. One in memory may have changed since it was loaded, so its
    folder does not name it."""
    if isinstance(pipeline, Language):
        return pipeline, letter
    if not isinstance(pipeline, str | Path):
        raise ShactError(
            f"A pipeline is an nlp object, a folder or a package name; got a "
            f"{type(pipeline).__name__}. The order is evaluate(nlp, docs)."
        )
    return load_any_pipeline(str(pipeline), gpu_id=gpu_id), str(pipeline)
