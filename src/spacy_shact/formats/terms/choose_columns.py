"""Which column of a term list holds what: by the flag, by the header, or by the usual order.
Where these leave doubt, the user is asked."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain

from ..base.input_file import BrokenFile
from ..base.table import TableRow, find_column
from .sheet import FLAG, ROLES, USUAL_ORDER, NamedColumns

_OTHER = "(alt|alternat(e|ive)|other|hidden|prev|previous|former|short|ascii)"
_NAME = "(name|label|term|title)"
_SYNONYM = "(synonym|alias|variant|abbreviation|acronym|symbol)"
_CLASS = "(label|type|category|class|tag|kind|group)"
_ID = "(id|identifier|ui|uri|iri|code)"
_VOCABULARY = "(mesh|umls|omim|wikidata|snomed|ncbi|hgnc|hpo|mondo|chebi|rxnorm|icd ?[0-9]*)"
# Headings as `_words` writes them. For each role, the first pattern that fits any column decides.
_HEADINGS = {
    "synonyms": [
        rf"(.+ )?({_SYNONYM}(e?s)?|({_OTHER}|alias) ?{_NAME}s?)( list| \d+)?"
        "|aka|also known as|entry terms"
    ],
    "term": [
        "(term|pattern|phrase|str|mention|surface form)s?",
        f"(preferred|pref|canonical|primary|main|official) ?{_NAME}",
        "(name|text|string|keyword|word|entity)s?",
        ".+ (term|text|string)s?|.+names?",
    ],
    "id": [
        f"(concept|entity|kb|class) ?{_ID}",
        "(id|identifier|ur[il]|iri|curie)s?|(umls |rx)?cui|qid|doid|geonameid"
        f"|{_VOCABULARY} ?{_ID}?",
        f"(.+ )?{_ID}",
    ],
    "label": [
        "labels?",
        f"((entity|ent|ner|concept|semantic) ?)?{_CLASS}s?|categories|sty",
        ".+ (label|type|category|class)",
    ],
}
# Such a column is about something else than the term: its parent, its source or its place.
_UNRELATED = re.compile(
    r"(parent|broader|narrower|related|source|row|file|language|country|state|postal|zip) .+"
    rf"|({_OTHER}|type|category|label|feature)( .+)? {_ID}s?"
)
_WORD = re.compile(r"[A-Z]{2,}s?(?![a-z])|[A-Z]?[a-z]+|[^\W_]+")
_LOOKS_LIKE_ID = re.compile(r"\S{0,60}\d{3}\S{0,20}|\w+:\w*\d\w*|https?://\S+")
_CURE = f"Name the columns, by heading or number, as in {FLAG} term=2,label=3,id=1,synonyms=4"


def find_header(rows: Sequence[TableRow], named: NamedColumns) -> TableRow | None:
    """rows: the first. A title or comments may stand above the header, or it may be a comment."""
    plain = [row for row in rows if not row.cells[0].startswith("#")]
    first = next((row for row in plain if len(row.cells) > 1), plain[0] if plain else None)
    above = [row for row in rows if not first or row.line < first.line]
    wanted = {n.casefold() for names in named.by_role.values() for n in names if not n.isdecimal()}

    def evidence(row: TableRow) -> int:
        """RETURNS how many roles it names, or 0 if it is no header."""
        headings = _headings(row)
        if wanted & {heading.casefold() for heading in headings}:
            return len(ROLES) + 1
        roles = [role for role in ROLES if _candidates(headings, role)]
        if len(headings) == 1:  # "Term", but not "brand name"
            return row is first and "term" in roles and " " not in _words(headings[0])
        # "blood type,Test" is no header if other rows have the label "Test" too.
        is_repeated = any(
            other.cell(column) == headings[column] and other.cells != row.cells
            for column in range(1, min(len(headings), len(USUAL_ORDER)))
            for other in plain
        )
        is_prose = row in above and first is not None and len(headings) < len(first.cells)
        is_by_chance = len(roles) == 1 and row is not first
        return 0 if is_repeated or is_prose or is_by_chance else len(roles)

    best = max([*plain[:10], *reversed(above)], key=evidence, default=None)
    return TableRow(best.line, _headings(best)) if best and evidence(best) else None


def _headings(row: TableRow) -> list[str]:
    return [row.cells[0].lstrip("# "), *row.cells[1:]]


def choose_columns(
    headings: Sequence[str], head: Sequence[TableRow], named: NamedColumns, place: str
) -> dict[str, list[int]]:
    """RETURNS the columns by role. The header settles those roles that the flag leaves open."""
    width = len(headings) or max((len(row.cells) for row in head), default=0)
    columns = {
        role: [find_column(FLAG, name, headings, width, place) for name in names]
        for role, names in named.by_role.items()
    }
    if headings:
        _HeaderReader(headings, head, columns, place).settle()
    elif not columns:
        _check_usual_order(head, place)
        columns = {role: [column] for column, role in enumerate(USUAL_ORDER)}
    if not columns.get("term") and not columns.get("synonyms"):
        raise BrokenFile(place, f"{FLAG} names no column of terms. Add one, as in term=1.")
    return {role: columns.get(role, []) for role in ROLES}


@dataclass
class _HeaderReader:
    """Gives each role that is still open its columns."""

    headings: Sequence[str]
    head: Sequence[TableRow]
    columns: dict[str, list[int]]
    place: str

    def settle(self) -> None:
        self.columns.setdefault("synonyms", self._free("synonyms"))
        finders = {"term": self._terms, "id": self._ids, "label": lambda: self._free("label")}
        for role, find in finders.items():
            if role not in self.columns:
                if len(found := find()) > 1:
                    raise self._doubt(role, found)
                self.columns[role] = found

    def _free(self, role: str, but: Sequence[int] = ()) -> list[int]:
        taken = {*but, *chain.from_iterable(self.columns.values())}
        return _candidates(["" if c in taken else h for c, h in enumerate(self.headings)], role)

    def _terms(self) -> list[int]:
        if named := self._free("term"):
            return named
        synonyms, ids, classes = self.columns["synonyms"], self._free("id"), self._free("label")
        # An ontology calls a concept's name its label. Other lists have a heading such as "drug".
        labels = [c for c in classes if _words(self.headings[c]).endswith("label")]
        known = {*ids, *classes, *chain.from_iterable(self.columns.values())}
        others = (c for c, heading in enumerate(self.headings) if heading and c not in known)
        unknown = [c for c in others if not self._has_ids(c)]
        found = labels if ids and not self._is_class(labels) else unknown
        if synonyms and not (found or labels):
            return []
        # Names stand before their synonyms.
        if not found or (synonyms and (found[0] > synonyms[0] or self._is_class(found))):
            raise self._doubt("term", [*unknown, *labels, *synonyms] or range(len(self.headings)))
        return found

    def _ids(self) -> list[int]:
        # Beside "Disease Name", the id is "Disease ID".
        subjects = [
            re.sub(f"(?<=.) ?{_NAME}s?$", "", _words(self.headings[c]))
            for c in self.columns["term"]
        ]
        own = [
            c
            for c, heading in enumerate(self.headings)
            if any(re.fullmatch(f"{subject} ?{_ID}", _words(heading)) for subject in subjects)
        ]
        has_concept_id = any(re.fullmatch(_HEADINGS["id"][0], _words(h)) for h in self.headings)
        found = own if own and not has_concept_id else self._free("id")
        # A column that only numbers the rows is the id if no other can be.
        numbering = [c for c in found if self._numbers_the_rows(c)]
        return [c for c in found if c not in numbering] or [*self._free("id", numbering), *found]

    def _has_ids(self, column: int) -> bool:
        return bool(self.head) and all(
            _LOOKS_LIKE_ID.fullmatch(row.cell(column)) for row in self.head
        )

    def _is_class(self, columns: list[int]) -> bool:
        """Whether the first of them repeats its values, which names hardly do."""
        values = [row.cell(column) for column in columns[:1] for row in self.head]
        return 4 * len(set(values)) <= 3 * len(values)

    def _numbers_the_rows(self, column: int) -> bool:
        values = [row.cell(column) for row in self.head]
        return any(values == [str(first + i) for i in range(len(values))] for first in (0, 1))

    def _doubt(self, role: str, columns: Sequence[int]) -> BrokenFile:
        names = [self.headings[column] or str(column + 1) for column in columns]
        cure = f"Name it, as in {FLAG} {shlex.quote(f'{role}={names[0]}')}"
        return BrokenFile(
            self.place,
            f"the header does not show which column has the {role}s: {names[:30]}. {cure}"
            + ("." if role == "term" else f", or take none with {role}=."),
        )


def _candidates(headings: Sequence[str], role: str) -> list[int]:
    words = {c: _words(heading) for c, heading in enumerate(headings[:200])}
    related = {c: heading for c, heading in words.items() if not _UNRELATED.fullmatch(heading)}
    for pattern in _HEADINGS[role]:
        if found := [c for c, heading in related.items() if re.fullmatch(pattern, heading)]:
            return found
    return []


def _words(heading: str) -> str:
    """ "DiseaseID (MeSH)" -> "disease id"."""
    return " ".join(_WORD.findall(re.sub(r"\(.*\)", "", heading[:80]))).lower()


def _check_usual_order(head: Sequence[TableRow], place: str) -> None:
    """With no header, the columns must look like term, label and id."""
    rows = [row.cells for row in head if len(row.cells) > 1]
    if not rows:
        return
    terms, labels = ([cells[column] for cells in rows] for column in (0, 1))
    has_digit = [any(map(str.isdigit, "".join(cells[2:]))) for cells in rows]
    has_ids_first = 2 * sum(any(map(_LOOKS_LIKE_ID.fullmatch, c[:2])) for c in rows) >= len(rows)
    has_many_labels = len(set(labels)) > min(len(set(terms)), max(20, len(rows) / 2))
    is_wide = 2 * sum(len(cells) > 3 for cells in rows) > len(rows)
    if has_ids_first or has_many_labels or is_wide:
        cause = "no header is known, and the columns do not look like terms, labels and ids"
    elif labels.count(labels[0]) == 1 and (
        len(rows) >= 5 * len(set(labels[1:])) > 0
        or (len(rows[0]) > 2 and not has_digit[0] and any(has_digit))
    ):
        cause = "the first row may be a header, but its headings are not known"
    else:
        return
    raise BrokenFile(place, f"{cause}: {rows[0][:20]!s:.300}. {_CURE}.")
