"""`spacy shact evaluate`."""

import json
from pathlib import Path
from typing import Annotated

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from tqdm import tqdm
from typer import Argument, Option

from ..atomic import replacing
from ..errors import ShactError
from ..evaluation.analyzed_doc import Case
from ..evaluation.compare import Pair, choose_key, compare
from ..evaluation.metrics import analyse
from ..pipeline.load import load_any_pipeline, load_pipeline
from ..spans.gold import choose_source, read_gold, reference_spans
from ..training.corpus import Corpus
from ..viz.html_report import report_page
from .evaluate_output import print_comparison, print_summary
from .options import GpuId, Pipeline, SpansKey
from .terminal import escaped


def evaluate(
    model: Pipeline,
    data: Annotated[Path, Argument(help="A .spacy file with gold spans, or a folder of them")],
    json_path: Annotated[Path | None, Option("--json", help="Write all figures here")] = None,
    html_path: Annotated[Path | None, Option("--html", help="Write the report here")] = None,
    gold_tokens: Annotated[bool, Option("--gold-tokens", help="Use the file's tokens")] = False,
    gold_sentences: Annotated[
        bool, Option("--gold-sentences", help="Use the file's sentences")
    ] = False,
    spans_key: SpansKey = None,
    gpu_id: GpuId = -1,
    against: Annotated[
        str | None, Option(metavar="MODEL", help="A second pipeline, of any kind, to compare with")
    ] = None,
    against_key: Annotated[
        str | None, Option(help="Only in case of doubt: the second's span key, or 'ents'")
    ] = None,
) -> None:
    """Score a pipeline, and give each error its cause."""
    if against is None and against_key is not None:
        raise ShactError("--against-key belongs to a second pipeline. Name that with --against.")
    nlp, pipe = load_pipeline(model, spans_key=spans_key, gpu_id=gpu_id)
    second = None if against is None else load_any_pipeline(against, gpu_id=gpu_id)
    pipe.set_candidates = True
    key = pipe.spans_key
    corpus = Corpus(data, gold_tokens=gold_tokens, gold_sentences=gold_sentences)
    examples = list(corpus(nlp))
    references = [example.reference for example in examples]
    source = choose_source(references) if pipe.gold_source == "auto" else pipe.gold_source
    if not any(reference_spans(doc, key, source) for doc in references):
        keys = sorted({name for doc in references for name in doc.spans})
        place = "in doc.ents" if source == "ents" else f"under {key!r}"
        raise ShactError(
            f"'{data}' has no gold spans {place}; its span keys are {keys}. Make a file that has, "
            f"with `python -m spacy shact convert --spans-key {key}`."
        )

    if second is not None:  # first, as it may yet be refused
        second_docs = _predict(second, list(corpus(second)))
        against_key = choose_key(second, second_docs, str(against), against_key, key)
    cases = {}
    for number, (example, doc) in enumerate(zip(examples, _predict(nlp, examples), strict=True)):
        example.predicted = doc
        case = Case.of(doc, key)
        if (gold := read_gold(example, case.words, key, source)) is not None:
            case.compare(gold)
            cases[number] = case
    scores = {name: value for name, value in pipe.score(examples).items() if value is not None}
    figures = {**scores, **analyse(list(cases.values()), pipe.temperature)}

    print_summary(figures, key)
    if len(cases) < len(examples):
        print(f"Not scored: {len(examples) - len(cases)} Docs without gold.")
    if against is not None and against_key is not None:
        pairs = [Pair(case, references[i], second_docs[i]) for i, case in cases.items()]
        figures["against"] = compare(pairs, (model, against), key, source, against_key)
        print_comparison(figures["against"])
    outputs = {}
    if json_path is not None:
        outputs[json_path] = json.dumps(figures, ensure_ascii=False, indent=1)
    if html_path is not None:
        title = f"{Path(model).name} on {data.name}"
        outputs[html_path] = report_page(
            list(cases.values()), figures, key, title, comparison=figures.get("against")
        )
    for path, content in outputs.items():
        with replacing(path) as draft:
            draft.write_text(content, encoding="utf-8", errors="backslashreplace")
        print(f"Wrote {escaped(path)}")


def _predict(nlp: Language, examples: list[Example]) -> list[Doc]:
    docs = []
    with tqdm(total=sum(map(len, examples)), unit="word", delay=2, leave=False) as progress:
        for doc in nlp.pipe((example.predicted for example in examples), batch_size=32):
            docs.append(doc)
            progress.update(len(doc))
    return docs
