"""Other span finders on our default encoder. Both score every span up to a length, whatever their
weights, so they are untrained. A threshold that nothing reaches spares them the decoding."""

from functools import partial

from spacy.util import load_config, load_model_from_config
from thinc.api import Config

from spacy_shact.constants import DEFAULT_ENCODER

from ..meters import seconds
from ..places import ROOT
from ..texts import Sentence
from .race import Contender, time_pipe


def spancat(labels: list[str], longest: int, encoder: str = DEFAULT_ENCODER) -> Contender:
    settings = {
        "components.transformer.model.name": encoder,
        "components.spancat.suggester.max_size": longest,
        "components.spancat.threshold": 1.0,
    }
    config = load_config(ROOT / "benchmarks" / "accuracy" / "spancat.cfg", settings)
    nlp = load_model_from_config(
        Config({"nlp": config["nlp"], "components": config["components"]}), auto_fill=True
    )
    for label in labels:
        nlp.get_pipe("spancat").add_label(label)  # type: ignore[attr-defined]
    nlp.initialize()
    return partial(time_pipe, nlp)


def gliner(labels: list[str], longest: int) -> Contender:
    """GLiNER's architecture, on sentences sorted by length. It needs `pip install gliner`."""
    from gliner import GLiNER, GLiNERConfig

    config = GLiNERConfig(model_name=DEFAULT_ENCODER, max_width=longest, hidden_size=384)
    model = GLiNER.from_config(config).eval()

    def run(sentences: list[Sentence]) -> None:
        texts = [" ".join(sentence) for sentence in sorted(sentences, key=len)]
        model.inference(texts, labels, threshold=1.0, batch_size=32)

    return partial(seconds, run)
