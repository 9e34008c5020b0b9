"""Telling a person's work from a text that nobody opened, and from a model's output.

`settle` reads the marks of suggestions, before the versions of a text are merged. `finished`
then judges the blanks: doccano and brat export every text, and do not say which were looked at.
A text is blank if it has no spans, or just those that a model suggested. Scattered blanks are
negative examples and accepted suggestions. A long run of them, or a large majority, is work
that has not been done.
"""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby

from ..formats.base.document import Document
from ..formats.base.input_file import BrokenFile
from ..formats.base.options import Empty, Options
from ..formats.base.skip_log import SkipLog
from ..formats.base.suggestions import is_corrected, is_unchanged, is_untouched, may_hide_correction

_SHORTEST_RUN, _LONG_RUN_AT_END = 3, 20
_CHANCE_AT_END, _CHANCE_INSIDE = 0.01, 1e-6
_EMPTIED = "emptied"  # takes the place of the mark once a person has deleted every span


class Unfinished(BrokenFile):
    """An export that needs --empty."""


def settle(documents: Sequence[Document], options: Options) -> list[Document]:
    """Confirm what shows a person's work, and drop the suggestions that nobody has touched."""
    untouched, worked = list[Document](), list[Document]()
    for document in documents:
        (untouched if is_untouched(document) else worked).append(document)
    deletions = {id(document) for document in _deletions(worked)}
    for document in worked:
        is_review = document.provenance and document.provenance.is_final
        if id(document) in deletions:
            document.is_confirmed, document.mark = True, _EMPTIED
        elif document.mentions and (options.unfinished or is_review or not is_unchanged(document)):
            document.is_confirmed = True
    _take_suggestions(untouched, worked, options)
    dropped = {id(document) for document in untouched if not document.is_confirmed}
    return [document for document in documents if id(document) not in dropped]


def _deletions(documents: list[Document]) -> Iterator[Document]:
    """Yield the suggestions of which a person has deleted every span.

    A doccano user who is not shown the suggestions exports the same for each text that they
    did not get to. So there, the file must show that its user had them.
    """
    n_versions = Counter(document.text for document in documents)
    for group in _by_origin(documents):
        emptied = [d for d in group if not d.mentions and is_corrected(d)]
        had_suggestions = (
            emptied
            and len(emptied) <= sum(bool(d.mentions) and is_unchanged(d) for d in group)
            and not any(_unlikely_runs(group, lambda document: not document.mentions))
        )
        for document in emptied:
            is_sure = document.is_confirmed or not document.was_in_tool
            if is_sure or (had_suggestions and n_versions[document.text] == 1):
                yield document


def _take_suggestions(untouched: list[Document], worked: list[Document], options: Options) -> None:
    """Confirm the untouched suggestions that the flags ask for, and count the others."""
    annotated = {d.text for d in worked if d.is_confirmed and d.has_gold}
    edited_origins = {d.origin for d in worked if d.mark is not None}
    doubtful = []
    for document in untouched:
        # brat's files are the annotator's own. Any other is the copy that they imported.
        if document.text in annotated and document.tool != "brat":
            options.log.skip("suggestion for a text that is annotated elsewhere", document.place)
        elif options.unfinished:
            document.is_confirmed = True
        elif not may_hide_correction(document):
            reason = "a model's output that nobody has changed (--unfinished reads it)"
            options.log.skip(reason, document.place)
        elif document.origin in edited_origins and options.empty != "skip":
            document.is_confirmed = True
            doubtful.append(document)
        else:
            reason = (
                "a model's output from an earlier release, whose mark shows no change but cannot "
                "show a replaced id, attribute or relation (--unfinished reads it)"
            )
            options.log.skip(reason, document.place)
    if doubtful and options.empty != "keep":
        raise _cannot_tell(doubtful)


def _cannot_tell(documents: list[Document]) -> Unfinished:
    names = ", ".join(f"{document.id!s:.40}" for document in documents[:10])
    is_brat = documents[0].tool == "brat"
    where = "its line in suggested.conf" if is_brat else "its field 'suggested'"
    return Unfinished(
        documents[0].origin,
        f"somebody has worked here, and {len(documents):,} texts may or may not be corrected, such "
        f"as {names}. An earlier release wrote them, and its mark does not show a replaced id, "
        "attribute or relation, or a span that was moved to the same words. Pass --empty keep if "
        f"an annotator has read them all. Or else delete, for each that was read, {where}, and "
        "pass --empty skip to leave out the others.",
    )


def finished(documents: Sequence[Document], empty: Empty | None, log: SkipLog) -> list[Document]:
    """documents: one for each text. Those that are not confirmed are the blank ones."""
    unopened: set[int] = set()
    for group in _by_origin(documents) if empty in (None, "trim") else []:
        runs = list(_unlikely_runs(group, lambda document: not document.is_confirmed))
        unopened.update(id(document) for run in runs for document in run)
        n_blanks = sum(not document.is_confirmed for document in group)
        if empty is None and (runs or _is_mostly_blank(group, n_blanks)):
            raise _looks_unfinished(group, n_blanks, max(runs, key=len, default=[]))

    kept = []
    for document in documents:
        is_work = document.is_confirmed and (document.mentions or document.mark == _EMPTIED)
        kind = "suggestion that came back unchanged" if document.mentions else "text without spans"
        if id(document) in unopened or (empty == "skip" and not is_work):
            log.skip(kind, document.place)
            continue
        if not document.is_confirmed:
            role = "accepted" if document.mentions else "a negative example"
            log.note(f"{kind}, kept as {role} (--empty skip drops it)", document.place)
        kept.append(document)
    return kept


def _by_origin(documents: Iterable[Document]) -> list[list[Document]]:
    """RETURNS the texts of each export, in the order in which its tool shows them."""
    origins: dict[str, list[Document]] = {}
    for document in documents:
        origins.setdefault(document.origin, []).append(document)
    for group in origins.values():
        if group[0].tool in ("brat", "bionlp"):  # which lists 2.txt before 10.txt
            group.sort(key=lambda d: re.sub(r"\d+", lambda n: n[0].zfill(20), d.place))
    return list(origins.values())


def _unlikely_runs(
    group: list[Document], is_blank: Callable[[Document], bool]
) -> Iterator[list[Document]]:
    """Yield the runs of blanks that are too long for blanks that fall at random."""
    n_blanks = sum(map(is_blank, group))
    for are_blank, members in groupby(group, key=is_blank):
        run = list(members)
        if not are_blank or len(run) < _SHORTEST_RUN:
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
        return True  # suggestions, with no sign that anybody has been at them
    return n_blanks > max(2 * n_texts / 3, n_texts / 2 + math.sqrt(n_texts))


def _looks_unfinished(group: list[Document], n_blanks: int, run: list[Document]) -> Unfinished:
    where = f", {len(run):,} of them in a row from {run[0].place}" if run else ""
    trim = "--empty trim to leave out such runs, " if run else ""
    return Unfinished(
        group[0].origin,
        f"the export looks unfinished: {n_blanks:,} of its {len(group):,} texts have no spans, or "
        f"only unchanged suggestions{where}. Pass {trim}--empty skip to leave out all those "
        "texts, or --empty keep if an annotator has read them.",
    )
