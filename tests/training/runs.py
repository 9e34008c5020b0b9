"""Changing, killing and comparing runs of `spacy train`."""

from contextlib import contextmanager

import pytest
from thinc.api import Config

EVERY_STEP = {"training.before_update.checkpoint_seconds": 0, "training.batcher.size": 20}
CONSOLE = {"@loggers": "spacy.ConsoleLogger.v1"}


class Killed(BaseException):
    pass


@contextmanager
def killed_after(target, name, n_calls):
    original, calls = getattr(target, name), []

    def dying(*arguments):
        calls.append(original(*arguments))
        if len(calls) == n_calls:
            raise Killed

    with pytest.MonkeyPatch.context() as patch, pytest.raises(Killed):
        patch.setattr(target, name, dying)
        yield


def set_blocks(path, **blocks):
    config = Config().from_disk(path, interpolate=False)
    config["training"].update(blocks)
    config.to_disk(path, interpolate=False)


def weights(folder):
    return [(folder / "shact_spans" / name).read_bytes() for name in ("model", "cfg")]
