"""The numbers of a training run, from the sizes of its corpus and its encoder."""

import math
from dataclasses import dataclass

# A run reads this many words from a corpus of the reference size, which is 100 sentences,
# and more with the square root of the size: a larger corpus needs fewer epochs.
_REFERENCE_WORDS, _REFERENCE_RUN = 3_800, 72_000
_GPU_FACTOR = 3
_RELATIONS_FACTOR = 2  # they are learned after their mentions
_MIN_EPOCHS, _MIN_STEPS = 2, 150
# A new model reads its gold this often, as far as these words allow: up to an hour on a CPU.
_THOROUGH_EPOCHS, _SMALL_RUN, _BASE_RUN = 5, 1_800_000, 900_000
_WORDS_PER_EVALUATION, _MAX_EVALUATIONS = 150_000, 8
_SCORED_SHARE = 1 / 6  # dev words, at most, for each word of training
CONTEXT_PIECES = 32
HEAD_RATE = 0.002
_HITRANS_LOWEST_RATE, _HITRANS_RATE_TIMES_STEPS = 0.0006, 1.0


@dataclass(frozen=True)
class Recipe:
    n_steps: int
    batch_words: int
    eval_frequency: int

    @property
    def n_words(self) -> int:
        return self.n_steps * self.batch_words


def choose_recipe(
    n_words: int,
    n_dev_words: int = 0,
    *,
    on_gpu: bool,
    can_choose: bool = True,
    encoder_width: int = 0,
    has_relations: bool = False,
) -> Recipe:
    """can_choose: whether the dev set is large enough to choose among checkpoints.
    encoder_width: of a new model that learns from gold, which goes over a large corpus more often.
    """
    run_words = _words_to_read(n_words, on_gpu, encoder_width, has_relations)
    # Small batches learn most from each word. A GPU needs large ones to be busy.
    batch = 200 if run_words < 250_000 else 400 if run_words < 2_000_000 else 800
    batch = min(batch * (4 if on_gpu else 1), max(n_words, 1))
    n_evaluations = min(max(round(run_words / _WORDS_PER_EVALUATION), 1), _MAX_EVALUATIONS)
    # Rounded up, so that a multiple of ten updates lies between two evaluations.
    unit = 10 * n_evaluations
    n_steps = unit * math.ceil(max(run_words / batch, _MIN_STEPS) / unit)

    def is_affordable(n: int) -> bool:
        return n_steps % n == 0 and n * n_dev_words <= _SCORED_SHARE * run_words

    choices = range(2, n_evaluations + 1) if can_choose else []
    return Recipe(n_steps, batch, n_steps // max(filter(is_affordable, choices), default=1))


def _words_to_read(n_words: int, on_gpu: bool, encoder_width: int, has_relations: bool) -> float:
    """Over all epochs of a run: the most that any of three rules asks for."""
    by_size = _REFERENCE_RUN * math.sqrt(n_words / _REFERENCE_WORDS)
    by_size *= (_GPU_FACTOR if on_gpu else 1) * (_RELATIONS_FACTOR if has_relations else 1)
    affordable = _SMALL_RUN if is_small(encoder_width) else _BASE_RUN
    thorough = min(_THOROUGH_EPOCHS * n_words, affordable) if encoder_width else 0
    return max(by_size, thorough, _MIN_EPOCHS * n_words)


def is_small(width: int) -> bool:
    return 0 < width < 512


def encoder_rate(width: int, n_layers: int) -> float:
    """The larger an encoder, the smaller the steps that it bears."""
    if is_small(width):
        return 3e-4 if n_layers <= 6 else 2e-4
    if width < 1024:
        return 1e-4 if n_layers <= 6 else 7e-5
    return 2e-5


def hitrans_rate(n_steps: int) -> float:
    """At the usual rate, a long run saturates the attention between spans, and loses four points
    of F1. At the lowest, a short one learns too little, and loses three."""
    return round(min(max(_HITRANS_RATE_TIMES_STEPS / n_steps, _HITRANS_LOWEST_RATE), HEAD_RATE), 5)


def frozen_layers(width: int, n_layers: int) -> int:
    """On a CPU, the lowest third of a deep encoder is frozen, which saves a fifth of
    the time."""
    return n_layers // 3 if not is_small(width) and n_layers >= 12 else 0
