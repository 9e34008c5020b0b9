"""The model of an exported pipeline. The wheel carries this module, so it imports no torch."""

import os
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any, NoReturn

import numpy
import srsly
from numpy import ndarray
from spacy.tokens import Doc
from thinc.api import Model

from ..batching.arrays import BatchArrays, Candidates, MentionArrays, SearchPaths
from ..batching.beam_search import Steps, walk
from ..batching.layout import Layout
from ..batching.protocol import Traits
from ..batching.routing import Markers, Routing, Survivors, follow_route, scored_nodes
from ..batching.wordpieces import Pieces, Splitter
from ..errors import ShactError, check_range
from .cores import is_worker_process, n_usable_cores
from .sessions import Graph, encode, side_by_side

FORMAT = 2  # of the files in a model's folder
# Batches run side by side, so they are small enough for a page of text to have several.
_PASS_PIECES = 512
_MOST_THREADS = 8  # by default: with more, the threads wait for Python's part of the work


class ExportedModel(Model):
    """A `Predictor` over the files that `graphs.write_model` wrote.

    They stay in the installed package. A saved copy of the pipeline holds only their checksum.
    """

    def __init__(self, folder: Path, n_threads: int = 0) -> None:
        check_range("model.n_threads", n_threads, 0)
        super().__init__("shact_spans", self._refuse_training)
        self._folder, self.n_threads = folder, int(n_threads)
        self._settings: Any = srsly.read_json(folder / "model.json")
        if self._settings.get("format") != FORMAT:
            raise ShactError(
                "This pipeline was exported by another version of spacy-shact. Install its wheel "
                "with pip and name its package, or export it again."
            )
        self._traits = replace(Traits(**self._settings["traits"]), pass_pieces=_PASS_PIECES)
        self._splitter = Splitter(*self._settings.pop("splitter"))
        # Mapped, so that only the rows of the pieces that occur take up memory.
        self._tables = {file.stem: numpy.load(file, mmap_mode="r") for file in folder.glob("*.npy")}
        self._graphs = {file.stem: Graph(file) for file in folder.glob("*.onnx")}

    def __reduce__(self) -> tuple[Any, ...]:
        return ExportedModel, (self._folder, self.n_threads)

    def to_bytes(self) -> bytes:
        return self._settings["checksum"].encode()

    def from_bytes(self, bytes_data: bytes) -> "ExportedModel":
        if bytes_data != self.to_bytes():
            raise ShactError(
                "This pipeline was saved with another export than the one that is installed in "
                f"'{self._folder}'. Install that wheel, or load the installed one by its name."
            )
        return self

    def _refuse_training(self, *arguments: Any, **options: Any) -> NoReturn:
        raise ShactError(
            "An exported pipeline only predicts. Train the pipeline that it was exported from, "
            "with spacy-shact, and export that again."
        )

    build = grow = learn = copy = _refuse_training
    grows_heads = False

    def traits(self) -> Traits:
        return self._traits

    def split(self, words: list[str]) -> Pieces:
        return self._splitter(words)

    def read(
        self, docs: list[Doc], words: list[list[str]], tokens: list[ndarray], is_train: bool
    ) -> AbstractContextManager[list[Pieces]]:
        return nullcontext(list(map(self.split, words)))

    def find(self, batches: Iterable[BatchArrays], precision: str) -> Iterator[Candidates]:
        if precision not in ("auto", own := self._settings["precision"]):
            raise ShactError(
                f"This pipeline was exported in {own}, and cannot run in {precision}. Leave its "
                "precision as it is, or export it again with --precision fp32 or int8."
            )
        return side_by_side(self._find, batches, self.n_threads or _default_threads(os.getpid()))

    def _find(self, batch: BatchArrays) -> Candidates:
        layout = Layout.of(batch)
        states = encode(self._graphs["encoder"], self._vectors(batch), batch.window_lengths)
        first = self._graphs["first_look"](layout=layout, states=states)
        rows, scores = self._score(layout, states, first)
        found = scored_nodes(first["spans"], first["distances"], rows, scores)
        if self._traits.has_discontinuous:
            found.paths = self._walk(layout, first, found.scores.shape[1])
        found.word_states = first.get("word_states")
        return found

    def _vectors(self, batch: BatchArrays) -> ndarray:
        vectors = self._tables["pieces"][batch.piece_ids]
        if "scales" in self._tables:
            vectors = vectors * self._tables["scales"][batch.piece_ids, None]
        if "cases" in self._tables:
            vectors += self._tables["cases"][batch.piece_cases]
        return vectors

    def _score(
        self, layout: Layout, states: dict[str, ndarray], first: dict[str, ndarray]
    ) -> tuple[ndarray, ndarray]:
        """RETURNS the rows of the spans that are not pruned, and their scores."""
        if (routing := self._settings["routing"]) is None:
            return numpy.arange(len(first["spans"])), first["scores"]
        features, logits = first["features"], first["logits"]

        def mark(markers: Markers) -> ndarray:
            return self._graphs["mark"](states=states, features=features, markers=markers)["marks"]

        def correct(survivors: Survivors, marks: ndarray) -> ndarray:
            return self._graphs["correct"](**first, survivors=survivors, marks=marks)["scores"]

        route = Routing(**routing).plan(layout, first["spans"], first["best"])
        return follow_route(route, features, logits, mark, correct)

    def _walk(self, layout: Layout, first: dict[str, ndarray], n_labels: int) -> SearchPaths:
        words, sums, opening = first["words"], first["sums"], first["opening"]

        def step(kind: int, level: list[ndarray], steps: Steps) -> tuple[list[ndarray], ndarray]:
            found = self._graphs[f"step{kind}"](words=words, sums=sums, level=level, steps=steps)
            return [found["states"], found["logits"]], found["logits"]

        def name(level: list[ndarray], rows: ndarray) -> ndarray:
            return self._graphs["name"](level=level, rows=rows)["scores"]

        return walk(layout.segments, [words, opening], opening, step, name, n_labels)

    def describe(self, word_states: Any, mentions: MentionArrays) -> tuple[ndarray, ndarray]:
        found = self._graphs["describe"](states=word_states, mentions=mentions)
        return found["attributes"], found["relations"]


@cache
def _default_threads(process: int) -> int:
    """process: this one's id, so that a forked child finds its own answer."""
    if is_worker_process():
        return 1  # its siblings have the other cores
    if (asked := os.environ.get("OMP_NUM_THREADS", "")).isdecimal():
        return max(int(asked), 1)
    return min(n_usable_cores(), _MOST_THREADS)
