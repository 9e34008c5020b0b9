"""Telling a text in which an annotator found nothing to change from one that nobody opened.

doccano and brat export every text, and do not say which were looked at. A text is blank if it
has no spans, or just those that a model suggested. Scattered blanks are negative examples and
accepted suggestions. A long run of them, or a large majority, is work that has not been done.
"""

import math
import re
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Literal

from ..formats.base.document import Document
from ..formats.base.input_file import BrokenFile
from ..formats.base.skip_log import SkipLog

Empty = Literal["keep", "skip", "trim"]
_SHORTEST_RUN, _LONG_RUN_AT_END = 3, 20
_CHANCE_AT_END, _CHANCE_INSIDE = 0.01, 1e-6


class Unfinished(BrokenFile):
    """An export that needs --empty."""


def finished(documents: Sequence[Document], empty: Empty | None, log: SkipLog) -> list[Document]:
    """documents: one for each text. Those that are not confirmed are the blank ones."""
    origins: dict[str, list[Document]] = {}
    for document in documents:
        origins.setdefault(document.origin, []).append(document)
    unopened: set[int] = set()
    for origin, group in origins.items() if empty in (None, "trim") else []:
        if group[0].tool in ("brat", "bionlp"):  # which lists 2.txt before 10.txt
            group.sort(key=lambda d: re.sub(r"\d+", lambda n: n[0].zfill(20), d.place))
        runs = list(_unlikely_runs(group))
        unopened.update(id(document) for run in runs for document in run)
        n_blanks = sum(not document.is_confirmed for document in group)
        if empty is None and (runs or _is_mostly_blank(group, n_blanks)):
            raise _looks_unfinished(origin, n_blanks, len(group), max(runs, key=len, default=[]))

    kept = []
    for document in documents:
        is_blank = not (document.is_confirmed and document.mentions)
        kind = "suggestion that came back unchanged" if document.mentions else "text without spans"
        if id(document) in unopened or (is_blank and empty == "skip"):
            log.skip(kind, document.place)
            continue
        if not document.is_confirmed:
            role = "accepted" if document.mentions else "a negative example"
            log.note(f"{kind}, kept as {role} (--empty skip drops it)", document.place)
        kept.append(document)
    return kept


def _unlikely_runs(group: list[Document]) -> Iterator[list[Document]]:
    """Yield the runs of blanks that are too long for blanks that fall at random."""
    n_blanks = sum(not document.is_confirmed for document in group)
    for is_confirmed, members in groupby(group, key=lambda document: document.is_confirmed):
        run = list(members)
        if is_confirmed or len(run) < _SHORTEST_RUN:
            continue
        chance = math.prod((n_blanks - i) / (len(group) - i) for i in range(len(run)))
        # Real texts bunch too, as dialogue does, and people put negative examples last.
        is_last = run[-1] is group[-1]
        is_long = len(run) >= len(group) / 10 or (is_last and len(run) >= _LONG_RUN_AT_END)
        if is_long and chance < (_CHANCE_AT_END if is_last else _CHANCE_INSIDE):
            yield run


def _is_mostly_blank(group: list[Document], n_blanks: int) -> bool:
    """Half of a novel's sentences may have no span, so this is well above half."""
    n_texts = len(group)
    if n_blanks == n_texts and any(document.mentions for document in group):
        return n_texts >= _SHORTEST_RUN
    return n_blanks > max(2 * n_texts / 3, n_texts / 2 + math.sqrt(n_texts))


def _looks_unfinished(origin: str, n_blanks: int, n_texts: int, run: list[Document]) -> Unfinished:
    where = f", {len(run):,} of them in a row from {run[0].place}" if run else ""
    trim = "--empty trim to leave out such runs, " * bool(run)
    return Unfinished(
        origin,
        f"the export looks unfinished: {n_blanks:,} of its {n_texts:,} texts have no spans, or "
        f"only unchanged suggestions{where}. Pass {trim}--empty skip to leave out all those "
        "texts, or --empty keep if an annotator has read them.",
    )
