"""Fitting a preset's config to a corpus, and saying why."""

import math
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from textwrap import fill
from typing import Any

from spacy.language import Language
from spacy.tokens import Doc
from spacy.util import dot_to_object, load_model_from_config
from thinc.api import Config

from ..models.encoders.families import FAMILIES
from ..models.encoders.loading import EncoderSettings
from ..pipeline.component import ShactSpans
from ..training.corpus import make_example
from ..training.progress import duration
from . import hyperparameters
from .corpus_stats import CorpusStats
from .fine_tuning import describe_labels, listened_to, source_settings
from .hyperparameters import Recipe
from .presets import escape
from .segmentation import fit_text
from .time_estimate import collecting_warnings, sample_examples, seconds_per_word

_MODEL = "components.shact_spans.model"
# For a corpus with only new labels. At the full rate, 100 such sentences cost the old labels
# five points of F1.
_NEW_LABELS_RATE = hyperparameters.HEAD_RATE / 4
_GOLD_SHARE = 0.2  # of an epoch, at least, beside a teacher's texts
_MAX_REPEAT = 10
_START_SECONDS = 15


@dataclass
class ConfigBuilder:
    config: Config
    preset: str
    spans_key: str
    reasons: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    _recipe: Recipe | None = None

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
        self.set({"components.shact_spans.spans_key": escape(key)})

    def set_path(self, name: str, path: Path) -> None:
        self.set({f"paths.{name}": escape(path.as_posix())})

    def fit_encoder(self) -> None:
        shared = self.config["components"].get("transformer")
        block = shared["model"] if shared else dot_to_object(self.config, f"{_MODEL}.encoder")
        name = block["name"].replace("$$", "$")
        shape = EncoderSettings(name).read_config()
        width, n_layers = shape.hidden_size, shape.num_hidden_layers
        rate = hyperparameters.encoder_rate(width, n_layers)
        reason = (
            f"The encoder {name} has {n_layers} layers of width {width}, and learns at {rate:g}"
        )
        if shared:
            self.set_shared_rate(rate)
            self.set(
                {f"{_MODEL}.tok2vec.head_lr_scale": round(hyperparameters.HEAD_RATE / rate, 1)}
            )
        else:
            block["lr_scale"] = round(rate / hyperparameters.HEAD_RATE, 4)
            is_known = shape.model_type in FAMILIES
            n_frozen = (
                hyperparameters.frozen_layers(width, n_layers)
                if is_known and not self.on_gpu
                else 0
            )
            block["frozen_layers"] = n_frozen
            if n_frozen:
                reason += f"; its lowest {n_frozen} layers stay as they are, to save time"
            classifier = dot_to_object(self.config, _MODEL).get("classifier")
            if classifier and not is_known:
                classifier["n_layers"] = 0
                reason += f"; span markers are off, as they do not know {shape.model_type!r} models"
        self.reasons.append(f"{reason}.")

    def set_shared_rate(self, rate: float) -> None:
        """A transformer component has no rate or warm-up of its own, and keeps no averages."""
        self.set(
            {
                "training.optimizer.learn_rate.peak": rate,
                "training.optimizer.learn_rate.warmup_steps": 50,
                "training.optimizer.use_averages": False,
                "training.dropout": 0.0,
            }
        )

    def fit_text(self, docs: list[Doc], trained: Language | None) -> None:
        found = fit_text(docs, self.config["nlp"]["lang"], self.spans_key, nlp=trained)
        self.set(found.settings)
        self.reasons += found.reasons

    def go_on_from(self, model: str, nlp: Language, pipe: ShactSpans, marked: Counter[str]) -> None:
        settings, reason = source_settings(model, nlp, pipe)
        self.set(settings)
        self.reasons += [reason, *describe_labels(pipe, marked)]
        if listened_to(nlp, pipe):
            self.set_shared_rate(5e-5)
        else:  # the encoder's rate is saved as a share of this one
            rate = nlp.config["training"]["optimizer"]["learn_rate"]
            rate = rate.get("peak") if isinstance(rate, dict) else rate
            peak = rate if isinstance(rate, float) else 0.001
            if marked and not set(marked) & set(pipe.labels):
                peak = min(peak, _NEW_LABELS_RATE)
            elif peak == _NEW_LABELS_RATE:  # lowered for the last run alone
                peak = hyperparameters.HEAD_RATE
            self.set({"training.optimizer.learn_rate.peak": peak})

    def fit_length(self, gold: CorpusStats, taught: CorpusStats, n_dev_words: int) -> None:
        n_words = gold.n_words + taught.n_words
        if gold.n_words and taught.n_words:
            wanted = _GOLD_SHARE / (1 - _GOLD_SHARE) * taught.n_words / gold.n_words
            repeat = min(math.ceil(wanted), _MAX_REPEAT)
            self.set({"corpora.train.repeat": repeat})
            n_words = repeat * gold.n_words + taught.n_words
            if repeat > 1:
                self.reasons.append(f"Each pass holds the gold {repeat} times, the teacher's once.")
        recipe = self._recipe = hyperparameters.choose_recipe(
            n_words, n_dev_words, on_gpu=self.on_gpu
        )
        self.set(
            {
                "training.max_steps": recipe.n_steps,
                "training.eval_frequency": recipe.eval_frequency,
                "training.batcher.size": recipe.batch_words,
            }
        )
        once = recipe.eval_frequency == recipe.n_steps
        self.reasons.append(
            f"{recipe.n_steps:,} updates of {recipe.batch_words:,} words make about "
            f"{recipe.n_words / n_words:.0f} passes: the smaller a corpus, the more it needs. The "
            "rate falls until the last update, so the run does not stop early. The dev set is "
            + ("scored at the end." if once else f"scored every {recipe.eval_frequency:,} updates.")
        )
        if gold.has_gaps or taught.has_gaps:
            weights = self.config["training"]["score_weights"]
            weights["shact_f"] = weights["shact_gaps_f"] = 0.0
            weights[f"spans_{self.spans_key}_all_f"] = 1.0
            self.reasons.append("Some mentions have gaps, so the model learns those too.")

    def try_out(self, docs: list[Doc], labels: list[str], n_dev_words: int) -> str:
        """Build the pipeline as `spacy train` will. RETURNS how long the run should take."""
        assert self._recipe is not None
        nlp = load_model_from_config(self.config.copy(), auto_fill=True)
        pipe = next(
            pipe
            for _, pipe in nlp.pipeline
            if isinstance(pipe, ShactSpans) and pipe.spans_key == self.spans_key
        )
        if not pipe.labels:
            examples = [make_example(nlp, doc) for doc in docs]
            with collecting_warnings(self.warnings):
                nlp.initialize(lambda: examples)
        for label in labels:
            pipe.add_label(label)
        examples = sample_examples(nlp, docs)
        training, predicting = seconds_per_word(nlp, examples, self._recipe.batch_words)
        n_scorings = 1 + self._recipe.n_steps // self._recipe.eval_frequency
        n_dev_words = n_dev_words or sum(map(len, docs)) // 9  # as `convert` splits
        seconds = self._recipe.n_words * training + n_scorings * n_dev_words * predicting
        return (
            f"At the {1 / training:,.0f} words a second measured just now, training should take "
            f"about {duration(seconds + _START_SECONDS)} on this machine."
        )

    def to_text(self) -> str:
        lines = (" ".join(reason.split()) for reason in self.reasons)
        header = (fill(line, 100, initial_indent="# ", subsequent_indent="#   ") for line in lines)
        return "\n".join([*header, "", self.config.to_str(interpolate=False), ""])
