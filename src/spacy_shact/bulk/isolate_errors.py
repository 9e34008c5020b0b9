"""Running a pipeline over rows, so that a row that fails takes no other with it."""

import re
import traceback
from collections.abc import Iterable, Iterator

import torch
from spacy.language import Language
from spacy.tokens import Doc

from ..errors import came_through_us, is_refusal
from ..pipeline.component import ShactSpans
from ..spans.keys import companion_keys
from .malloc_trim import check_heap
from .rows import Row, batches

TRIAL_TEXT = "A fault of the pipeline shows here, and is not taken for a bad row."
_GROUP_CHARS = 200_000  # between two looks at the heap
_NO_MEMORY = re.compile(r"allocat|bad_alloc|out of memory", re.IGNORECASE)


def annotate(nlp: Language, rows: Iterable[Row]) -> Iterator[tuple[Row, Doc]]:
    """Yield the rows that have no fault, in order. One that the pipeline fails on gets a fault."""
    for group in batches((row for row in rows if row.fault is None), _GROUP_CHARS):
        docs = _try(nlp, group)
        if docs is None:
            halved = _in_halves(nlp, group)
            group = [row for row in group if row.fault is None]
            # The last digits of a score follow its batch, and a passing fault should leave no mark.
            docs = _try(nlp, group) if len(group) > 1 else None
            docs = docs or halved
        check_heap()
        yield from zip(group, docs, strict=True)


def _in_halves(nlp: Language, rows: list[Row]) -> list[Doc]:
    """rows: they have failed together. RETURNS the Docs of those that are not at fault."""
    if len(rows) == 1:
        _check_health(nlp)
        return []
    docs: list[Doc] = []
    for half in (rows[: len(rows) // 2], rows[len(rows) // 2 :]):
        docs += _try(nlp, half) or _in_halves(nlp, half)
    return docs


def _try(nlp: Language, rows: list[Row]) -> list[Doc] | None:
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
    for _, pipe in nlp.pipeline:  # or gold could pass for the work of an earlier component
        if isinstance(pipe, ShactSpans) and pipe.overwrite:
            for key in (pipe.spans_key, *companion_keys(pipe.spans_key)):
                doc.spans.pop(key, None)
    return doc


def _blame(row: Row, error: Exception) -> None:
    """Whose fault it is decides only what the user is told. Every row is tried again."""
    row.fault = f"{type(error).__name__}: {error}"
    is_machine = isinstance(error, MemoryError | OSError | torch.cuda.OutOfMemoryError)
    if is_machine or (not isinstance(error, ValueError) and _NO_MEMORY.search(str(error))):
        row.fault_of = "machine"
    else:
        row.fault_of = "pipeline"
        if came_through_us(error) and not is_refusal(error):
            row.traceback = "".join(traceback.format_exception(error))


def _check_health(nlp: Language) -> None:
    """A GPU that has dropped out would else turn every row that is left into an error."""
    try:
        nlp(TRIAL_TEXT)
    except Exception as error:
        raise OSError(
            f"The pipeline now fails on a text that it read before. {type(error).__name__}: {error}"
        ) from error
