"""Running a pipeline of any kind over gold Docs, and finding its results and their gold."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc
from spacy.training import Example
from spacy.vocab import Vocab
from tqdm import tqdm

from ..errors import ShactError
from ..pipeline.component import ShactSpans
from ..pipeline.scorer import score_spans
from ..spans.annotation import Annotation
from ..spans.gold import choose_source, gold_of
from ..spans.keys import DEFAULT_KEY, ENTS, choose_span_key, span_keys
from ..text.letters import letters_before
from ..training.corpus import make_example, read_docs


def read_references(data: Iterable[Doc] | str | Path, vocab: Vocab) -> list[Doc]:
    """RETURNS the Docs that have any visible text."""
    if isinstance(data, str | Path):
        data = read_docs(Path(data), vocab)
    docs = [data] if isinstance(data, Doc) else list(data)
    if other := {type(doc).__name__ for doc in docs if not isinstance(doc, Doc)}:
        raise ShactError(
            f"The gold must be annotated Docs, as from spacy_shact.read(), or the path of a .spacy "
            f"file; got a {min(other)}."
        )
    return [doc for doc in docs if letters_before(doc.text)[-1]]


def _components(nlp: Language) -> dict[str, ShactSpans]:
    return {pipe.spans_key: pipe for _, pipe in nlp.pipeline if isinstance(pipe, ShactSpans)}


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
        source = choose_source(references) if pipe.gold_source == "auto" else pipe.gold_source
        key = ENTS if source == ENTS else pipe.spans_key
    else:
        prefer = results_key or DEFAULT_KEY
        key = choose_span_key(
            references, wanted, place="The gold", flag="--gold-key", prefer=prefer
        )
    if not any(gold and gold.mentions for gold in (read_gold(doc, key) for doc in references)):
        place = "in doc.ents" if key == ENTS else f"under {key!r}"
        keys = span_keys(references) + [ENTS] * any(doc.ents for doc in references)
        cure = "Make annotated Docs with `python -m spacy shact convert`."
        if set(keys) - {key}:
            cure = f"Its span keys are {keys}: name one with --gold-key."
        raise ShactError(f"The data has no gold spans {place}. {cure}")
    return key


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
        keys = span_keys(docs) + [ENTS] * any(doc.has_annotation("ENT_IOB") for doc in docs)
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
