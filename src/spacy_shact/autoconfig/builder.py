"""A preset's config, changed step by step to suit a corpus, with the reason for each step."""

import json
import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import astuple, dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import dot_to_object, load_model_from_config
from thinc.api import Config

from ..errors import check_range
from ..models.encoders.families import FAMILIES
from ..pipeline.component import ShactSpans
from ..training.callbacks import adapt
from ..training.corpus import make_example
from ..training.corpus_stats import CorpusStats, has_documents
from ..training.run import FEWEST_TO_CHOOSE
from . import hyperparameters
from .fine_tuning import describe_labels, listened_to, source_settings
from .hyperparameters import CONTEXT_PIECES, Recipe, choose_recipe
from .options import override
from .presets import Preset, encoder_shape
from .segmentation import fit_text
from .time_estimate import collecting_warnings, sample_examples, seconds_per_word

_MODEL = "components.shact_spans.model"
_RATE = "training.optimizer.learn_rate"
_GOLD_SHARE = 0.2  # of an epoch, at least, beside a teacher's texts
_MAX_REPEAT = 10
_DETAIL_WEIGHT = 0.25  # of attributes and of relations, where spans have 1
_START_SECONDS = 15
# The setting of each field of a `Recipe`, and its lowest value. 0 updates mean no limit.
_RECIPE_SETTINGS = {
    "training.max_steps": 0,
    "training.batcher.size": 1,
    "training.eval_frequency": 1,
}


