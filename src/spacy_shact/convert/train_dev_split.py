"""Splitting a corpus, so that no text and no group of documents is on two sides."""

import random
import re
from collections.abc import Hashable, Sequence

from spacy.tokens import Doc

from ..errors import ShactError
from ..formats.base.skip_log import SkipLog


def split_docs(
    docs: Sequence[Doc], shares: Sequence[float], group: re.Pattern[str] | None, log: SkipLog
) -> list[list[Doc]]:
    """shares: of each held-out part. RETURNS the rest, and then those parts."""
    texts = ["".join(doc.text.split()) for doc in docs]
    keys: Sequence[Hashable] = texts if group is None else _group_names(docs, group, log)
    units = list(dict.fromkeys(keys)) if group is None else sorted(set(keys))  # type: ignore[type-var]
    if len(units) <= len(shares):
        kind = "groups of documents" if group else "different documents"
        raise ShactError(
            f"A split needs {len(shares) + 1} {kind}, and the input has only {len(units)}. Mark "
            "its documents, or put them in files of their own."
        )
    sides = dict.fromkeys(units, 0)
    generator, rest = random.Random(0), units
    # Groups are dealt in order, the last part first: of ten, the tenth and then the ninth.
    parts = list(enumerate(shares, start=1))[:: -1 if group else 1]
    for n_done, (side, share) in enumerate(parts):
        n = min(max(round(share * len(units)), 1), len(rest) - len(shares) + n_done)
        if group:
            chosen = [-(-i * len(rest) // n) - 1 for i in range(1, n + 1)]
        else:
            chosen = generator.sample(range(len(rest)), n)
        sides.update((rest[i], side) for i in chosen)
        rest = [unit for unit in rest if not sides[unit]]

    last_side: dict[str, int] = {}
    for text, key in zip(texts, keys, strict=True):
        last_side[text] = max(last_side.get(text, 0), sides[key])
    split: list[list[Doc]] = [[] for _ in range(len(shares) + 1)]
    for doc, text, key in zip(docs, texts, keys, strict=True):
        if sides[key] == last_side[text]:
            split[sides[key]].append(doc)
        else:
            log.skip("copy of a text that is held out with another group", doc.user_data["id"])
    if not all(split):
        raise ShactError("With this --group, one side has only copies of the texts of another.")
    return split


def _group_names(
    docs: Sequence[Doc], pattern: re.Pattern[str], log: SkipLog
) -> list[tuple[str, ...]]:
    ids = [str(doc.user_data["id"]) for doc in docs]
    matches = [pattern.search(id) for id in ids]
    if not any(matches):
        raise ShactError(f"--group {pattern.pattern!r} matches no id. The first is {ids[0]!r:.80}.")
    names = []
    for id, match in zip(ids, matches, strict=True):
        if match is None:
            log.note("id that --group does not match, which is a group of its own", id)
        names.append((match.groups("") or (match[0],)) if match else (id, "unmatched"))
    return names
