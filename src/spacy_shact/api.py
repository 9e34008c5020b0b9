"""The annotation loop in Python. Each command is flags and printing over the same code."""

from .active_learning.suggest import suggest
from .autoconfig.train import train
from .bulk.apply import apply
from .convert.read import read
from .viz.report import Report, evaluate

__all__ = ["Report", "apply", "evaluate", "read", "suggest", "train"]
