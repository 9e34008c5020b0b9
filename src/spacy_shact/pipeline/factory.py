"""The factories and their defaults, and the registration of all that runs without torch.

spaCy imports this module for every pipeline. So each factory imports its own code when it runs.
"""

from collections.abc import Callable
from functools import partial
from typing import Any

from spacy.language import Language
from spacy.pipeline import TrainablePipe
from spacy.tokens import Doc
from spacy.util import registry

from ..constants import DEFAULT_ENCODER, SENTENCIZER
from ..errors import ShactError
from ..spans.keys import DEFAULT_KEY

_DEFAULT_MODEL = {
    "@architectures": "spacy-shact.Shact.v2",
    "encoder": {"name": DEFAULT_ENCODER},
    "projection": {"@misc": "spacy-shact.GapScorer.v2"},
    "tree": {"@misc": "spacy-shact.GapTree.v1"},
    "tree_loss": {"@misc": "spacy-shact.RankLoss.v1"},
    "classifier": {"@misc": "spacy-shact.PackedMarkers.v2"},
    "output": {"@misc": "spacy-shact.Sigmoid.v1"},
    "schedule": {"@misc": "spacy-shact.Schedule.v2"},
}


def make_shact_spans(
    nlp: Language,
    name: str,
    model: Any,
    spans_key: str,
    gold_source: str,
    set_candidates: bool,
    threshold: Any,
    temperature: float,
    link_threshold: float,
    set_ents: bool,
    overwrite: bool,
    precision: str,
    cross_paragraphs: bool | None,
    scorer: Callable | None,
) -> TrainablePipe:
    from ..batching.protocol import SpanFinder
    from .component import ShactSpans
    from .predict import predict_without_labels

    if not hasattr(model, "traits"):
        raise ShactError(
            f"'{name}' cannot use the model {getattr(model, 'name', model)!r}. Set "
            "model.@architectures to spacy-shact.Shact.v2 or spacy-shact.Hitrans.v2."
        )
    pipe = ShactSpans(
        nlp,
        model,
        name,
        spans_key=spans_key,
        gold_source=gold_source,
        set_candidates=set_candidates,
        threshold=threshold,
        temperature=temperature,
        link_threshold=link_threshold,
        set_ents=set_ents,
        overwrite=overwrite,
        precision=precision,
        cross_paragraphs=cross_paragraphs,
        scorer=scorer,
    )
    if isinstance(model, SpanFinder):
        model.attach(nlp, predict_without_labels)
    return pipe


def make_sentencizer(
    nlp: Language, name: str, line_ends: bool, abbreviations: list[str]
) -> Callable[[Doc], Doc]:
    from ..text.sentencizer import Sentencizer, known_abbreviations

    return Sentencizer(line_ends, [*known_abbreviations(nlp), *abbreviations])


def make_shact_tidy(nlp: Language, name: str, spans_key: str) -> Callable[[Doc], Doc]:
    from ..spans.tidy import tidy_in_pipeline

    return partial(tidy_in_pipeline, spans_key=spans_key)


def build_scorer_v1() -> Callable[..., dict[str, Any]]:
    from .scorer import score_spans

    return score_spans


def register(prefix: str = "", default_model: dict[str, Any] = _DEFAULT_MODEL) -> None:
    """prefix: for every name. An exported pipeline has its own, and so shares a process with any
    other, and with any version of this package."""
    scorer = f"{prefix}spacy-shact.scorer.v1"
    registry.scorers(scorer, func=build_scorer_v1)
    if prefix:  # without one, the tokenizer has its entry point
        from ..text import tokenizer

        registry.tokenizers(prefix + tokenizer.NAME, func=tokenizer.build_tokenizer_v1)
    Language.factory(
        f"{prefix}shact_spans",
        func=make_shact_spans,
        assigns=["doc.spans", "doc.ents", "token.ent_iob", "token.ent_type"],
        default_config={
            "spans_key": DEFAULT_KEY,
            "gold_source": "auto",
            "set_candidates": True,
            "threshold": {},
            "temperature": 1.0,
            "link_threshold": 0.5,
            "set_ents": True,
            "overwrite": True,
            "precision": "auto",
            "cross_paragraphs": None,
            "scorer": {"@scorers": scorer},
            "model": default_model,
        },
        default_score_weights={"shact_f": 1.0, "shact_p": 0.0, "shact_r": 0.0},
    )
    Language.factory(
        f"{prefix}shact_tidy",
        func=make_shact_tidy,
        assigns=["doc.spans"],
        default_config={"spans_key": DEFAULT_KEY},
    )
    Language.factory(
        prefix + SENTENCIZER,
        func=make_sentencizer,
        assigns=["token.is_sent_start", "doc.sents"],
        default_config={"line_ends": False, "abbreviations": []},
    )
