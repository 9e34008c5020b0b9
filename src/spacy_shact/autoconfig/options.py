"""The flags of `init`, which are also those of `train`, and overrides of the config."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, fields
from difflib import get_close_matches
from functools import cached_property
from inspect import signature
from os import PathLike, fspath
from pathlib import Path
from typing import Any, get_args

from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import registry
from thinc.api import Config

from ..bulk.inputs import input_files
from ..convert.train_dev_split import SplitOptions
from ..errors import ShactError, check_choice
from ..flags import flag
from ..formats.base.options import SHAPING, Names, ReadOptions
from ..formats.records.frames import rows_in_memory
from ..formats.terms.reader import TermSource
from ..formats.terms.sheet import TermColumns
from ..models.encoders.loading import EncoderSettings
from ..pipeline.component import ShactSpans
from ..pipeline.load import find_pipe, is_exported, is_pipeline, load_any_pipeline
from .presets import Optimize, Preset

GoldData = Path | list[Doc]  # a .spacy file, a folder of them, or their Docs
PRESET_HELP = "The config to start from: by default cpu, or gpu with --gpu-id"
_MODEL, _START = "The model", "Fine-tuning and distillation"
# Blocks whose keys the user chooses: labels, scores, or the keywords of another library.
_OPEN_BLOCKS = {"threshold", "score_weights", "tokenizer_config", "transformer_config", "attrs"}


@dataclass(kw_only=True)
class ModelOptions:
    """What makes a new model. `train-curve` takes these alone."""

    preset: Preset | None = flag(None, PRESET_HELP, panel=_MODEL)
    optimize: Optimize = flag(
        "efficiency",
        "accuracy takes a base encoder, which is five times as slow. With --raw, that model is "
        "trained first, and teaches the small one",
        panel=_MODEL,
    )
    lang: str | None = flag(
        None, "The tokenizer's language; any but en gets a multilingual encoder", panel=_MODEL
    )
    encoder: str | Path | None = flag(
        None, "A Hugging Face model, or a folder that holds one", panel=_MODEL
    )
    terms: Path | TermSource | None = flag(
        None,
        "A term list: CSV, TSV, OBO, patterns.jsonl, or one term on each line. It helps to find "
        "mentions, gives them concept ids, and is saved with the pipeline",
        panel=_MODEL,
    )
    term_columns: TermColumns | None = flag(
        None,
        "Which columns of --terms hold what, by heading or number: "
        "term=Name,label=Type,id=3,synonyms=Aliases",
        panel=_MODEL,
    )
    spans_key: str | None = flag(None, "The span group with the gold, if the corpus has several")
    encoding: str = flag("utf-8", "The encoding of the input")
    gpu_id: int = flag(-1, "The GPU to use, or -1 for the CPU", "--gpu-id", "-g")
    overrides: Mapping[str, Any] = field(default_factory=dict)  # settings, by dotted path

    def __post_init__(self) -> None:
        self.preset = self.preset or ("gpu" if self.gpu_id >= 0 else "cpu")
        check_choice("preset", self.preset, get_args(Preset))
        check_choice("optimize", self.optimize, get_args(Optimize))
        self.encoder = self.encoder and fspath(self.encoder)
        if isinstance(self.terms, str | PathLike):
            self.terms = Path(self.terms)
        elif isinstance(self.terms, Iterable) and iter(self.terms) is self.terms:
            self.terms = list(self.terms)  # they are read more than once
        if self.terms is None and self.term_columns:
            raise ShactError("--term-columns belongs to a term list. Name that with --terms.")
        self.overrides = {
            key: fspath(value) if isinstance(value, PathLike) else value
            for key, value in (self.overrides or {}).items()
        }


@dataclass(kw_only=True)
class InitOptions(SplitOptions, ModelOptions):
    from_model: str | Path | Language | None = flag(
        None, "Fine-tune this trained pipeline", "--from", panel=_START
    )
    teacher: str | Path | Language | Iterable[Any] | None = flag(
        None,
        "Distillation: learn from what this pipeline finds in --raw, or from a file or folder of "
        "texts that a model has labelled",
        panel=_START,
    )
    raw: Path | Iterable[str] | None = flag(
        None, "Unlabelled texts, in any form that apply reads", panel=_START
    )
    teacher_key: str | None = flag(
        None, "The teacher's span group or field, or 'ents', if it has several", panel=_START
    )
    labels: Names | Mapping[str, str] = flag(
        (),
        "Labels to keep or rename, a teacher's too, as in PER,GPE=LOC; * or *=NEW for the rest",
        panel=SHAPING,
    )
    text_key: str | None = flag(None, "The field or column with the text")
    train: GoldData | None = None
    dev: GoldData | None = None
    teacher_reading: ReadOptions | None = None  # for its files, if the flags are about those

    def __post_init__(self) -> None:
        super().__post_init__()
        self.labels = ReadOptions(labels=self.labels).labels
        if isinstance(self.teacher, PathLike):
            self.teacher = Path(self.teacher)
        elif not isinstance(self.teacher, str | Language | None):
            self.teacher = list(rows_in_memory(self.teacher, names_classes=True))
        if isinstance(self.raw, str | PathLike):
            self.raw = Path(self.raw)
        elif self.raw is not None:
            self.raw = [getattr(text, "text", text) for text in self.raw]

    def check(self) -> None:
        """Refuse flags that do not go together. Call it once `train` and `dev` are set."""
        if isinstance(self.teacher, str | Path) and self.teacher_has_texts:
            if not Path(self.teacher).exists():
                raise ShactError(
                    f"There is no --teacher '{self.teacher}'. Name a pipeline's folder, an "
                    "installed pipeline, or a file or folder of labelled texts."
                )
        elif self.teacher is not None and not self.teacher_has_texts and self.raw is None:
            raise ShactError("A --teacher that is a pipeline labels the texts of --raw. Pass both.")
        if (
            self.is_taught
            and self.teacher is None
            and not (self.trains_teacher or self.terms_teach)
        ):
            raise ShactError(
                "Nothing labels the texts of --raw. Name a --teacher or --terms, or have a teacher "
                "trained on your gold, with --optimize accuracy."
            )
        if self.from_model and (self.lang or self.encoder or self.optimize == "accuracy"):
            raise ShactError(
                "--from keeps that pipeline's language and encoder. Drop --lang, --encoder and "
                "--optimize."
            )
        if self.preset == "paper" and (self.from_model or self.is_taught or self.terms is not None):
            raise ShactError(
                "The paper preset stays as published. Use another with --from, --raw or --terms."
            )

    @property
    def is_taught(self) -> bool:
        return self.raw is not None or self.teacher is not None

    @property
    def teacher_has_texts(self) -> bool:
        """Whether the teacher is no pipeline, but what one has written."""
        if isinstance(self.teacher, str | Path):
            return not is_pipeline(self.teacher)
        return isinstance(self.teacher, list)

    @property
    def terms_teach(self) -> bool:
        """With gold, the list only helps the model that teaches."""
        is_alone = self.teacher is None and not self.train
        return is_alone and self.terms is not None and self.raw is not None

    @property
    def language(self) -> str:
        return str(self.source[0].lang) if self.source else self.lang or "en"

    @property
    def trains_teacher(self) -> bool:
        can_be_better = self.optimize == "accuracy" or self.terms is not None
        return bool(can_be_better and self.is_taught and self.train and self.teacher is None)

    @property
    def makes_data(self) -> bool:
        """Whether the config will name files that do not exist yet."""
        named = (self.train, self.dev, self.terms, self.from_model)
        is_in_memory = not all(isinstance(value, str | Path | None) for value in named)
        return self.is_taught or is_in_memory or bool(self.train and not self.dev)

    @cached_property
    def source(self) -> tuple[Language, ShactSpans] | None:
        """The pipeline to fine-tune, and its component."""
        if (nlp := self.from_model) is None:
            return None
        if not isinstance(nlp, Language):
            nlp = load_any_pipeline(str(nlp), gpu_id=-1)
        if is_exported(nlp):
            raise ShactError(
                "An exported pipeline only predicts. Give --from the one that it was exported from."
            )
        return nlp, find_pipe(nlp, self.spans_key)

    def paths(self) -> list[Path]:
        """All that the options name on disk, or that was loaded from there."""
        named = (self.train, self.dev, self.terms, self.raw)
        models = (self.from_model, self.teacher, self.encoder)
        places = (x.path if isinstance(x, Language) else x for x in (*named, *models))
        return [Path(place) for place in places if isinstance(place, str | Path)]

    def inputs(self, ignore: Path) -> list[Path]:
        """RETURNS the files that are read. ignore: a folder of ours among the raw texts."""
        files = []
        for path in self.paths():
            if path == self.raw or (self.teacher_has_texts and path == Path(str(self.teacher))):
                files += input_files(path, ignore)
            else:
                files += [path, *path.rglob("*.spacy" if path in (self.train, self.dev) else "*")]
        return files


def override(config: Config, path: str, value: Any) -> None:
    """spaCy would take a misspelt name in most blocks, and pass over it."""
    *sections, name = path.split(".")
    block: Any = config
    for depth, key in enumerate([*sections, name]):
        is_last, place = depth == len(sections), sections[:depth]
        known = _names_in(block, place) if is_last else list(block)
        if known is not None and key not in known:
            raise _unknown(path, block, place, get_close_matches(key, known, 1))
        if not is_last and not isinstance(block := block[key], dict):
            raise ShactError(f"There is no setting '{path}': '{key}' is no block of the config.")
    block[name] = value


def _names_in(block: dict[str, Any], place: list[str]) -> list[str] | None:
    """RETURNS the settings that a block has or could have, or None if any name will do."""
    if _OPEN_BLOCKS.intersection(place) or place[:2] == ["initialize", "components"]:
        return None
    names = list(block)
    for key in block:
        if key.startswith("@"):
            names += signature(registry.get(key[1:], block[key])).parameters
    if "factory" in block:
        names += Language.get_factory_meta(block["factory"]).default_config or {}
    if place[-2:] == ["model", "encoder"]:
        names += [field.name for field in fields(EncoderSettings)]
    return names


def _unknown(path: str, block: dict[str, Any], place: list[str], near: list[str]) -> ShactError:
    if place[:1] == ["components"] and "source" in block:
        return ShactError(
            f"'{path}' cannot be set: a fine-tuned component keeps the settings that it was saved "
            "with. Change it in that pipeline's config.cfg, or when you load the result."
        )
    cure = f"Did you mean '{'.'.join([*place, *near])}'?" if near else f"That block has {[*block]}."
    return ShactError(f"There is no setting '{path}'. {cure}")
