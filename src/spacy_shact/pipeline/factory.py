"""The `shact_spans` factory and its defaults."""

from collections.abc import Callable
from functools import partial
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc
from thinc.api import Model

from ..batching.protocol import SpanFinder
from ..constants import DEFAULT_ENCODER
from ..errors import ShactError
from ..models import architectures  # noqa: F401  (registers the names below)
from ..text import sentencizer  # noqa: F401
from ..text.tokenizer import wrap_tokenizer
from . import scorer  # noqa: F401
from .annotate import DEFAULT_THRESHOLD
from .component import ShactSpans
from .predict import Found, find_candidates

_DEFAULT_MODEL = {
    "@architectures": "spacy-shact.Shact.v2",
    "context": 0,
    "encoder": {"name": DEFAULT_ENCODER},
    "projection": {"@misc": "spacy-shact.GapScorer.v2"},
    "tree": {"@misc": "spacy-shact.GapTree.v1"},
    "tree_loss": {"@misc": "spacy-shact.RankLoss.v1"},
    "classifier": {"@misc": "spacy-shact.PackedMarkers.v2"},
    "output": {"@misc": "spacy-shact.Sigmoid.v1"},
    "schedule": {"@misc": "spacy-shact.Schedule.v2"},
}


def _run_plainly(model: SpanFinder, docs: list[Doc]) -> list[Found]:
    return find_candidates(docs, model, docs[0].vocab) if docs else []


@Language.factory(
    "shact_spans",
    assigns=["doc.spans", "doc.ents", "token.ent_iob", "token.ent_type"],
    default_config={
        "spans_key": "shact",
        "gold_source": "auto",
        "set_candidates": True,
        "threshold": DEFAULT_THRESHOLD,
        "temperature": 1.0,
        "set_ents": True,
        "overwrite": True,
        "precision": "fp32",
        "cross_paragraphs": None,
        "scorer": {"@scorers": "spacy-shact.scorer.v1"},
        "model": _DEFAULT_MODEL,
    },
    default_score_weights={"shact_f": 1.0, "shact_p": 0.0, "shact_r": 0.0},
)
def make_shact_spans(
    nlp: Language,
    name: str,
    model: Model,
    spans_key: str,
    gold_source: str,
    set_candidates: bool,
    threshold: Any,
    temperature: float,
    set_ents: bool,
    overwrite: bool,
    precision: str,
    cross_paragraphs: bool | None,
    scorer: Callable | None,  # noqa: F811
) -> ShactSpans:
    if not isinstance(model, SpanFinder):
        raise ShactError(
            f"'{name}' cannot use the model {model.name!r}. Set model.@architectures to "
            "spacy-shact.Shact.v2 or spacy-shact.Hitrans.v2."
        )
    model.attach(nlp, _run_plainly)
    return ShactSpans(
        nlp.vocab,
        model,
        name,
        spans_key=spans_key,
        gold_source=gold_source,
        set_candidates=set_candidates,
        threshold=threshold,
        temperature=temperature,
        set_ents=set_ents,
        overwrite=overwrite,
        precision=precision,
        cross_paragraphs=cross_paragraphs,
        on_format_1=partial(wrap_tokenizer, nlp),
        scorer=scorer,
    )
