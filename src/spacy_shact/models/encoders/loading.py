"""The `model.encoder` block of a config, and loading the encoder that it names."""

import json
import warnings
from dataclasses import dataclass
from functools import partial
from typing import Any

from ...constants import DEFAULT_ENCODER
from ...errors import ShactError, check_range
from .transformer import Pretrained

# These take more than one run of pieces, or keep no state for each piece in each layer.
_UNFIT_FAMILIES = {"xlnet", "funnel", "canine"}


@dataclass(frozen=True)
class EncoderSettings:
    name: str = DEFAULT_ENCODER
    max_pieces: int = 512
    lr_scale: float = 0.15
    train_embeddings: bool = False
    masking: float = 0.05
    frozen_layers: int = 0

    def __post_init__(self) -> None:
        check_range("model.encoder.max_pieces", self.max_pieces, 16, 8192)
        check_range("model.encoder.lr_scale", self.lr_scale, 0)
        check_range("model.encoder.masking", self.masking, 0, 0.5)
        check_range("model.encoder.frozen_layers", self.frozen_layers, 0)

    def read_config(self) -> Any:
        config = self._download(_read_config)
        if getattr(config, "is_encoder_decoder", False) or config.model_type in _UNFIT_FAMILIES:
            raise ShactError(
                f"{self.name!r} is a {config.model_type!r} model, which is not a plain encoder: "
                "it does not turn one run of pieces into one state each. Set model.encoder.name "
                "to a model such as roberta-base."
            )
        return config

    def read_tokenizer(self) -> Any:
        return self._download(partial(_read_tokenizer, config=self.read_config()))

    def load(self) -> Pretrained:
        config, tokenizer = self.read_config(), self.read_tokenizer()
        tokenizer_json = self._download(lambda _: tokenizer.backend_tokenizer.to_str())
        model = self._download(partial(_read_weights, config=config))
        return self._wrap(model, tokenizer_json, tokenizer.unk_token_id or 0)

    def restore(self, description: dict[str, Any]) -> Pretrained:
        from transformers import AutoConfig, AutoModel

        model = AutoModel.from_config(AutoConfig.for_model(**json.loads(description["config"])))
        return self._wrap(model, description["tokenizer"], description["unknown_id"])

    def _download(self, load: Any) -> Any:
        try:
            return load(self.name)
        except (OSError, ValueError, AttributeError, ImportError) as error:
            raise ShactError(
                f"The encoder {self.name!r} did not load: {str(error).strip().splitlines()[0]}\n"
                "Set model.encoder.name to a model on huggingface.co that has a fast "
                "tokenizer, or to a folder written by save_pretrained(). A model that is "
                "not in the cache needs the network."
            ) from error

    def _wrap(self, model: Any, tokenizer_json: str, unknown_id: int) -> Pretrained:
        encoder = Pretrained(model, tokenizer_json, unknown_id, int(self.max_pieces), self.masking)
        encoder.freeze(int(self.frozen_layers), self.train_embeddings)
        return encoder


def _read_config(name: str) -> Any:
    from transformers import AutoConfig, BertConfig

    # Checkpoints from the time when there was only BERT, such as BioBERT's, name no model type.
    settings, _ = BertConfig.get_config_dict(name)
    if "model_type" not in settings and {"type_vocab_size", "hidden_size"} <= settings.keys():
        return BertConfig.from_dict(settings)
    return AutoConfig.from_pretrained(name)


def _read_tokenizer(name: str, config: Any) -> Any:
    from transformers import AutoTokenizer
    from transformers.models.auto.tokenization_auto import get_tokenizer_config

    tokenizer = AutoTokenizer.from_pretrained(name, config=config)
    # Those checkpoints have no tokenizer settings either, and the default would lower the case.
    if getattr(tokenizer, "do_lower_case", False) and not get_tokenizer_config(name):
        pieces = tokenizer.get_vocab()
        if sum(piece.isalpha() and piece.istitle() for piece in pieces) > len(pieces) / 100:
            return AutoTokenizer.from_pretrained(name, config=config, do_lower_case=False)
    return tokenizer


def _read_weights(name: str, config: Any) -> Any:
    """transformers reports every head that it skips, which reads like a fault. Only missing
    weights matter here, and not the pooler's, which is never run."""
    from transformers import AutoModel, logging

    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    # From transformers 5 on, reading the weights draws a bar. A download keeps its own.
    set_hook = getattr(logging, "set_tqdm_hook", lambda hook: None)
    hook = set_hook(lambda bar, arguments, options: bar(*arguments, **options | {"disable": True}))
    try:
        model, report = AutoModel.from_pretrained(name, config=config, output_loading_info=True)
    finally:
        logging.set_verbosity(verbosity)
        set_hook(hook)
    if missing := sorted(key for key in report["missing_keys"] if not key.startswith("pooler.")):
        warnings.warn(
            f"The encoder {name!r} lacks {len(missing)} of its weights, such as {missing[0]!r}, "
            "so those start at random. Set model.encoder.name to a whole checkpoint.",
            stacklevel=1,
        )
    return model
