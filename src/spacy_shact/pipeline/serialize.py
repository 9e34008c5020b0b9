"""What the component saves beside its model, and opening what any release has saved."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Self

import srsly
from spacy import util
from spacy.pipeline import TrainablePipe

from ..batching.protocol import DamagedWeights
from ..errors import ShactError
from .decode import DEFAULT_THRESHOLD
from .terms.lexicon import Lexicon

FORMAT_VERSION = 3
# What training settles, with the values that hold for a format that lacks the key.
SETTLED: dict[str, Any] = {
    "labels": [],
    "gold_source": "auto",
    # From format 2 on.
    "calibration": None,
    "gold_crosses_paragraphs": False,
    # From format 3 on.
    "threshold": DEFAULT_THRESHOLD,
    "gold_overlaps": True,
    "attribute_types": [],
    "relation_types": [],
    "has_lexicon": False,
    "abbreviations": "unmarked",  # or "followed", or "vetoed" by the dev set
    "repeats": "vetoed",  # or "followed"
}


class SavedPipe(TrainablePipe):
    cfg: dict[str, Any]
    lexicon: Lexicon

    def check_saved_labels(self, labels: tuple[str, ...]) -> None:
        """Refuse settings that do not fit these, before the weights are read."""
        raise NotImplementedError

    def after_loading(self) -> None:
        raise NotImplementedError

    def to_bytes(self, *, exclude: Iterable[str] = ()) -> bytes:
        saved = super().to_bytes(exclude=exclude)
        if not self.lexicon:
            return saved
        own = util.to_dict({"lexicon": self.lexicon.to_bytes}, exclude)
        return srsly.msgpack_dumps(srsly.msgpack_loads(saved) | own)  # type: ignore[operator]

    def to_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> None:
        super().to_disk(path, exclude=exclude)
        if self.lexicon and "lexicon" not in exclude:
            Path(path, "lexicon").write_bytes(self.lexicon.to_bytes())

    def from_bytes(self, bytes_data: bytes, *, exclude: Iterable[str] = ()) -> Self:
        with self._loading("its bytes"):
            check = {"cfg": lambda cfg: self._check_saved(srsly.json_loads(cfg))}
            util.from_bytes(bytes_data, check, exclude)
            super().from_bytes(bytes_data, exclude=exclude)
            if self.cfg["has_lexicon"]:
                util.from_bytes(bytes_data, {"lexicon": self.lexicon.from_bytes}, exclude)
        return self

    def from_disk(self, path: str | Path, *, exclude: Iterable[str] = ()) -> Self:
        with self._loading(f"'{path}'"):
            check = {"cfg": lambda cfg: self._check_saved(srsly.read_json(cfg))}
            util.from_disk(path, check, exclude)
            super().from_disk(path, exclude=exclude)
            if self.cfg["has_lexicon"]:
                util.from_disk(path, {"lexicon": self.lexicon.from_disk}, exclude)
        return self

    @contextmanager
    def _loading(self, place: str) -> Iterator[None]:
        self.lexicon = Lexicon()
        try:
            yield
        except DamagedWeights as error:
            raise ShactError(
                f"The model of '{self.name}' in {place} is damaged: {error}. Copy or download "
                "the pipeline again."
            ) from error
        self.cfg["format_version"] = FORMAT_VERSION  # as it will be saved
        self.after_loading()

    def _check_saved(self, cfg: Any) -> None:
        if cfg["format_version"] > FORMAT_VERSION:
            raise ShactError(
                f"'{self.name}' was saved in format {cfg['format_version']}, and this spacy-shact "
                f"reads up to format {FORMAT_VERSION}. Upgrade spacy-shact."
            )
        if cfg["labels"]:
            self.check_saved_labels(tuple(cfg["labels"]))
        self.cfg |= SETTLED  # spaCy adds the saved keys to these
