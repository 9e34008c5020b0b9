"""What the presets have `spacy train` do before and after initializing."""

from collections.abc import Callable, Iterable
from itertools import islice

from spacy.language import Language
from spacy.training import Example
from spacy.util import load_model, registry, resolve_dot_names

from ..pipeline.component import ShactSpans

_SAMPLE = 1000
_STREAM_SAMPLE = 10_000  # examples that settle the schema of a stream, which may not end


def learners(nlp: Language) -> list[ShactSpans]:
    frozen = nlp.config["training"]["frozen_components"]
    return [p for name, p in nlp.components if isinstance(p, ShactSpans) and name not in frozen]


@registry.callbacks("spacy-shact.copy_words.v1")
def build_copy_words_v1(*, source: str) -> Callable[[Language], Language]:
    """Take a pipeline's tokenizer rules and vocabulary. spaCy's own callback for that refuses
    if the tokenizer has since been wrapped in ours."""

    def copy_words(nlp: Language) -> Language:
        trained = load_model(source, exclude=nlp.component_names)
        nlp.vocab.from_bytes(trained.vocab.to_bytes())
        nlp.tokenizer.from_bytes(trained.tokenizer.to_bytes(exclude=["vocab"]))  # type: ignore[union-attr]
        return nlp

    return copy_words


@registry.callbacks("spacy-shact.add_labels.v1")
def build_add_labels_v1() -> Callable[[Language], Language]:
    return add_labels


def add_labels(nlp: Language) -> Language:
    """spaCy shows a sourced component none of the corpus, and a new one little of a stream."""
    for pipe in learners(nlp):
        is_sourced = pipe.name not in nlp.pipe_names  # spaCy disables those meanwhile
        if is_sourced and pipe.labels:
            pipe.model.credit(nlp)
            adapt(nlp, pipe, examples_of(nlp, "train_corpus"))
        elif not is_sourced and _is_streamed(nlp):
            pipe.adapt(examples_of(nlp, "train_corpus"))
    return nlp


def adapt(nlp: Language, pipe: ShactSpans, examples: Iterable[Example]) -> None:
    block = nlp.config.interpolate()["initialize"]["components"].get(pipe.name, {})
    pipe.adapt(examples, **registry.resolve({k: v for k, v in block.items() if k == "terms"}))


def examples_of(nlp: Language, setting: str, *, is_sample: bool = False) -> Iterable[Example]:
    """setting: "train_corpus" or "dev_corpus". Of a stream, only the start."""
    config = nlp.config.interpolate()
    (corpus,) = resolve_dot_names(config, [config["training"][setting]])
    if is_sample:
        return islice(corpus(nlp), _SAMPLE)
    is_stream = setting == "train_corpus" and _is_streamed(nlp)
    return islice(corpus(nlp), _STREAM_SAMPLE if is_stream else None)


def _is_streamed(nlp: Language) -> bool:
    return nlp.config.interpolate()["training"]["max_epochs"] < 0