@dataclass
class ConfigBuilder:
    config: Config
    preset: Preset
    overrides: Mapping[str, Any] = field(default_factory=dict)  # the user's, by dotted path
    spans_key: str = "shact"
    encoder_width: int = 0
    reasons: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    _encoder_rate: float = field(default=0, init=False)  # of a new encoder inside the model
    _tunes_hitrans: bool = field(default=False, init=False)

    def set(self, settings: dict[str, Any], *reasons: str) -> None:
        """By dotted path. A dict replaces a whole block.

        The reasons are dropped if the user overrides one of the settings, as they would be false.
        """
        for path, value in settings.items():
            section, _, name = path.rpartition(".")
            (dot_to_object(self.config, section) if section else self.config)[name] = value
        if not any(map(self._is_overridden, settings)):
            self.reasons += reasons

    def _is_overridden(self, path: str) -> bool:
        return any(f"{key}.".startswith(f"{path}.") for key in self.overrides)

    def apply_overrides(self) -> None:
        """The last step."""
        for path, value in self.overrides.items():
            override(self.config, path, value)
        if self.overrides:
            given = (f"{path} = {json.dumps(value)}" for path, value in self.overrides.items())
            self.reasons.append(f"As you set it: {', '.join(given)}.")

    @property
    def on_gpu(self) -> bool:
        return self.preset == "gpu"

    def set_spans_key(self, key: str) -> None:
        self.spans_key = key
        self.set({"components.shact_spans.spans_key": key})

    def set_path(self, name: str, path: Path) -> None:
        self.set({f"paths.{name}": path.as_posix()})

    @property
    def _is_shared(self) -> bool:
        return self.preset == "shared"

    @property
    def _encoder_block(self) -> str:
        return "components.transformer.model" if self._is_shared else f"{_MODEL}.encoder"

    def name_encoder(self, name: str) -> None:
        self.set({f"{self._encoder_block}.name": name})

    def set_encoder(self, name: str) -> None:
        """With the learning rate, the frozen layers and the classifier that suit it."""
        model_type, width, n_layers = encoder_shape(name)
        self.encoder_width, rate = width, hyperparameters.encoder_rate(width, n_layers)
        if self._is_shared:
            head_scale = round(hyperparameters.HEAD_RATE / rate, 1)
            rates = {**_shared_rates(rate), f"{_MODEL}.tok2vec.head_lr_scale": head_scale}
        else:
            self._encoder_rate = rate
            rates = self._rates(self._peak)
        self.set(
            {f"{self._encoder_block}.name": name, **rates},
            f"{name} has {n_layers} layers of width {width}, so its learning rate is {rate:g}.",
        )
        if self._is_shared:
            return
        if model_type not in FAMILIES:
            if self.preset != "hitrans":
                reason = f"Span markers are off, as they do not know {model_type!r} models."
                self.set({f"{_MODEL}.classifier.n_layers": 0}, reason)
        elif not self.on_gpu and (n_frozen := hyperparameters.frozen_layers(width, n_layers)):
            reason = f"The encoder's lowest {n_frozen} layers are frozen, to save time."
            self.set({f"{_MODEL}.encoder.frozen_layers": n_frozen}, reason)

    @property
    def _peak(self) -> float:
        return dot_to_object(self.config, f"{_RATE}.peak")

    def _rates(self, peak: float) -> dict[str, float]:
        """A new encoder keeps its own rate, which the config holds as a share of the peak."""
        share = {f"{_MODEL}.encoder.lr_scale": round(self._encoder_rate / peak, 4)}
        return {f"{_RATE}.peak": peak, **(share if self._encoder_rate else {})}

    def fit_context(self, docs: list[Doc]) -> None:
        """A small encoder gains nothing from it, and a shared one reads the Doc in its own way."""
        can_gain = not hyperparameters.is_small(self.encoder_width) and not self._is_shared
        if can_gain and has_documents(docs):
            self.set(
                {f"{_MODEL}.context": CONTEXT_PIECES},
                f"The texts are documents, so the encoder also reads {CONTEXT_PIECES} wordpieces "
                "on each side of a sentence. That takes about half as long again; to do without, "
                "set model.context = 0.",
            )

    def fit_text(self, docs: list[Doc], trained: Language | None) -> None:
        found = fit_text(docs, self.config["nlp"]["lang"], self.spans_key, nlp=trained)
        self.set(found.settings, *found.reasons)

    def fine_tune(
        self, model: str | Path, nlp: Language, pipe: ShactSpans, marked: Counter[str]
    ) -> None:
        self.set_path("source", Path(model))
        settings, reason = source_settings("The pipeline", nlp, pipe)
        self.set(settings)
        self.reasons += [reason, *describe_labels(pipe, marked)]
        self._tunes_hitrans = not pipe.model.traits().has_tree
        if listened_to(nlp, pipe):
            self.set(_shared_rates(5e-5))
            return
        # The encoder's rate is saved as a share of this one.
        rate = nlp.config["training"]["optimizer"]["learn_rate"]
        peak = rate.get("peak") if isinstance(rate, dict) else rate
        self.set({f"{_RATE}.peak": peak if isinstance(peak, float) else 0.001})

    def fit_length(
        self, gold: CorpusStats, taught: CorpusStats, dev: CorpusStats, is_trusted: bool
    ) -> Recipe:
        """is_trusted: whether the teacher's texts may stay in training until its end."""
        epoch_words = self._repeat_gold(gold.n_words, taught.n_words)
        can_choose = not dev.n_docs or dev.labels.total() >= FEWEST_TO_CHOOSE
        choose = partial(
            choose_recipe, n_dev_words=dev.n_words, on_gpu=self.on_gpu, can_choose=can_choose
        )
        alone = choose(
            gold.n_words, encoder_width=self.encoder_width, has_relations=bool(gold.relations)
        )
        fitted = choose(epoch_words) if taught.n_words else alone
        if gold.n_words and taught.n_words and not is_trusted:
            fitted = self._end_on_gold(fitted, alone)
        self._fit_hitrans_rate(fitted.n_steps)
        recipe = self._as_overridden(fitted)
        self.set(dict(zip(_RECIPE_SETTINGS, astuple(recipe), strict=True)))
        if recipe.n_steps and not self.overrides.get("training.max_epochs"):
            self._describe(recipe, epoch_words, is_fitted=recipe == fitted)
        return recipe

    def _repeat_gold(self, n_gold_words: int, n_taught_words: int) -> int:
        """RETURNS the words of an epoch."""
        if not n_gold_words or not n_taught_words:
            return n_gold_words + n_taught_words
        wanted = _GOLD_SHARE / (1 - _GOLD_SHARE) * n_taught_words / n_gold_words
        repeat = min(math.ceil(wanted), _MAX_REPEAT)
        if repeat > 1:
            reason = f"An epoch has the gold {repeat} times, the teacher's texts once."
            self.set({"corpora.train.repeat": repeat}, reason)
        return repeat * n_gold_words + n_taught_words

    def _fit_hitrans_rate(self, n_steps: int) -> None:
        peak = hyperparameters.hitrans_rate(n_steps)
        if self._tunes_hitrans:  # its encoder's rate is a fixed share, so the peak must not rise
            self.set(self._rates(min(peak, self._peak)))
        elif self.preset == "hitrans" and self._encoder_rate:
            self.set(self._rates(peak))

    def _as_overridden(self, fitted: Recipe) -> Recipe:
        chosen = dict(zip(_RECIPE_SETTINGS, astuple(fitted), strict=True))
        for path, lowest in _RECIPE_SETTINGS.items():
            chosen[path] = self.overrides.get(path, chosen[path])
            check_range(path, chosen[path], lowest)
        n_steps, batch_words, every = chosen.values()
        return Recipe(n_steps, batch_words, min(every, n_steps or every))

    def _describe(self, recipe: Recipe, epoch_words: int, *, is_fitted: bool) -> None:
        n_epochs = recipe.n_words / epoch_words
        why = ": the smaller a corpus, the more it needs" if is_fitted else ""
        is_once = recipe.eval_frequency == recipe.n_steps
        when = "at the end" if is_once else f"every {recipe.eval_frequency:,} updates"
        self.reasons.append(
            f"{recipe.n_steps:,} updates with a batch size of {recipe.batch_words:,} words make "
            f"about {n_epochs:.{0 if n_epochs >= 2 else 2}f} epochs{why}. The dev set is scored "
            f"{when}."
        )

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
            },
            f"The last {1 - share:.0%} of the updates are on the gold alone.",
        )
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


def _shared_rates(rate: float) -> dict[str, Any]:
    """A transformer component has no rate or warm-up of its own, and keeps no averages."""
    return {
        f"{_RATE}.peak": rate,
        f"{_RATE}.warmup_steps": 50,
        "training.optimizer.use_averages": False,
        "training.dropout": 0.0,
    }
