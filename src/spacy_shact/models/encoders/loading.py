"""The `model.encoder` block of a config, and loading the encoder that it names."""

import json
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ...constants import DEFAULT_ENCODER
from ...errors import ShactError, check_range
from .transformer import Origin, Pretrained

# These take more than one run of pieces, or keep no state for each piece in each layer.
_UNFIT_FAMILIES = {"xlnet", "funnel", "canine"}
_LFS_POINTER = b"version https://git-lfs"


@dataclass(frozen=True)
class EncoderSettings:
    name: str = DEFAULT_ENCODER
    revision: str | None = None  # on the Hub: a commit, a tag or a branch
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
        if not isinstance(self.revision, str | None):
            raise ShactError(
                f"The setting 'model.encoder.revision' is {self.revision!r}. Set it to a commit, "
                "a tag or a branch, in double quotes."
            )

    def read_config(self) -> Any:
        from transformers import AutoConfig, BertConfig

        self._check_folder()
        with self._reading():
            settings, _ = BertConfig.get_config_dict(self.name, revision=self.revision)
            refuse_custom_code(self.name, settings)
            # Checkpoints from the time when there was only BERT, as BioBERT's, name no model type.
            if "model_type" not in settings and {"type_vocab_size", "hidden_size"} <= {*settings}:
                return BertConfig.from_dict(settings)
            config = AutoConfig.from_pretrained(self.name, **self._options)
        if getattr(config, "is_encoder_decoder", False) or config.model_type in _UNFIT_FAMILIES:
            raise ShactError(
                f"{self.name!r} is a {config.model_type!r} model, which is not a plain encoder: "
                "it does not turn one run of pieces into one state each. Set model.encoder.name "
                "to a model such as roberta-base."
            )
        return config

    def read_tokenizer(self) -> Any:
        from transformers import AutoTokenizer
        from transformers.models.auto.tokenization_auto import get_tokenizer_config

        options = {"config": self.read_config(), **self._options}
        with self._reading():
            settings = get_tokenizer_config(self.name, revision=self.revision)
            refuse_custom_code(self.name, settings)
            tokenizer = AutoTokenizer.from_pretrained(self.name, **options)
            pieces = tokenizer.get_vocab().keys() - tokenizer.all_special_tokens
            # BioBERT has no tokenizer settings either, and the default would lower the case.
            is_cased = sum(p.isalpha() and p.istitle() for p in pieces) > len(pieces) / 100
            if is_cased and not settings and getattr(tokenizer, "do_lower_case", False):
                tokenizer = AutoTokenizer.from_pretrained(self.name, do_lower_case=False, **options)
        if not any(character.isalnum() for piece in pieces for character in piece):
            raise ShactError(  # transformers 5 makes one up, of special pieces alone
                f"The encoder {self.name!r} has no tokenizer files, such as tokenizer.json or "
                "vocab.txt. Save its tokenizer beside it, with tokenizer.save_pretrained()."
            )
        return tokenizer

    def load(self) -> Pretrained:
        config, tokenizer = self.read_config(), self.read_tokenizer()
        with self._reading():
            tokenizer_json = tokenizer.backend_tokenizer.to_str()
            model, missing = _read_weights(self.name, config=config, **self._options)
        if missing:
            warnings.warn(
                f"The encoder {self.name!r} lacks {len(missing)} of its weights, such as "
                f"{missing[0]!r}, so those start at random. Set model.encoder.name to a whole "
                "checkpoint.",
                stacklevel=1,
            )
        return self._wrap(model, tokenizer_json, tokenizer.unk_token_id or 0, self._origin())

    def restore(self, description: dict[str, Any]) -> Pretrained:
        """From what `Pretrained.describe` gave. It reads no file, and ignores `name`."""
        from transformers import CONFIG_MAPPING, AutoConfig, AutoModel

        settings = json.loads(description["config"])
        if settings["model_type"] not in CONFIG_MAPPING:
            raise ShactError(
                f"The pipeline's encoder is a {settings['model_type']!r} model, which this version "
                "of transformers lacks. Upgrade transformers. Custom code is never run."
            )
        model = AutoModel.from_config(AutoConfig.for_model(**settings), trust_remote_code=False)
        origin = Origin(**description["origin"]) if description.get("origin") else None
        return self._wrap(model, description["tokenizer"], description["unknown_id"], origin)

    def _wrap(
        self, model: Any, tokenizer_json: str, unknown_id: int, origin: Origin | None
    ) -> Pretrained:
        encoder = Pretrained(model, tokenizer_json, unknown_id, int(self.max_pieces), self.masking)
        encoder.freeze(int(self.frozen_layers), self.train_embeddings)
        encoder.origin = origin
        return encoder

    @property
    def _options(self) -> dict[str, Any]:
        return {"revision": self.revision, "trust_remote_code": False}

    def _origin(self) -> Origin:
        if not (folder := Path(self.name)).is_dir():
            return Origin(self.name, self.revision)

        def texts(*patterns: str) -> str:
            files = [file for pattern in patterns for file in sorted(folder.glob(pattern))]
            return "\n".join(f.read_text("utf8", errors="replace") for f in files if f.is_file())

        stated = re.search(r"^license: *([\w.-]+)", texts("README.md"), re.MULTILINE)
        return Origin(license=stated and stated[1], notice=texts("LICEN[CS]E*", "NOTICE*"))

    def _check_folder(self) -> None:
        if not (folder := Path(self.name)).is_dir():
            return
        if self.revision is not None:
            raise ShactError(
                f"model.encoder.revision is set, but the encoder {self.name!r} is a folder, which "
                "has no revisions. Set it to null."
            )
        # Only the files that are read: a clone may leave out the weights in other formats.
        weights = list(folder.glob("model*.safetensors")) or folder.glob("pytorch_model*.bin")
        others = (file for file in folder.iterdir() if file.suffix in (".json", ".txt", ".model"))
        for path in filter(Path.is_file, [*weights, *others]):
            with self._reading(), path.open("rb") as file:
                if file.read(len(_LFS_POINTER)) == _LFS_POINTER:
                    raise ShactError(
                        f"'{path}' is only a Git LFS pointer, and not the file itself. Install "
                        "Git LFS, and run `git lfs pull` in that folder."
                    )

    @contextmanager
    def _reading(self) -> Iterator[None]:
        """Around calls of transformers, which raises errors of many kinds for a bad checkpoint."""
        try:
            yield
        except (ShactError, MemoryError):
            raise
        except Exception as error:
            if _is_gated(error):
                raise ShactError(
                    f"The encoder {self.name!r} is gated. Ask for access on its page at "
                    "huggingface.co, and then log in with `hf auth login`, or set HF_TOKEN."
                ) from error
            cause = (str(error).strip() or type(error).__name__).splitlines()[0]
            raise ShactError(
                f"The encoder {self.name!r} did not load: {cause}\nSet model.encoder.name to a "
                "model on huggingface.co that has a fast tokenizer, or to a folder that has whole "
                "files from the model's and the tokenizer's save_pretrained(). A model that is not "
                "in the cache needs the network, and a private one `hf auth login`."
            ) from error


