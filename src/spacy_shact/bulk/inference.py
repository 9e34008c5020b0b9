"""Running a pipeline over many rows, in level memory, so that one that fails takes no other."""

import ctypes
import mmap
import re
import sys
import traceback
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from pathlib import Path

import torch
from spacy.language import Language
from spacy.tokens import Doc

from ..errors import is_refusal
from ..pipeline.load import span_components
from ..spans.keys import companion_keys
from ..spans.provenance import is_predicted
from .annotator import TRIAL_TEXT
from .rows import InputRow, batches

_GROUP_CHARS = 200_000  # between two looks at the heap
_SLACK_BYTES = 192 << 20
_NO_MEMORY = re.compile(r"allocat|bad_alloc|out of memory", re.IGNORECASE)


def annotate(nlp: Language, rows: Iterable[InputRow]) -> Iterator[tuple[InputRow, Doc]]:
    """Yield the rows that have no fault, in order. One that the pipeline fails on gets a fault."""
    for group in batches((row for row in rows if row.fault is None), _GROUP_CHARS):
        docs = _try(nlp, group)
        if docs is None:
            halved = _in_halves(nlp, group)
            group = [row for row in group if row.fault is None]
            # The last digits of a score follow its batch, and a passing fault should leave no mark.
            docs = _try(nlp, group) if len(group) > 1 else None
            docs = docs or halved
        if heap := _own_heap():
            heap.check()
        yield from zip(group, docs, strict=True)


def _in_halves(nlp: Language, rows: list[InputRow]) -> list[Doc]:
    """rows: they have failed together. RETURNS the Docs of those that are not at fault."""
    if len(rows) == 1:
        _check_health(nlp)
        return []
    docs: list[Doc] = []
    for half in (rows[: len(rows) // 2], rows[len(rows) // 2 :]):
        docs += _try(nlp, half) or _in_halves(nlp, half)
    return docs


def _try(nlp: Language, rows: list[InputRow]) -> list[Doc] | None:
    """The error is not kept, as its traceback would hold the memory that the next try needs."""
    try:
        return list(nlp.pipe([_own_copy(nlp, row.content) for row in rows]))
    except Exception as error:
        if len(rows) == 1:
            _blame(rows[0], error)
        return None


def _own_copy(nlp: Language, content: str | Doc) -> str | Doc:
    """A pipeline changes its Docs, even where it fails, and reads lexemes from their vocab."""
    if isinstance(content, str):
        return content
    is_own = content.vocab is nlp.vocab
    doc = content.copy() if is_own else Doc(nlp.vocab).from_bytes(content.to_bytes())
    if not (ours := span_components(nlp)):  # another's pipeline would pass them off as its own
        doc.spans.clear()
        doc.set_ents([], default="missing")
    for pipe in ours:
        # A person's spans would pass for the work of an earlier component, and stay.
        if pipe.overwrite and not is_predicted(doc, pipe.spans_key):
            for key in (pipe.spans_key, *companion_keys(pipe.spans_key)):
                doc.spans.pop(key, None)
    return doc


def _blame(row: InputRow, error: Exception) -> None:
    """Whose fault it is decides only what the user is told. Every row is tried again."""
    row.fault = f"{type(error).__name__}: {error}"
    is_machine = isinstance(error, MemoryError | OSError | torch.cuda.OutOfMemoryError)
    if is_machine or (not isinstance(error, ValueError) and _NO_MEMORY.search(str(error))):
        row.fault_of = "machine"
    else:
        row.fault_of = "pipeline"
        if not is_refusal(error):
            row.traceback = "".join(traceback.format_exception(error))


def _check_health(nlp: Language) -> None:
    """A GPU that has dropped out would else turn every row that is left into an error."""
    try:
        nlp(TRIAL_TEXT)
    except Exception as error:
        raise OSError(
            f"The pipeline now fails on a text that it read before. {type(error).__name__}: {error}"
        ) from error


class Heap:
    """Keeps the C heap from growing over a long run.

    Tensors of ever new sizes leave holes that glibc neither reuses nor gives back: a gigabyte
    over a collection. Asking it for the free pages after every pass would cost a tenth of the
    speed, as the next pass has to fetch them again. So it is asked when the process has grown.
    """

    def __init__(self, trim: Callable[[int], object], resident_bytes: Callable[[], int]) -> None:
        self._trim, self._resident_bytes = trim, resident_bytes
        self._lowest = sys.maxsize  # since the last trim

    def check(self) -> None:
        resident = self._resident_bytes()
        self._lowest = min(self._lowest, resident)
        if resident > self._lowest + _SLACK_BYTES:
            self._trim(0)
            self._lowest = self._resident_bytes()


@cache
def _own_heap() -> Heap | None:
    """RETURNS None except on Linux with glibc."""
    status = Path("/proc/self/statm")
    trim = getattr(ctypes.CDLL(None), "malloc_trim", None) if status.exists() else None
    return trim and Heap(trim, lambda: int(status.read_bytes().split()[1]) * mmap.PAGESIZE)
