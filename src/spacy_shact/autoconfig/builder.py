"""A preset's config, changed step by step to suit a corpus, with the reason for each step."""

import math
from collections import Counter
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import dot_to_object, load_model_from_config
from thinc.api import Config

from ..models.encoders.families import FAMILIES
from ..pipeline.component import ShactSpans
from ..training.callbacks import adapt
from ..training.corpus import make_example
from ..training.run import FEWEST_TO_CHOOSE
from . import hyperparameters
from .corpus_stats import CorpusStats, needs_context
from .fine_tuning import describe_labels, listened_to, source_settings
from .hyperparameters import CONTEXT_PIECES, Recipe, choose_recipe
from .presets import Preset, encoder_shape
from .segmentation import fit_text
from .time_estimate import collecting_warnings, sample_examples, seconds_per_word

_MODEL = "components.shact_spans.model"
_RATE = "training.optimizer.learn_rate"
_GOLD_SHARE = 0.2  # of an epoch, at least, beside a teacher's texts
_MAX_REPEAT = 10
_DETAIL_WEIGHT = 0.25  # of attributes and of relations, where spans have 1
_START_SECONDS = 15


@dataclass
class ConfigBuilder:
    config: Config
    preset: Preset
    spans_key: str = "shact"
    encoder_width: int = 0
    reasons: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    _encoder_rate: float = field(default=0, init=False)  # of a new encoder inside the model

    def __post_init__(self) -> None:
        self._is_hitrans = self.preset == "hitrans"

    def set(self, settings: dict[str, Any]) -> None:
        """By dotted path. A dict replaces a whole block."""
        for path, value in settings.items():
            section, _, name = path.rpartition(".")
            (dot_to_object(self.config, section) if section else self.config)[name] = value

    @property
    def on_gpu(self) -> bool:
        return self.preset == "gpu"

    def set_spans_key(self, key: str) -> None:
        self.spans_key = key
        self.set({"components.shact_spans.spans_key": key})

    def set_path(self, name: str, path: Path) -> None:
        self.set({f"paths.{name}": path.as_posix()})

    def set_encoder(self, name: str) -> None:
        shared = self.config["components"].get("transformer")
        block = shared["model"] if shared else dot_to_object(self.config, f"{_MODEL}.encoder")
        block["name"] = name
        if self.preset == "paper":
            return
        model_type, width, n_layers = encoder_shape(name)
        self.encoder_width = width
        rate = hyperparameters.encoder_rate(width, n_layers)
        reason = f"{name} has {n_layers} layers of width {width}, so its learning rate is {rate:g}"
        if shared:
            self.set_shared_rate(rate)
            self.set(
                {f"{_MODEL}.tok2vec.head_lr_scale": round(hyperparameters.HEAD_RATE / rate, 1)}
            )
        else:
            self._encoder_rate = rate
            self._set_rate(self._rate)
            is_known = model_type in FAMILIES
            n_frozen = (
                hyperparameters.frozen_layers(width, n_layers)
                if is_known and not self.on_gpu
                else 0
            )
            block["frozen_layers"] = n_frozen
            if n_frozen:
                reason += f"; its lowest {n_frozen} layers are frozen, to save time"
            classifier = dot_to_object(self.config, _MODEL).get("classifier")
            if classifier and not is_known:
                classifier["n_layers"] = 0
                reason += f"; span markers are off, as they do not know {model_type!r} models"
        self.reasons.append(f"{reason}.")

    @property
    def _rate(self) -> float:
        return dot_to_object(self.config, f"{_RATE}.peak")

    def _set_rate(self, peak: float) -> None:
        """A new encoder keeps its own rate."""
        self.set({f"{_RATE}.peak": peak})
        if self._encoder_rate:
            self.set({f"{_MODEL}.encoder.lr_scale": round(self._encoder_rate / peak, 4)})

    def set_shared_rate(self, rate: float) -> None:
        """A transformer component has no rate or warm-up of its own, and keeps no averages."""
        self.set(
            {
                f"{_RATE}.peak": rate,
                f"{_RATE}.warmup_steps": 50,
                "training.optimizer.use_averages": False,
                "training.dropout": 0.0,
            }
        )

    def fit_context(self, docs: list[Doc]) -> None:
        """A small encoder gains nothing from it, and a shared one reads the Doc in its own way."""
        is_large = not hyperparameters.is_small(self.encoder_width)
        if is_large and self.preset != "shared" and needs_context(docs):
            self.set({f"{_MODEL}.context": CONTEXT_PIECES})
            self.reasons.append(
                f"The sentences are short, so the encoder also reads {CONTEXT_PIECES} wordpieces "
                "on each side of one. That takes over half as long again; to do without, set "
                "model.context = 0."
            )

    def fit_text(self, docs: list[Doc], trained: Language | None) -> None:
        found = fit_text(docs, self.config["nlp"]["lang"], self.spans_key, nlp=trained)
        self.set(found.settings)
        self.reasons += found.reasons

    def fine_tune(
        self, model: str | Path, nlp: Language, pipe: ShactSpans, marked: Counter[str]
    ) -> None:
        self.set_path("source", Path(model))
        settings, reason = source_settings(model, nlp, pipe)
        self.set(settings)
        self.reasons += [reason, *describe_labels(pipe, marked)]
        self._is_hitrans = not pipe.model.traits().has_tree
        if listened_to(nlp, pipe):
            self.set_shared_rate(5e-5)
            return
        # The encoder's rate is saved as a share of this one.
        rate = nlp.config["training"]["optimizer"]["learn_rate"]
        peak = rate.get("peak") if isinstance(rate, dict) else rate
        self.set({f"{_RATE}.peak": peak if isinstance(peak, float) else 0.001})

    def fit_length(
        self, gold: CorpusStats, taught: CorpusStats, dev: CorpusStats, is_trusted: bool
    ) -> Recipe:
        """is_trusted: whether the teacher's texts may stay in training until its end."""
        n_words = gold.n_words + taught.n_words
        if gold.n_words and taught.n_words:
            wanted = _GOLD_SHARE / (1 - _GOLD_SHARE) * taught.n_words / gold.n_words
            repeat = min(math.ceil(wanted), _MAX_REPEAT)
            self.set({"corpora.train.repeat": repeat})
            n_words = repeat * gold.n_words + taught.n_words
            if repeat > 1:
                self.reasons.append(f"An epoch has the gold {repeat} times, the teacher's once.")
        can_choose = not dev.n_docs or dev.labels.total() >= FEWEST_TO_CHOOSE
        choose = partial(
            choose_recipe, n_dev_words=dev.n_words, on_gpu=self.on_gpu, can_choose=can_choose
        )
        alone = choose(
            gold.n_words, encoder_width=self.encoder_width, has_relations=bool(gold.relations)
        )
        recipe = choose(n_words) if taught.n_words else alone
        self.reasons.append(
            f"{recipe.n_steps:,} updates with a batch size of {recipe.batch_words:,} words make "
            f"about {recipe.n_words / n_words:.0f} epochs: the smaller a corpus, the more it needs."
        )
        if gold.n_words and taught.n_words and not is_trusted:
            recipe = self._end_on_gold(recipe, alone)
        self.set(
            {
                "training.max_steps": recipe.n_steps,
                "training.eval_frequency": recipe.eval_frequency,
                "training.batcher.size": recipe.batch_words,
            }
        )
        if self._is_hitrans:
            # A trained encoder's rate is a fixed share of this one, which so must not rise.
            peak = hyperparameters.hitrans_rate(recipe.n_steps)
            self._set_rate(peak if self._encoder_rate else min(peak, self._rate))
        once = recipe.eval_frequency == recipe.n_steps
        self.reasons.append(
            "The learning rate falls until the last update, so the run does not stop early. The "
            "dev set is scored "
            + ("at the end." if once else f"every {recipe.eval_frequency:,} updates.")
        )
        return recipe

    def fit_scores(self, corpora: list[CorpusStats]) -> None:
        """Each kind of annotation that the corpus has gets a column in the table of scores."""
        weights, prefix = self.config["training"]["score_weights"], f"spans_{self.spans_key}"
        kinds = []
        if any(corpus.is_discontinuous for corpus in corpora):
            weights |= {"shact_f": 0.0, "shact_gaps_f": 0.0, f"{prefix}_all_f": 1.0}
            kinds.append("discontinuous mentions")
        if any(corpus.has_ids for corpus in corpora):
            weights[f"{prefix}_id_acc"] = 0.0
            kinds.append("concept ids")
        for kind in ("attributes", "relations"):
            if any(getattr(corpus, kind) for corpus in corpora):
                weights[f"shact_{kind}_f"] = _DETAIL_WEIGHT
                kinds.append(kind)
        if kinds:
            self.reasons.append(f"The model also learns, from the corpus: {', '.join(kinds)}.")

    def _end_on_gold(self, recipe: Recipe, alone: Recipe) -> Recipe:
        """Add the whole run that the gold would get alone, to unlearn the teacher's errors."""
        n_more = alone.n_words // recipe.batch_words
        n_steps = recipe.n_steps + n_more
        share = round(recipe.n_steps / n_steps, 3)
        self.set(
            {
                "training.batcher.gold_from": share,
                "training.batcher.total_steps": "${training.max_steps}",
                f"{_RATE}.restart_at": share,
            }
        )
        self.reasons.append(f"{n_more:,} more updates follow, on the gold alone.")
        return Recipe(n_steps, recipe.batch_words, n_steps)

    def try_out(self, docs: list[Doc], recipe: Recipe, n_dev_words: int) -> float:
        """Build the pipeline as `spacy train` will. RETURNS how many seconds the run will take."""
        nlp = load_model_from_config(self.config.copy(), auto_fill=True)
        pipe = next(
            pipe
            for _, pipe in nlp.pipeline
            if isinstance(pipe, ShactSpans) and pipe.spans_key == self.spans_key
        )
        examples = [make_example(nlp, doc) for doc in docs]
        with collecting_warnings(self.warnings):
            if pipe.labels:
                adapt(nlp, pipe, examples)
            else:
                nlp.initialize(lambda: examples)
        examples = sample_examples(nlp, docs)
        training, predicting = seconds_per_word(nlp, examples, recipe.batch_words)
        n_scorings = 1 + recipe.n_steps // recipe.eval_frequency
        n_dev_words = n_dev_words or sum(map(len, docs)) // 9  # as `convert` splits
        return _START_SECONDS + recipe.n_words * training + n_scorings * n_dev_words * predicting