def refuse_custom_code(name: str, settings: dict[str, Any]) -> None:
    """settings: a model's or a tokenizer's. Where they name a type that transformers knows, it
    would use that in silence, though the weights were trained for other code."""
    if settings.get("auto_map"):
        raise ShactError(
            f"The encoder {name!r} comes with custom code ('auto_map' in its settings), which "
            "spacy-shact never runs. Use an encoder that is built into transformers, such as "
            "roberta-base. If this one is by now, delete 'auto_map' in a copy of its files."
        )


@contextmanager
def refusing_to_prompt() -> Iterator[None]:
    """For our commands, as they load a pipeline. A saved `transformer` component has no setting
    for this, and would ask whether to run its custom code."""
    from transformers import dynamic_module_utils as custom_code

    seconds, custom_code.TIME_OUT_REMOTE_CODE = custom_code.TIME_OUT_REMOTE_CODE, 0
    try:
        yield
    finally:
        custom_code.TIME_OUT_REMOTE_CODE = seconds


def _is_gated(error: BaseException | None) -> bool:
    from huggingface_hub.utils import GatedRepoError

    return error is not None and (isinstance(error, GatedRepoError) or _is_gated(error.__cause__))


def _read_weights(name: str, **options: Any) -> tuple[Any, list[str]]:
    """RETURNS the model, and the weights that it lacks, but for the pooler's, which is never run.

    transformers itself would report every head that it skips, which reads like a fault.
    """
    from transformers import AutoModel, PreTrainedModel, logging

    if hasattr(PreTrainedModel, "use_kernels"):
        options["use_kernels"] = False  # they are code, which it would fetch from the Hub
    verbosity = logging.get_verbosity()
    logging.set_verbosity_error()
    # From transformers 5 on, reading the weights draws a bar. A download keeps its own.
    set_hook = getattr(logging, "set_tqdm_hook", lambda hook: None)
    hook = set_hook(lambda bar, arguments, options: bar(*arguments, **options | {"disable": True}))
    try:
        model, report = AutoModel.from_pretrained(name, output_loading_info=True, **options)
    finally:
        logging.set_verbosity(verbosity)
        set_hook(hook)
    return model, sorted(key for key in report["missing_keys"] if "pooler." not in key)
