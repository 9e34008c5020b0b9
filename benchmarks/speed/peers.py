"""GLiNER's architecture on our default encoder. It needs `pip install gliner`."""

from functools import partial
from pathlib import Path

from spacy_shact.constants import DEFAULT_ENCODER

from ..meters import seconds
from ..texts import Sentence
from .race import Contender


def gliner(labels: list[str], longest: int, onnx_folder: Path | None = None) -> Contender:
    """Untrained: it scores every span up to its length limit, whatever its weights. Sentences
    are sorted by length, and a threshold that nothing reaches spares it the decoding.

    onnx_folder: export it there by its own exporter, and run it on ONNX Runtime.
    """
    from gliner import GLiNER, GLiNERConfig

    if onnx_folder is None or not onnx_folder.exists():
        config = GLiNERConfig(model_name=DEFAULT_ENCODER, max_width=longest, hidden_size=384)
        model = GLiNER.from_config(config).eval()
        if onnx_folder is not None:
            model.export_to_onnx(onnx_folder)
    if onnx_folder is not None:
        model = GLiNER.from_pretrained(onnx_folder, load_onnx_model=True)

    def run(sentences: list[Sentence]) -> None:
        texts = [" ".join(sentence) for sentence in sorted(sentences, key=len)]
        model.inference(texts, labels, threshold=1.0, batch_size=32)

    return partial(seconds, run)
