"""`spacy-shact.Rate.v1`: the learning rate over a run."""

from collections.abc import Iterable
from itertools import count
from typing import Any

from spacy.util import registry

from ..errors import check_range

_LAST_SHARE = 0.02  # of the peak


@registry.schedules("spacy-shact.Rate.v1")
def build_rate_v1(
    *,
    peak: float,
    total_steps: int | str,
    warmup_steps: int = 0,
    restart_at: float = 1.0,
) -> Iterable[float]:
    """Falls in a line, and stays level if `total_steps` is 0, as with `max_epochs`. On
    LitBank, falling gains two points of F1 over a level rate.

    restart_at: the share of the run after which the rate falls a second time, from the peak.

    Unlike Thinc's schedules it never starts at zero. A loop over `nlp.update` does not step
    a schedule, and would learn nothing.
    """
    # nlp.resume_training() and nlp.initialize() leave a config's variables unresolved.
    n_steps: Any = 0 if str(total_steps).startswith("${") else total_steps
    check_range("training.optimizer.learn_rate.peak", peak, 0)
    check_range("training.optimizer.learn_rate.total_steps", n_steps, 0)
    check_range("training.optimizer.learn_rate.warmup_steps", warmup_steps, 0)
    check_range("training.optimizer.learn_rate.restart_at", restart_at, 0, 1)
    restart = restart_at * n_steps

    def share(step: int) -> float:
        rising = 0.1 + 0.9 * step / warmup_steps if warmup_steps else 1
        start, end = (restart, n_steps) if restart_at < 1 and step >= restart else (0, restart)
        falling = max((end - step) / (end - start), _LAST_SHARE) if n_steps else 1
        return min(rising, falling)

    return (peak * share(step) for step in count())
