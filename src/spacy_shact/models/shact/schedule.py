"""When each part of SHACT learns, and from which negatives."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Schedule:
    warmup_steps: int  # updates in which only the projection learns
    redraw_negatives: bool  # from the current tree, or else from the tree after warm-up
    smoothing: float  # the share of a gold span's target that moves to spans one word off
    emphasis: bool = False  # see `emphasis.py`
